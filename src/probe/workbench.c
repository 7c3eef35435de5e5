#include "probe/workbench.h"

#include "base/pages.h"
#include "probe/timed_loops.h"

#include <math.h>
#include <unistd.h>

enum {
    HALF_PAGE_BYTES = WORKBENCH_PAGE_BYTES / 2,
    ZERO_PAGES = 12288, // three times the largest TLB; their entries take only 96K of the caches
    // Few caches are strictly LRU, so it takes some passes over more than their size to empty one.
    EVICTION_FACTOR = 3,
    EVICTION_PASSES = 2,
};

static size_t zero_pages_bytes(void) {
    return ZERO_PAGES * (size_t)getpagesize();
}

Workbench *workbench_new(const CpuModel *model, Sweeper *sweeper) {
    Workbench *bench = g_new0(Workbench, 1);
    bench->model = model;
    bench->sweeper = sweeper;
    bench->scratch = pages_new(WORKBENCH_SCRATCH_BYTES);
    bench->random = g_rand_new_with_seed(1);
    bench->file_fd = bench->partner_cpu = -1;
    return bench;
}

void workbench_free(Workbench *bench) {
    pages_free(bench->scratch, WORKBENCH_SCRATCH_BYTES);
    pages_free(bench->pool, WORKBENCH_POOL_BYTES);
    pages_free(bench->zero_pages, zero_pages_bytes());
    if (bench->file_fd >= 0) close(bench->file_fd);
    g_rand_free(bench->random);
    g_free(bench);
}

static double time_iterations(Workbench *bench, TimedCode *code, void *memory, uint64_t count) {
    int64_t start_ns = stopwatch_now_ns();
    code(count, memory);
    return stopwatch_cycles_since(&bench->watch, start_ns) / (double)count;
}

double workbench_time_code(Workbench *bench, TimedCode *code, void *memory) {
    // A sample is long against reading the time, and short against the timer's tick. The first
    // runs find how many iterations that takes, and wake the units that the loop needs.
    enum { SAMPLE_CYCLES = 100000, RUNS = 4 };
    double cycles = SAMPLE_CYCLES;
    for (int run = 0; run < RUNS; run++)
        cycles =
            time_iterations(bench, code, memory, (uint64_t)ceil(SAMPLE_CYCLES / fmax(cycles, 1)));
    return cycles;
}

static size_t random_below(Workbench *bench, size_t limit) {
    return (size_t)g_rand_int_range(bench->random, 0, (int32_t)limit);
}

char *workbench_pool_part(Workbench *bench, size_t size_bytes) {
    g_assert(size_bytes <= WORKBENCH_POOL_BYTES);
    if (!bench->pool) {
        bench->pool = pages_new(WORKBENCH_POOL_BYTES);
        // Each page differs from the others, or a hypervisor might merge them.
        for (size_t end = WORKBENCH_PAGE_BYTES; end <= WORKBENCH_POOL_BYTES;
             end += WORKBENCH_PAGE_BYTES)
            ((size_t *)(bench->pool + end))[-1] = end;
    }
    size_t spare_pages = (WORKBENCH_POOL_BYTES - size_bytes) / WORKBENCH_PAGE_BYTES;
    return bench->pool + random_below(bench, spare_pages + 1) * WORKBENCH_PAGE_BYTES;
}

// It is written a page at a time, or the kernel would keep it in larger pieces than most files.
int workbench_cached_file(Workbench *bench) {
    if (bench->has_tried_file) return bench->file_fd;
    bench->has_tried_file = true;
    g_autofree char *path = NULL;
    int fd = g_file_open_tmp("misscope-probe-XXXXXX", &path, NULL);
    if (fd < 0) return -1;
    unlink(path);
    for (size_t size = 0; size < WORKBENCH_FILE_BYTES; size += WORKBENCH_PAGE_BYTES)
        if (write(fd, bench->scratch, WORKBENCH_PAGE_BYTES) != WORKBENCH_PAGE_BYTES) {
            close(fd);
            return -1;
        }
    return bench->file_fd = fd;
}

size_t workbench_l1_bytes(const Workbench *bench) {
    size_t bytes = (size_t)bench->model->l1d.entries * bench->model->line_bytes;
    return CLAMP(bytes, 16 << 10, 256 << 10);
}

size_t workbench_l2_bytes(const Workbench *bench) {
    size_t bytes = (size_t)bench->model->l2.entries * bench->model->line_bytes;
    return CLAMP(bytes, 256 << 10, WORKBENCH_POOL_BYTES / 4);
}

// Every line is in the first half of its page. A load from the second half then brings the page
// into the TLB, and is too far away to make a prefetcher bring the line.
void workbench_scatter(Workbench *bench, size_t pages_apart, ScatteredLines *lines) {
    size_t spacing = pages_apart * WORKBENCH_PAGE_BYTES, line_bytes = bench->model->line_bytes;
    lines->base = workbench_pool_part(bench, SCATTERED_LINES * spacing);
    for (size_t i = 0; i < SCATTERED_LINES; i++) {
        size_t line = random_below(bench, HALF_PAGE_BYTES / line_bytes);
        size_t other = random_below(bench, i + 1);
        if (other != i) lines->offsets[i] = lines->offsets[other];
        lines->offsets[other] = (uint32_t)(i * spacing + line * line_bytes);
    }
}

static void read_other_lines(Workbench *bench, size_t size_bytes, uint64_t passes) {
    size_t line_bytes = bench->model->line_bytes;
    size_bytes = MIN(size_bytes, SWEEPER_LARGE_BYTES);
    loop_stride_loads(passes, sweeper_large_memory(bench->sweeper, size_bytes),
                      size_bytes / line_bytes, line_bytes);
}

static void push_out_to(Workbench *bench, MemoryLevel level) {
    size_t nearer_bytes = level == LEVEL_L2 ? workbench_l1_bytes(bench) : workbench_l2_bytes(bench);
    read_other_lines(bench, EVICTION_FACTOR * nearer_bytes, EVICTION_PASSES);
}

// Some last levels take in only the lines that they have seen before, hence the rounds.
static void load_and_push_out(Workbench *bench, const ScatteredLines *lines, MemoryLevel level) {
    enum { ROUNDS = 2 };
    for (int round = 0; round < ROUNDS; round++) {
        loop_independent_loads(SCATTERED_LINES, lines->offsets, lines->base);
        push_out_to(bench, level);
    }
}

static void flush(const ScatteredLines *lines) {
    for (size_t i = 0; i < SCATTERED_LINES; i++) loop_flush(1, lines->base + lines->offsets[i], 0);
    wait_for_flushes();
}

void workbench_place_lines(Workbench *bench, const ScatteredLines *lines, MemoryLevel level) {
    if (level != LEVEL_MEMORY) load_and_push_out(bench, lines, level);
    loop_independent_loads(SCATTERED_LINES, lines->offsets, lines->base + HALF_PAGE_BYTES);
    if (level == LEVEL_MEMORY) flush(lines);
}

// Pages that were never written all map the kernel's one page of zeros, so reading them fills the
// TLBs and leaves the caches nearly alone.
static void empty_tlbs(Workbench *bench) {
    if (!bench->zero_pages) bench->zero_pages = pages_new(zero_pages_bytes());
    loop_stride_loads(1, bench->zero_pages, ZERO_PAGES, (uint64_t)getpagesize());
}

void workbench_place_lines_and_entries(Workbench *bench, const ScatteredLines *lines,
                                       MemoryLevel level) {
    // A hypervisor may report a smaller last level than there is.
    enum { LEAST_LLC_BYTES = 32 << 20 };
    if (level == LEVEL_MEMORY) {
        // No instruction flushes a page-table entry, so the whole last level has to be replaced.
        size_t llc_bytes = (size_t)bench->model->llc.entries * bench->model->line_bytes;
        flush(lines);
        read_other_lines(bench, EVICTION_FACTOR * MAX(llc_bytes, LEAST_LLC_BYTES), 1);
    } else {
        empty_tlbs(bench); // so that the loads which follow have to read their entries
        load_and_push_out(bench, lines, level);
    }
    empty_tlbs(bench);
    // This brings back the list of the lines, which the timed loop has to read.
    for (size_t i = 0; i < SCATTERED_LINES; i++)
        (void)*(const volatile uint32_t *)&lines->offsets[i];
}
