#include "cli/tune_options.h"

#include "base/error.h"
#include "base/typed_number.h"
#include "cli/job_options.h"
#include "cli/run_options.h"
#include "measure/event_request.h"
#include "tune/compiler_space.h"
#include "tune/flag_space_read.h"
#include "tune/template.h"

#include <limits.h>
#include <math.h>

enum { DEFAULT_BUDGET_S = 300, MOST_RUNS = 10000, UNSET = INT_MIN };

static char **builds, **ignored_files, *run, *held_out, *base, *ignored, *time_limit;
static char **flags, **space_files, *compiler;
static char *metric, *part, *budget, *threshold, *folder;
static gboolean unsafe, restarts;
static int trials = UNSET, runs = UNSET, seed = 1;

const GOptionEntry tune_command_options[] = {
    {"build", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &builds,
     "Build with this, such as 'gcc {flags} app.c -o {out}'; repeat it, or write &&, for more "
     "steps",
     "COMMAND"},
    {"run", 0, 0, G_OPTION_ARG_FILENAME, &run, "Run this, such as '{out} input'", "COMMAND"},
    {"held-out", 0, 0, G_OPTION_ARG_FILENAME, &held_out,
     "Check the winner with this too, on another input", "COMMAND"},
    {"base", 0, 0, G_OPTION_ARG_FILENAME, &base,
     "The flags to beat, which every candidate starts with", "FLAGS"},
    {"ignore", 0, 0, G_OPTION_ARG_FILENAME, &ignored, "Let the lines of output that match differ",
     "REGEX"},
    {"ignore-file", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &ignored_files,
     "Let a file that the program writes differ; * and ? are wildcards; repeatable", "NAME"},
    {"time-limit", 0, 0, G_OPTION_ARG_FILENAME, &time_limit,
     "Reject a run that takes longer (default: ten times the base's, and 2 s)", "TIME"},
    {0},
};

const GOptionEntry tune_space_options[] = {
    {"flag", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &flags,
     "Try this: -funroll-loops, '-O{2,3}' or '-DBLOCK={8..256}'; repeat it for more", "FLAG"},
    {"space", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &space_files, "Try the flags on this file's lines",
     "FILE"},
    {"compiler", 0, 0, G_OPTION_ARG_FILENAME, &compiler,
     "Try this gcc's or clang's own flags (default, with no --flag or --space: the build's)", "CC"},
    {"unsafe", 0, 0, G_OPTION_ARG_NONE, &unsafe,
     "Among those, also the ones that change the language's meaning", NULL},
    {0},
};

const GOptionEntry tune_search_options[] = {
    {"metric", 'e', 0, G_OPTION_ARG_FILENAME, &metric,
     "Screen by total-cycles (default), another simulated event, code-size or time", "EVENT"},
    {"part", 0, 0, G_OPTION_ARG_FILENAME, &part,
     "Judge one entry of this region or Google Benchmark, by simulation alone", "NAME"},
    {"budget", 0, 0, G_OPTION_ARG_FILENAME, &budget, "Take about this long at most (default 5min)",
     "TIME"},
    {"trials", 0, 0, G_OPTION_ARG_INT, &trials, "Try no more than N settings", "N"},
    {"runs", 'r', 0, G_OPTION_ARG_INT, &runs,
     "Confirm the winner in N pairs of timed runs; with 0, the metric decides", "N"},
    {"threshold", 0, 0, G_OPTION_ARG_FILENAME, &threshold,
     "The least gain that matters (default 0.5%)", "PERCENT"},
    {"seed", 0, 0, G_OPTION_ARG_INT, &seed, "Seed the search (default 1)", "N"},
    {"work-dir", 0, 0, G_OPTION_ARG_FILENAME, &folder,
     "Keep builds and the journal here (default .misscope-tune)", "FOLDER"},
    {"restart", 0, 0, G_OPTION_ARG_NONE, &restarts, "Do not resume an interrupted search", NULL},
    {0},
};

static bool read_base(TuneSetup *setup, GError **error) {
    g_autoptr(GError) cause = NULL;
    if (g_shell_parse_argv(base ? base : "", NULL, &setup->base, &cause)) return true;
    setup->base = g_new0(char *, 1);
    return cause->code == G_SHELL_ERROR_EMPTY_STRING ||
           error_set(error, ERROR_BAD_INPUT, "cannot read --base: %s", cause->message);
}

static bool read_builds(TuneSetup *setup, GError **error) {
    setup->build = g_ptr_array_new_with_free_func((GDestroyNotify)g_strfreev);
    for (char **text = builds; text && *text; text++)
        if (!template_parse_steps("--build", *text, setup->build, error)) return false;
    return true;
}

bool tune_plan_read_space(TunePlan *plan, GError **error) {
    plan->space = flag_space_new();
    plan->space_files = space_files;
    if (!read_base(&plan->setup, error) || !read_builds(&plan->setup, error)) return false;
    for (char **path = space_files; path && *path; path++)
        if (!flag_space_add_file(plan->space, *path, error)) return false;
    for (char **flag = flags; flag && *flag; flag++) {
        if (flag_space_add(plan->space, *flag, error)) continue;
        g_prefix_error(error, "--flag: ");
        return false;
    }
    if (compiler || !plan->space->knobs->len)
        return compiler_space_add(plan->space, compiler, plan->setup.build, plan->setup.base,
                                  unsafe, error);
    return !unsafe || error_set(error, ERROR_BAD_INPUT,
                                "--unsafe widens the compiler's own flags, so with --flag or "
                                "--space it needs --compiler");
}

static bool any_build_has(const TuneSetup *setup, const char *slot) {
    for (guint i = 0; i < setup->build->len; i++)
        if (template_has(setup->build->pdata[i], slot)) return true;
    return false;
}

static bool read_run(const char *option, const char *text, char ***template, GError **error) {
    *template = template_parse(option, text, error);
    return *template && (template_has(*template, TEMPLATE_OUT) ||
                         error_set(error, ERROR_BAD_INPUT,
                                   "%s has no {out}, so it would not run what was built; write it "
                                   "as in '{out} input'",
                                   option));
}

static bool read_commands(TuneSetup *setup, GError **error) {
    if (!builds || !run)
        return error_set(error, ERROR_BAD_INPUT,
                         "tune needs both commands, as in --build 'gcc {flags} app.c -o {out}' "
                         "--run '{out} input'");
    if (!any_build_has(setup, TEMPLATE_FLAGS))
        return error_set(
            error, ERROR_BAD_INPUT,
            "--build has no {flags}, so every candidate would be the same; write it as "
            "in 'gcc {flags} app.c -o {out}' or 'make -B CFLAGS={flags}'");
    if (!any_build_has(setup, TEMPLATE_OUT))
        return error_set(
            error, ERROR_BAD_INPUT,
            "--build has no {out}, where each candidate must go; write -o {out}, or add "
            "a step such as --build 'cp app {out}'");
    if (ignored &&
        !(setup->ignored = g_regex_new(ignored, G_REGEX_RAW | G_REGEX_OPTIMIZE, 0, error))) {
        g_prefix_error(error, "--ignore: ");
        return false;
    }
    return read_run("--run", run, &setup->run[INPUT_MAIN], error) &&
           (!held_out || read_run("--held-out", held_out, &setup->run[INPUT_HELD_OUT], error));
}

static bool read_metric(TunePlan *plan, GError **error) {
    TuneSetup *setup = &plan->setup;
    setup->metric = metric ? metric : "total-cycles";
    setup->cost_kind = g_str_equal(setup->metric, "code-size") ? COST_CODE_SIZE
                       : g_str_equal(setup->metric, "time")    ? COST_TIME
                                                               : COST_EVENT;
    setup->model = &plan->model;
    if (!run_options_model("host", &plan->model, error)) return false;
    setup->part = part;
    if (part && (setup->cost_kind != COST_EVENT || runs > 0))
        return error_set(
            error, ERROR_BAD_INPUT,
            "only a simulation can count a --part; leave out --runs, and give --metric "
            "a simulated event");
    if (part) runs = 0;
    if (setup->cost_kind != COST_EVENT) return true;
    g_autoptr(GArray) events = event_requests_parse(setup->metric, setup->model, error);
    if (events && events->len == 1) return true;
    if (events) error_set(error, ERROR_BAD_INPUT, "'%s' is more than one", setup->metric);
    g_prefix_error(error, "--metric takes code-size, time or a simulated event: ");
    return false;
}

static bool read_value(const char *option, const char *text,
                       bool (*parse)(const char *, double *, GError **), double *value,
                       GError **error) {
    if (!text || parse(text, value, error)) return true;
    g_prefix_error(error, "%s: ", option);
    return false;
}

static bool read_limits(TunePlan *plan, GError **error) {
    TuneSetup *setup = &plan->setup;
    if (trials != UNSET && trials < 1)
        return error_set(error, ERROR_BAD_INPUT, "--trials needs a number from 1");
    if (runs != UNSET && (runs < 0 || runs == 1 || runs > MOST_RUNS))
        return error_set(error, ERROR_BAD_INPUT,
                         "--runs needs a number from 2 to %d, or 0 for no timing", MOST_RUNS);
    plan->tuning = (TuningOptions){(uint32_t)seed, runs == UNSET ? TUNING_RUNS_AUTO : runs};
    setup->trials = trials == UNSET ? UINT_MAX : (unsigned)trials;
    setup->budget_s = trials == UNSET ? DEFAULT_BUDGET_S : 0;
    setup->threshold = NAN;
    if (!read_value("--budget", budget, typed_number_duration, &setup->budget_s, error))
        return false;
    if (!setup->budget_s) setup->budget_s = INFINITY;
    return read_value("--time-limit", time_limit, typed_number_duration, &setup->time_limit_s,
                      error) &&
           read_value("--threshold", threshold, typed_number_share, &setup->threshold, error);
}

bool tune_plan_read_rest(TunePlan *plan, bool by_function, GError **error) {
    plan->setup.by_function = by_function;
    plan->setup.folder = folder ? folder : ".misscope-tune";
    plan->setup.restarts = restarts;
    plan->setup.ignored_files = ignored_files;
    return read_commands(&plan->setup, error) && read_metric(plan, error) &&
           read_limits(plan, error) && job_options_read(&plan->setup.jobs, error);
}

void tune_plan_clear(TunePlan *plan) {
    if (plan->space) flag_space_free(plan->space);
    if (plan->setup.build) g_ptr_array_unref(plan->setup.build);
    if (plan->setup.ignored) g_regex_unref(plan->setup.ignored);
    for (TuneInput input = 0; input < INPUT_COUNT; input++) g_strfreev(plan->setup.run[input]);
    g_strfreev(plan->setup.base);
}
