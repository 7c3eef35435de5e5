// Decides which parts of a thread go through the pipeline, from nothing but what it has run.
//
// A thread earns *credit* as it runs, and spends it on windows: at the model's rate, and faster at
// first. It keeps credit for a few windows in reserve, for code that becomes hot while its cost is
// still a guess. The thread is divided into *periods*, and the schedule decides after each:
//
//     idle, idle, ..., idle, training, timing, idle, ...
#pragma once

#include "model/timing/cost_table.h"

typedef enum {
    PHASE_IDLE,
    PHASE_TRAINING, // a short period in which the prefetcher learns, before a window
    PHASE_TIMING,   // the window, which lasts until the pipeline says that it is full
} SchedulePhase;

typedef struct {
    SchedulePhase phase;
    bool trains;          // the prefetcher is to see this period's misses
    uint32_t blocks_left; // in an idle or training period
    uint32_t period_misses;
    bool last_miss_was_guessed; // the cost of this period's last miss was
    uint32_t last_miss_block;

    uint32_t random, window_count, one_in;
    int64_t credit;    // in instructions that have run untimed
    uint8_t *requests; // by Block.number: how often it has asked for a window since its last
} WindowSchedule;

void schedule_init(WindowSchedule *schedule, const CpuModel *model, Carver *carver);

// Notes blocks of an idle or training period that have run, and how many misses they had.
void schedule_earn(WindowSchedule *schedule, uint32_t blocks, uint32_t misses);

// Notes the last miss so far of such a period.
static inline void schedule_note_miss(WindowSchedule *schedule, uint32_t block, bool was_guessed) {
    schedule->last_miss_block = block;
    schedule->last_miss_was_guessed = was_guessed;
}

// Starts the next period, once `blocks_left` is 0 or the window is full. `block` has just run.
void schedule_advance(WindowSchedule *schedule, const CostTable *costs, uint32_t block);
