#include "engine/simulation.h"

#include "base/debug.h"
#include "base/numbers.h"
#include "base/switches.h"
#include "engine/run.h"
#include "recorder/tools/deterministic/protocol.h"

#include <string.h>

#ifndef MISSCOPE_RECORDER
#define MISSCOPE_RECORDER ""
#endif

const char *simulation_unavailable(void) {
    return MISSCOPE_RECORDER[0] ? NULL : "this build has no recorder: only x86-64 can be simulated";
}

void run_fail(Run *run, ErrorCode code, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&run->result_lock);
    if (!run->error) run->error = g_error_new_valist(MISSCOPE_ERROR, (int)code, format, arguments);
    va_end(arguments);
    run->failed = true;
}

void run_fail_damaged(Run *run, const char *what) {
    run_fail(run, ERROR_FAILED,
             "the trace is damaged (%s), so there are no counts: the program probably wrote to "
             "memory that is not its own; look for that with a memory checker",
             what);
}

void run_fail_full(Run *run) {
    run_fail(run, ERROR_FAILED,
             "the run has more than %d different blocks of code, which is the most that misscope "
             "can simulate; count a part of it, or only `-e instructions`",
             BLOCK_TABLE_MAX_BLOCKS);
}

G_GNUC_PRINTF(3, 0)
static void add_warning(Run *run, bool is_incomplete, const char *format, va_list arguments) {
    enum { MAX_WARNINGS = 20 };
    g_autofree char *warning = g_strdup_vprintf(format, arguments);
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&run->result_lock);
    run->result->incomplete |= is_incomplete;
    GPtrArray *warnings = run->result->warnings;
    if (warnings->len > MAX_WARNINGS ||
        g_ptr_array_find_with_equal_func(warnings, warning, g_str_equal, NULL))
        return;
    g_ptr_array_add(warnings, warnings->len == MAX_WARNINGS
                                  ? g_strdup("further warnings are left out")
                                  : g_steal_pointer(&warning));
}

void run_warn(Run *run, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    add_warning(run, false, format, arguments);
    va_end(arguments);
}

void run_warn_incomplete(Run *run, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    add_warning(run, true, format, arguments);
    va_end(arguments);
}

// A processor gets one of the two ways to prefetch the ring; docs/architecture.md says why.
static DisabledSet useless_on_host(void) {
#ifdef __x86_64__
    if (__builtin_cpu_is("intel")) return 1U << OPTIMISATION_STREAMED_RING;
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
    guint64 size_kb = DEFAULT_KB;
    if (text && !g_ascii_string_to_unsigned(text, 10, LEAST_KB, MOST_KB, &size_kb, NULL))
        return error_set(error, ERROR_BAD_INPUT,
                         "MISSCOPE_CODE_CACHE_KB is '%s'; give a number from %d to %d", text,
                         LEAST_KB, MOST_KB);
    *size_bytes = (uint32_t)size_kb * 1024;
    return true;
}

static void add_tool(RecorderSettings *settings, size_t *used_bytes, const char *name,
                     const void *own, size_t size_bytes) {
    g_assert(settings->tool_count < RUN_MAX_TOOLS &&
             *used_bytes + size_bytes <= TOOL_SETTINGS_BYTES);
    ToolRequest *request = &settings->tools[settings->tool_count++];
    g_strlcpy(request->name, name, sizeof request->name);
    request->settings_offset = (uint32_t)*used_bytes;
    if (size_bytes) memcpy(settings->tool_settings + *used_bytes, own, size_bytes);
    *used_bytes += (size_bytes + 7) / 8 * 8;
}

static bool choose_settings(RecorderSettings *settings, const SimOptions *options, GError **error) {
    if (!debug_init(error) || !read_disabled(&settings->disabled, error) ||
        !read_code_cache_size(&settings->code_cache_bytes, error))
        return false;
    settings->debug_topics = debug_topics;
    const SimObserver *observer = options->observer;
    // Cachegrind's rules count the iterations of a string instruction, which its addresses tell.
    settings->record_addresses = (options->needs & (NEED_CACHES | NEED_TLBS)) ||
                                 options->model->rules != RULES_HARDWARE ||
                                 (observer && observer->wants_return_slots);
    settings->omit_data_addresses = !(options->needs & (NEED_CACHES | NEED_TLBS));
    settings->omit_return_slots = !(observer && observer->wants_return_slots);
    settings->record_blocks = options->needs || settings->record_addresses ||
                              (observer && observer->batch_result) ||
                              !optimisation_on(settings->disabled, OPTIMISATION_COUNT_ONLY);
    settings->record_blocks &= !options->heap;
    size_t used_bytes = 0;
    if (observer && observer->objects) add_tool(settings, &used_bytes, OBJECTS_TOOL_NAME, NULL, 0);
    if (options->heap)
        add_tool(settings, &used_bytes, HEAP_TOOL_NAME, options->heap, sizeof *options->heap);
    if (options->valgrind.tool)
        add_tool(settings, &used_bytes, VALGRIND_TOOL_NAME, &options->valgrind,
                 sizeof options->valgrind);
    if (!options->heap && !options->valgrind.tool)
        add_tool(settings, &used_bytes, REGIONS_TOOL_NAME, NULL, 0);
    if (options->deterministic) add_tool(settings, &used_bytes, DETERMINISTIC_TOOL_NAME, NULL, 0);
    settings->no_inherit = options->no_inherit;
    settings->opens_code_files = observer && observer->mapping;
    return true;
}

static SimResult *result_new(const SimOptions *options) {
    SimResult *result = g_new0(SimResult, 1);
    result->threads = g_array_new(FALSE, FALSE, sizeof(SimThread));
    result->warnings = g_ptr_array_new_with_free_func(g_free);
    result->mappings = g_ptr_array_new_with_free_func(g_free);
    result->blocks = block_table_new(options->model);
    return result;
}

void sim_result_free(SimResult *result) {
    if (!result) return;
    g_array_unref(result->threads);
    g_ptr_array_unref(result->warnings);
    g_ptr_array_unref(result->mappings);
    block_table_free(result->blocks);
    g_free(result);
}

static int compare_order(const void *left, const void *right) {
    size_t a = ((const SimThread *)left)->order, b = ((const SimThread *)right)->order;
    return COMPARE(a, b);
}

static void start_scheduler(Run *run) {
    unsigned processors = scheduler_processor_count();
    DisabledSet disabled = run->settings.disabled;
    run->scheduler = scheduler_new(&(SchedulerOptions){
        .stages = &reader_stages,
        .arena = run->arena,
        .processor_count = processors,
        .has_slow_observers = run->core_settings.wants_batch_results,
        .disabled = disabled,
    });
    // Each processor may serve two threads by turns, both with a full queue.
    run->batches =
        batch_pool_new(2 * SCHEDULER_MAX_QUEUED_BATCHES * processors,
                       processors > 1 && optimisation_on(disabled, OPTIMISATION_CLAIMED_PARCELS));
}

static void run_program(Run *run) {
    Reader *first = reader_new_first(run);
    if (!first) {
        run_fail(run, ERROR_FAILED, "cannot map memory for the trace; check `ulimit -v`");
        return;
    }
    Launch *launch = launch_start(run, &run->error);
    if (!launch) {
        reader_free(first);
        return;
    }
    start_scheduler(run);
    reader_start(first);
    launch_watch(launch, run);
    batch_pool_free(run->batches);
    if (arena_header(run->arena)->rseq_was_wanted)
        run_warn(run,
                 "the program asked for restartable sequences (rseq), which cannot be simulated; "
                 "the counts are those of its slower path without them");
    g_array_sort(run->result->threads, compare_order);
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
    Run run = {.options = options, .recorder_file = recorder_file};
    if (!recorder_file || !choose_settings(&run.settings, options, error) ||
        !(run.arena = arena_new(&run.settings, error)))
        return NULL;
    g_autoptr(SimResult) result = run.result = result_new(options);
    g_autoptr(GHashTable) known_mappings = run.known_mappings =
        g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, NULL);
    run.core_settings = (CoreSettings){
        .blocks = result->blocks,
        .needs = options->needs,
        .has_addresses = !run.settings.omit_data_addresses || !run.settings.omit_return_slots,
        .wants_batch_results = options->observer && options->observer->batch_result,
        .wants_return_slots = options->observer && options->observer->wants_return_slots,
        .wants_only_cache_misses = options->observer && options->observer->wants_only_cache_misses,
        .disabled = run.settings.disabled,
        .code_bytes = run.settings.code_cache_bytes,
    };
    run_program(&run);
    arena_free(run.arena);
    debug_print_totals();
    if (!run.error) return g_steal_pointer(&result);
    g_propagate_error(error, run.error);
    return NULL;
}
