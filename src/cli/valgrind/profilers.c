#include "cli/valgrind/profilers.h"

#include "base/error.h"
#include "format/callgrind/write.h"
#include "view/text/valgrind_header.h"
#include "view/text/valgrind_summary.h"

#include <unistd.h>

typedef struct {
    ValgrindFiles *files;
    const ValgrindOptions *options;
    bool is_callgrind;
    ValgrindMachine machine;
    GString *run_lines; // for the log of the first process
} DumpWriter;

// `typed` is NULL if the option was not given.
static bool read_cache(const char *name, const char *typed, ValgrindCache *cache, GError **error) {
    if (!typed) return true;
    g_auto(GStrv) parts = g_strsplit(typed, ",", 0);
    guint64 numbers[3];
    bool is_valid = g_strv_length(parts) == G_N_ELEMENTS(numbers);
    for (size_t i = 0; is_valid && i < G_N_ELEMENTS(numbers); i++)
        is_valid = g_ascii_string_to_unsigned(parts[i], 10, 1, G_MAXUINT32, &numbers[i], NULL);
    if (!is_valid)
        return error_set(error, ERROR_BAD_INPUT,
                         "cannot read --%s=%s; give bytes, ways and line size, such as 32768,8,64",
                         name, typed);
    *cache = (ValgrindCache){(uint32_t)numbers[0], (uint32_t)numbers[1], (uint32_t)numbers[2]};
    return true;
}

static bool choose_machine(ValgrindMachine *machine, const ValgrindOptions *options,
                           GError **error) {
    ValgrindCache caches[VALGRIND_CACHE_COUNT] = {0};
    for (size_t i = 0; i < VALGRIND_CACHE_COUNT; i++)
        if (!read_cache(valgrind_cache_names[i], options->caches[i], &caches[i], error))
            return false;
    static const uint32_t units_ns[] = {0, 1000000, 1000000, 1000, 1}; // of --collect-systime
    if (!valgrind_machine_init(machine, options->tool, caches, options->cache_sim,
                               options->branch_sim, error))
        return false;
    if (options->system_time) valgrind_machine_time_calls(machine, units_ns[options->system_time]);
    return true;
}

static void on_begin(void *self, DumpedProgram *program) {
    files_log_start(((DumpWriter *)self)->files, &program->info);
}

// Combined dumps gather in the program's `data`. Callgrind leaves a program's plain file empty if
// the costs go to other files, or are lost in an exec.
static void on_dump(void *self, DumpedProgram *program, const CostDump *dump) {
    DumpWriter *writer = self;
    const ValgrindOptions *options = writer->options;
    g_autoptr(GString) text = program->data ? program->data : g_string_new("");
    valgrind_header(text, options->tool, &writer->machine, &program->info, dump);
    CallgrindStyle style = {
        .dialect = writer->is_callgrind ? DIALECT_CALLGRIND : DIALECT_CACHEGRIND,
        .repeats_names = !options->compress_strings || options->combine_dumps,
        .omits_lines = options->dump_instr && !options->dump_line,
        .jumps = dump->jumps,
    };
    callgrind_write_costs(dump->profile, style, text);
    if (options->combine_dumps) {
        program->data = g_steal_pointer(&text);
        return;
    }
    g_autoptr(GString) suffix = g_string_new("");
    if (!dump->is_last) g_string_append_printf(suffix, ".%u", dump->number);
    if (dump->thread) g_string_append_printf(suffix, "-%02u", dump->thread);
    if (dump->thread) files_write(writer->files, &program->info, "", NULL);
    files_write(writer->files, &program->info, suffix->str, text);
}

static void on_run_ended(void *self, const Warnings *warnings, int signal) {
    DumpWriter *writer = self;
    files_describe_warnings(writer->run_lines, warnings, warnings_count(warnings));
    files_describe_signal(writer->run_lines, signal);
}

static void on_end(void *self, DumpedProgram *program, bool in_exec) {
    DumpWriter *writer = self;
    const ProgramInfo *info = &program->info;
    g_autoptr(GString) combined = program->data;
    if (combined) files_write(writer->files, info, "", combined);
    if (in_exec && !combined && writer->is_callgrind && !info->is_forked)
        files_write(writer->files, info, "", NULL);
    if (in_exec) return;
    g_autoptr(GString) lines = g_string_new(info->pid == getpid() ? writer->run_lines->str : "");
    if (!writer->options->quiet) {
        g_string_append_c(lines, '\n');
        valgrind_summary(lines, writer->options->tool, writer->machine.events, &program->counts);
    }
    files_log_more(writer->files, info, lines->str);
}

static void on_print(void *self, DumpedProgram *program, const char *text) {
    files_log_printed(((DumpWriter *)self)->files, &program->info, text);
}

static bool choose_triggers(TriggerOptions *triggers, const ValgrindOptions *options) {
    *triggers = options->triggers;
    triggers->block_period = options->block_period.value;
    return triggers->dump_before->len || triggers->dump_after->len || triggers->zero_before->len ||
           triggers->block_period;
}

// Where an option needs contexts, stubs and recursion get Callgrind's defaults too.
static bool choose_contexts(ContextOptions *contexts, const ValgrindOptions *options) {
    enum { USUAL_LEVELS = 2 };
    *contexts = options->contexts;
    const bool is_needed = contexts->collects_jumps || contexts->callers ||
                           contexts->recursion_levels > 1 || contexts->skips_stubs ||
                           contexts->skipped_functions->len || contexts->skipped_files->len;
    if (!contexts->recursion_levels) contexts->recursion_levels = USUAL_LEVELS;
    contexts->skips_stubs |= !options->has_skip_plt;
    return is_needed;
}

bool profiler_run(ValgrindFiles *files, ProcessEnding *ending, GError **error) {
    const ValgrindOptions *options = files->options;
    g_autoptr(GString) run_lines = g_string_new("");
    DumpWriter writer = {files, options, options->tool == VALGRIND_CALLGRIND,
                         .run_lines = run_lines};
    if (!choose_machine(&writer.machine, options, error) || !files_log_first_start(files, error))
        return false;
    TriggerOptions triggers;
    ContextOptions contexts;
    ValgrindMode mode = {
        .triggers = choose_triggers(&triggers, options) ? &triggers : NULL,
        .contexts = choose_contexts(&contexts, options) ? &contexts : NULL,
        .settings = valgrind_options_settings(options),
        .keeps_addresses = options->dump_instr,
        .separate_threads = options->separate_threads,
        .collects_at_start = options->collects_at_start,
        .toggles = options->toggles->pdata[0] ? (char **)options->toggles->pdata : NULL,
        .listener = {&writer, on_begin, on_dump, on_run_ended, on_end, on_print},
    };
    return measure_as_valgrind(options->argv, &writer.machine, mode, ending, error);
}
