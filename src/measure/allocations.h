// Runs a program with its allocations counted. Nothing is simulated or checked. The program keeps
// this process's streams, as in measure.h.
#pragma once

#include "collect/allocations/heap_profile.h"
#include "recorder/tools/valgrind/protocol.h"

enum { HEAP_PROFILE_DEFAULT_FRAMES = 256 };

typedef struct {
    char **argv;
    bool no_inherit;
    bool deterministic;
    uint32_t cpu_count;               // with that, as in a MeasurePlan
    const ValgrindSettings *valgrind; // in place of Massif or DHAT; else NULL
} AllocationsRun;

// The plan comes without its `accounts`.
HeapAccounts *measure_allocations(const AllocationsRun *run, AllocationsPlan plan, GError **error);

// Fails if no program had an allocator that could be watched.
bool allocations_were_followed(const HeapAccounts *accounts, char *const *argv, GError **error);

// A finished profile without source text. Sets `exit_status` to the program's.
Profile *measure_heap_profile(const AllocationsRun *run, uint32_t max_frames, WrapperRules rules,
                              int *exit_status, GError **error);
