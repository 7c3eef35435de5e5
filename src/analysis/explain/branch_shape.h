// What a conditional jump does for the code around it. That decides what can be done about its
// mispredictions: only a branch with short sides can be replaced by arithmetic, for example.
//
// The shape is read from the instructions that ran and from how often each way was taken.
#pragma once

#include "analysis/explain/flow.h"

typedef enum {
    SHAPE_UNKNOWN,           // the profile lacks exact counts, or the code is unoptimised
    SHAPE_SELECTS,           // its two sides are short, and meet again
    SHAPE_FILTERS,           // it picks the items of an array that get more work
    SHAPE_ENDS_FIXED_LOOP,   // which always has the same few rounds
    SHAPE_ENDS_VARYING_LOOP, // whose count differs from one entry to the next
    SHAPE_ENDS_SCAN,         // for the next special byte or number of an array
    SHAPE_ENDS_SEARCH,       // through records, links or a hash table
    SHAPE_DIVERGES,          // its sides do different work, and too much to do both
    SHAPE_COUNT,
} BranchShapeKind;

typedef struct {
    BranchShapeKind kind;
    double rounds; // if it ends a loop: the average number before it does
    // If it selects: what only one of the sides runs.
    uint32_t side_instructions;
    bool sides_store, sides_use_floats;
} BranchShape;

BranchShape branch_shape_of(const Spots *spots, const Flow *flow, const FlowStep *branch);
