#include "model/timing/schedule.h"

#include "model/timing/window.h"

#include <glib.h>

enum {
    // The mean length of an idle period. Lengths vary, so as not to keep in step with a loop.
    IDLE_BLOCKS = 1024,
    TRAINING_BLOCKS = 256,
    // When the credit is this near to forcing a window, training starts early, so that the
    // prefetcher finds streams that advance slowly.
    TRAINING_CREDIT = 30000,
    // With no more misses than this in a period, streams are slower still and the prefetcher needs
    // every miss. Showing it so few is cheap.
    FEW_MISSES = 16,
    // What simulating a block and a miss costs anyway, in instructions. Earning by these keeps the
    // pipeline to a steady share of the simulation's time.
    BLOCK_CREDIT = 5,
    MISS_CREDIT = 10,
    RESERVE_WINDOWS = 16,
    // A new thread knows no costs. It starts at EARLY_FACTOR times the model's rate, and slows to
    // that rate within EARLY_WINDOWS.
    EARLY_FACTOR = 8,
    EARLY_WINDOWS = 256,
    // A block that ends this many periods is hot.
    REQUESTS_FOR_WINDOW = 2,
    // The longest random wait, in the hope that a window holds a rare miss.
    RARE_MISS_WAIT_BLOCKS = 8 * IDLE_BLOCKS,
};

// The credit that the next window takes.
static int64_t window_credit(const WindowSchedule *schedule) {
    int64_t at_models_rate = (int64_t)WINDOW_STEPS * (schedule->one_in - 1);
    int64_t start = EARLY_WINDOWS / EARLY_FACTOR;
    return at_models_rate * MIN(start + schedule->window_count, EARLY_WINDOWS) / EARLY_WINDOWS;
}

void schedule_init(WindowSchedule *schedule, const CpuModel *model, Carver *carver) {
    *schedule = (WindowSchedule){
        .blocks_left = IDLE_BLOCKS,
        .one_in = model->core.timed_one_in,
        .requests = carve(carver, BLOCK_TABLE_MAX_BLOCKS, sizeof *schedule->requests),
    };
    schedule->credit = RESERVE_WINDOWS / 2 * window_credit(schedule);
}

void schedule_earn(WindowSchedule *schedule, uint32_t blocks, uint32_t misses) {
    g_assert(schedule->phase != PHASE_TIMING && blocks <= schedule->blocks_left);
    schedule->blocks_left -= blocks;
    schedule->period_misses += misses;
    schedule->credit += blocks * BLOCK_CREDIT + misses * MISS_CREDIT;
}

// Returns whether the block has now asked often enough.
static bool ask_for_window(WindowSchedule *schedule, uint32_t block) {
    uint8_t *requests = &schedule->requests[block];
    *requests = (uint8_t)((*requests + 1) % REQUESTS_FOR_WINDOW);
    return *requests == 0;
}

// Credit beyond the reserve is always spent. The reserve is spent only on what is still guessed.
static bool wants_window(WindowSchedule *schedule, const CostTable *costs, uint32_t block) {
    int64_t needed = window_credit(schedule);
    if (schedule->credit >= RESERVE_WINDOWS * needed) return true;
    if (schedule->credit < needed) return false;
    if (!cost_table_knows_work(costs, block)) return ask_for_window(schedule, block);
    return schedule->last_miss_was_guessed && ask_for_window(schedule, schedule->last_miss_block);
}

// A linear congruential generator, whose low bits are poor. Every thread draws the same numbers.
static uint32_t draw_below(WindowSchedule *schedule, uint32_t limit) {
    schedule->random = schedule->random * 1664525 + 1013904223;
    return (schedule->random >> 16) % limit;
}

// Windows that always came just after a rare miss would never hold the next one.
static uint32_t training_blocks(WindowSchedule *schedule, const CostTable *costs, uint32_t block) {
    bool seeks_rare_miss = schedule->last_miss_was_guessed &&
                           schedule->period_misses <= FEW_MISSES &&
                           cost_table_knows_work(costs, block);
    return TRAINING_BLOCKS + (seeks_rare_miss ? draw_below(schedule, RARE_MISS_WAIT_BLOCKS) : 0);
}

static bool should_train(const WindowSchedule *schedule) {
    bool misses_are_rare = schedule->window_count && schedule->period_misses <= FEW_MISSES;
    bool window_is_near =
        schedule->credit + TRAINING_CREDIT >= RESERVE_WINDOWS * window_credit(schedule);
    return schedule->phase != PHASE_IDLE || misses_are_rare || window_is_near;
}

void schedule_advance(WindowSchedule *schedule, const CostTable *costs, uint32_t block) {
    g_assert(!schedule->blocks_left);
    if (schedule->phase == PHASE_TRAINING) {
        schedule->phase = PHASE_TIMING;
        schedule->credit -= window_credit(schedule);
        schedule->window_count++;
    } else if (schedule->phase == PHASE_IDLE && wants_window(schedule, costs, block)) {
        schedule->phase = PHASE_TRAINING;
        schedule->blocks_left = training_blocks(schedule, costs, block);
    } else {
        schedule->phase = PHASE_IDLE;
        schedule->blocks_left = IDLE_BLOCKS / 2 + draw_below(schedule, IDLE_BLOCKS);
    }
    schedule->trains = should_train(schedule);
    schedule->period_misses = 0;
    schedule->last_miss_was_guessed = false;
}
