#include "model/timing/miss_timer.h"

#include "model/timing/units.h"

#include <glib.h>

// The share of a fetch's latency that shows. The predictor runs ahead of the fetches and hides the
// rest, except just after a misprediction.
#define FETCH_EXPOSED 0.3F
// The same for a store, which leaves the pipeline before its line arrives, and waits in a queue.
#define STORE_EXPOSED 0.4F
// A miss that holds nothing up by itself still gets this much of a share in the window's delay.
#define HIDDEN_WEIGHT 0.125F

void miss_timer_init(MissTimer *timer, const CpuModel *model, const CostTable *costs,
                     TimedWindow *window) {
    timer->costs = costs;
    timer->window = window;
    timer->hit_latency = in_cycles(model->latencies.load);
    prefetcher_init(&timer->prefetcher, model);
    memory_timing_init(&timer->memory, model);
}

void miss_timer_train(MissTimer *timer, const Batch *batch, size_t from_miss, size_t to_miss) {
    for (const Miss *miss = batch->misses + from_miss; miss < batch->misses + to_miss; miss++)
        prefetcher_train(&timer->prefetcher, miss, miss_site_key(timer->costs, batch, miss));
}

static MissRequest next_request(MissTimer *timer, BlockMisses *misses, uint32_t key) {
    const Miss *miss = misses->next++;
    unsigned outcome = *misses->outcome++;
    return (MissRequest){
        .miss = miss,
        .outcome = outcome,
        .cache = timer->costs->cache_kinds[outcome],
        .tlb = timer->costs->tlb_kinds[outcome],
        .prefetched = prefetcher_train(&timer->prefetcher, miss, key),
    };
}

static void add_fetch_delay(MissTimer *timer, DelayKind kind, float cycles) {
    window_add_delay(timer->window,
                     (WindowDelay){FETCH_SITE_KEY, kind, .is_decoded = true, cycles});
}

float miss_timer_take_fetches(MissTimer *timer, BlockMisses *misses, unsigned instruction,
                              bool follows_misprediction) {
    const float *latencies = timer->memory.latencies;
    float exposed = follows_misprediction ? 1 : FETCH_EXPOSED, delay = 0;
    while (next_miss_is_of(misses, instruction) && misses->next->access & ACCESS_IS_FETCH) {
        MissRequest request = next_request(timer, misses, FETCH_SITE_KEY);
        float tlb = latencies[request.tlb];
        float cache = exposed * latencies[request.prefetched ? DELAY_FROM_L2 : request.cache];
        add_fetch_delay(timer, request.tlb, tlb);
        add_fetch_delay(timer, request.cache, cache);
        delay += tlb + cache;
    }
    return delay;
}

// Time in a queue is left out, or the misses of one full queue would take all the blame.
static float weight_of(const MissTimer *timer, DelayKind kind, float wait) {
    return MIN(wait, timer->memory.latencies[kind]) + timer->memory.intervals[kind];
}

// One instruction's delays, from `first` on, share the time for which it keeps others from leaving.
static void weigh_stall(TimedWindow *window, uint32_t first, float stall) {
    float all = 0;
    for (uint32_t i = first; i < window->delay_count; i++) all += window->delays[i].weight;
    for (uint32_t i = first; i < window->delay_count && all > 0; i++)
        window->delays[i].weight *= HIDDEN_WEIGHT + stall / all;
}

MissArrival miss_timer_take_accesses(MissTimer *timer, BlockMisses *misses,
                                     const MissingInstruction *missing) {
    TimedWindow *window = timer->window;
    const uint32_t key = site_key(misses->flow, missing->instruction), first = window->delay_count;
    MissArrival result = {0};
    while (next_miss_is_of(misses, missing->instruction)) {
        MissRequest request = next_request(timer, misses, key);
        if (!request.cache && !request.tlb) continue;
        request.is_string = missing->is_string;
        request.dispatched = missing->dispatched;
        request.issued = missing->issued;
        MissWaits waits = memory_timing_serve(&timer->memory, &request);
        window_add_delay(window, (WindowDelay){key, request.tlb, false, misses->is_decoded,
                                               weight_of(timer, request.tlb, waits.tlb)});
        window_add_delay(window,
                         (WindowDelay){key, request.cache, missing->is_chained, misses->is_decoded,
                                       weight_of(timer, request.cache, waits.cache)});
        float arrival = missing->issued + waits.tlb + waits.cache + timer->hit_latency;
        if (request.miss->access & ACCESS_IS_STORE) {
            float latency = request.prefetched ? 0 : timer->memory.latencies[request.cache];
            arrival -= (1 - STORE_EXPOSED) * latency;
        } else {
            result.loaded = MAX(result.loaded, arrival);
            result.starts_a_chain |= request.cache && !request.prefetched;
        }
        result.done = MAX(result.done, arrival);
    }
    weigh_stall(window, first, MAX(result.done - missing->retired_before, 0));
    return result;
}
