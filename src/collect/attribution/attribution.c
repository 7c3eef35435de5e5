#include "collect/attribution/attribution.h"

#include "collect/attribution/chosen_functions.h"
#include "collect/attribution/profile_fill.h"
#include "collect/attribution/thread_counter.h"
#include "profile/builder.h"

#include <string.h>

enum {
    DEFAULT_PATH_BUDGET = 1 << 16,
    DEFAULT_THREAD_ROW_BUDGET = 200000,
    LIVE_PATHS_PER_STORED = 8
};

struct Attribution {
    AttributionOptions options;
    SimObserver observer;
    CounterSetup setup;
    Regions *regions;
    Patterns *patterns; // or NULL
    Objects *objects;   // or NULL
    GMutex lock;        // for the rest
    ThreadStore store;
    SimCounts counts;
    GHashTable *thread_counts; // SimThread.order -> SimCounts, if they are restricted
};

typedef struct {
    Attribution *attribution;
    const SimThread *thread;
    ThreadRegions *regions;
    ThreadCounter *counter; // NULL if marks are enough
    ThreadPatterns *patterns;
    ThreadObjects *objects;
    bool *is_counted; // by position in the last batch, if the objects need to know
} ThreadState;

// A thread that has ended.
typedef struct {
    Attribution *attribution;
    ThreadCosts costs;
    BranchCounts branches;
} EndedCosts;

static bool is_restricted(const Attribution *attribution) {
    return attribution->options.regions || attribution->options.functions;
}

static void on_mapping(void *self, const SimMapping *mapping) {
    Attribution *attribution = self;
    code_map_add_mapping(attribution->setup.code, mapping);
}

static void *on_thread_begin(void *self, const SimThread *thread) {
    Attribution *attribution = self;
    ThreadState *state = g_new(ThreadState, 1);
    *state = (ThreadState){attribution, thread,
                           .regions = thread_regions_new(attribution->regions, thread)};
    if (attribution->patterns)
        state->patterns = patterns_thread_begin(attribution->patterns, thread);
    if (!attribution->observer.batch_result) return state;
    state->counter = thread_counter_new(&attribution->setup);
    thread_counter_set_on(state->counter, !attribution->options.regions);
    if (attribution->objects) state->objects = objects_thread_begin(attribution->objects);
    if (attribution->objects && is_restricted(attribution))
        state->is_counted = g_new(bool, BATCH_MAX_BLOCKS);
    thread_counter_flag_counted(state->counter, state->is_counted);
    return state;
}

static void on_batch(void *data, const BatchResult *batch_result) {
    ThreadState *state = data;
    if (state->is_counted)
        memset(state->is_counted,
               !state->attribution->options.functions && thread_regions_in_chosen(state->regions),
               batch_result->block_count);
    thread_counter_batch(state->counter, batch_result);
}

static void on_objects(void *data, const Batch *batch, const SimObjectNews *news) {
    ThreadState *state = data;
    objects_take(state->objects, batch, news, state->is_counted);
}

static void on_accesses(void *state, const BatchResult *batch_result, const Batch *batch,
                        const uint64_t *records) {
    patterns_take(((ThreadState *)state)->patterns, batch_result, batch, records);
}

static void on_mark(void *data, const SimMark *mark) {
    ThreadState *state = data;
    if (mark->kind == MARK_REGION_BEGIN || mark->kind == MARK_REGION_END) {
        thread_regions_mark(state->regions, mark);
        if (state->counter && state->attribution->options.regions)
            thread_counter_set_on(state->counter, thread_regions_in_chosen(state->regions));
    } else if (state->counter) {
        thread_counter_signal(state->counter, mark);
    }
}

static void store_costs(void *data, KeyCounts of_objects) {
    EndedCosts *ended = data;
    Attribution *attribution = ended->attribution;
    ended->costs.data = of_objects;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&attribution->lock);
    if (attribution->options.for_profile && ended->costs.runs.used) {
        thread_store_add(&attribution->store, &ended->costs, &ended->branches);
    } else {
        thread_costs_clear(&ended->costs);
        branch_counts_clear(&ended->branches);
    }
    g_free(ended);
}

static void on_thread_end(void *data) {
    g_autofree ThreadState *state = data;
    Attribution *attribution = state->attribution;
    SimCounts counts = thread_regions_finish(state->regions, &state->thread->counts);
    if (state->patterns) patterns_thread_end(state->patterns);
    ThreadCosts costs = {0};
    BranchCounts branches = {0};
    if (state->counter) {
        thread_counter_finish(state->counter, &costs, &branches);
        counts = costs.thread.counts;
    }
    costs.thread = *state->thread;
    costs.thread.counts = counts;
    if (!attribution->options.with_paths) g_clear_pointer(&costs.paths, path_tree_free);

    EndedCosts *ended = g_memdup2(&(EndedCosts){attribution, costs, branches}, sizeof *ended);
    if (state->objects)
        objects_thread_end(state->objects, store_costs, ended);
    else
        store_costs(ended, (KeyCounts){0});
    g_free(state->is_counted);

    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&attribution->lock);
    sim_counts_add(&attribution->counts, &counts);
    if (is_restricted(attribution))
        g_hash_table_insert(attribution->thread_counts, GSIZE_TO_POINTER(state->thread->order),
                            g_memdup2(&counts, sizeof counts));
}

Attribution *attribution_new(const AttributionOptions *given) {
    Attribution *attribution = g_new0(Attribution, 1);
    AttributionOptions *options = &attribution->options;
    *options = *given;
    if (!options->path_budget) options->path_budget = DEFAULT_PATH_BUDGET;
    if (!options->thread_row_budget) options->thread_row_budget = DEFAULT_THREAD_ROW_BUDGET;
    attribution->setup = (CounterSetup){
        .code = code_map_new(options->functions),
        .follows_calls = options->with_paths || options->functions,
        .only_in_chosen = options->functions != NULL,
        .path_budget = options->path_budget * LIVE_PATHS_PER_STORED,
    };
    attribution->observer = (SimObserver){
        .self = attribution,
        .wants_return_slots = attribution->setup.follows_calls,
        .mapping = options->for_profile || options->functions ? on_mapping : NULL,
        .thread_begin = on_thread_begin,
        .batch_result = options->for_profile || options->functions ? on_batch : NULL,
        .accesses = options->samples_patterns ? on_accesses : NULL,
        .wants_records = options->samples_patterns,
        .objects = options->with_objects ? on_objects : NULL,
        .mark = on_mark,
        .thread_end = on_thread_end,
    };
    attribution->regions = regions_new(options->regions);
    if (options->samples_patterns) attribution->patterns = patterns_new(options->model);
    if (options->with_objects) attribution->objects = objects_new(attribution->setup.code);
    g_mutex_init(&attribution->lock);
    thread_store_init(&attribution->store, options->model, options->thread_row_budget,
                      options->path_budget);
    attribution->thread_counts = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    return attribution;
}

void attribution_free(Attribution *attribution) {
    if (attribution->objects) objects_free(attribution->objects);
    thread_store_clear(&attribution->store);
    code_map_free(attribution->setup.code);
    regions_free(attribution->regions);
    if (attribution->patterns) patterns_free(attribution->patterns);
    g_mutex_clear(&attribution->lock);
    g_hash_table_unref(attribution->thread_counts);
    g_free(attribution);
}

const SimObserver *attribution_observer(const Attribution *attribution) {
    return &attribution->observer;
}

bool attribution_finish(Attribution *attribution, SimResult *result, GError **error) {
    if (!regions_finish(attribution->regions, result->warnings, error) ||
        !chosen_functions_check(attribution->setup.code, attribution->options.functions,
                                result->warnings, error))
        return false;
    const GPtrArray *notes = attribution->objects ? objects_finish(attribution->objects) : NULL;
    for (guint i = 0; notes && i < notes->len; i++)
        g_ptr_array_add(result->warnings, g_strdup(notes->pdata[i]));
    if (!is_restricted(attribution)) return true;
    result->counts = attribution->counts;
    for (guint i = 0; result->threads && i < result->threads->len; i++) {
        SimThread *thread = &g_array_index(result->threads, SimThread, i);
        const SimCounts *counts =
            g_hash_table_lookup(attribution->thread_counts, GSIZE_TO_POINTER(thread->order));
        thread->counts = counts ? *counts : (SimCounts){0};
    }
    return true;
}

const GPtrArray *attribution_regions(const Attribution *attribution) {
    return regions_all(attribution->regions);
}

void attribution_fill_profile(Attribution *attribution, Profile *profile, const SimEvent *events) {
    Objects *objects = attribution->objects;
    profile_fill(profile, events, &attribution->store, attribution->setup.code,
                 attribution->patterns, objects ? objects_inventory(objects) : NULL,
                 attribution->options.path_budget);
}
