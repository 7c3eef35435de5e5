// The levels that see only the first level's misses.
//
//     a Batch's misses --> SecondLevel --> those that missed L2 --> LastLevel
//                               |                                       |
//                               +------------> MissOutcomes <-----------+
//
// An eviction affects no other level, so each level can take a whole batch before the next starts.
// Each is a loop over the misses that reach it, with no branch on their outcomes: the host would
// mispredict that as often as the program misses. A level knows nothing of the others' state.
#pragma once

#include "model/cache/outcomes.h"
#include "model/cache/recency.h"

// The L2 cache and the L2 TLB, which belong to one core. The cache may be absent.
typedef struct {
    unsigned line_shift, page_shift;
    Recency cache, tlb;
} SecondLevel;

// On a real processor the cores share it. Here each has its own.
typedef struct {
    unsigned line_shift;
    Recency cache;
    uint32_t share_ways; // the most recent ways of each set, which other cores would leave alone
} LastLevel;

void second_level_init(SecondLevel *second, const CpuModel *model, Carver *carver);
void last_level_init(LastLevel *last, const CpuModel *model, Carver *carver);

// The last level is too large for the host's caches, so it prefetches the set that it will need
// this many misses later.
enum { LAST_LEVEL_LOOK_AHEAD = 8 };

// Some of a batch's misses, by their indexes, in order.
typedef struct {
    size_t count;
    uint16_t indexes[BATCH_MAX_MISSES + LAST_LEVEL_LOOK_AHEAD];
} MissList;

// Working memory: the misses that go to each table.
typedef struct {
    MissList to_tlb, to_cache, to_last_level;
} MissLists;

// Starts the outcome of every Miss. Returns those that go on to the last level, in `lists`.
typedef MissList *SecondLevelPass(SecondLevel *second, const Batch *batch, MissLists *lists,
                                  MissOutcomes *outcomes);
SecondLevelPass IN_EACH_FORM(second_level_run);

// Completes the outcomes of the listed misses.
typedef void LastLevelPass(LastLevel *last, const Batch *batch, MissList *list,
                           MissOutcomes *outcomes);
LastLevelPass IN_EACH_FORM(last_level_run);
