// Finds the long loops in a batch: stretches in which a few blocks repeat in the same order.
//
// A predictor soon stops learning from such a loop, and branch_unit.c then leaves out the rest.
#pragma once

#include "model/batch.h"

enum {
    MOST_LOOP_BLOCKS = 32, // in one round
    // A shorter loop does not repay the passes for starting again after it.
    LEAST_LOOP_RUNS = 256,
};

// Each block from position `from` to before `to` is the same as the one `period` before it, if that
// is in the loop too.
typedef struct {
    size_t from, to, period;
} Loop;

// The first loop from position `from` on that has at least LEAST_LOOP_RUNS runs of blocks. It looks
// only here and there, so it may overlook one that is not much longer. With none, the period is 0.
typedef Loop LoopSearch(const Batch *batch, size_t from);
LoopSearch IN_EACH_FORM(loop_find);
