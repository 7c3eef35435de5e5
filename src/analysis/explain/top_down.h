// Where all the estimated time goes, for the program and for each hot loop: a tree whose leaves add
// up to the whole, user and kernel.
#pragma once

#include "analysis/explain/finding.h"
#include "analysis/explain/spots.h"

// The leaves. Those of one group are neighbours, and one that is alone has no name of its own.
// X(identifier, group, name)
#define TIME_PARTS(X)                                                                              \
    X(WIDTH, "work", "width")                                                                      \
    X(CHAINS, "work", "dependence-chains")                                                         \
    X(SLOW, "work", "slow-instructions")                                                           \
    X(FORWARDING, "work", "store-forwarding")                                                      \
    X(CACHES, "data", "caches")                                                                    \
    X(TLBS, "data", "tlbs")                                                                        \
    X(BRANCHES, "mispredictions", NULL)                                                            \
    X(FETCH, "fetching-code", NULL)                                                                \
    X(THREADS, "other-threads", NULL)                                                              \
    X(SYSTEM_CALLS, "kernel", "system-calls")                                                      \
    X(PAGE_FAULTS, "kernel", "page-faults")

typedef enum {
#define X(id, group, name) TIME_##id,
    TIME_PARTS(X)
#undef X
        TIME_PART_COUNT
} TimePart;

typedef struct {
    const char *name;
    uint64_t cycles;
} TimeLeaf;

typedef struct {
    const char *name;
    uint64_t cycles;
    unsigned leaf_count; // 0 if it is not divided
    TimeLeaf leaves[TIME_PART_COUNT];
} TimeGroup;

typedef struct {
    uint64_t cycles;
    unsigned group_count;
    TimeGroup groups[TIME_PART_COUNT];
} TimeTree;

// A loop's own instructions: not those of inner loops, or of the functions that it calls.
typedef struct {
    FindingLocation location; // of its costliest instruction
    uint64_t rounds;
    TimeTree tree;
} HotLoop;

enum { TOP_DOWN_MAX_LOOPS = 20 };

typedef struct {
    uint64_t whole_cycles; // of the profile, whatever was selected
    TimeTree program;      // of the selection
    // Busy-waiting lasts as long as the simulation makes it, so it has no cycles in the tree.
    uint64_t spin_instructions;
    uint64_t unoptimised_cycles; // in functions that are known to be compiled so
    unsigned loop_count;
    HotLoop loops[TOP_DOWN_MAX_LOOPS]; // those with 1% of the whole, the costliest first
} TopDown;

// NULL unless the profile has the parts of the cycle estimate. Free it with g_free().
TopDown *top_down_new(const Spots *spots);
