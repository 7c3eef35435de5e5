// The predictor that Cachegrind's manual describes: 2-bit counters that a branch's address and the
// last outcomes choose, and the last target of each indirect branch. Returns always hit.
//
// Most branches find their counter as sure of their outcome as it can be, and change nothing. To
// make that case one load and one test, each counter is kept twice: as the steps that it has left
// towards "surely not taken", and towards "surely taken". The two add up to 3. A branch looks only
// at the steps towards what it did: 0 changes nothing, and 2 or 3 is a misprediction.
#pragma once

#include "model/branch/scan.h"

enum {
    CACHEGRIND_COUNTERS = 1 << 14,
    CACHEGRIND_TARGETS = SCAN_SLOTS,
    CACHEGRIND_HISTORY_BITS = 7
};

typedef struct {
    uint32_t history; // the last conditional outcomes, with the latest in the top bit
    bool has_begun;   // the counters are filled when they are first needed
    uint8_t *steps_left;
    uint32_t *targets;
} CachegrindPredictor;

static inline void cachegrind_predictor_init(CachegrindPredictor *predictor, Carver *carver) {
    predictor->steps_left = carve(carver, CACHEGRIND_COUNTERS, 2);
    predictor->targets = carve(carver, CACHEGRIND_TARGETS, sizeof(uint32_t));
}

// Takes the lists of branches_scan(). It notes its misses there, and adds them to `counts`.
typedef void CachegrindPredictorPass(CachegrindPredictor *predictor, BranchLists *lists,
                                     SimCounts *counts);
CachegrindPredictorPass IN_EACH_FORM(cachegrind_predictor_run);
