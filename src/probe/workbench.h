// What the loops that calibrate a CPU model work with: a stopwatch, and memory whose lines and
// translations can be put in a chosen level of the caches and TLBs.
#pragma once

#include "model/config/cpu_model.h"
#include "probe/stopwatch.h"
#include "probe/sweeps.h"

enum {
    WORKBENCH_SCRATCH_BYTES = 64 << 10,
    WORKBENCH_FILE_BYTES = 16 << 20,
    WORKBENCH_POOL_BYTES = 64 << 20,
    WORKBENCH_PAGE_BYTES = 4096, // the smallest that any machine has
    SCATTERED_LINES = 512,       // few enough for any second-level cache and TLB
};

typedef struct {
    const CpuModel *model; // whose sizes say how much it takes to overflow each level
    Stopwatch watch;       // is renewed for each sample
    char *scratch;         // for any use; aligned to a page
    int partner_cpu;       // for loops of two threads; -1, unless its user sets one
    // The rest is private.
    Sweeper *sweeper;
    GRand *random;
    char *pool, *zero_pages; // mapped when they are first needed
    bool has_tried_file;
    int file_fd;
} Workbench;

// The model and the sweeper must outlive it.
Workbench *workbench_new(const CpuModel *model, Sweeper *sweeper);
void workbench_free(Workbench *bench);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Workbench, workbench_free)

// A loop of at least one iteration.
typedef void TimedCode(uint64_t iterations, void *memory);

// The cycles of one iteration, once the loop is warm.
double workbench_time_code(Workbench *bench, TimedCode *code, void *memory);

// A random part of the pool, aligned to a page. The pool has small pages, as most of a program's
// memory does, and the first word of each of its lines is 0. It must stay so.
char *workbench_pool_part(Workbench *bench, size_t size_bytes);

// A temporary file of WORKBENCH_FILE_BYTES in the page cache, or -1 if none can be made. The
// workbench closes it.
int workbench_cached_file(Workbench *bench);

// The bytes of a cache of the model, kept within the sizes that real ones have. A user's model may
// have any size, or no L2.
size_t workbench_l1_bytes(const Workbench *bench);
size_t workbench_l2_bytes(const Workbench *bench);

// Lines of the pool, each in a page of its own, in an order that no prefetcher can guess.
typedef struct {
    const char *base;
    uint32_t offsets[SCATTERED_LINES];
} ScatteredLines;

// Chooses lines whose pages are `pages_apart`. That must be odd, to fill the sets of a TLB evenly.
void workbench_scatter(Workbench *bench, size_t pages_apart, ScatteredLines *lines);

typedef enum { LEVEL_L2, LEVEL_LLC, LEVEL_MEMORY } MemoryLevel;

// Leaves the lines in that level and none nearer, and their pages in the second-level TLB.
void workbench_place_lines(Workbench *bench, const ScatteredLines *lines, MemoryLevel level);

// Leaves the lines and also their page-table entries in that level, and their pages in no TLB.
void workbench_place_lines_and_entries(Workbench *bench, const ScatteredLines *lines,
                                       MemoryLevel level);
