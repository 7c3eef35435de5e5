// What the pipeline has seen in one window, until the window ends and that becomes costs.
//
// The pipeline knows how long all of a window's misses delayed it, but misses that overlap have no
// delay of their own. So each gets a share of the whole, by its weight; mispredictions likewise.
#pragma once

#include "base/slow_assert.h"
#include "model/timing/cost_table.h"

// A window's length is in *steps*, which follow the time that timing it takes. An instruction is
// one step. That is a few times what a core has in flight, so most of a window runs on a full
// pipeline.
enum { WINDOW_STEPS = 2048, STEPS_OF_MISS = 2 };

// One miss of a cache or a TLB, or one misprediction.
typedef struct {
    uint32_t site_key;
    uint8_t kind; // DelayKind
    bool is_chained;
    bool is_decoded; // its block was, so its cost is worth learning
    float weight;
} WindowDelay;

typedef struct {
    uint32_t block;
    float cycles; // if nothing had missed or been mispredicted
} TimedBlockRun;

// There is at most one delay for each step, but a window's last block may go past its end.
enum { WINDOW_MAX_DELAYS = WINDOW_STEPS + STEPS_OF_MISS * BATCH_MAX_MISSES };

typedef struct {
    uint32_t number; // from 1
    uint32_t run_count, delay_count;
    TimedBlockRun runs[WINDOW_STEPS];
    WindowDelay delays[WINDOW_MAX_DELAYS];
} TimedWindow;

static inline void window_forget(TimedWindow *window) {
    window->run_count = window->delay_count = 0;
}

static inline void window_add_run(TimedWindow *window, TimedBlockRun run) {
    slow_assert(window->run_count < WINDOW_STEPS);
    window->runs[window->run_count++] = run;
}

// A delay of DELAY_NONE is left out.
static inline void window_add_delay(TimedWindow *window, WindowDelay delay) {
    slow_assert(window->delay_count < WINDOW_MAX_DELAYS);
    if (delay.kind != DELAY_NONE) window->delays[window->delay_count++] = delay;
}

// The cycles are what all its mispredictions added, and what all its misses added to that.
void window_teach_costs(const TimedWindow *window, float branch_cycles, float miss_cycles,
                        CostTable *costs);
