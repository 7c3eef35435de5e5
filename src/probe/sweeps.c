#include "probe/sweeps.h"

#include "base/pages.h"
#include "probe/stopwatch.h"
#include "probe/timed_loops.h"

#include <math.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    SAMPLES = 3,         // timings of a point in one sweep
    SAMPLE_STEPS = 4096, // long against reading the clock, short against the timer's tick
    FEWEST_PAGES = 8,
    MOST_PAGES = 16384,
    FEWEST_BYTES = 4 << 10,
    MOST_SPREAD_BYTES = 384 << 20, // which matters where pages are large
    HUGE_PAGE_BYTES = 2 << 20,
    SHORTEST_PATTERN = 16,
    LONGEST_PATTERN = 1 << 20,
};

struct Sweeper {
    size_t line_bytes, page_bytes;
    GRand *random;
    size_t spread_pages;
    char *spread_memory, *large_memory; // mapped when they are first needed
    size_t present_bytes;               // of large_memory
};

Sweeper *sweeper_new(uint32_t line_bytes) {
    Sweeper *sweeper = g_new0(Sweeper, 1);
    sweeper->line_bytes = line_bytes;
    sweeper->page_bytes = (size_t)getpagesize();
    sweeper->spread_pages = MIN(MOST_PAGES, MOST_SPREAD_BYTES / sweeper->page_bytes);
    sweeper->random = g_rand_new_with_seed(1);
    return sweeper;
}

void sweeper_free(Sweeper *sweeper) {
    pages_free(sweeper->large_memory, SWEEPER_LARGE_BYTES + HUGE_PAGE_BYTES);
    pages_free(sweeper->spread_memory, sweeper->spread_pages * sweeper->page_bytes);
    g_rand_free(sweeper->random);
    g_free(sweeper);
}

static double elapsed_ns(int64_t start_ns) {
    return fmax((double)(stopwatch_now_ns() - start_ns), 1);
}

static void add_sample(Curve *curve, size_t x, int64_t start_ns, size_t steps) {
    curve_lower(curve, (double)x, elapsed_ns(start_ns) / (double)steps);
}

// Equal steps from one power of two to the next, which meets the sizes that hardware has: 48, 1280.
static size_t next_size(size_t size, size_t steps_per_doubling) {
    return size + ((size_t)1 << (g_bit_storage(size) - 1)) / steps_per_doubling;
}

void sweep_clock(Curves *curves) {
    double ghz = stopwatch_new().ghz;
    curves->peak_ghz = fmax(curves->peak_ghz, ghz);
    curves->sum_ghz += ghz;
    curves->clock_sweeps++;
}

size_t stride_array_bytes(uint32_t stride) {
    return sizeof(int32_t) * STRIDE_INCREMENTS * stride;
}

void sweep_stride(Curves *curves, uint32_t stride) {
    enum { PASSES = 8 };
    void *array = pages_new(stride_array_bytes(stride));
    loop_stride(PASSES, array, STRIDE_INCREMENTS, stride * sizeof(int32_t));
    for (int i = 0; i < SAMPLES; i++) {
        int64_t start_ns = stopwatch_now_ns();
        loop_stride(PASSES, array, STRIDE_INCREMENTS, stride * sizeof(int32_t));
        add_sample(&curves->of[CURVE_STRIDES], stride, start_ns,
                   (size_t)PASSES * STRIDE_INCREMENTS);
    }
    pages_free(array, stride_array_bytes(stride));
}

// Lines that point to each other in one cycle, in an order that no prefetcher can guess.
typedef struct {
    const Sweeper *sweeper;
    char *memory;
    size_t spacing_bytes; // a line or a page
    size_t count;
} PointerRing;

// A line in a page of its own is at the offset that it would have if packed, so that both layouts
// fill the first-level cache's sets alike.
static void **ring_line(const PointerRing *ring, size_t index) {
    size_t offset = index * ring->sweeper->line_bytes & (ring->spacing_bytes - 1);
    return (void **)(ring->memory + index * ring->spacing_bytes + offset);
}

// Putting each new line after a random one makes every cycle equally likely.
static void ring_grow(PointerRing *ring, size_t count) {
    if (!ring->count) *ring_line(ring, ring->count++) = ring->memory;
    for (; ring->count < count; ring->count++) {
        size_t before = (uint64_t)g_rand_int(ring->sweeper->random) * ring->count >> 32;
        *ring_line(ring, ring->count) = *ring_line(ring, before);
        *ring_line(ring, before) = ring_line(ring, ring->count);
    }
}

// A ring that is too slow for this limit fits no cache, so it has nothing to warm.
static void *ring_warm(const PointerRing *ring) {
    enum { LAPS = 4, LIMIT_NS = 25 * 1000 * 1000 };
    void *line = ring->memory;
    int64_t end_ns = stopwatch_now_ns() + LIMIT_NS;
    for (size_t steps = 0; steps < LAPS * ring->count && stopwatch_now_ns() < end_ns;
         steps += SAMPLE_STEPS)
        line = loop_chase(SAMPLE_STEPS, line);
    return line;
}

static void ring_time(PointerRing *ring, size_t count, Curve *curve, size_t x) {
    ring_grow(ring, count);
    void *line = ring_warm(ring);
    for (int i = 0; i < SAMPLES; i++) {
        int64_t start_ns = stopwatch_now_ns();
        line = loop_chase(SAMPLE_STEPS, line);
        add_sample(curve, x, start_ns, SAMPLE_STEPS);
    }
}

// Some TLBs hold neighbouring pages in one entry if they are neighbours in physical memory too,
// as pages that are first touched in order tend to be.
static char *spread_memory(Sweeper *sweeper) {
    enum { PRIME_STEP = 6151 };
    size_t pages = sweeper->spread_pages;
    if (sweeper->spread_memory) return sweeper->spread_memory;
    char *memory = pages_new(pages * sweeper->page_bytes);
    for (size_t i = 0; i < pages; i++) memory[i * PRIME_STEP % pages * sweeper->page_bytes] = 1;
    return sweeper->spread_memory = memory;
}

// A random multiple of `unit` that leaves room for `used` within `whole`. Each sweep then has other
// physical pages, of which some will collide less than others.
static size_t random_place(Sweeper *sweeper, size_t whole, size_t used, size_t unit) {
    return g_rand_int(sweeper->random) % ((whole - used) / unit + 1) * unit;
}

void sweep_tlb(Sweeper *sweeper, Curves *curves, double limit) {
    size_t most = (size_t)fmin(limit, (double)sweeper->spread_pages);
    size_t first_page = random_place(sweeper, sweeper->spread_pages, most, 1);
    char *memory = spread_memory(sweeper) + first_page * sweeper->page_bytes;
    PointerRing spread = {sweeper, memory, sweeper->page_bytes, 0};
    PointerRing packed = {sweeper, pages_new(most * sweeper->line_bytes), sweeper->line_bytes, 0};
    for (size_t pages = FEWEST_PAGES; pages <= most; pages = next_size(pages, 8)) {
        ring_time(&spread, pages, &curves->of[CURVE_SPREAD], pages);
        ring_time(&packed, pages, &curves->of[CURVE_PACKED], pages);
    }
    pages_free(packed.memory, most * sweeper->line_bytes);
}

// Huge pages, where they are to be had, keep the TLB out of the curve and fill a cache evenly.
char *sweeper_large_memory(Sweeper *sweeper, size_t size_bytes) {
    g_assert(size_bytes <= SWEEPER_LARGE_BYTES);
    if (!sweeper->large_memory) {
        sweeper->large_memory = pages_new(SWEEPER_LARGE_BYTES + HUGE_PAGE_BYTES);
        madvise(sweeper->large_memory, SWEEPER_LARGE_BYTES + HUGE_PAGE_BYTES, MADV_HUGEPAGE);
    }
    char *memory =
        sweeper->large_memory + (-(uintptr_t)sweeper->large_memory & (HUGE_PAGE_BYTES - 1));
    // Each page differs from the others, or a hypervisor might merge them.
    for (; sweeper->present_bytes < size_bytes; sweeper->present_bytes += sweeper->page_bytes)
        *(size_t *)(memory + sweeper->present_bytes) = sweeper->present_bytes;
    return memory;
}

void sweep_caches(Sweeper *sweeper, Curves *curves, double limit) {
    enum { COARSE_FROM_BYTES = 128 << 20 };
    size_t most = (size_t)fmin(limit, SWEEPER_LARGE_BYTES);
    char *memory = sweeper_large_memory(sweeper, SWEEPER_LARGE_BYTES) +
                   random_place(sweeper, SWEEPER_LARGE_BYTES, most, HUGE_PAGE_BYTES);
    PointerRing ring = {sweeper, memory, sweeper->line_bytes, 0};
    for (size_t bytes = FEWEST_BYTES; bytes <= most;
         bytes = next_size(bytes, bytes < COARSE_FROM_BYTES ? 4 : 2))
        ring_time(&ring, bytes / sweeper->line_bytes, &curves->of[CURVE_CACHE], bytes);
}

// Half of the bytes are 0, so that a short pattern takes as many branches as a long one.
static void fill_pattern(GRand *random, uint8_t *bytes, size_t length) {
    for (size_t i = 0; i < length; i++) {
        size_t other = (uint64_t)g_rand_int(random) * (i + 1) >> 32;
        bytes[i] = bytes[other];
        bytes[other] = i % 2;
    }
}

static void time_pattern(Sweeper *sweeper, Curve *curve, uint8_t *bytes, size_t length) {
    enum { FEWEST_STEPS = 16384, TRAINING_PASSES = 32, TRAINING_STEPS = 1 << 21 };
    fill_pattern(sweeper->random, bytes, length);
    size_t steps = length;
    for (; steps < FEWEST_STEPS; steps *= 2) memcpy(bytes + steps, bytes, steps);
    for (size_t pass = 0; pass < TRAINING_PASSES && pass * steps < TRAINING_STEPS; pass++) {
        int64_t start_ns = stopwatch_now_ns();
        loop_pattern(steps, bytes);
        add_sample(curve, length, start_ns, steps);
    }
}

void sweep_branch(Sweeper *sweeper, Curves *curves, double limit) {
    size_t most = (size_t)fmin(limit, LONGEST_PATTERN);
    g_autofree uint8_t *bytes = g_malloc0(LONGEST_PATTERN);
    for (size_t length = SHORTEST_PATTERN; length <= most; length = next_size(length, 2))
        time_pattern(sweeper, &curves->of[CURVE_PATTERN], bytes, length);
}
