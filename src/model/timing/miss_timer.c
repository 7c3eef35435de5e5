#include "model/timing/miss_timer.h"

// A fetch weighs this share of its latency, which is about what shows while the predictor runs
// ahead. Just after a misprediction it weighs all of it.
#define FETCH_WEIGHT 0.3F
// The same for a store, which holds nothing up until the store queue is full.
#define STORE_WEIGHT 0.2F
// A miss that holds nothing up by itself still gets this much of a share in the window's delay.
#define HIDDEN_WEIGHT 0.125F

enum { CHAINED_WITHIN = CPU_MAX_WINDOW / 2 }; // instructions; an older miss has had time to arrive

void miss_timer_init(MissTimer *timer, const CpuModel *model, const CostTable *costs,
                     Residency *residency, TimedWindow *window) {
    timer->costs = costs;
    timer->residency = residency;
    timer->window = window;
    timer->hit_latency = in_cycles(model->latencies.load);
    timer->page_shift = (unsigned)__builtin_ctz(model->page_bytes);
    memory_timing_init(&timer->memory, model);
}

void miss_timer_restart(MissTimer *timer, Serial first_serial) {
    timer->first_serial = first_serial;
    memory_timing_restart(&timer->memory);
}

static MissRequest next_request(const MissTimer *timer, BlockMisses *misses) {
    const uint32_t index = misses->next++;
    const unsigned outcome = misses->outcomes->of[index];
    const OutcomeKinds *kinds = cost_table_kinds(timer->costs, misses->outcomes, index);
    MissRequest request = {
        .miss = &misses->misses[index],
        .tlb = kinds->tlb,
        .prefetched = misses->outcomes->prefetched[index],
        .counted_as = kinds->cache,
    };
    const MissResidency residency =
        residency_take(timer->residency, request.miss, outcome, request.prefetched);
    request.entry = residency.entry;
    request.cache = request.counted_as;
    if (!residency.is_lost) return request;
    request.cache = request.prefetched ? DELAY_PREFETCHED_FROM_MEMORY : DELAY_FROM_MEMORY;
    if (request.prefetched) request.prefetched |= PREFETCHED_FROM_MEMORY;
    return request;
}

static void add_fetch_delay(MissTimer *timer, uint32_t block, DelayKind kind, float cycles,
                            float share) {
    window_add_delay(timer->window, (WindowDelay){{block, .instruction = FETCH_INSTRUCTION},
                                                  (uint8_t)kind,
                                                  .weight = share * cycles,
                                                  .most_cycles = cycles});
}

MissWaits miss_timer_take_fetches(MissTimer *timer, BlockMisses *misses,
                                  bool follows_misprediction) {
    const float share = follows_misprediction ? 1 : FETCH_WEIGHT;
    MissWaits all = {0};
    while (instruction_has_miss(misses) && misses->misses[misses->next].access & ACCESS_IS_FETCH) {
        const MissRequest request = next_request(timer, misses);
        // Code seldom runs straight for long enough that a prefetcher gets ahead of the predictor.
        const MissWaits waits = memory_timing_latencies(&timer->memory, &request);
        add_fetch_delay(timer, misses->place.block, request.tlb, waits.tlb, share);
        add_fetch_delay(timer, misses->place.block, request.counted_as, waits.cache, share);
        all = (MissWaits){all.tlb + waits.tlb, all.cache + waits.cache};
    }
    return all;
}

// Time in a queue is no part of the weight, or the misses of one full queue would take all the
// blame. For the limit, a turn in the queue of a set counts too, as that can be the longest.
static void add_delay(MissTimer *timer, WindowDelay delay, DelayKind kind, float wait,
                      float latency) {
    const float interval = timer->memory.intervals[kind];
    const CpuIntervals *intervals = &timer->memory.model->intervals;
    delay.weight = MIN(wait, latency) + interval;
    delay.most_cycles = latency + interval;
    if (wait > latency)
        delay.most_cycles += in_cycles(MAX(intervals->same_set_load, intervals->same_set_store));
    window_add_delay(timer->window, delay);
}

// One instruction's delays, from `first` on, share the time for which it keeps others from leaving.
static void weigh_stall(TimedWindow *window, uint32_t first, float stall) {
    float all = 0;
    for (uint32_t i = first; i < window->delay_count; i++) all += window->delays[i].weight;
    for (uint32_t i = first; i < window->delay_count && all > 0; i++)
        window->delays[i].weight *= HIDDEN_WEIGHT + stall / all;
}

static void note_in_flight(MissTimer *timer, const MissRequest *request,
                           const MissingInstruction *missing, MissWaits waits) {
    const uint64_t address = access_address(request->miss->access);
    const float translated = missing->issued + waits.tlb;
    if (request->tlb) {
        const uint64_t page = address >> timer->page_shift;
        *in_flight_slot(timer->pages, PAGES_IN_FLIGHT_BITS, page) =
            (InFlight){page, missing->serial, .wait = waits.tlb, .arrival = translated};
    }
    if (!request->cache) return;
    const uint64_t line = address >> timer->memory.line_shift;
    *in_flight_slot(timer->lines, LINES_IN_FLIGHT_BITS, line) = (InFlight){
        .number = line,
        .serial = missing->serial,
        .last_miss = request->is_foreseen || missing->is_prefetch ? 0 : missing->serial,
        .wait = waits.cache,
        .arrival = translated + waits.cache + timer->hit_latency,
        .is_clean = !(request->miss->access & (ACCESS_IS_STORE | ACCESS_IS_MODIFY)),
    };
}

// A prefetch instruction is early only by as much as the program makes it.
static bool is_foreseen(const MissRequest *request, const MissingInstruction *missing) {
    if (missing->is_prefetch) return false;
    return request->prefetched || missing->is_string ||
           (missing->repeats_stride && request->cache <= DELAY_FROM_L2);
}

MissArrival miss_timer_take_accesses(MissTimer *timer, BlockMisses *misses,
                                     const MissingInstruction *missing) {
    const uint32_t first = timer->window->delay_count;
    const bool is_chained = missing->serial - missing->last_miss < CHAINED_WITHIN;
    MissArrival result = {0};
    while (instruction_has_miss(misses)) {
        MissRequest request = next_request(timer, misses);
        if (!request.cache && !request.tlb) continue;
        request.is_foreseen = is_foreseen(&request, missing);
        if (request.prefetched && missing->skips_lines) request.prefetched |= PREFETCHED_BY_STRIDE;
        request.is_string = missing->is_string;
        request.dispatched = missing->dispatched;
        request.issued = missing->issued;
        const MissWaits waits = memory_timing_serve(&timer->memory, &request);
        const MissWaits latencies = memory_timing_latencies(&timer->memory, &request);
        add_delay(timer, (WindowDelay){misses->place, .kind = (uint8_t)request.tlb}, request.tlb,
                  waits.tlb, latencies.tlb);
        add_delay(
            timer,
            (WindowDelay){misses->place, (uint8_t)request.counted_as, .is_chained = is_chained},
            request.cache, waits.cache, latencies.cache);
        note_in_flight(timer, &request, missing, waits);
        if (missing->is_prefetch) continue;
        const float translated = missing->issued + waits.tlb;
        const float arrival = translated + waits.cache + timer->hit_latency;
        if (request.miss->access & ACCESS_IS_STORE && !missing->is_string) {
            result.writable = MAX(result.writable, arrival);
            result.done = MAX(result.done, translated);
        } else {
            result.loaded = MAX(result.loaded, arrival);
            result.done = MAX(result.done, arrival);
            result.starts_a_chain |= request.cache && !request.is_foreseen;
        }
    }
    const float stall = MAX(result.done - missing->retired_before,
                            STORE_WEIGHT * (result.writable - missing->retired_before));
    weigh_stall(timer->window, first, MAX(stall, 0));
    return result;
}
