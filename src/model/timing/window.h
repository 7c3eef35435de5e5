// What the pipeline has seen in one window, until the window ends and that becomes costs.
//
// The pipeline knows how long all of a window's misses delayed it, but misses that overlap have no
// delay of their own. So each gets a share of the whole, by its weight; mispredictions likewise.
#pragma once

#include "base/slow_assert.h"
#include "model/timing/cost_table.h"
#include "model/timing/window_chooser.h"

// One miss of a cache or a TLB, or one misprediction.
typedef struct {
    DelayPlace place;
    uint8_t kind; // DelayKind
    bool is_chained;
    float weight;
    // The most that it can have added by itself. A window may end with a delay whose cause lies
    // before it, and that must not become the price of a rare miss.
    float most_cycles;
} WindowDelay;

typedef struct {
    uint32_t block;
    float cycles; // if nothing had missed or been mispredicted
} TimedBlockRun;

// Only a window full of gathers has more delays. The first ones then stand for the others.
enum { WINDOW_MAX_DELAYS = 8 * WINDOW_STEPS };

typedef struct {
    uint32_t number; // from 1
    uint32_t run_count, delay_count;
    uint32_t delays_left_out;
    TimedBlockRun runs[WINDOW_STEPS];
    WindowDelay delays[WINDOW_MAX_DELAYS];
} TimedWindow;

static inline void window_forget(TimedWindow *window) {
    window->run_count = window->delay_count = window->delays_left_out = 0;
}

static inline void window_add_run(TimedWindow *window, TimedBlockRun run) {
    slow_assert(window->run_count < WINDOW_STEPS);
    window->runs[window->run_count++] = run;
}

// A delay of DELAY_NONE is none.
static inline void window_add_delay(TimedWindow *window, WindowDelay delay) {
    if (delay.kind == DELAY_NONE) return;
    if (window->delay_count == WINDOW_MAX_DELAYS)
        window->delays_left_out++;
    else
        window->delays[window->delay_count++] = delay;
}

// The cycles are what all its mispredictions added, and what all its misses added to that.
void window_teach_costs(const TimedWindow *window, float branch_cycles, float miss_cycles,
                        CostTable *costs);
