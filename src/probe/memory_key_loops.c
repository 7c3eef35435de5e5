// The keys of the caches and TLBs. A latency is the difference between two timings of the same
// lines that differ in one thing only, so that a cache's cost holds no page walk, and the other way
// round, whatever pages the kernel or a hypervisor grants.
#include "probe/key_loops.h"
#include "probe/timed_loops.h"

#include <math.h>

enum {
    // Pages this far apart have their page-table entries in different lines.
    NEAR_PAGES = 9,
    // A program whose entries have left L2 uses much memory, so its walks also find less in the
    // core's caches of the upper page tables.
    FAR_PAGES = 31,
    // Too many for any first-level TLB, though one line of each fits L1.
    BEYOND_L1_TLB_PAGES = 256,
    // A prefetcher has settled within this many lines.
    STREAM_BYTES = 2 << 20,
};

typedef void ListLoop(uint64_t count, const uint32_t *offsets, const void *base);
typedef void StrideLoop(uint64_t passes, void *array, uint64_t count, uint64_t stride_bytes);

static double cycles_a_line(Workbench *bench, ListLoop *loop, const ScatteredLines *lines) {
    int64_t start_ns = stopwatch_now_ns();
    loop(SCATTERED_LINES, lines->offsets, lines->base);
    return stopwatch_cycles_since(&bench->watch, start_ns) / SCATTERED_LINES;
}

static double latency_from(Workbench *bench, const ScatteredLines *lines, MemoryLevel level) {
    workbench_place_lines(bench, lines, level);
    return cycles_a_line(bench, loop_dependent_loads, lines);
}

static double latency_added_by(Workbench *bench, MemoryLevel level) {
    ScatteredLines lines;
    workbench_scatter(bench, NEAR_PAGES, &lines);
    double nearer = latency_from(bench, &lines, level - 1);
    return latency_from(bench, &lines, level) - nearer;
}

static void chase_one_word(uint64_t iterations, void *word) {
    *(void **)word = word;
    loop_chase(iterations, word);
}

// The latency of lines that fit L1, in so many of the scattered pages.
static double latency_from_l1(Workbench *bench, const ScatteredLines *scattered, size_t pages) {
    ScatteredLines lines = {.base = scattered->base};
    for (size_t i = 0; i < SCATTERED_LINES; i++) {
        size_t page = scattered->offsets[i % pages] / WORKBENCH_PAGE_BYTES;
        size_t in_page = i % pages * bench->model->line_bytes % WORKBENCH_PAGE_BYTES;
        lines.offsets[i] = (uint32_t)(page * WORKBENCH_PAGE_BYTES + in_page);
    }
    cycles_a_line(bench, loop_dependent_loads, &lines);
    return cycles_a_line(bench, loop_dependent_loads, &lines);
}

static double l1_tlb_miss(Workbench *bench, const KeyLoop *row G_GNUC_UNUSED) {
    ScatteredLines lines;
    workbench_scatter(bench, NEAR_PAGES, &lines);
    return latency_from_l1(bench, &lines, BEYOND_L1_TLB_PAGES) - latency_from_l1(bench, &lines, 1);
}

static double l1_miss(Workbench *bench, const KeyLoop *row G_GNUC_UNUSED) {
    ScatteredLines lines;
    workbench_scatter(bench, NEAR_PAGES, &lines);
    return latency_from(bench, &lines, LEVEL_L2) -
           latency_from_l1(bench, &lines, BEYOND_L1_TLB_PAGES);
}

static double l2_miss(Workbench *bench, const KeyLoop *row G_GNUC_UNUSED) {
    return latency_added_by(bench, LEVEL_LLC);
}

static double llc_miss(Workbench *bench, const KeyLoop *row G_GNUC_UNUSED) {
    return latency_added_by(bench, LEVEL_MEMORY);
}

// The share of some lines in the last level that have left it after this time.
static double share_lost_in(Workbench *bench, int64_t wait_ns) {
    ScatteredLines lines;
    workbench_scatter(bench, NEAR_PAGES, &lines);
    const double lost = latency_from(bench, &lines, LEVEL_MEMORY);
    const double kept = latency_from(bench, &lines, LEVEL_LLC);
    workbench_place_lines(bench, &lines, LEVEL_LLC);
    // It waits without sleeping, since an idle core may empty its caches. Interrupts meanwhile may
    // empty the TLBs, so another line of each page brings its translation back.
    for (int64_t start_ns = stopwatch_now_ns(); stopwatch_now_ns() - start_ns < wait_ns;) continue;
    loop_independent_loads(SCATTERED_LINES, lines.offsets, lines.base + WORKBENCH_PAGE_BYTES / 2);
    return (cycles_a_line(bench, loop_dependent_loads, &lines) - kept) / (lost - kept);
}

// The share is t^2 / (t^2 + h^2) after a time t, which tells h best where the two are alike. A
// longer half-life than can be seen here hardly matters, and is saved as the longest that can.
static double llc_half_life(Workbench *bench, const KeyLoop *row G_GNUC_UNUSED) {
    enum { SHORTEST_WAIT_NS = 2000000, LONGEST_WAIT_NS = 32000000, WAIT_FACTOR = 4 };
    const double telling_share = 0.25, least_share = 0.02;
    int64_t wait_ns = SHORTEST_WAIT_NS;
    double share = share_lost_in(bench, wait_ns);
    while (share < telling_share && wait_ns < LONGEST_WAIT_NS)
        share = share_lost_in(bench, wait_ns *= WAIT_FACTOR);
    share = CLAMP(share, least_share, 1 - least_share);
    return (double)wait_ns * bench->watch.ghz * sqrt((1 - share) / share);
}

// By Little's law, the misses in flight are their latency over the time from one to the next.
static double miss_buffers(Workbench *bench, const KeyLoop *row G_GNUC_UNUSED) {
    ScatteredLines lines;
    workbench_scatter(bench, NEAR_PAGES, &lines);
    double latency = latency_from(bench, &lines, LEVEL_MEMORY);
    workbench_place_lines(bench, &lines, LEVEL_MEMORY);
    return latency / cycles_a_line(bench, loop_independent_loads, &lines);
}

// What a walk adds to a hit in the second-level TLB. The pages are real and distinct, since under
// a hypervisor each has an entry in the host's tables too, which the walk must also fetch.
static double walk_from(Workbench *bench, MemoryLevel level) {
    ScatteredLines lines;
    workbench_scatter(bench, level == LEVEL_L2 ? NEAR_PAGES : FAR_PAGES, &lines);
    double without_walk = latency_from(bench, &lines, level);
    workbench_place_lines_and_entries(bench, &lines, level);
    return cycles_a_line(bench, loop_dependent_loads, &lines) - without_walk;
}

static double page_walk(Workbench *bench, const KeyLoop *row G_GNUC_UNUSED) {
    return walk_from(bench, LEVEL_L2);
}

static double walk_from_llc(Workbench *bench, const KeyLoop *row G_GNUC_UNUSED) {
    return walk_from(bench, LEVEL_LLC) - walk_from(bench, LEVEL_L2);
}

static double walk_from_memory(Workbench *bench, const KeyLoop *row G_GNUC_UNUSED) {
    return walk_from(bench, LEVEL_MEMORY) - walk_from(bench, LEVEL_L2);
}

static double walk_interval(Workbench *bench, const KeyLoop *row G_GNUC_UNUSED) {
    ScatteredLines lines;
    workbench_scatter(bench, NEAR_PAGES, &lines);
    workbench_place_lines_and_entries(bench, &lines, LEVEL_L2);
    return cycles_a_line(bench, loop_independent_loads, &lines);
}

// The cycles of one access in a loop that goes over the same `count` places again and again.
static double steady_interval(Workbench *bench, StrideLoop *loop, void *array, size_t count,
                              size_t stride_bytes) {
    enum { WARMING_PASSES = 3, LEAST_ACCESSES = 16384 };
    size_t passes = LEAST_ACCESSES / count + 1;
    loop(WARMING_PASSES, array, count, stride_bytes);
    int64_t start_ns = stopwatch_now_ns();
    loop(passes, array, count, stride_bytes);
    return stopwatch_cycles_since(&bench->watch, start_ns) / (double)(passes * count);
}

static double load_interval(Workbench *bench, size_t count, size_t stride_bytes) {
    char *array = workbench_pool_part(bench, count * stride_bytes);
    return steady_interval(bench, loop_stride_loads, array, count, stride_bytes);
}

static double stream_interval(Workbench *bench, size_t size_bytes) {
    return load_interval(bench, size_bytes / bench->model->line_bytes, bench->model->line_bytes);
}

static double l2_line(Workbench *bench, const KeyLoop *row G_GNUC_UNUSED) {
    return stream_interval(bench,
                           MIN(4 * workbench_l1_bytes(bench), workbench_l2_bytes(bench) / 2));
}

static double llc_line(Workbench *bench, const KeyLoop *row G_GNUC_UNUSED) {
    return stream_interval(bench, 3 * workbench_l2_bytes(bench));
}

static double memory_line(Workbench *bench, const KeyLoop *row G_GNUC_UNUSED) {
    size_t line_bytes = bench->model->line_bytes, count = STREAM_BYTES / line_bytes;
    char *array = workbench_pool_part(bench, STREAM_BYTES);
    loop_flush(count, array, line_bytes);
    wait_for_flushes();
    int64_t start_ns = stopwatch_now_ns();
    loop_stride_loads(1, array, count, line_bytes);
    return stopwatch_cycles_since(&bench->watch, start_ns) / (double)count;
}

// There are too many pages for the first-level TLB, but their lines fill L1's sets evenly, and fit.
static double l2_tlb_interval(Workbench *bench, const KeyLoop *row G_GNUC_UNUSED) {
    return load_interval(bench, BEYOND_L1_TLB_PAGES,
                         NEAR_PAGES * WORKBENCH_PAGE_BYTES + bench->model->line_bytes);
}

// There are too many lines for one set of L1, but their pages fit the first-level TLB.
static double same_set_interval(Workbench *bench, StrideLoop *loop) {
    enum { LINES = 40 };
    size_t stride_bytes =
        MAX(workbench_l1_bytes(bench) / bench->model->l1d.ways / WORKBENCH_PAGE_BYTES, 1) *
        WORKBENCH_PAGE_BYTES;
    // The loop may write, so it keeps off the first word of each line.
    char *array = workbench_pool_part(bench, LINES * stride_bytes) + sizeof(uint64_t);
    return steady_interval(bench, loop, array, LINES, stride_bytes);
}

static double same_set_load(Workbench *bench, const KeyLoop *row G_GNUC_UNUSED) {
    return same_set_interval(bench, loop_stride_loads);
}

static double same_set_store(Workbench *bench, const KeyLoop *row G_GNUC_UNUSED) {
    return same_set_interval(bench, loop_stride);
}

const KeyLoop memory_key_loops[] = {
    {"cost.l1_tlb_miss", PROBE_TLB, 0.1, .measure = l1_tlb_miss},
    {"cost.page_walk", PROBE_TLB, 0.1, .measure = page_walk},
    {"cost.walk_from_llc", PROBE_TLB, 0.15, .measure = walk_from_llc},
    {"cost.walk_from_memory", PROBE_TLB, 0.15, .measure = walk_from_memory},
    {"interval.l2_tlb", PROBE_TLB, 0.1, .measure = l2_tlb_interval},
    {"interval.page_walk", PROBE_TLB, 0.1, .measure = walk_interval},
    {"latency.load", PROBE_CACHE, 0.1, key_loop_measure_code, chase_one_word, NULL, 1},
    {"cost.l1_miss", PROBE_CACHE, 0.1, .measure = l1_miss},
    {"cost.l2_miss", PROBE_CACHE, 0.1, .measure = l2_miss},
    {"cost.llc_miss", PROBE_CACHE, 0.1, .measure = llc_miss},
    {"llc.half_life", PROBE_CACHE, 1, .measure = llc_half_life}, // other people's work varies
    {"core.miss_buffers", PROBE_CACHE, 0.1, .measure = miss_buffers},
    {"interval.l2_line", PROBE_CACHE, 0.1, .measure = l2_line},
    {"interval.llc_line", PROBE_CACHE, 0.1, .measure = llc_line},
    {"interval.memory_line", PROBE_CACHE, 0.1, .measure = memory_line},
    {"interval.same_set_load", PROBE_CACHE, 0.1, .measure = same_set_load},
    {"interval.same_set_store", PROBE_CACHE, 0.1, .measure = same_set_store},
    {0},
};
