#include "selftest/trials.h"

#include "base/error.h"
#include "selftest/known_loops.h"

#include <errno.h>
#include <sys/mman.h>
#include <unistd.h>

// An interrupt adds one to the user-mode count on many x86 cores.
#define EXACT(event, count)                                                                        \
    { event, count, (count)*0.999, (count)*1.001, false }
// Another program can take the CPU for a while, and what was learnt or cached with it.
#define NEXT_TO_NONE(event, most)                                                                  \
    { event, 0, 0, most, false }
// Replacement that is not LRU keeps a few lines; page walks and prefetches are counted on some
// cores.
#define EVERY_TIME(event)                                                                          \
    { event, 1, 0.7, 3, false }

// The walks of pages go once through all slots but one, which the extra iteration takes.
const SelftestTrial selftest_trials[] = {
    {"loop", "an empty loop, which is always predicted", loop_empty, 1000000, 400000000,
     .expectations = {EXACT("instructions", 2), EXACT("branches", 1),
                      NEXT_TO_NONE("branch-misses", 0.00001)}},
    {"calls", "a call, a return and two jumps", loop_calls, 1000000,
     .expectations = {EXACT("instructions", 6), EXACT("branches", 4)}},
    {"coin", "a branch on a random bit, which misses half the time", loop_coin, 1000000,
     .expectations = {{"branch-misses", 0.5, 0.45, 0.7, true}}},
    {"hits",
     "loads within 4 KiB, which hit in every cache and TLB",
     NULL,
     1000000,
     0,
     MEMORY_LINES,
     64,
     {{"L1-dcache-loads", 1, 0.95, 1.2, false},
      NEXT_TO_NONE("L1-dcache-load-misses", 0.01),
      NEXT_TO_NONE("cache-misses", 0.01),
      NEXT_TO_NONE("dTLB-load-misses", 0.01)}},
    {"l1-misses",
     "loads all over 2 MiB, which miss the first-level cache",
     NULL,
     262144,
     0,
     MEMORY_LINES,
     32768,
     {EVERY_TIME("L1-dcache-load-misses")}},
    {"memory",
     "loads of lines that are in no cache",
     NULL,
     8191,
     0,
     MEMORY_FLUSHED,
     8192,
     {EVERY_TIME("cache-misses"), EVERY_TIME("LLC-load-misses")}},
    {"tlb-misses",
     "loads from 32,768 pages, which miss every TLB",
     NULL,
     262144,
     0,
     MEMORY_ZERO_PAGES,
     32768,
     {EVERY_TIME("dTLB-load-misses")}},
    {"faults",
     "loads from pages that were never touched",
     NULL,
     4095,
     0,
     MEMORY_FRESH_PAGES,
     4096,
     {EXACT("page-faults", 1)}},
    {0},
};

static size_t memory_bytes(const TrialRun *run) {
    return run->trial->slots << run->slot_bits;
}

bool trial_run_open(TrialRun *run, const SelftestTrial *trial, GError **error) {
    uint64_t slot_bytes = trial->memory == MEMORY_LINES ? 64 : (uint64_t)getpagesize();
    *run = (TrialRun){trial, NULL, (uint64_t)__builtin_ctzll(slot_bytes)};
    if (trial->memory == MEMORY_NONE) return true;
    bool written = trial->memory == MEMORY_LINES || trial->memory == MEMORY_FLUSHED;
    void *memory = mmap(NULL, memory_bytes(run), PROT_READ | (written ? PROT_WRITE : 0),
                        MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED)
        return error_set(error, ERROR_FAILED, "cannot map %zu MiB for the trial '%s': %s",
                         memory_bytes(run) >> 20, trial->name, g_strerror(errno));
    run->memory = memory;
    madvise(memory, memory_bytes(run), MADV_NOHUGEPAGE);
    // Only a page that has been written gets memory of its own.
    for (uint64_t slot = 0; written && slot < trial->slots; slot++)
        ((volatile uint8_t *)memory)[slot << run->slot_bits] = 0;
    return true;
}

void trial_run_close(TrialRun *run) {
    if (run->memory) munmap(run->memory, memory_bytes(run));
}

void trial_run_prepare(const TrialRun *run) {
    const SelftestTrial *trial = run->trial;
    trial_run_loop(run, trial->loop ? 1000 : trial->slots);
    if (trial->memory == MEMORY_FRESH_PAGES) madvise(run->memory, memory_bytes(run), MADV_DONTNEED);
    for (uint64_t slot = 0; trial->memory == MEMORY_FLUSHED && slot < trial->slots; slot++)
        flush_cache_line(run->memory + (slot << run->slot_bits));
}

void trial_run_loop(const TrialRun *run, uint64_t iterations) {
    if (run->trial->loop)
        run->trial->loop(iterations);
    else
        loop_walk(iterations, run->memory, run->trial->slots - 1, run->slot_bits);
}
