// What the pipeline does with misses.
#include "model/timing/pipeline_state.h"

#include <glib.h>

// The predictor runs ahead of the fetches, except just after a misprediction.
#define FETCH_EXPOSED 0.3F
// Stores leave the window before their lines arrive, and wait in a queue of their own.
#define STORE_EXPOSED 0.4F
// A miss that holds nothing up by itself still has this much of a share in the delay.
#define HIDDEN_WEIGHT 0.125F

void pipeline_train(Pipeline *pipeline, const Batch *batch, size_t from_miss, size_t to_miss) {
    for (const Miss *miss = batch->misses + from_miss; miss < batch->misses + to_miss; miss++)
        memory_train(&pipeline->memory, miss, miss_site_key(pipeline->prices, batch, miss));
}

static bool is_next(const BlockMisses *misses, unsigned instruction) {
    return misses->next < misses->end && (uint8_t)misses->next->owner == instruction;
}

static Request next_request(Pipeline *pipeline, BlockMisses *misses, uint32_t key) {
    const Miss *miss = misses->next++;
    unsigned outcome = *misses->outcome++;
    pipeline->steps += 2;
    return (Request){
        .miss = miss,
        .outcome = outcome,
        .is_string = misses->is_string,
        .cache = pipeline->prices->cache_kinds[outcome],
        .tlb = pipeline->prices->tlb_kinds[outcome],
        .foresight = memory_train(&pipeline->memory, miss, key),
    };
}

float pipeline_take_fetches(Pipeline *pipeline, BlockMisses *misses, unsigned instruction) {
    const Memory *memory = &pipeline->memory;
    float exposed = pipeline->follows_misprediction ? 1 : FETCH_EXPOSED, delay = 0;
    while (is_next(misses, instruction) && misses->next->access & ACCESS_IS_FETCH) {
        Request request = next_request(pipeline, misses, FETCH_SITE_KEY);
        float tlb = memory->latencies[request.tlb];
        float cache =
            exposed * memory->latencies[request.foresight ? PRICE_FROM_L2 : request.cache];
        pipeline_add_delay(pipeline, (Delay){FETCH_SITE_KEY, request.tlb, false, true, tlb});
        pipeline_add_delay(pipeline, (Delay){FETCH_SITE_KEY, request.cache, false, true, cache});
        delay += tlb + cache;
    }
    return delay;
}

// When the line was first asked for: by the instruction, or by a prefetch instruction before it.
static float issue_time(Pipeline *pipeline, const Register *address) {
    const Pending *before = pending_at(pipeline->stores, address->value);
    bool is_prefetched = before->is_prefetch && before->address == address->value &&
                         before->serial >= pipeline->first_serial;
    return (is_prefetched ? before->data.ready : address->ready)[AHEAD];
}

// Time in a queue is not counted, or one full queue would take all the blame.
static float weight_of(const Pipeline *pipeline, PriceKind kind, float wait) {
    return MIN(wait, pipeline->memory.latencies[kind]) + pipeline->memory.intervals[kind];
}

// The instruction's delays, from `first` on, share the time for which it stops others leaving.
static void weigh_stall(Pipeline *pipeline, uint32_t first, Times done) {
    Times wait = later(done, pipeline->retired) - pipeline->retired;
    float stall = MAX(wait[REAL] - wait[MISPREDICTS], 0), all = 0;
    Delay *delays = pipeline->window.delays;
    for (uint32_t i = first; i < pipeline->window.delay_count; i++) all += delays[i].weight;
    for (uint32_t i = first; i < pipeline->window.delay_count && all > 0; i++)
        delays[i].weight *= HIDDEN_WEIGHT + stall / all;
}

Times pipeline_take_accesses(Pipeline *pipeline, BlockMisses *misses, unsigned instruction,
                             Times front, Register *loaded) {
    const Register *address = &pipeline->registers[OPERAND_ADDRESS];
    const uint32_t key = site_key(misses->flow, instruction), first = pipeline->window.delay_count;
    const bool is_chained = pipeline->serial - address->last_miss < CPU_MAX_WINDOW / 2;
    const float issued = issue_time(pipeline, address);
    Times done = {0};
    while (is_next(misses, instruction)) {
        Request request = next_request(pipeline, misses, key);
        if (!request.cache && !request.tlb) continue;
        request.dispatched = MIN(front[AHEAD], issued);
        request.issued = issued;
        Waits waits = memory_serve(&pipeline->memory, &request);
        pipeline_add_delay(pipeline, (Delay){key, request.tlb, false, misses->is_known,
                                             weight_of(pipeline, request.tlb, waits.tlb)});
        pipeline_add_delay(pipeline, (Delay){key, request.cache, is_chained, misses->is_known,
                                             weight_of(pipeline, request.cache, waits.cache)});
        float arrival = issued + waits.tlb + waits.cache + pipeline->cycles.load;
        if (request.miss->access & ACCESS_IS_STORE) {
            arrival -= (1 - STORE_EXPOSED) *
                       (request.foresight ? 0 : pipeline->memory.latencies[request.cache]);
        } else {
            loaded->ready = later(loaded->ready, if_missing(arrival));
            if (request.cache && !request.foresight) loaded->last_miss = pipeline->serial;
        }
        done = later(done, if_missing(arrival));
    }
    weigh_stall(pipeline, first, done);
    return done;
}
