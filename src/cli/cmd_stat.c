#include "base/error.h"
#include "cli/command.h"
#include "cli/run_options.h"
#include "cli/target_options.h"
#include "cli/window_options.h"
#include "format/output.h"
#include "view/common/palette.h"
#include "view/json/stat.h"
#include "view/text/stat_rows.h"
#include "view/text/stat_table.h"

#include <string.h>
#include <unistd.h>

static int repeats = 1, interval_ms, log_descriptor = STDERR_FILENO;
static char *separator, *output_path;
static gboolean json, json_lines, big_numbers = true, appends;
static gboolean topdown, split_kernel, split[PART_KIND_COUNT];
static unsigned detail;

static gboolean add_detail(G_GNUC_UNUSED const char *name, G_GNUC_UNUSED const char *value,
                           G_GNUC_UNUSED void *data, G_GNUC_UNUSED GError **error) {
    detail++;
    return true;
}

static const GOptionEntry options[] = {
    {"detailed", 'd', G_OPTION_FLAG_NO_ARG, G_OPTION_ARG_CALLBACK, (void *)add_detail,
     "Also count cache events; twice for TLBs, three times for prefetches", NULL},
    {"topdown", 0, 0, G_OPTION_ARG_NONE, &topdown,
     "Show the shares that are retiring, bad speculation, front-end and back-end bound", NULL},
    {"repeat", 'r', 0, G_OPTION_ARG_INT, &repeats, "Run N times; show the mean and its spread",
     "N"},
    {"per-thread", 0, 0, G_OPTION_ARG_NONE, &split[PART_THREAD], "Split the counts by thread",
     NULL},
    {"per-process", 0, 0, G_OPTION_ARG_NONE, &split[PART_PROCESS], "Split the counts by process",
     NULL},
    {"split-kernel", 0, 0, G_OPTION_ARG_NONE, &split_kernel,
     "Count user mode and the kernel side by side", NULL},
    {"interval-print", 'I', 0, G_OPTION_ARG_INT, &interval_ms,
     "Also show the counts of every MS milliseconds", "MS"},
    {"field-separator", 'x', 0, G_OPTION_ARG_FILENAME, &separator,
     "Print perf's columns, separated by SEP", "SEP"},
    {"json", 0, 0, G_OPTION_ARG_NONE, &json, "Print one JSON object", NULL},
    {"json-output", 'j', 0, G_OPTION_ARG_NONE, &json_lines,
     "Print perf's line of JSON for each count", NULL},
    {"big-num", 'B', G_OPTION_FLAG_HIDDEN, G_OPTION_ARG_NONE, &big_numbers, "The default", NULL},
    {"no-big-num", 0, G_OPTION_FLAG_REVERSE, G_OPTION_ARG_NONE, &big_numbers,
     "Leave the commas out of the table's numbers", NULL},
    {"output", 'o', 0, G_OPTION_ARG_FILENAME, &output_path, "Write to FILE, not to standard error",
     "FILE"},
    {"append", 0, 0, G_OPTION_ARG_NONE, &appends, "Add to the end of that file", NULL},
    {"log-fd", 0, 0, G_OPTION_ARG_INT, &log_descriptor, "Write to descriptor FD", "FD"},
    {0},
};

static const char *option_fault(void) {
    if (repeats < 1) return "-r needs a number of runs from 1 up";
    if (repeats > 1 && (split[PART_THREAD] || split[PART_PROCESS]))
        return "--per-thread and --per-process describe a single run; leave out -r";
    if (interval_ms < 0) return "-I needs a number of milliseconds";
    if (interval_ms && (repeats > 1 || split[PART_THREAD] || split[PART_PROCESS]))
        return "-I shows the totals of a single run; leave out -r, --per-thread and --per-process";
    if (separator && json) return "-x and --json are two formats; choose one";
    if (json_lines && (separator || json))
        return "-j is another format than -x and --json; choose one";
    if (separator && !*separator) return "-x needs a separator, such as -x,";
    if (separator && split[PART_THREAD] && split[PART_PROCESS])
        return "-x has one column for a thread or a process; choose one, or use --json";
    if (output_path && log_descriptor != STDERR_FILENO)
        return "-o and --log-fd are two destinations; choose one";
    return NULL;
}

typedef struct {
    Output *output;
    GString *text; // not yet written
    GError *error; // from writing an interval
} Results;

static void append_rows(GString *text, const Counts *counts) {
    stat_rows(text, counts, g_strcmp0(separator, "\\t") == 0 ? "\t" : separator);
}

static StatStyle style_for(const Output *output) {
    return (StatStyle){palette_for(output_descriptor(output)), .plain_numbers = !big_numbers};
}

// A file is replaced at the end, and JSON is one object; anything else gets each interval at once.
static bool show_interval(const Counts *interval, void *data) {
    Results *results = data;
    if (json) return true;
    int descriptor = output_descriptor(results->output);
    if (separator || json_lines)
        append_rows(results->text, interval);
    else
        stat_interval_lines(results->text, interval, style_for(results->output));
    if (descriptor < 0) return false;
    if (!results->error)
        output_write(results->output, results->text->str, results->text->len, &results->error);
    g_string_truncate(results->text, 0);
    return false;
}

static bool show(Results *results, const Measurement *measurement, GError **error) {
    if (results->error) {
        g_propagate_error(error, results->error);
        return false;
    }
    const Counts *counts = measurement->counts;
    // Messages would spoil JSON that shares their stream, and it has the warnings anyway.
    bool is_among_messages = output_shares_standard_error(results->output);
    if (!(json || json_lines) || !is_among_messages) run_options_print_messages(measurement);
    if (json) {
        stat_json(results->text, counts);
    } else if (!separator && !json_lines) {
        StatStyle style = style_for(results->output);
        stat_table(results->text, counts, style);
        if (!is_among_messages) stat_warnings(results->text, counts, style.colour);
    } else if (!interval_ms) {
        append_rows(results->text, counts);
    }
    return output_write(results->output, results->text->str, results->text->len, error);
}

static bool read_options(char **words, RunRequest *request, GError **error) {
    if (option_fault()) return error_set(error, ERROR_BAD_INPUT, "%s", option_fault());
    if (repeats > 1 && !words[0] && target_options_need_hardware())
        return error_set(error, ERROR_BAD_INPUT, "-r needs a program to repeat, such as 'sleep 1'");
    // Counters can tell apart only the threads that exist when they are opened.
    bool attached = g_strcmp0(target_options_need_hardware(), "-p") == 0;
    SourceNeeds needs = {
        .hardware = split_kernel ? "--split-kernel" : NULL,
        .simulator = split[PART_PROCESS]               ? "--per-process"
                     : split[PART_THREAD] && !attached ? "--per-thread and no -p"
                                                       : NULL,
    };
    request->plan.counts = (CountsPlan){
        .runs = (unsigned)repeats,
        .split = {[PART_PROCESS] = split[PART_PROCESS], [PART_THREAD] = split[PART_THREAD]},
        .detail = detail,
        .topdown = topdown,
        .split_kernel = split_kernel,
        .interval_ms = (uint32_t)interval_ms,
        .on_interval = show_interval,
    };
    return run_options_read(words, &needs, request, error);
}

static int run(char **words, GError **error) {
    g_auto(RunRequest) request = {0};
    if (!read_options(words, &request, error)) return ERROR_BAD_INPUT;
    OutputPlan to_file = {FILE_RESULTS, .command = words,
                          .mode = appends ? OUTPUT_APPEND : OUTPUT_REPLACE};
    g_autoptr(Output) output = output_path ? output_open(output_path, &to_file, error)
                                           : output_open_descriptor(log_descriptor, error);
    if (!output) return ERROR_BAD_INPUT;
    g_autoptr(GString) text = g_string_new("");
    Results results = {.output = output, .text = text};
    request.plan.counts.data = &results;
    g_autoptr(Measurement) measurement = measure(&request.plan, error);
    return measurement && show(&results, measurement, error) ? measurement->exit_status
                                                             : ERROR_FAILED;
}

const Command cmd_stat = {
    .name = "stat",
    .arguments = "[--] PROGRAM [ARGUMENT...]",
    .summary = "Count a program's instructions and its cache, TLB and branch misses",
    .rank = 1,
    .runs_program = true,
    .options = (const GOptionEntry *const[]){event_options, options, window_options, target_options,
                                             scope_options, model_options, run_options, NULL},
    .run = run,
};
