#include "collect/attribution/attribution.h"

#include "collect/attribution/chosen_functions.h"
#include "collect/attribution/thread_counter.h"
#include "collect/common/collector.h"
#include "collect/common/restricted_counts.h"
#include "recorder/tools/pending_calls/protocol.h"

#include <string.h>

// These bound the memory of a run and the size of its profile, however long the program runs.
enum {
    DEFAULT_PATH_BUDGET = 1 << 16,
    DEFAULT_THREAD_ROW_BUDGET = 200000,
    // Running threads keep more paths than are stored, since a light one may yet become heavy.
    LIVE_PATHS_PER_STORED = 8,
};

struct Attribution {
    AttributionOptions options;
    SimObserver observer;
    CounterSetup setup;
    GArray *extensions; // ProfileExtension
    unsigned parts_per_thread;
    IntervalClock clock;

    GMutex lock;         // for the rest
    GHashTable *pending; // SimThread.order -> EndedThread
    ThreadStore store;
    RestrictedCounts restricted;
};

typedef struct {
    Attribution *attribution;
    const SimThread *thread;
    ThreadCounter *counter;
    ThreadIntervals *intervals; // NULL without a timeline
    bool *is_counted;           // by position in the last batch; NULL without chosen functions
} AttributedThread;

// A thread's costs are stored once all of their parts have come: its own, and the extra counts if
// an extension has those.
typedef struct {
    unsigned part_count;
    ThreadCosts costs;
    BranchCounts branches;
} EndedThread;

static bool is_restricted(const Attribution *attribution) {
    return attribution->options.has_excluded_batches || attribution->options.functions;
}

static void on_mapping(void *self, const SimMapping *mapping) {
    code_map_add_mapping(attribution_code_map(self), mapping);
}

static void *on_thread_begin(void *self, const SimThread *thread, G_GNUC_UNUSED void *inheritance) {
    Attribution *attribution = self;
    AttributedThread *state = g_new(AttributedThread, 1);
    *state =
        (AttributedThread){attribution, thread, .counter = thread_counter_new(&attribution->setup)};
    if (attribution->options.functions) state->is_counted = g_new(bool, BATCH_MAX_BLOCKS);
    thread_counter_flag_counted(state->counter, state->is_counted);
    if (attribution->options.with_timeline)
        state->intervals = thread_intervals_new(&attribution->clock, state->counter);
    return state;
}

static void on_batch(void *data, SimBatch *batch) {
    AttributedThread *state = data;
    if (state->is_counted) {
        memset(state->is_counted, false, batch->result->block_count);
        batch->is_counted = state->is_counted;
    }
    if (state->intervals)
        thread_intervals_batch(state->intervals, &state->thread->counts, batch->is_excluded);
    if (batch->weight) thread_counter_set_weight(state->counter, batch->weight);
    thread_counter_set_on(state->counter, !batch->is_excluded);
    thread_counter_sample_batch(state->counter, batch->l1, &state->thread->counts);
    thread_counter_batch(state->counter, batch->result);
}

static void on_thread_event(void *state, const ThreadEvent *event) {
    thread_counter_event(((AttributedThread *)state)->counter, event);
}

// The caller holds the lock for these two.
static EndedThread *ended_thread(Attribution *attribution, size_t order) {
    EndedThread *ended = g_hash_table_lookup(attribution->pending, GSIZE_TO_POINTER(order));
    if (!ended)
        g_hash_table_insert(attribution->pending, GSIZE_TO_POINTER(order),
                            ended = g_new0(EndedThread, 1));
    return ended;
}

static void count_part(Attribution *attribution, size_t order, EndedThread *ended) {
    if (++ended->part_count < attribution->parts_per_thread) return;
    if (attribution->options.for_profile && ended->costs.runs.used) {
        thread_store_add(&attribution->store, &ended->costs, &ended->branches);
    } else {
        thread_costs_clear(&ended->costs);
        branch_counts_clear(&ended->branches);
    }
    g_hash_table_remove(attribution->pending, GSIZE_TO_POINTER(order));
}

void attribution_add_extra_counts(Attribution *attribution, size_t thread_order, KeyCounts counts) {
    g_assert(attribution->parts_per_thread == 2);
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&attribution->lock);
    EndedThread *ended = ended_thread(attribution, thread_order);
    ended->costs.extra = counts;
    count_part(attribution, thread_order, ended);
}

static void on_thread_end(void *data) {
    g_autofree AttributedThread *state = data;
    Attribution *attribution = state->attribution;
    ThreadCosts costs;
    BranchCounts branches;
    g_clear_pointer(&state->intervals, thread_intervals_finish);
    thread_counter_finish(state->counter, &costs, &branches);
    g_free(state->is_counted);
    SimCounts counted = costs.thread.counts;
    costs.thread = *state->thread;
    costs.thread.counts = counted;
    if (!attribution->options.with_paths) g_clear_pointer(&costs.paths, path_tree_free);

    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&attribution->lock);
    if (is_restricted(attribution))
        restricted_counts_add(&attribution->restricted, state->thread, &counted);
    EndedThread *ended = ended_thread(attribution, state->thread->order);
    costs.extra = ended->costs.extra;
    ended->costs = costs;
    ended->branches = branches;
    count_part(attribution, state->thread->order, ended);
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
        .samples_paths = options->may_sample_paths && options->with_paths && !options->functions &&
                         !options->with_timeline,
        .path_budget = options->path_budget * LIVE_PATHS_PER_STORED,
    };
    attribution->observer = (SimObserver){
        .self = attribution,
        .needs = {.blocks = true,
                  .return_slots = attribution->setup.follows_calls,
                  .all_memory_events = true},
        .tool.name =
            options->has_gaps && attribution->setup.follows_calls ? PENDING_CALLS_TOOL_NAME : NULL,
        .mapping = on_mapping,
        .thread_begin = on_thread_begin,
        .batch = on_batch,
        .thread_event = on_thread_event,
        .thread_end = on_thread_end,
    };
    attribution->extensions = g_array_new(FALSE, FALSE, sizeof(ProfileExtension));
    attribution->parts_per_thread = 1;
    interval_clock_init(&attribution->clock, options->has_cycles);
    g_mutex_init(&attribution->lock);
    attribution->pending = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    thread_store_init(&attribution->store, options->model, options->thread_row_budget,
                      options->path_budget);
    return attribution;
}

void attribution_free(Attribution *attribution) {
    g_hash_table_unref(attribution->pending);
    thread_store_clear(&attribution->store);
    restricted_counts_clear(&attribution->restricted);
    code_map_free(attribution->setup.code);
    g_array_unref(attribution->extensions);
    g_mutex_clear(&attribution->lock);
    g_free(attribution);
}

const SimObserver *attribution_observer(const Attribution *attribution) {
    return &attribution->observer;
}

CodeMap *attribution_code_map(const Attribution *attribution) {
    return attribution->setup.code;
}

void attribution_extend(Attribution *attribution, ProfileExtension extension) {
    g_array_append_val(attribution->extensions, extension);
    attribution->parts_per_thread += extension.fill_thread != NULL;
    g_assert(attribution->parts_per_thread <= 2);
}

void attribution_fill_profile(Attribution *attribution, Profile *profile, const SimEvent *events) {
    profile_fill(profile, events, &attribution->store, attribution->setup.code,
                 attribution->extensions, attribution->options.path_budget,
                 attribution->options.with_timeline ? &attribution->clock : NULL);
}

void attribution_fill_part(Attribution *attribution, ThreadCosts *costs, Profile *profile,
                           const SimEvent *events) {
    const AttributionOptions *options = &attribution->options;
    g_autoptr(GArray) no_extensions = g_array_sized_new(FALSE, FALSE, sizeof(ProfileExtension), 1);
    ThreadStore store;
    thread_store_init(&store, options->model, options->thread_row_budget, options->path_budget);
    thread_store_add(&store, costs, &(BranchCounts){0});
    *costs = (ThreadCosts){.thread = costs->thread};
    profile_fill(profile, events, &store, attribution->setup.code, no_extensions,
                 options->path_budget, NULL);
    thread_store_clear(&store);
}

static const SimObserver *start(Collection *collection) {
    if (!collection->for_profile && !collection->functions) return NULL;
    collection->attribution = attribution_new(&(AttributionOptions){
        .model = collection->simulation.model,
        .for_profile = collection->for_profile,
        .with_paths = collection->with_paths,
        .may_sample_paths = collection->patterns == PATTERNS_DENSE,
        .with_timeline = collection->with_timeline,
        .has_cycles = collection->simulation.needs & NEED_TIMING,
        .has_excluded_batches = collection->regions != NULL,
        .has_gaps = sim_options_switch_modes(&collection->simulation),
        .functions = collection->functions,
    });
    return attribution_observer(collection->attribution);
}

// A chosen function that the program does not have is an error.
static bool finish(void *self, SimResult *result, GError **error) {
    Attribution *attribution = self;
    if (is_restricted(attribution)) restricted_counts_apply(&attribution->restricted, result);
    return chosen_functions_check(attribution->setup.code, attribution->options.functions,
                                  &result->warnings, error);
}

const Collector attribution_collector = {start, finish, (GDestroyNotify)attribution_free};
