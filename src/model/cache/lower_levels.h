// The levels that see only the first level's misses.
//
//     a Batch's misses --+--> L2 TLB --------------------------------+--> MissOutcomes
//                        +--> L2 --> last level ---------------------+
//                             | ^        ^
//                    triggers v |        | lines to fetch
//                             prefetchers.h
//
// Each of the two paths is a loop over the misses that take it. The host mispredicts a branch on an
// outcome about as often as the program misses, so these loops have only one. In L2 it picks out
// the *triggers*: the accesses that miss, or are the first to use a prefetched line. What the
// prefetchers fetch for a trigger decides whether the next access hits, so it cannot be put off.
#pragma once

#include "model/cache/last_level.h"
#include "model/cache/outcomes.h"
#include "model/cache/prefetchers.h"
#include "model/cache/set_table.h"

// The L2 cache and the L2 TLB, which belong to one core. The cache may be absent.
typedef struct {
    unsigned line_shift, page_shift;
    SetTable cache; // a line's note is its PrefetchOutcome, until an access has used it
    SetTable tlb;
    Prefetchers prefetchers;
    bool misses_often; // in the last batch; this changes only the speed
} SecondLevel;

void second_level_init(SecondLevel *second, const CpuModel *model, Carver *carver);

void second_level_flush_tlb(const SecondLevel *second, const TlbFlush *flush);

// The caches' tables are too large for the host's first level, so a loop prefetches the sets that
// it will need this many misses later.
enum { MISS_LOOK_AHEAD = 8 };

// Some of a batch's misses, by their indexes, in order.
typedef struct {
    size_t count;
    uint32_t indexes[BATCH_MAX_MISSES + VECTOR_MAX_LANES + MISS_LOOK_AHEAD];
} MissList;

// Working memory: the misses that go to each table.
typedef struct {
    MissList to_tlb, to_cache;
    MissList prefetch_instructions; // whose outcomes have to be cleared afterwards
} MissLists;

// Writes the outcome of every Miss.
typedef void LowerLevelsPass(SecondLevel *second, LastLevel *last, const Batch *batch,
                             MissLists *lists, MissOutcomes *outcomes);
LowerLevelsPass IN_EACH_FORM(lower_levels_run);
