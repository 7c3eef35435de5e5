#include "model/timing/memory_timing.h"

#include "model/timing/times.h"

#include <string.h>

// Memory delivers scattered lines more slowly than neighbours, which share a row.
#define SCATTERED_FACTOR 1.7F
// A prefetched line beyond this core's share of the last level comes round again so soon that other
// cores have seldom evicted it. It takes this many times the last level's interval, not memory's.
#define BEYOND_SHARE_FACTOR 1.4F

void memory_timing_init(MemoryTiming *memory, const CpuModel *model) {
    memory->model = model;
    memory->line_shift = (unsigned)__builtin_ctz(model->line_bytes);
    for (DelayKind kind = 0; kind < MISS_DELAY_KINDS; kind++)
        memory->latencies[kind] = in_cycles(full_cost(model, kind));
    float *intervals = memory->intervals;
    intervals[DELAY_FROM_L2] = in_cycles(model->intervals.l2_line);
    intervals[DELAY_FROM_LLC] = in_cycles(model->intervals.llc_line);
    intervals[DELAY_FROM_MEMORY] = in_cycles(model->intervals.memory_line);
    intervals[DELAY_PREFETCHED_FROM_LLC] = intervals[DELAY_FROM_LLC];
    intervals[DELAY_PREFETCHED_FROM_MEMORY] = intervals[DELAY_FROM_MEMORY];
    intervals[DELAY_FROM_L2_TLB] = in_cycles(model->intervals.l2_tlb);
    intervals[DELAY_WALK] = in_cycles(model->intervals.page_walk);
    memory->far_entries[ENTRY_IN_LLC] = in_cycles(model->costs.walk_from_llc);
    memory->far_entries[ENTRY_IN_MEMORY] = in_cycles(model->costs.walk_from_memory);
}

void memory_timing_restart(MemoryTiming *memory) {
    memset(&memory->busy, 0, sizeof memory->busy);
}

MissWaits memory_timing_latencies(const MemoryTiming *memory, const MissRequest *request) {
    float far_entry = request->tlb == DELAY_WALK ? memory->far_entries[request->entry] : 0;
    return (MissWaits){memory->latencies[request->tlb] + far_entry,
                       memory->latencies[request->cache]};
}

// Queues a request at something that serves one each `interval`. Returns when it has been served.
static float reserve(float *free_at, float earliest, float interval) {
    return *free_at = MAX(*free_at, earliest) + interval;
}

// Returns when the address is translated.
static float translate(MemoryTiming *memory, const MissRequest *request) {
    if (!request->tlb) return request->issued;
    float latency = memory_timing_latencies(memory, request).tlb;
    // Only a few walks go on at once, so longer ones come at a lower rate.
    float interval = memory->intervals[request->tlb];
    if (memory->latencies[request->tlb] > 0) interval *= latency / memory->latencies[request->tlb];
    // A prefetcher has started the walk early, so only the second-level TLB's latency is left.
    if (request->is_foreseen) latency = memory->latencies[DELAY_FROM_L2_TLB];
    float served = reserve(&memory->busy.links[request->tlb], request->dispatched, interval);
    return MAX(request->issued + latency, served);
}

static float line_interval(const MemoryTiming *memory, const MissRequest *request) {
    float interval = memory->intervals[request->cache];
    if ((request->prefetched & PREFETCH_SOURCE_MASK) == PREFETCHED_FROM_BEYOND_SHARE)
        interval = BEYOND_SHARE_FACTOR * memory->intervals[DELAY_FROM_LLC];
    else if (request->cache == DELAY_FROM_MEMORY ||
             request->prefetched == (PREFETCHED_FROM_MEMORY | PREFETCHED_BY_STRIDE))
        interval *= request->is_string ? 1 : SCATTERED_FACTOR;
    // A string instruction moves lines while it waits, and that time is counted as work.
    return MAX(
        interval - (request->is_string ? in_cycles(memory->model->intervals.string_line) : 0), 0);
}

static float *set_of(MemoryTiming *memory, uint64_t address) {
    return &memory->busy.sets[(address >> memory->line_shift) % TIMED_SETS];
}

void memory_timing_note_store(MemoryTiming *memory, uint64_t address) {
    const CpuIntervals *intervals = &memory->model->intervals;
    *set_of(memory, address) += in_cycles(intervals->same_set_store -
                                          MIN(intervals->same_set_store, intervals->same_set_load));
}

// Lines that go to one set of the first level wait for each other. Returns when this one may start.
static float reserve_set(MemoryTiming *memory, const MissRequest *request, float extra) {
    const CpuIntervals *intervals = &memory->model->intervals;
    bool writes = request->miss->access & (ACCESS_IS_STORE | ACCESS_IS_MODIFY);
    float interval =
        extra + in_cycles(writes ? intervals->same_set_store : intervals->same_set_load);
    return reserve(set_of(memory, request->miss->access), request->dispatched, interval) - interval;
}

// The level that the line has come from, whoever asked for it.
static DelayKind source_of(DelayKind kind) {
    if (kind == DELAY_PREFETCHED_FROM_LLC) return DELAY_FROM_LLC;
    return kind == DELAY_PREFETCHED_FROM_MEMORY ? DELAY_FROM_MEMORY : kind;
}

// Returns when the line arrives, if its address is translated at `start`.
static float fetch_line(MemoryTiming *memory, const MissRequest *request, float start) {
    if (!request->cache) return start;
    const DelayKind source = source_of(request->cache);
    float latency = memory->latencies[source], *link = &memory->busy.links[source];
    // A translation's replays and reads of page tables take bandwidth from the lines.
    float translating = memory->intervals[request->tlb] / 2;
    float interval = line_interval(memory, request) + translating;
    float set = reserve_set(memory, request, translating);
    if (request->is_foreseen) { // it was asked for one latency early
        float served = reserve(link, request->dispatched - latency, interval);
        return MAX(MAX(start, set), served);
    }
    float served = reserve(link, request->dispatched, interval);
    if (source == DELAY_FROM_L2) return MAX(MAX(start + latency, set), served);
    // A miss of L2 also holds a miss buffer for its whole latency.
    float *buffer = &memory->busy.buffers[memory->busy.next_buffer];
    if (++memory->busy.next_buffer == memory->model->core.miss_buffers)
        memory->busy.next_buffer = 0;
    *buffer = MAX(start, *buffer) + latency;
    return MAX(MAX(*buffer, set), served);
}

MissWaits memory_timing_serve(MemoryTiming *memory, const MissRequest *request) {
    float translated = translate(memory, request);
    return (MissWaits){translated - request->issued,
                       fetch_line(memory, request, translated) - translated};
}
