#include "model/timing/memory_timing.h"

#include "model/timing/units.h"

#include <glib.h>
#include <string.h>

// Memory delivers scattered lines more slowly than neighbours, which share a row.
#define SCATTERED_FACTOR 1.7F
// A prefetched line beyond this core's share of the last level comes round again so soon that other
// cores have seldom evicted it. It takes this many times the last level's interval, not memory's.
#define BEYOND_SHARE_FACTOR 1.4F

void memory_timing_init(MemoryTiming *memory, const CpuModel *model) {
    memory->model = model;
    memory->line_shift = (unsigned)__builtin_ctz(model->line_bytes);
    for (DelayKind kind = 0; kind < DELAY_KINDS; kind++)
        memory->latencies[kind] = in_cycles(full_cost(model, kind));
    memory->intervals[DELAY_FROM_L2] = in_cycles(model->intervals.l2_line);
    memory->intervals[DELAY_FROM_LLC] = in_cycles(model->intervals.llc_line);
    memory->intervals[DELAY_FROM_MEMORY] = in_cycles(model->intervals.memory_line);
    memory->intervals[DELAY_FROM_L2_TLB] = in_cycles(model->intervals.l2_tlb);
    memory->intervals[DELAY_WALK] = in_cycles(model->intervals.page_walk);
}

void memory_timing_restart(MemoryTiming *memory) {
    memset(&memory->busy, 0, sizeof memory->busy);
}

// Queues a request at something that serves one each `interval`. Returns when it has been served.
static float reserve(float *free_at, float earliest, float interval) {
    return *free_at = MAX(*free_at, earliest) + interval;
}

// Returns when the address is translated.
static float translate(MemoryTiming *memory, const MissRequest *request) {
    if (!request->tlb) return request->issued;
    // A prefetcher has started the walk early, so only the second-level TLB's latency is left.
    float latency = memory->latencies[request->prefetched ? DELAY_FROM_L2_TLB : request->tlb];
    float served = reserve(&memory->busy.links[request->tlb], request->dispatched,
                           memory->intervals[request->tlb]);
    return MAX(request->issued + latency, served);
}

static float line_interval(const MemoryTiming *memory, const MissRequest *request) {
    float interval = memory->intervals[request->cache];
    if (request->cache == DELAY_FROM_MEMORY && request->prefetched &&
        !(request->outcome & MISSED_LLC))
        interval = BEYOND_SHARE_FACTOR * memory->intervals[DELAY_FROM_LLC];
    else if (request->cache == DELAY_FROM_MEMORY && request->prefetched != PREFETCHED_IN_STREAM)
        interval *= SCATTERED_FACTOR;
    // A string instruction moves lines while it waits, and that time is counted as work.
    return MAX(
        interval - (request->is_string ? in_cycles(memory->model->intervals.string_line) : 0), 0);
}

unsigned memory_timing_set_of(const MemoryTiming *memory, const Miss *miss) {
    return (miss->access >> memory->line_shift) % TIMED_SETS;
}

void memory_timing_note_store(MemoryTiming *memory, unsigned set) {
    const CpuIntervals *intervals = &memory->model->intervals;
    memory->busy.sets[set] += in_cycles(intervals->same_set_store -
                                        MIN(intervals->same_set_store, intervals->same_set_load));
}

// Lines that go to one set of the first level wait for each other. Returns when this one may start.
static float reserve_set(MemoryTiming *memory, const MissRequest *request, float extra) {
    const CpuIntervals *intervals = &memory->model->intervals;
    bool writes = request->miss->access & (ACCESS_IS_STORE | ACCESS_IS_MODIFY);
    float interval =
        extra + in_cycles(writes ? intervals->same_set_store : intervals->same_set_load);
    float *set = &memory->busy.sets[memory_timing_set_of(memory, request->miss)];
    return reserve(set, request->dispatched, interval) - interval;
}

// Returns when the line arrives, if its address is translated at `start`.
static float fetch_line(MemoryTiming *memory, const MissRequest *request, float start) {
    if (!request->cache) return start;
    float latency = memory->latencies[request->cache], *link = &memory->busy.links[request->cache];
    // A translation's replays and reads of page tables take bandwidth from the lines.
    float translating = memory->intervals[request->tlb] / 2;
    float interval = line_interval(memory, request) + translating;
    float set = reserve_set(memory, request, translating);
    if (request->prefetched) { // it was asked for one latency early, so only bandwidth limits it
        float served = reserve(link, request->dispatched - latency, interval);
        return MAX(MAX(start, set), served);
    }
    float served = reserve(link, request->dispatched, interval);
    if (request->cache == DELAY_FROM_L2) return MAX(MAX(start + latency, set), served);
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
