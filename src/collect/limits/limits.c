// Finds out what limits the work of each instruction of a simulated run: evidence for `explain`. It
// adds that to attribution's profile.
//
// It times some of the pipeline's windows once more (model/timing/limit_timer.h). Windows are rare,
// so one timer serves all threads.
#include "collect/attribution/attribution.h"
#include "collect/common/collector.h"
#include "collect/limits/tallies.h"
#include "model/batch.h"

enum {
    // Of the windows that start at one block, the second is taken, and then one in so many. That
    // period grows with their number, since further windows of a loop tell little that is new.
    SHORTEST_PERIOD = 4,
    LONGEST_PERIOD = 32,
    WINDOWS_PER_DOUBLING = 8,
    // In a large program most blocks start only one window, and matter little. So a block's first
    // is taken only until the run has had this many.
    YOUNG_RUN_WINDOWS = 256,
    // A window is followed only to the end of its batch. Of a shorter part, too little is warm.
    LEAST_STEPS = 2 * WARM_STEPS,
};

typedef struct {
    SimObserver observer;
    const CpuModel *model;
    CodeMap *code;
    GMutex lock; // for the rest
    LimitTimer *timer;
    Tallies *tallies;
    uint64_t window_count;
} Limits;

static const Block *block_at(const SimBatch *seen, uint32_t position) {
    return seen->result->table[seen->l1->blocks[position]];
}

static bool is_chosen(Limits *limits, const Block *first) {
    const uint32_t earlier = tallies_count_window(limits->tallies, first);
    const uint32_t period = 1U << g_bit_storage(earlier / WINDOWS_PER_DOUBLING / 2);
    const bool is_young = limits->window_count++ < YOUNG_RUN_WINDOWS;
    return earlier ? earlier % CLAMP(period, SHORTEST_PERIOD, LONGEST_PERIOD) == 1 : is_young;
}

static void time_window(Limits *limits, const SimBatch *seen, uint32_t window) {
    const Batch *batch = seen->l1;
    uint32_t position = batch->window_starts[window], steps = 0;
    const uint64_t *record = &batch->window_words[batch->window_first_words[window]];
    if (!is_chosen(limits, block_at(seen, position))) return;
    limit_timer_begin(limits->timer);
    for (; position < batch->block_count && steps < WINDOW_STEPS; position++) {
        const Block *block = block_at(seen, position);
        limit_timer_take(limits->timer, block, record);
        steps += window_steps(block, record, limits->model->line_bytes);
        record += block_detail(block)->record_words;
    }
    if (steps >= LEAST_STEPS) tallies_add_window(limits->tallies, limit_timer_end(limits->timer));
}

static void on_batch(void *self, SimBatch *seen) {
    Limits *limits = self;
    if (!seen->l1->window_count || seen->is_excluded) return;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&limits->lock);
    for (uint32_t window = 0; window < seen->l1->window_count; window++)
        time_window(limits, seen, window);
}

static void fill_profile(void *self, ProfileFiller *filler) {
    const Limits *limits = self;
    tallies_fill_profile(limits->tallies, filler, limits->code);
}

static const SimObserver *start(Collection *collection) {
    const CpuModel *model = collection->simulation.model;
    if (collection->patterns == PATTERNS_NONE || !(collection->simulation.needs & NEED_TIMING) ||
        !model->core.window)
        return NULL;
    Limits *limits = g_new(Limits, 1);
    *limits = (Limits){.observer = {.self = limits, .needs.blocks = true, .batch = on_batch},
                       .model = model,
                       .code = attribution_code_map(collection->attribution),
                       .timer = limit_timer_new(model),
                       .tallies = tallies_new()};
    g_mutex_init(&limits->lock);
    attribution_extend(collection->attribution, (ProfileExtension){limits, .fill = fill_profile});
    return &limits->observer;
}

static void free_limits(void *self) {
    g_autofree Limits *limits = self;
    g_mutex_clear(&limits->lock);
    g_free(limits->timer);
    tallies_free(limits->tallies);
}

const Collector limits_collector = {start, .free = free_limits};
