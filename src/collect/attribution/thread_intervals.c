#include "collect/attribution/thread_intervals.h"

#include "base/numbers.h"

#include <math.h>
#include <stdatomic.h>

enum {
    LEAST_SHIFT = 16, // about one batch
    // Ending an interval takes some nanoseconds for each row of the tables, and recording a cycle
    // takes about one. Intervals are so long that ending them is a small part of the time. The
    // tables of a small program, with little but the dynamic loader, take no time to speak of.
    LENGTH_PER_ROW = 128,
    FREE_ROWS = 16384,
    LOG_BUDGET_BYTES = 4 << 20, // for each of a thread's two logs

    // How many costs of sites, and how many paths, may be placed. A thread starts with enough for
    // all that a small program has, and gains more with each interval.
    FIRST_COSTS = 32768,
    COSTS_PER_INTERVAL = 2048,
    FIRST_PATHS = 2048,
    PATHS_PER_INTERVAL = 128,

    RANKS_PER_OCTAVE = 4,
    RANKS = 32 * RANKS_PER_OCTAVE,
};

// What has been logged of a block.
typedef struct {
    uint64_t runs, work;
} LoggedBlock;

// Something that is pending, and may be placed.
typedef struct {
    uint64_t key, amount;
    uint32_t index; // of a block's work: among the counter's blocks
    uint32_t rank;  // 0 for the heaviest
} Pending;

struct ThreadIntervals {
    IntervalClock *clock;
    ThreadCounter *counter;
    uint64_t progress; // of the thread, at the end of its last batch
    uint64_t start;    // on the clock, of its first batch in the current interval
    bool has_started;
    uint64_t rows;    // its part of the clock's
    GArray *blocks;   // LoggedBlock, in the counter's order
    KeyCounts placed; // of the counter's events, by their keys
    uint32_t cost_room, path_room;
};

void interval_clock_init(IntervalClock *clock, bool has_cycles) {
    *clock =
        (IntervalClock){has_cycles ? AXIS_ESTIMATED_TIME : AXIS_INSTRUCTIONS, .shift = LEAST_SHIFT};
}

static void lengthen_intervals(IntervalClock *clock, unsigned shift) {
    for (unsigned old = clock->shift;
         old < shift && !atomic_compare_exchange_weak(&clock->shift, &old, shift);)
        continue;
}

ThreadIntervals *thread_intervals_new(IntervalClock *clock, ThreadCounter *counter) {
    ThreadIntervals intervals = {clock, counter,
                                 .blocks = g_array_new(false, true, sizeof(LoggedBlock)),
                                 .cost_room = FIRST_COSTS, .path_room = FIRST_PATHS};
    return g_memdup2(&intervals, sizeof intervals);
}

static int compare_keys(const void *left, const void *right) {
    return COMPARE(((const Pending *)left)->key, ((const Pending *)right)->key);
}

// Ranks each by its share of all that is pending of its source, so that rare events are placed too.
// Returns the first rank for which there is no room.
static uint32_t rank_pending(GArray *pending, uint32_t room) {
    uint64_t sums[SOURCE_COUNT] = {0};
    uint32_t in_rank[RANKS] = {0}, rank = 0;
    Pending *all = (Pending *)(void *)pending->data;
    for (guint i = 0; i < pending->len; i++) sums[log_key_source(all[i].key)] += all[i].amount;
    for (guint i = 0; i < pending->len; i++) {
        const float times = (float)sums[log_key_source(all[i].key)] / (float)all[i].amount;
        all[i].rank = MIN((uint32_t)(log2f(times) * RANKS_PER_OCTAVE), RANKS - 1);
        in_rank[all[i].rank]++;
    }
    for (; rank < RANKS && in_rank[rank] <= room; rank++) room -= in_rank[rank];
    return rank;
}

// Leaves those that there is room for, by rising key. Marks the sources of the others.
static void keep_heaviest(GArray *pending, uint32_t *room, bool is_left_out[SOURCE_COUNT]) {
    const uint32_t first_left_out = rank_pending(pending, *room);
    guint kept = 0;
    for (guint i = 0; i < pending->len; i++) {
        const Pending one = g_array_index(pending, Pending, i);
        if (one.rank < first_left_out)
            g_array_index(pending, Pending, kept++) = one;
        else
            is_left_out[log_key_source(one.key)] = true;
    }
    g_array_set_size(pending, kept);
    g_array_sort(pending, compare_keys);
    *room -= kept;
}

// Returns a flag for each block, by number, that says whether it ran in this interval.
static GArray *log_runs(ThreadIntervals *intervals, LogPiece *piece, GArray *pending) {
    GArray *has_run = g_array_new(false, true, sizeof(bool));
    g_array_set_size(intervals->blocks, thread_counter_block_count(intervals->counter));
    for (uint32_t i = 0; i < intervals->blocks->len; i++) {
        const BlockTotals block = thread_counter_block(intervals->counter, i);
        LoggedBlock *logged = &g_array_index(intervals->blocks, LoggedBlock, i);
        if (block.runs == logged->runs) continue;
        log_piece_add(piece, log_key(TIMELINE_RUNS, block.number, 0), block.runs - logged->runs);
        logged->runs = block.runs;
        if (!pending) continue;
        if (block.number >= has_run->len) g_array_set_size(has_run, 2 * block.number + 1);
        g_array_index(has_run, bool, block.number) = true;
        const Pending work = {log_key(source_of_event(SIM_WORK_CYCLES), block.number, 0),
                              block.work - logged->work, .index = i};
        if (work.amount) g_array_append_val(pending, work);
    }
    return has_run;
}

static void find_pending_events(const ThreadIntervals *intervals, const GArray *has_run,
                                GArray *pending) {
    KEY_COUNTS_FOREACH(entry, &thread_counter_costs(intervals->counter)->events) {
        const uint32_t block = (uint32_t)(entry->key >> 16);
        if (block >= has_run->len || !g_array_index(has_run, bool, block)) continue;
        const Pending event = {
            log_key(source_of_event((uint8_t)entry->key), block, (uint8_t)(entry->key >> 8)),
            .amount = entry->count - key_counts_get(&intervals->placed, entry->key)};
        if (event.amount) g_array_append_val(pending, event);
    }
}

static void log_blocks(ThreadIntervals *intervals, LogPiece *piece, bool places) {
    g_autoptr(GArray) pending = places ? g_array_new(false, false, sizeof(Pending)) : NULL;
    g_autoptr(GArray) has_run = log_runs(intervals, piece, pending);
    if (!places) return;
    find_pending_events(intervals, has_run, pending);
    bool is_left_out[SOURCE_COUNT] = {0};
    intervals->cost_room += COSTS_PER_INTERVAL;
    keep_heaviest(pending, &intervals->cost_room, is_left_out);
    for (int source = 0; source < SOURCE_COUNT; source++)
        if (is_left_out[source]) intervals->clock->is_inexact[source] = true;
    for (guint i = 0; i < pending->len; i++) {
        const Pending *one = &g_array_index(pending, Pending, i);
        const unsigned event = log_key_source(one->key) - source_of_event(0);
        log_piece_add(piece, one->key, one->amount);
        if (event == SIM_WORK_CYCLES)
            g_array_index(intervals->blocks, LoggedBlock, one->index).work += one->amount;
        else
            key_counts_add(&intervals->placed,
                           event_key(log_key_owner(one->key),
                                     (uint8_t)log_key_instruction(one->key), (uint8_t)event),
                           one->amount);
    }
}

static uint64_t path_weight(const SimCounts *self) {
    return sim_centicycles(self) / 100 + self->of[SIM_KERNEL_CYCLES] + self->of[SIM_INSTRUCTIONS];
}

// Pruning forgets how often folded paths were entered, so a total can fall below what is placed.
static void place_total(PathTree *tree, LogPiece *piece, uint64_t key, uint64_t total) {
    const uint64_t placed = total ? key_counts_get(&tree->placed, key) : 0;
    if (total <= placed) return;
    log_piece_add(piece, key, total - placed);
    key_counts_add(&tree->placed, key, total - placed);
}

// All the costs of a heavy path are placed together.
static void log_paths(ThreadIntervals *intervals, PathTree *tree, LogPiece *piece, bool places) {
    g_autoptr(GArray) pending = g_array_new(false, false, sizeof(Pending));
    for (uint32_t node = 1; node < tree->count; node++) {
        PathCosts *costs = &tree->costs[node];
        const uint64_t instructions = costs->self.of[SIM_INSTRUCTIONS];
        if (instructions == costs->logged_instructions) continue;
        const uint64_t key = log_key(TIMELINE_RUNS, node, 0);
        log_piece_add(piece, key, instructions - costs->logged_instructions);
        costs->logged_instructions = instructions;
        if (!places) continue;
        const Pending path = {key, .amount = path_weight(&costs->self) - costs->placed_weight};
        g_array_append_val(pending, path);
    }
    if (!places) return;
    bool is_left_out[SOURCE_COUNT] = {0};
    intervals->path_room += PATHS_PER_INTERVAL;
    keep_heaviest(pending, &intervals->path_room, is_left_out);
    if (is_left_out[TIMELINE_RUNS]) intervals->clock->paths_are_inexact = true;
    path_tree_settle_counts(tree);
    for (unsigned source = source_of_event(SIM_INSTRUCTIONS + 1); source < SOURCE_COUNT; source++) {
        for (guint i = 0; i < pending->len; i++) {
            const uint32_t node = log_key_owner(g_array_index(pending, Pending, i).key);
            const PathCosts *costs = &tree->costs[node];
            place_total(tree, piece, log_key(source, node, 0),
                        source == SOURCE_ENTERED ? costs->entered
                                                 : costs->self.of[source - source_of_event(0)]);
        }
    }
    for (guint i = 0; i < pending->len; i++) {
        const Pending *path = &g_array_index(pending, Pending, i);
        tree->costs[log_key_owner(path->key)].placed_weight += path->amount;
    }
}

static LogPiece *current_piece(const ThreadIntervals *intervals, IntervalLog *log) {
    if (interval_log_is_over_budget(log, LOG_BUDGET_BYTES))
        lengthen_intervals(intervals->clock, log->shift + 1);
    interval_log_coarsen(log, intervals->clock->shift);
    return interval_log_piece(log, intervals->start);
}

static void end_interval(ThreadIntervals *intervals, bool places) {
    ThreadCosts *costs = thread_counter_costs(intervals->counter);
    log_blocks(intervals, current_piece(intervals, &costs->log), places);
    if (costs->paths)
        log_paths(intervals, costs->paths, current_piece(intervals, &costs->paths->log), places);
}

// A thread's tables grow fastest as it starts, so this looks at them with every batch.
static void keep_intervals_worth_ending(ThreadIntervals *intervals) {
    const ThreadCosts *costs = thread_counter_costs(intervals->counter);
    const uint64_t rows = thread_counter_block_count(intervals->counter) +
                          (uint64_t)costs->events.used + (costs->paths ? costs->paths->count : 0);
    if (rows == intervals->rows) return;
    intervals->clock->rows += rows - intervals->rows;
    const uint64_t all_rows = intervals->clock->rows;
    intervals->rows = rows;
    if (all_rows > FREE_ROWS)
        lengthen_intervals(intervals->clock,
                           g_bit_storage((all_rows - FREE_ROWS) * LENGTH_PER_ROW) - 1);
}

void thread_intervals_batch(ThreadIntervals *intervals, const SimCounts *counts, bool is_excluded) {
    IntervalClock *clock = intervals->clock;
    const uint64_t progress = clock->axis == AXIS_INSTRUCTIONS
                                  ? counts->of[SIM_INSTRUCTIONS]
                                  : sim_centicycles(counts) / 100 + counts->of[SIM_KERNEL_CYCLES];
    const uint64_t gain = is_excluded ? 0 : progress - intervals->progress;
    intervals->progress = progress;
    if (!gain) return;
    const uint64_t start = atomic_fetch_add(&clock->position, gain);
    lengthen_intervals(clock, g_bit_storage(start / INTERVAL_LOG_MAX_INTERVALS));
    keep_intervals_worth_ending(intervals);
    if (intervals->has_started && !((start ^ intervals->start) >> clock->shift)) return;
    if (intervals->has_started) end_interval(intervals, true);
    intervals->start = start;
    intervals->has_started = true;
}

void thread_intervals_finish(ThreadIntervals *intervals) {
    // All the costs of a thread with one interval are in that one, and need no placing. Its costs
    // may be merged with those of other threads, though, and only their runs then tell them apart.
    if (intervals->has_started)
        end_interval(intervals, thread_counter_costs(intervals->counter)->log.count > 0);
    intervals->clock->rows -= intervals->rows;
    g_array_unref(intervals->blocks);
    key_counts_clear(&intervals->placed);
    g_free(intervals);
}
