#include "cli/suite_options.h"

#include "base/error.h"
#include "base/typed_number.h"
#include "cli/message.h"
#include "history/git.h"
#include "regress/checkout.h"
#include "regress/suite_source.h"

#include <math.h>

static char *suite_path, *source_name, *work_parent, *history_path, *machine, **benchmark_names;
static char *threshold, **metric_lists;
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
     "Only this benchmark, or NAME/PART of one; repeatable", "NAME"},
    {"metric", 'e', 0, G_OPTION_ARG_FILENAME_ARRAY, &metric_lists,
     "Judge each of these metrics, in place of the suite's", "METRIC,..."},
    {"threshold", 0, 0, G_OPTION_ARG_FILENAME, &threshold,
     "The growth that is a regression, in place of the suite's (default 1%)", "PERCENT"},
    {0},
};

static bool demanded_source(CountSource *source, GError **error) {
    const char *simulator = deterministic ? "--deterministic" : run_options_model_option();
    return count_source_settle(source_name ? source_name : "simulated", simulator, NULL, source,
                               error);
}

static bool read_threshold(double *share, GError **error) {
    if (!threshold || typed_number_share(threshold, share, error)) return true;
    g_prefix_error(error, "--threshold: ");
    return false;
}

bool suite_plan_read(SuitePlan *plan, char **names, GError **error) {
    plan->json = json;
    plan->suite_path = suite_path ? suite_path : SUITE_DEFAULT_PATH;
    plan->history_path = history_path ? history_path : HISTORY_DEFAULT_PATH;
    g_autofree char *folder = g_path_get_dirname(plan->suite_path), *source_note = NULL;
    plan->checkout = g_canonicalize_filename(folder, NULL);
    git_forget_outer_command();
    CountSource source;
    g_autofree char *metrics = metric_lists ? g_strjoinv(",", metric_lists) : NULL;
    SuiteChoice choice = {names ? names : benchmark_names, metrics, .threshold = NAN};
    if (!read_threshold(&choice.threshold, error) || !job_options_read(&plan->jobs, error) ||
        !demanded_source(&source, error) ||
        !run_options_neutral_model("generic", &plan->model, error))
        return false;
    plan->suite =
        suite_read_for_source(plan->suite_path, &choice, source, &plan->model, &source_note, error);
    if (plan->suite && checkout_is_named_in(plan->suite, plan->checkout))
        message_warning("a command names %s, which is your checkout and not the revision that is "
                        "measured; use a relative path, or $MISSCOPE_CHECKOUT if you mean that",
                        plan->checkout);
    if (source_note) message_note("%s", source_note);
    return plan->suite != NULL;
}

static void note_wait(const char *folder) {
    message_note("waiting for another misscope to finish in %s", folder);
}

static void warn(const char *sentence) {
    message_warning("%s", sentence);
}

bool suite_plan_start(SuitePlan *plan, HistoryUse use, GError **error) {
    RunnerOptions options = {
        .suite = plan->suite,
        .model = &plan->model,
        .checkout = plan->checkout,
        .work_parent = work_parent,
        .jobs = plan->jobs,
        .history_use = use,
        .history_path = history_path,
        .machine = machine,
        .warn = warn,
        .on_wait = note_wait,
    };
    plan->runner = runner_new(&options, error);
    return plan->runner != NULL;
}

void suite_plan_note_changes(const SuitePlan *plan) {
    if (checkout_has_changes(plan->suite_path)) message_warning(CHECKOUT_CHANGES_LEFT_OUT);
}

void suite_plan_clear(SuitePlan *plan) {
    g_clear_pointer(&plan->runner, runner_free);
    g_clear_pointer(&plan->suite, suite_free);
    g_free(plan->checkout);
}
