#include "model/timing/memory.h"

#include <glib.h>
#include <stdlib.h>
#include <string.h>

// Memory delivers scattered lines more slowly than neighbours, which share a row.
#define SCATTERED_FACTOR 1.7F
// What is prefetched comes round again so soon that other cores have evicted little of it.
#define BEYOND_SHARE_FACTOR 1.4F

void memory_init(Memory *memory, const CpuModel *model) {
    memory->model = model;
    memory->line_shift = (unsigned)__builtin_ctz(model->line_bytes);
    for (PriceKind kind = 0; kind < PRICE_KINDS; kind++)
        memory->latencies[kind] = in_cycles(full_price(model, kind));
    memory->intervals[PRICE_FROM_L2] = in_cycles(model->intervals.l2_line);
    memory->intervals[PRICE_FROM_LLC] = in_cycles(model->intervals.llc_line);
    memory->intervals[PRICE_FROM_MEMORY] = in_cycles(model->intervals.memory_line);
    memory->intervals[PRICE_FROM_L2_TLB] = in_cycles(model->intervals.l2_tlb);
    memory->intervals[PRICE_WALK] = in_cycles(model->intervals.page_walk);
}

void memory_restart(Memory *memory) {
    memset(&memory->busy, 0, sizeof memory->busy);
}

static RecentLine *recent_line(Memory *memory, uint64_t line) {
    return &memory->recent_lines[address_hash((uint32_t)line) % RECENT_LINES];
}

static bool has_just_missed(Memory *memory, uint64_t line) {
    const RecentLine *recent = recent_line(memory, line);
    return recent->line == line && memory->miss_count - recent->miss_count <= STREAMS;
}

Foresight memory_train(Memory *memory, const Miss *miss, uint32_t site_key) {
    uint64_t address = access_address(miss->access), line = address >> memory->line_shift;
    uint32_t reach_bytes = memory->model->core.prefetch_bytes;
    if (!(miss->flags & MISS_CACHE) || !reach_bytes) return UNFORESEEN;
    bool has_neighbour = has_just_missed(memory, line - 1) || has_just_missed(memory, line + 1);
    *recent_line(memory, line) = (RecentLine){line, memory->miss_count++};

    Stride *last = &memory->strides[site_place(site_key) % STRIDES];
    int64_t stride = (int64_t)(address - last->address);
    bool repeats = last->key == site_key && stride == last->stride;
    *last = (Stride){site_key, address, stride};
    // A walk down a column finds the neighbours that the column before left, but is no stream.
    if (repeats && llabs(stride) > 2 * memory->model->line_bytes)
        return llabs(stride) <= reach_bytes ? IN_STRIDE : UNFORESEEN;
    return has_neighbour ? IN_STREAM : repeats ? IN_STRIDE : UNFORESEEN;
}

// Takes the next turn at something that serves one request each `interval`. Returns its end.
static float take_turn(float *free_at, float earliest, float interval) {
    return *free_at = MAX(*free_at, earliest) + interval;
}

static float translate(Memory *memory, const Request *request) {
    if (!request->tlb) return request->issued;
    // A prefetcher's walk starts early.
    float latency = memory->latencies[request->foresight ? PRICE_FROM_L2_TLB : request->tlb];
    float turn = take_turn(&memory->busy.links[request->tlb], request->dispatched,
                           memory->intervals[request->tlb]);
    return MAX(request->issued + latency, turn);
}

static float line_interval(const Memory *memory, const Request *request) {
    float interval = memory->intervals[request->cache];
    if (request->cache == PRICE_FROM_MEMORY && request->foresight &&
        !(request->outcome & MISSED_LLC))
        interval = BEYOND_SHARE_FACTOR * memory->intervals[PRICE_FROM_LLC];
    else if (request->cache == PRICE_FROM_MEMORY && request->foresight != IN_STREAM)
        interval *= SCATTERED_FACTOR;
    // A string instruction moves lines while it waits, and that is charged as work.
    return MAX(
        interval - (request->is_string ? in_cycles(memory->model->intervals.string_line) : 0), 0);
}

unsigned memory_set_of(const Memory *memory, const Miss *miss) {
    return (miss->access >> memory->line_shift) % TIMED_SETS;
}

void memory_note_store(Memory *memory, unsigned set) {
    const CpuIntervals *intervals = &memory->model->intervals;
    memory->busy.sets[set] += in_cycles(intervals->same_set_store -
                                        MIN(intervals->same_set_store, intervals->same_set_load));
}

// Lines that go to one set of the first level wait for each other.
static float turn_at_set(Memory *memory, const Request *request, float extra) {
    const CpuIntervals *intervals = &memory->model->intervals;
    bool writes = request->miss->access & (ACCESS_IS_STORE | ACCESS_IS_MODIFY);
    float interval =
        extra + in_cycles(writes ? intervals->same_set_store : intervals->same_set_load);
    float *set = &memory->busy.sets[memory_set_of(memory, request->miss)];
    return take_turn(set, request->dispatched, interval) - interval;
}

static float fetch_line(Memory *memory, const Request *request, float start) {
    if (!request->cache) return start;
    float latency = memory->latencies[request->cache], *link = &memory->busy.links[request->cache];
    // A translation's replays and reads of page tables take turns from the lines.
    float translating = memory->intervals[request->tlb] / 2;
    float interval = line_interval(memory, request) + translating;
    float set = turn_at_set(memory, request, translating);
    if (request->foresight) {
        float turn = take_turn(link, request->dispatched - latency, interval);
        return MAX(MAX(start, set), turn);
    }
    float turn = take_turn(link, request->dispatched, interval);
    if (request->cache == PRICE_FROM_L2) return MAX(MAX(start + latency, set), turn);
    float *buffer = &memory->busy.buffers[memory->busy.next_buffer];
    if (++memory->busy.next_buffer == memory->model->core.miss_buffers)
        memory->busy.next_buffer = 0;
    *buffer = MAX(start, *buffer) + latency;
    return MAX(MAX(*buffer, set), turn);
}

Waits memory_serve(Memory *memory, const Request *request) {
    float translated = translate(memory, request);
    return (Waits){translated - request->issued,
                   fetch_line(memory, request, translated) - translated};
}
