// Predicts the branches that vary, from tagged tables that see ever longer histories, as TAGE does;
// and returns, from a stack. docs/internals/models.md defines it.
//
// A table's key needs a hash of the last N taken branches: f0 + 5 * f1 + 25 * f2 + ..., from the
// newest footprint. That hash is linear. So one *running hash* of all branches so far serves every
// table: the hash of the last N is the newest running hash, less 5^N times the one N branches
// earlier. Keys thus depend only on what the program did, and are made a vector at a time before
// any branch is predicted.
//
// Under the neutral layout a key does not choose its entry. It is sought in the whole table, and a
// new one is tried in an entry that is drawn by lot.
#pragma once

#include "model/branch/branch_lists.h"
#include "model/branch/key_index.h"
#include "model/lottery.h"

enum { PATH_MULTIPLIER = 5 };
#define PATH_MULTIPLIER_INVERSE 0xcccccccdU
_Static_assert(PATH_MULTIPLIER *PATH_MULTIPLIER_INVERSE == 1, "modulo 2^32");

typedef struct {
    uint32_t target;
    uint16_t tag;
    bool confident;
} IndirectEntry;

typedef struct {
    const CpuPredictor *shape;
    // A conditional entry's number is its index in both. First come the branches' own entries, by
    // their slots in the target buffer, and then each table. Tags are apart from counters so that
    // the host need not wait for one branch's counter to be stored before it reads the next tags.
    uint8_t *counters;
    uint16_t *tags;
    uint32_t first_entries[CPU_TAGGED_TABLES];
    uint32_t *last_targets; // each indirect branch's own entry, by its slot
    IndirectEntry *indirect[CPU_TAGGED_TABLES];
    uint32_t *path; // the running hash after each of the last PATH_KEPT taken branches
    uint32_t history_weights[CPU_TAGGED_TABLES]; // 5^N, for each table's N
    uint32_t *return_stack, return_top;          // a ring, and then a spare entry
    bool may_skip_sure;                          // OPTIMISATION_SURE_BRANCHES
    bool is_mostly_sure;                         // few counters changed in the last batch
    Lottery counter_lots, indirect_lots;         // each is drawn once after a miss

    bool is_neutral; // the rest is for that layout
    KeyIndex counter_keys[CPU_TAGGED_TABLES], indirect_keys[CPU_TAGGED_TABLES];
} TaggedPredictor;

void tagged_predictor_init(TaggedPredictor *predictor, const CpuModel *model, DisabledSet disabled,
                           Carver *carver);

// Takes the target buffer's lists. It notes its misses there, and adds them to `counts`.
typedef void TaggedPredictorPass(TaggedPredictor *predictor, BranchLists *lists, SimCounts *counts);
TaggedPredictorPass IN_EACH_FORM(tagged_predictor_run);
