// Follows one core's blocks: it adds up their static counts, and predicts their branches.
//
//     tagged        target_buffer.h --> BranchLists --> tagged_predictor.h
//     Cachegrind's  scan.h          --> BranchLists --> cachegrind_predictor.h
//     no predictor  scan.h
//
// The static counts belong here because the first pass loads each block's flow anyway.
//
// A long loop (loops.h) is *settled* once its further rounds can change nothing in the predictor.
// The passes then leave those rounds out, and only their static counts are added.
#pragma once

#include "model/branch/cachegrind_predictor.h"
#include "model/branch/tagged_predictor.h"
#include "model/branch/target_buffer.h"

typedef struct {
    const BlockTable *blocks;
    VectorForm form;
    bool has_tagged, has_cachegrind; // at most one of them
    bool may_skip_loops;             // OPTIMISATION_SETTLED_LOOPS
    uint32_t batches_without_loops;  // in a row
    uint64_t skipped_runs;           // of blocks in settled loops
    CoreFlow *flows;                 // by Block.number; it has every block that the unit has taken
    TargetBuffer buffer;
    TaggedPredictor tagged;
    CachegrindPredictor cachegrind;
} BranchUnit;

// It has the model's predictor if `needs` asks for one.
void branch_unit_init(BranchUnit *unit, const BlockTable *blocks, SimNeeds needs,
                      DisabledSet disabled, Carver *carver);
void branch_unit_clear(BranchUnit *unit);

// Adds the batch's static counts and mispredictions to `counts`. Returns where the mispredictions
// were, which is valid until `lists` is used again.
const Mispredictions *branch_unit_run(BranchUnit *unit, const Batch *batch, BranchLists *lists,
                                      SimCounts *counts);

// Writes an event for each misprediction, from `events` on, and returns their end.
AttributedEvent *branch_unit_attribute(const BranchUnit *unit, const Batch *batch,
                                       const Mispredictions *mispredicted, AttributedEvent *events);
