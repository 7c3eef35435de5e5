#include "base/error.h"
#include "cli/command.h"
#include "cli/message.h"
#include "cli/scope_options.h"
#include "format/output.h"
#include "source/hardware/counting.h"
#include "source/simulated/sim_totals.h"
#include "view/stat.h"

#include <signal.h>
#include <string.h>
#include <unistd.h>

// For counters. They are more than most PMUs count at once, so the most wanted come first.
#define DEFAULT_EVENTS                                                                             \
    "instructions,cycles,branches,branch-misses,L1-dcache-loads,L1-dcache-load-misses,"            \
    "cache-references,cache-misses,dTLB-load-misses,"                                              \
    "task-clock,page-faults,context-switches,cpu-migrations"

static int repeats = 1, interval_ms, log_descriptor = STDERR_FILENO;
static char *separator, *output_path;
static gboolean json, split_kernel, split[PART_KIND_COUNT];

static const GOptionEntry options[] = {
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
    {"output", 'o', 0, G_OPTION_ARG_FILENAME, &output_path, "Write to FILE, not to standard error",
     "FILE"},
    {"log-fd", 0, 0, G_OPTION_ARG_INT, &log_descriptor, "Write to descriptor FD", "FD"},
    {0},
};

static const char *option_fault(void) {
    if (repeats < 1) return "-r needs a number of runs from 1 up";
    if (repeats > 1 && (split[PART_THREAD] || split[PART_PROCESS]))
        return "--per-thread and --per-process describe a single run; leave out -r";
    if (interval_ms < 0) return "-I needs a number of milliseconds";
    if (interval_ms && (repeats > 1 || split[PART_THREAD]))
        return "-I shows the totals of a single run; leave out -r and --per-thread";
    if (separator && json) return "-x and --json are two formats; choose one";
    if (separator && !*separator) return "-x needs a separator, such as -x,";
    if (separator && split[PART_THREAD] && split[PART_PROCESS])
        return "-x has one column for a thread or a process; choose one, or use --json";
    if (output_path && log_descriptor != STDERR_FILENO)
        return "-o and --log-fd are two destinations; choose one";
    return NULL;
}

// A run that ends otherwise than the first did other work, so it is left out of the mean and ends
// the series.
static bool ends_like_the_first(Counts *counts, int run, int exit_status) {
    if (run == 1 || exit_status == counts->exit_status) return true;
    message_warning("run %d ended with status %d, not %d; showing the runs before it", run,
                    exit_status, counts->exit_status);
    if (exit_status) counts->exit_status = exit_status;
    return false;
}

static bool simulate_runs(RunPlan *plan, Counts *counts, GError **error) {
    plan->simulation.keep_threads = split[PART_THREAD] || split[PART_PROCESS];
    for (int run = 1; run <= repeats; run++) {
        g_autoptr(Attribution) attribution = NULL;
        g_autoptr(SimResult) result =
            scope_simulate(plan, (AttributionOptions){0}, &attribution, error);
        if (!result) return false;
        run_plan_warn(plan, result);
        if (!ends_like_the_first(counts, run, result->exit_status)) break;
        sim_totals_add(counts, &plan->simulation, result);
        if (!counts->scope)
            sim_totals_add_regions(counts, &plan->model, attribution_regions(attribution));
        if (result->signal || result->exit_status == 128 + SIGINT) break;
    }
    return true;
}

static bool measure_runs(RunPlan *plan, Counting *counting, Counts *counts, GError **error) {
    for (int run = 1; run <= repeats; run++) {
        TargetResult result;
        if (!counting_run(counting, &result, error)) return false;
        run_plan_warn_native(plan, &result);
        if (run == 1 && counting_lost_sight(counting))
            message_warning("the counters saw less than half of the command's processor time; "
                            "the kernel stops counting at the exec of a set-user-ID program");
        if (!ends_like_the_first(counts, run, result.exit_status)) break;
        counting_add(counting, counts);
        if (result.signal || result.interrupted) break;
    }
    return true;
}

typedef struct {
    Output *output;
    GString *text; // not yet written
    Counts *counts;
    GError *error; // from writing an interval
} Results;

static void append_columns(GString *text, const Counts *counts) {
    stat_columns(text, counts, strcmp(separator, "\\t") == 0 ? "\t" : separator);
}

// A file is replaced at the end, and JSON is one object; anything else gets each interval at once.
static void show_interval(Counts *interval, void *data) {
    Results *results = data;
    if (json) {
        g_ptr_array_add(results->counts->intervals, interval);
        return;
    }
    int descriptor = output_descriptor(results->output);
    if (separator)
        append_columns(results->text, interval);
    else
        stat_interval_lines(results->text, interval, palette_for(descriptor));
    counts_free(interval);
    if (descriptor < 0) return;
    if (!results->error)
        output_write(results->output, results->text->str, results->text->len, &results->error);
    g_string_truncate(results->text, 0);
}

static bool show(Results *results, GError **error) {
    if (results->error) {
        g_propagate_error(error, results->error);
        return false;
    }
    if (json)
        stat_json(results->text, results->counts);
    else if (!separator)
        stat_table(results->text, results->counts, palette_for(output_descriptor(results->output)));
    else if (!interval_ms)
        append_columns(results->text, results->counts);
    return output_write(results->output, results->text->str, results->text->len, error);
}

static RunPlan *plan_runs(char **words, bool has_scope, GError **error) {
    // Counters can tell apart only the threads that exist when they are opened.
    bool attached = g_strcmp0(target_options_need_hardware(), "-p") == 0;
    SourceNeeds needs = {
        .hardware = split_kernel  ? "--split-kernel"
                    : interval_ms ? "-I"
                                  : NULL,
        .simulator = has_scope                         ? "--region or --only-in"
                     : split[PART_PROCESS]             ? "--per-process"
                     : split[PART_THREAD] && !attached ? "--per-thread and no -p"
                                                       : NULL,
        .default_events = DEFAULT_EVENTS,
    };
    if (repeats > 1 && !words[0] && target_options_need_hardware()) {
        error_set(error, ERROR_BAD_INPUT, "-r needs a program to repeat, such as 'sleep 1'");
        return NULL;
    }
    return run_plan_choose(words, &needs, error);
}

static Counting *start_counting(const RunPlan *plan, Results *results, GError **error) {
    CountingOptions counting = {
        .events = plan->hardware_events,
        .events_chosen = plan->events_chosen,
        .target = &plan->target,
        .split_kernel = split_kernel,
        .interval_ms = (uint32_t)interval_ms,
        .on_interval = show_interval,
        .data = results,
    };
    return counting_new(&counting, error);
}

static int run(char **words, GError **error) {
    if (option_fault()) return error_set(error, ERROR_BAD_INPUT, "%s", option_fault());
    g_autofree char *scope = scope_describe(), *watched = target_options_describe();
    g_autoptr(RunPlan) plan = plan_runs(words, scope != NULL, error);
    if (!plan) return ERROR_BAD_INPUT;
    g_autoptr(Output) output =
        output_path ? output_open(output_path, &(OutputPlan){FILE_RESULTS, .command = words}, error)
                    : output_open_descriptor(log_descriptor, error);
    if (!output) return ERROR_BAD_INPUT;
    g_autoptr(GString) text = g_string_new("");
    Results results = {.output = output, .text = text};
    g_autoptr(Counting) counting = NULL;
    if (plan->source == SOURCE_HARDWARE && !(counting = start_counting(plan, &results, error)))
        return ERROR_FAILED;
    g_autoptr(Counts) counts = results.counts =
        counting ? counting_new_counts(counting) : sim_totals_new(plan->events, &plan->simulation);
    counts->scope = scope;
    counts->watched = watched;
    counts->source_reason = plan->source_reason;
    counts->events_chosen = plan->events_chosen;
    for (PartKind kind = 0; kind < PART_KIND_COUNT; kind++)
        if (split[kind]) counts_split(counts, kind);
    bool counted =
        counting ? measure_runs(plan, counting, counts, error) : simulate_runs(plan, counts, error);
    return counted && show(&results, error) ? counts->exit_status : ERROR_FAILED;
}

const Command cmd_stat = {
    .name = "stat",
    .arguments = "[--] PROGRAM [ARGUMENT...]",
    .summary = "Count a program's instructions and its cache, TLB and branch misses",
    .rank = 1,
    .runs_program = true,
    .options = (const GOptionEntry *const[]){event_options, options, target_options, scope_options,
                                             model_options, run_options, NULL},
    .run = run,
};
