#include "model/branch/loops.h"

#include "model/vectors/lanes.h"

// The first position from `from` on whose block is not the one `period` before it; or `to`.
ALWAYS_INLINE size_t find_end(const uint32_t *blocks, size_t from, size_t to, size_t period) {
    for (; from < to; from += LANES) {
        const LaneSet same =
            lanes_equal(lanes_load(blocks + from), lanes_load(blocks + from - period));
        if (same == ALL_LANES) continue;
        from += (unsigned)__builtin_ctz(~same);
        break;
    }
    return from < to ? from : to;
}

// How far back from `from` the blocks repeat, to within a vector, and at most to `first`.
ALWAYS_INLINE size_t find_start(const uint32_t *blocks, size_t first, size_t from, size_t period) {
    while (from >= first + LANES &&
           lanes_equal(lanes_load(blocks + from - LANES),
                       lanes_load(blocks + from - LANES + period)) == ALL_LANES)
        from -= LANES;
    return from;
}

// The periods at which the block at `position` and the one MOST_LOOP_BLOCKS later both come again.
// Bit 0 is for the period 1.
ALWAYS_INLINE uint32_t possible_periods(const uint32_t *blocks, size_t position) {
    _Static_assert(MOST_LOOP_BLOCKS <= 32, "a word has a bit for each period");
    const uint32_t *first = blocks + position, *second = first + MOST_LOOP_BLOCKS;
    uint32_t periods = 0;
#pragma GCC unroll 8
    for (unsigned i = 0; i < MOST_LOOP_BLOCKS; i += LANES)
        periods |= (lanes_equal(lanes_load(first + 1 + i), lanes_all(*first)) &
                    lanes_equal(lanes_load(second + 1 + i), lanes_all(*second)))
                   << i;
    return periods;
}

Loop IN_THIS_FORM(loop_find)(const Batch *batch, size_t from) {
    // A block that runs several times in each round suggests periods that are too short.
    enum { MOST_TRIES = 3 };
    const uint32_t *blocks = batch->blocks;
    const size_t count = batch->block_count;
    for (size_t probe = from + MOST_LOOP_BLOCKS; probe + LEAST_LOOP_RUNS / 2 < count;
         probe += LEAST_LOOP_RUNS) {
        uint32_t periods = possible_periods(blocks, probe);
        for (unsigned tries = 0; periods && tries < MOST_TRIES; periods &= periods - 1, tries++) {
            const size_t period = 1 + (unsigned)__builtin_ctz(periods);
            const size_t end = find_end(blocks, probe + period, count, period);
            if (end - probe <= 2 * (size_t)MOST_LOOP_BLOCKS) continue;
            const size_t start = find_start(blocks, from, probe, period);
            if (end - start >= LEAST_LOOP_RUNS) return (Loop){start, end, period};
            break;
        }
    }
    return (Loop){0};
}
