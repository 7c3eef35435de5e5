#include "model/timing/prefetcher.h"

#include "model/timing/cost_table.h"

#include <stdlib.h>

// A stream goes on if a neighbouring line was among this many last misses. So it is also how many
// streams can be followed at once.
enum { STREAM_MISSES = 32 };

void prefetcher_init(Prefetcher *prefetcher, const CpuModel *model) {
    prefetcher->line_bytes = model->line_bytes;
    prefetcher->line_shift = (unsigned)__builtin_ctz(model->line_bytes);
    prefetcher->reach_bytes = model->core.prefetch_bytes;
}

static struct RecentLine *recent_line(Prefetcher *prefetcher, uint64_t line) {
    return &prefetcher->recent_lines[address_hash((uint32_t)line) % PREFETCHER_RECENT_LINES];
}

static bool has_just_missed(Prefetcher *prefetcher, uint64_t line) {
    const struct RecentLine *recent = recent_line(prefetcher, line);
    return recent->line == line && prefetcher->miss_count - recent->miss_count <= STREAM_MISSES;
}

Prefetched prefetcher_train(Prefetcher *prefetcher, const Miss *miss, uint32_t site_key) {
    uint64_t address = access_address(miss->access), line = address >> prefetcher->line_shift;
    if (!(miss->flags & MISS_CACHE) || !prefetcher->reach_bytes) return NOT_PREFETCHED;
    bool has_neighbour =
        has_just_missed(prefetcher, line - 1) || has_just_missed(prefetcher, line + 1);
    *recent_line(prefetcher, line) = (struct RecentLine){line, prefetcher->miss_count++};

    struct SiteStride *last = &prefetcher->strides[site_index(site_key) % PREFETCHER_STRIDES];
    int64_t stride = (int64_t)(address - last->address);
    bool repeats = last->site_key == site_key && stride == last->stride;
    *last = (struct SiteStride){site_key, address, stride};
    // A walk down a matrix's column finds the neighbours that the column before has left. That is
    // no stream, so a long stride is judged on its own.
    if (repeats && llabs(stride) > 2 * prefetcher->line_bytes)
        return llabs(stride) <= prefetcher->reach_bytes ? PREFETCHED_BY_STRIDE : NOT_PREFETCHED;
    return has_neighbour ? PREFETCHED_IN_STREAM : repeats ? PREFETCHED_BY_STRIDE : NOT_PREFETCHED;
}
