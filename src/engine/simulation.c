#include "engine/simulation.h"

#include "base/address_space.h"
#include "base/debug.h"
#include "base/numbers.h"
#include "base/switches.h"
#include "engine/launch.h"
#include "engine/mapping_table.h"
#include "engine/reader.h"
#include "engine/reader_stages.h"
#include "engine/recorder_log.h"
#include "engine/run.h"

#ifndef MISSCOPE_RECORDER
#define MISSCOPE_RECORDER ""
#endif

const char *simulation_unavailable(void) {
    return MISSCOPE_RECORDER[0] ? NULL : "this build has no recorder: only x86-64 can be simulated";
}

// Some optimisations pay only on some processors; docs/internals/debugging.md says why.
static DisabledSet useless_on_host(void) {
#ifdef __x86_64__
    if (__builtin_cpu_is("intel"))
        return 1U << OPTIMISATION_STREAMED_RING | 1U << OPTIMISATION_LOOP_LOOKUP;
#endif
    return 1U << OPTIMISATION_FETCHED_RING;
}

static bool read_disabled(DisabledSet *disabled, GError **error) {
    static const char *const names[] = {
#define X(id, name) name,
        OPTIMISATIONS(X)
#undef X
            NULL,
    };
    *disabled = useless_on_host();
    return switches_read("MISSCOPE_DISABLE", "optimisation", names, disabled, error);
}

static bool read_code_cache_size(uint32_t *size_bytes, GError **error) {
    enum { LEAST_KB = 64, DEFAULT_KB = 96 * 1024, MOST_KB = 1024 * 1024 };
    const char *text = g_getenv("MISSCOPE_CODE_CACHE_KB");
    // With its tables it takes three times this size, from the address space of the program.
    const uint64_t affordable_kb = address_space_limit_bytes() / 1024 / 64;
    guint64 size_kb = CLAMP(affordable_kb, LEAST_KB, DEFAULT_KB);
    if (text && !g_ascii_string_to_unsigned(text, 10, LEAST_KB, MOST_KB, &size_kb, NULL))
        return error_set(error, ERROR_BAD_INPUT,
                         "MISSCOPE_CODE_CACHE_KB is '%s'; give a number from %d to %d", text,
                         LEAST_KB, MOST_KB);
    *size_bytes = (uint32_t)size_kb * 1024;
    return true;
}

static bool choose_settings(SimRun *run, GError **error) {
    const SimOptions *options = run->options;
    RecorderSettings *settings = &run->settings;
    if (!debug_init(error) || !read_disabled(&settings->disabled, error) ||
        !read_code_cache_size(&settings->code_cache_bytes, error))
        return false;
    settings->debug_topics = debug_topics;
    observer_list_init(&run->observers, options->observers, settings);
    for (size_t i = 0; i < run->observers.count; i++)
        if (run->observers.all[i]->tick) run->running_totals.observer = run->observers.all[i];
    const ObserverNeeds *observed = &run->observers.needs;
    settings->no_inherit = options->no_inherit;
    settings->switches_modes = sim_options_switch_modes(options);
    settings->opens_code_files = run->observers.watches_mappings;
    settings->omit_data_addresses = !(options->needs & (NEED_CACHES | NEED_TLBS));
    settings->omit_return_slots = !observed->return_slots;
    if (!options->model) {
        g_assert(!options->needs && !observed->blocks && !observed->return_slots);
        return true;
    }
    settings->counts_spinning = options->model->rules != RULES_HARDWARE;
    settings->has_neutral_layout = options->model->layout == LAYOUT_NEUTRAL;
    // The TLBs need to know which pages are huge, and which are taken away.
    settings->reports_kernel = (options->needs & NEED_KERNEL) ||
                               ((options->needs & NEED_TLBS) && options->model->dtlb.entries);
    settings->ignores_huge_advice = options->model->transparent_pages == TRANSPARENT_NEVER;
    // Cachegrind's rules count the iterations of a string instruction, which its addresses tell.
    settings->record_addresses = !settings->omit_data_addresses || !settings->omit_return_slots ||
                                 options->model->rules != RULES_HARDWARE;
    settings->record_blocks = options->needs || settings->record_addresses || observed->blocks ||
                              !optimisation_on(settings->disabled, OPTIMISATION_COUNT_ONLY);
    // A thread that only counts does not say at once how much of that was within the window.
    settings->record_blocks |= settings->switches_modes && run->running_totals.observer;
    if (options->needs || observed->blocks) settings->sample = options->sample;
    return true;
}

static CoreSettings choose_core_settings(const SimRun *run) {
    const ObserverNeeds *observed = &run->observers.needs;
    return (CoreSettings){
        .blocks = run->result->blocks,
        .needs = run->options->needs | (observed->blocks ? NEED_BLOCKS : 0),
        .has_addresses = !run->settings.omit_data_addresses || !run->settings.omit_return_slots,
        .wants_batch_results = observed->blocks,
        .wants_return_slots = observed->return_slots,
        .wants_only_cache_misses = observed->blocks && !observed->all_memory_events,
        .variables = run->observers.variables,
        .disabled = run->settings.disabled,
        .code_bytes = run->settings.code_cache_bytes,
    };
}

static SimResult *result_new(const SimOptions *options) {
    SimResult *result = g_new0(SimResult, 1);
    result->threads = g_array_new(FALSE, FALSE, sizeof(SimThread));
    result->mappings = g_ptr_array_new_with_free_func(g_free);
    coverage_init(&result->coverage, &options->sample);
    if (options->model) result->blocks = block_table_new(options->model);
    return result;
}

void sim_result_free(SimResult *result) {
    if (!result) return;
    g_array_unref(result->threads);
    coverage_clear(&result->coverage);
    warnings_clear(&result->warnings);
    g_ptr_array_unref(result->mappings);
    if (result->blocks) block_table_free(result->blocks);
    g_free(result);
}

static int compare_order(const void *left, const void *right) {
    size_t a = ((const SimThread *)left)->order, b = ((const SimThread *)right)->order;
    return COMPARE(a, b);
}

static void start_scheduler(SimRun *run) {
    unsigned processors = scheduler_processor_count();
    DisabledSet disabled = run->settings.disabled;
    run->scheduler = scheduler_new(&(SchedulerOptions){
        .stages = &reader_stages,
        .arena = run->arena,
        .processor_count = processors,
        .has_slow_observers = run->core_settings.wants_batch_results,
        .disabled = disabled,
    });
    // Each processor may serve two threads in alternation, both with a full queue.
    run->batches =
        batch_pool_new(2 * SCHEDULER_MAX_QUEUED_BATCHES * processors,
                       processors > 1 && optimisation_on(disabled, OPTIMISATION_CLAIMED_BATCHES));
}

static void run_program(SimRun *run) {
    ThreadReader *first = reader_new_first(run);
    LaunchedProgram *launch = launch_start(run, &run->error);
    if (!launch) {
        reader_free(first);
        return;
    }
    start_scheduler(run);
    reader_start(first);
    launch_watch(launch, run);
    if (run->options->progress_ends) run->options->progress_ends();
    batch_pool_free(run->batches);
    if (arena_header(run->arena)->rseq_was_wanted)
        run_warn(run,
                 "the program asked for restartable sequences (rseq), which cannot be simulated; "
                 "the counts are those of its slower path without them");
    g_array_sort(run->result->threads, compare_order);
    // The first reader lasts until a program has been loaded, and that gets another.
    if (run->readers_started == 1)
        run_fail(run, ERROR_FAILED, "the recorder %s ended with status %d before it loaded %s",
                 recorder_file_path(run->recorder_file), run->result->exit_status,
                 run->options->argv[0]);
}

SimResult *simulation_run(const SimOptions *options, GError **error) {
    if (simulation_unavailable()) {
        error_set(error, ERROR_FAILED, "cannot simulate %s: %s", options->argv[0],
                  simulation_unavailable());
        return NULL;
    }
    g_autoptr(RecorderFile) recorder_file = recorder_file_open(MISSCOPE_RECORDER, error);
    SimRun run = {.options = options, .recorder_file = recorder_file};
    if (!recorder_file || !choose_settings(&run, error) ||
        !(run.arena = arena_new(&run.settings, error)))
        return NULL;
    g_autoptr(SimResult) result = run.result = result_new(options);
    run.mappings = mapping_table_new(result->mappings, &run.observers);
    run.core_settings = choose_core_settings(&run);
    run_program(&run);
    mapping_table_free(run.mappings);
    recorder_log_add_statistics(arena_header(run.arena));
    arena_free(run.arena);
    debug_print_totals();
    if (!run.error) return g_steal_pointer(&result);
    g_propagate_error(error, run.error);
    return NULL;
}
