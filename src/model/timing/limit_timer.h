// Finds out what limits the work in a window: its cycles if nothing misses or is mispredicted.
//
// It times the window on four machines. The first is the pipeline's ideal one, with a simpler front
// end, and each of the others is rid of one more limit:
//
//     as it is  >  every store forwards  >  no instruction is slow  >  nothing waits for a result
//           forwarding                 slow                       chain                     width
//
// So the three differences are what each limit adds when the others do not hide it, and what
// remains is due to the core's width. Each difference is shared among the instructions that cause
// it. None of this changes the estimate, and a run that only counts never comes here.
#pragma once

#include "model/timing/operands.h"
#include "model/timing/window_steps.h"

typedef enum { LIMIT_FORWARDING, LIMIT_SLOW, LIMIT_CHAIN, LIMIT_COUNT } WorkLimit;

enum { NO_STEP = -1 };

// One run of one instruction. Steps refer to each other by their index in the window.
typedef struct {
    const Block *block;
    uint8_t instruction;
    bool fails_to_forward;
    float lost_cycles[LIMIT_COUNT];
    // The critical path is the longest way through the window, on the third machine. A step on it
    // has the number of its chain, from 1: that is a run of steps which each need the one before.
    uint32_t chain;
    float chain_cycles;  // from the result that it waited for to its own
    AccessedBytes bytes; // its load, or else its store
    int32_t store;       // the step whose store its load had to take bytes from, or NO_STEP
    AccessedBytes stored;
    // For a division: a number that is equal where the divisor surely is. For the others it is 0.
    uint64_t divisor;
} LimitStep;

typedef struct LimitTimer LimitTimer;

// The model has a pipeline, and outlives the timer. Free it with g_free().
LimitTimer *limit_timer_new(const CpuModel *model);

void limit_timer_begin(LimitTimer *timer);

// Takes the window's next block, which the pipeline has timed too.
void limit_timer_take(LimitTimer *timer, const Block *block, const uint64_t *record);

// The steps before `first_warm` have only filled the pipeline, and have no losses and no chain.
typedef struct {
    const LimitStep *steps; // valid until the next window begins
    uint32_t first_warm, count;
} LimitWindow;

LimitWindow limit_timer_end(LimitTimer *timer);
