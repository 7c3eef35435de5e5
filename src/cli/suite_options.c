#include "cli/suite_options.h"

#include "base/error.h"
#include "cli/message.h"
#include "history/git.h"

static char *suite_path, *source_name, *work_parent, *history_path, *machine, **benchmark_names;
static gboolean json, deterministic;

const GOptionEntry suite_options[] = {
    {"suite", 0, 0, G_OPTION_ARG_FILENAME, &suite_path,
     "Read the suite from FILE (default " SUITE_DEFAULT_PATH ")", "FILE"},
    {"source", 0, 0, G_OPTION_ARG_FILENAME, &source_name,
     "Where events such as cycles come from: simulated (default), hardware or auto", "SOURCE"},
    {"deterministic", 0, G_OPTION_FLAG_HIDDEN, G_OPTION_ARG_NONE, &deterministic,
     "Simulated runs always are", NULL},
    {"work-dir", 0, 0, G_OPTION_ARG_FILENAME, &work_parent,
     "Build within FOLDER (default ~/.cache); a launcher's machines must share it", "FOLDER"},
    {"json", 0, 0, G_OPTION_ARG_NONE, &json, "Print one JSON object", NULL},
    {0},
};

const GOptionEntry storing_options[] = {
    {"db", 0, 0, G_OPTION_ARG_FILENAME, &history_path,
     "The history's file (default " HISTORY_DEFAULT_PATH ")", "FILE"},
    {"machine", 0, 0, G_OPTION_ARG_FILENAME, &machine,
     "The machine's name in the history; each name has its own series", "NAME"},
    {0},
};

const GOptionEntry benchmark_options[] = {
    {"benchmark", 'b', 0, G_OPTION_ARG_FILENAME_ARRAY, &benchmark_names,
     "Run only this benchmark; repeatable", "NAME"},
    {0},
};

static bool demanded_source(Source *source, GError **error) {
    const char *simulator = deterministic ? "--deterministic" : run_options_model_option();
    return source_settle(source_name ? source_name : "simulated", simulator, NULL, source, error);
}

// What `auto` takes for the events that the suite would simulate.
static Source choose_source(const SuitePlan *plan) {
    g_autoptr(GString) list = g_string_new("");
    for (guint b = 0; b < plan->suite->benchmarks->len; b++) {
        const Benchmark *benchmark = suite_benchmark(plan->suite, b);
        for (guint m = 0; m < benchmark->metrics->len; m++)
            if (benchmark_metric(benchmark, m)->kind == METRIC_SIMULATED)
                g_string_append_printf(list, "%s%s", list->len ? "," : "",
                                       benchmark_metric(benchmark, m)->event);
    }
    if (!list->len) return SOURCE_SIMULATED;
    g_autoptr(GPtrArray) events = hardware_events_parse(list->str, NULL);
    for (guint i = 0; events && i < events->len; i++) hardware_event_probe(events->pdata[i], false);
    g_autofree char *reason = events ? NULL : g_strdup("counters lack some of the events");
    Source source = events ? source_choose(events, &plan->model, &reason) : SOURCE_SIMULATED;
    message_note("events are %s, because %s", source == SOURCE_HARDWARE ? "measured" : "simulated",
                 reason);
    return source;
}

static bool read_suite(SuitePlan *plan, const char *path, char **names, Source source,
                       GError **error) {
    g_clear_pointer(&plan->suite, suite_free);
    plan->suite = suite_read(path, (SuiteSource){&plan->model, source == SOURCE_HARDWARE}, error);
    return plan->suite && suite_select(plan->suite, names ? names : benchmark_names, error);
}

// A program at such a path is the same for every revision, so nothing would ever seem to change.
static void note_paths_into_checkout(const SuitePlan *plan) {
    g_autofree char *folder = g_canonicalize_filename(plan->checkout, NULL);
    g_autofree char *quoted = g_regex_escape_string(folder, -1);
    g_autofree char *pattern = g_strdup_printf("(?<![\\w./-])%s(?![\\w.-])", quoted);
    g_autoptr(GRegex) mention = g_regex_new(pattern, G_REGEX_RAW, 0, NULL);
    bool is_named =
        mention && plan->suite->build && g_regex_match(mention, plan->suite->build, 0, NULL);
    for (guint i = 0; mention && !is_named && i < plan->suite->benchmarks->len; i++)
        is_named = g_regex_match(mention, suite_benchmark(plan->suite, i)->run, 0, NULL);
    if (is_named)
        message_warning("a command names %s, which is your checkout and not the revision that is "
                        "measured; use a relative path, or $MISSCOPE_CHECKOUT if you mean that",
                        folder);
}

bool suite_plan_read(SuitePlan *plan, char **names, GError **error) {
    const char *path = suite_path ? suite_path : SUITE_DEFAULT_PATH;
    Source source;
    plan->json = json;
    plan->checkout = g_path_get_dirname(path);
    git_forget_outer_command();
    if (!job_options_read(&plan->jobs, error) || !demanded_source(&source, error) ||
        !run_options_model("generic", &plan->model, error) ||
        !read_suite(plan, path, names, source, error))
        return false;
    note_paths_into_checkout(plan);
    return source != SOURCE_AUTO || choose_source(plan) == SOURCE_SIMULATED ||
           read_suite(plan, path, names, SOURCE_HARDWARE, error);
}

static void note_wait(const char *folder) {
    message_note("waiting for another misscope to finish in %s", folder);
}

static void warn(const char *sentence) {
    message_warning("%s", sentence);
}

static bool open_history(SuitePlan *plan, HistoryUse use, GError **error) {
    plan->history_path = history_path ? history_path : HISTORY_DEFAULT_PATH;
    bool is_private = use == HISTORY_CACHE && !history_path &&
                      !g_file_test(HISTORY_DEFAULT_PATH, G_FILE_TEST_EXISTS);
    g_autofree char *private =
        g_build_filename(workspace_folder(plan->workspace), HISTORY_DEFAULT_PATH, NULL);
    plan->history =
        history_open(is_private ? private : plan->history_path, HISTORY_MAY_CREATE, error);
    return plan->history != NULL;
}

bool suite_plan_start(SuitePlan *plan, HistoryUse use, GError **error) {
    plan->workspace = workspace_open(plan->checkout, work_parent, note_wait, error);
    if (!plan->workspace || (use != HISTORY_UNUSED && !open_history(plan, use, error)))
        return false;
    RunnerOptions options = {plan->suite,   &plan->model, plan->workspace, plan->jobs, machine,
                             plan->history, warn};
    plan->runner = runner_new(&options, error);
    return plan->runner != NULL;
}

void suite_plan_note_changes(const SuitePlan *plan) {
    g_autofree char *name = g_path_get_basename(suite_path ? suite_path : SUITE_DEFAULT_PATH);
    g_autofree char *except_suite = g_strconcat(":(exclude,literal)", name, NULL);
    const char *words[] = {
        "--no-optional-locks", "status", "--porcelain", "--untracked-files=no", ":/",
        except_suite,          NULL};
    g_autofree char *changes = git_output(plan->checkout, words, NULL);
    if (changes && *changes)
        message_warning("your uncommitted changes are left out; to measure them, run "
                        "'misscope compare HEAD $(git stash create)'");
}

void suite_plan_clear(SuitePlan *plan) {
    g_clear_pointer(&plan->runner, runner_free);
    g_clear_pointer(&plan->history, history_close);
    g_clear_pointer(&plan->workspace, workspace_close);
    g_clear_pointer(&plan->suite, suite_free);
    g_free(plan->checkout);
}
