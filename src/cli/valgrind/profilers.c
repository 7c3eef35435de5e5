#include "base/error.h"
#include "base/text.h"
#include "cli/valgrind/tools.h"
#include "engine/simulation.h"
#include "format/callgrind/write.h"
#include "model/config/cpu_model_file.h"
#include "view/text/valgrind_summary.h"

#include <unistd.h>

enum { USUAL_LINE_BYTES = 64 };

static const struct {
    const char *name, *key;
} caches[] = {{"I1", "l1i"}, {"D1", "l1d"}, {"LL", "llc"}};

// Instructions come first in every file, and branches last.
static const SimEvent cache_events[][8] = {
    [TOOL_CACHEGRIND] = {SIM_L1_FETCH_MISSES, SIM_LLC_FETCH_MISSES, SIM_LOADS, SIM_L1_LOAD_MISSES,
                         SIM_LLC_LOAD_MISSES, SIM_STORES, SIM_L1_STORE_MISSES,
                         SIM_LLC_STORE_MISSES},
    [TOOL_CALLGRIND] = {SIM_LOADS, SIM_STORES, SIM_L1_FETCH_MISSES, SIM_L1_LOAD_MISSES,
                        SIM_L1_STORE_MISSES, SIM_LLC_FETCH_MISSES, SIM_LLC_LOAD_MISSES,
                        SIM_LLC_STORE_MISSES},
};
static const SimEvent branch_events[] = {SIM_CONDITIONALS, SIM_CONDITIONAL_MISSES, SIM_INDIRECTS,
                                         SIM_INDIRECT_MISSES};

typedef struct {
    Files *files;
    const ValgrindOptions *options;
    bool is_callgrind;
    CpuModel model;
    SimEvent events[SIM_EVENT_COUNT]; // ending with SIM_NONE
    GString *run_lines;               // for the log of the first process
} Profiler;

static void choose_events(Profiler *profiler) {
    const ValgrindOptions *options = profiler->options;
    SimEvent *next = profiler->events;
    *next++ = SIM_INSTRUCTIONS;
    if (options->cache_sim) next = mempcpy(next, cache_events[options->tool], sizeof *cache_events);
    if (options->branch_sim) next = mempcpy(next, branch_events, sizeof branch_events);
    *next = SIM_NONE;
}

// Appends the cache's keys, and gives its line size.
static bool read_cache(GString *changes, size_t index, const char *typed, guint64 *line_bytes,
                       GError **error) {
    g_auto(GStrv) parts = g_strsplit(typed, ",", 0);
    guint64 numbers[3];
    bool is_valid = g_strv_length(parts) == G_N_ELEMENTS(numbers);
    for (size_t i = 0; is_valid && i < G_N_ELEMENTS(numbers); i++)
        is_valid = g_ascii_string_to_unsigned(parts[i], 10, 1, G_MAXUINT32, &numbers[i], NULL);
    if (!is_valid)
        return error_set(error, ERROR_BAD_INPUT,
                         "cannot read --%s=%s; give bytes, ways and line size, such as 32768,8,64",
                         caches[index].name, typed);
    g_string_append_printf(changes, ",%s.size=%s,%s.ways=%s", caches[index].key, parts[0],
                           caches[index].key, parts[1]);
    *line_bytes = numbers[2];
    return true;
}

static bool choose_model(Profiler *profiler, GError **error) {
    const ValgrindOptions *options = profiler->options;
    g_autoptr(GString) changes = g_string_new("cpu.rules=");
    g_string_append(changes, valgrind_tool_names[options->tool]);
    guint64 line_bytes[] = {USUAL_LINE_BYTES, USUAL_LINE_BYTES, USUAL_LINE_BYTES};
    for (size_t i = 0; i < G_N_ELEMENTS(caches); i++) {
        if (options->caches[i] &&
            !read_cache(changes, i, options->caches[i], &line_bytes[i], error))
            return false;
        if (line_bytes[i] != line_bytes[0])
            return error_set(error, ERROR_BAD_INPUT,
                             "--%s would have lines of %" G_GUINT64_FORMAT
                             " bytes, and --I1 of %" G_GUINT64_FORMAT "; misscope needs "
                             "one line size in --I1, --D1 and --LL",
                             caches[i].name, line_bytes[i], line_bytes[0]);
    }
    g_string_append_printf(changes, ",line.size=%" G_GUINT64_FORMAT, line_bytes[0]);
    if (cpu_model_load("cachegrind", changes->str, &profiler->model, error)) return true;
    g_prefix_error(error, "cannot simulate the caches of --I1, --D1 and --LL: ");
    return false;
}

static void append_caches(GString *text, const Profiler *profiler) {
    const CpuModel *model = &profiler->model;
    const CpuTable tables[] = {model->l1i, model->l1d, model->llc};
    for (size_t i = 0; profiler->options->cache_sim && i < G_N_ELEMENTS(caches); i++) {
        g_string_append_printf(text, "desc: %s cache: %s%" G_GUINT64_FORMAT " B, %u B, ",
                               caches[i].name, profiler->is_callgrind ? "" : "        ",
                               (uint64_t)tables[i].entries * model->line_bytes, model->line_bytes);
        if (tables[i].ways == 1)
            g_string_append(text, "direct-mapped\n");
        else
            g_string_append_printf(text, "%u-way associative\n", tables[i].ways);
    }
}

static void append_line(GString *text, const char *start, const char *untrusted) {
    g_autofree char *printable = text_printable(untrusted);
    g_string_append_printf(text, "%s%s\n", start, printable);
}

static void append_header(GString *text, const Profiler *profiler, const LedgerProcess *process,
                          const LedgerPart *part) {
    g_autofree char *command = g_strjoinv(" ", process->command);
    if (!profiler->is_callgrind) {
        append_caches(text, profiler);
        append_line(text, "cmd: ", command);
        return;
    }
    bool is_first = !text->len;
    if (is_first) {
        g_string_append_printf(text, CALLGRIND_FILE_START "pid: %d\n", process->pid);
        append_line(text, "cmd:  ", command);
    }
    g_string_append_printf(text, "%spart: %u\n", is_first ? "" : "\n", part->number);
    if (part->thread) g_string_append_printf(text, "thread: %u\n", part->thread);
    g_string_append_c(text, '\n');
    if (is_first) append_caches(text, profiler);
    append_line(text,
                part->is_last ? "desc: Trigger: Program termination"
                : part->label ? "desc: Trigger: Client Request: "
                              : "desc: Trigger: Client Request",
                part->label ? part->label : "");
    g_string_append_c(text, '\n');
}

static void on_begin(void *self, LedgerProcess *process) {
    files_log_start(((Profiler *)self)->files, process);
}

// Combined parts gather in the process's `data`. Callgrind leaves a program's plain file empty if
// the costs go to others, or are lost in an exec.
static void on_part(void *self, LedgerProcess *process, const LedgerPart *part) {
    Profiler *profiler = self;
    const ValgrindOptions *options = profiler->options;
    g_autoptr(GString) text = process->data ? process->data : g_string_new("");
    append_header(text, profiler, process, part);
    CallgrindStyle style = {
        .dialect = profiler->is_callgrind ? DIALECT_CALLGRIND : DIALECT_CACHEGRIND,
        .repeats_names = !options->compress_strings || options->combine_dumps,
        .omits_lines = options->dump_instr && !options->dump_line,
    };
    callgrind_write_costs(part->profile, style, text);
    if (options->combine_dumps) {
        process->data = g_steal_pointer(&text);
        return;
    }
    g_autoptr(GString) suffix = g_string_new("");
    if (!part->is_last) g_string_append_printf(suffix, ".%u", part->number);
    if (part->thread) g_string_append_printf(suffix, "-%02u", part->thread);
    if (part->thread) files_write(profiler->files, process, "", NULL);
    files_write(profiler->files, process, suffix->str, text);
}

static void on_end(void *self, LedgerProcess *process, bool in_exec) {
    Profiler *profiler = self;
    g_autoptr(GString) combined = process->data;
    if (combined) files_write(profiler->files, process, "", combined);
    if (in_exec && !combined && profiler->is_callgrind && !process->is_forked)
        files_write(profiler->files, process, "", NULL);
    if (in_exec) return;
    g_autoptr(GString) lines =
        g_string_new(process->pid == getpid() ? profiler->run_lines->str : "");
    if (!profiler->options->quiet) {
        g_string_append_c(lines, '\n');
        valgrind_summary(lines, profiler->options->tool, profiler->events, &process->counts);
    }
    files_log_end(profiler->files, process, lines->str);
}

bool profiler_run(Files *files, Ending *ending, GError **error) {
    const ValgrindOptions *options = files->options;
    g_autoptr(GString) run_lines = g_string_new("");
    Profiler profiler = {files, options, options->tool == TOOL_CALLGRIND, .run_lines = run_lines};
    choose_events(&profiler);
    if (!choose_model(&profiler, error)) return false;
    g_autoptr(Ledger) ledger = ledger_new(&(LedgerOptions){
        .argv = options->argv,
        .model = &profiler.model,
        .events = profiler.events,
        .keeps_addresses = options->dump_instr,
        .follows_calls = profiler.is_callgrind,
        .separate_threads = options->separate_threads,
        .collects_at_start = options->collects_at_start,
        .toggles = options->toggles->pdata[0] ? (char **)options->toggles->pdata : NULL,
        .reader = {&profiler, on_begin, on_part, on_end},
    });
    if (!files_check(files, error)) return false;
    SimOptions simulation = {
        .argv = options->argv,
        .model = &profiler.model,
        .needs = NEED_BLOCKS | (options->cache_sim ? NEED_CACHES : 0) |
                 (options->branch_sim ? NEED_PREDICTOR : 0),
        .valgrind = valgrind_options_settings(options),
        .observer = ledger_observer(ledger),
    };
    g_autoptr(SimResult) result = simulation_run(&simulation, error);
    if (!result) return false;
    files_describe_warnings(run_lines, result->warnings, result->warnings->len);
    files_describe_signal(run_lines, result->signal);
    ledger_finish(ledger);
    *ending = (Ending){result->exit_status, result->signal};
    return true;
}
