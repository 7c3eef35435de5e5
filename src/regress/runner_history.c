#include "base/text.h"
#include "model/config/cpu_model_file.h"
#include "regress/runner_parts.h"

#include <string.h>
#include <sys/utsname.h>

enum { CONFIGURATION_DIGITS = 16 };

// Simulated counts depend on the compiler and the libraries, and not on the host. So they stay in
// one series on hosted runners, whose names change every time.
static char *system_name(void) {
    g_autofree char *id = g_get_os_info(G_OS_INFO_KEY_ID);
    g_autofree char *version = g_get_os_info(G_OS_INFO_KEY_VERSION_ID);
    struct utsname kernel;
    uname(&kernel);
    return g_strdup_printf("%s%s%s %s", id ? id : "linux", version ? " " : "",
                           version ? version : "", kernel.machine);
}

static char *host_name(const RunnerOptions *options) {
    if (!options->jobs.launcher) return g_strdup(g_get_host_name());
    g_autofree char *launcher = text_command_line(options->jobs.launcher);
    return g_strconcat(g_get_host_name(), " through ", launcher, NULL);
}

static void add_text(GChecksum *digest, const char *text) {
    g_checksum_update(digest, (const guchar *)(text ? text : ""),
                      (gssize)(text ? strlen(text) : 0) + 1);
}

// `model` is NULL for native runs.
static const char *configuration_of(Runner *runner, const Benchmark *benchmark, const char *model) {
    const Suite *suite = runner->options.suite;
    g_autoptr(GChecksum) digest = g_checksum_new(G_CHECKSUM_SHA256);
    const char *texts[] = {model ? MISSCOPE_VERSION : NULL, model, suite->build, benchmark->run,
                           workspace_subfolder(runner->options.workspace)};
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++) add_text(digest, texts[i]);
    for (char **variable = suite->environment; *variable; variable++) {
        add_text(digest, *variable);
        add_text(digest, strchr(*variable, '=') ? NULL : g_getenv(*variable));
    }
    return g_string_chunk_insert_len(runner->texts, g_checksum_get_string(digest),
                                     CONFIGURATION_DIGITS);
}

void runner_name_series(Runner *runner) {
    const RunnerOptions *options = &runner->options;
    g_autofree char *host = host_name(options), *system = system_name();
    g_autofree char *model = cpu_model_to_text(options->model);
    runner->machines[false] =
        g_string_chunk_insert(runner->texts, options->machine ? options->machine : host);
    runner->machines[true] =
        g_string_chunk_insert(runner->texts, options->machine ? options->machine : system);
    runner->configurations =
        g_malloc_n(options->suite->benchmarks->len, sizeof *runner->configurations);
    for (guint i = 0; i < options->suite->benchmarks->len; i++) {
        const Benchmark *benchmark = suite_benchmark(options->suite, i);
        runner->configurations[i][false] = configuration_of(runner, benchmark, NULL);
        runner->configurations[i][true] = configuration_of(runner, benchmark, model);
    }
}

static Origin usual_origin(const Metric *metric) {
    return metric->kind != METRIC_SIMULATED           ? ORIGIN_MEASURED
           : sim_event_is_estimate(metric->simulated) ? ORIGIN_ESTIMATED
                                                      : ORIGIN_SIMULATED;
}

void runner_label_results(const Runner *runner, Revision *revision, guint benchmark_index) {
    const Benchmark *benchmark = suite_benchmark(runner->options.suite, benchmark_index);
    Outcome *outcome = &revision->outcomes[benchmark_index];
    outcome->results = g_renew(Result, outcome->results, benchmark->metrics->len);
    for (guint i = 0; i < benchmark->metrics->len; i++) {
        const Metric *metric = benchmark_metric(benchmark, i);
        bool is_simulated = metric->kind == METRIC_SIMULATED;
        outcome->results[i] = (Result){
            .commit = revision->commit,
            .series = {benchmark->name, metric->name, metric->unit, LOWER_IS_BETTER,
                       usual_origin(metric), runner->machines[is_simulated],
                       is_simulated ? runner->options.model->name : ""},
            .configuration = runner->configurations[benchmark_index][is_simulated],
            .message = "",
        };
    }
}

// A stored result is added again only to bring it into the trend. That works for a single run, of
// which the point is a copy; so nothing else is stored off the trend.
static bool belongs_in_history(const Result *result, OutcomeState state, Storing storing) {
    bool is_single = result->repeats <= 1;
    return state == OUTCOME_FRESH ? storing == STORE_IN_TREND || is_single
                                  : storing == STORE_IN_TREND && is_single;
}

bool runner_store(Runner *runner, Revision *revision, guint benchmark, Storing storing,
                  GError **error) {
    const Outcome *outcome = &revision->outcomes[benchmark];
    if (!runner->options.history || storing == STORE_NOTHING || outcome->is_incomplete) return true;
    g_autoptr(GArray) batch = g_array_new(false, false, sizeof(Result));
    for (guint i = 0; i < suite_benchmark(runner->options.suite, benchmark)->metrics->len; i++) {
        Result result = outcome->results[i];
        result.off_trend = storing == STORE_OFF_TREND;
        if (belongs_in_history(&result, outcome->state, storing)) g_array_append_val(batch, result);
    }
    return !batch->len ||
           history_add(runner->options.history, (Result *)batch->data, batch->len, NULL, error);
}

static bool find_result(History *history, const Metric *metric, Result *result, bool *found,
                        GError **error) {
    if (!history_find(history, result, found, error)) return false;
    if (*found || metric->kind != METRIC_COUNTER) return true;
    result->series.origin = ORIGIN_SCALED;
    return history_find(history, result, found, error);
}

static bool recall_benchmark(Runner *runner, Revision *revision, guint index,
                             const Measuring *measuring, GError **error) {
    const Benchmark *benchmark = suite_benchmark(runner->options.suite, index);
    Outcome *outcome = &revision->outcomes[index];
    runner_label_results(runner, revision, index);
    for (guint i = 0; i < benchmark->metrics->len; i++) {
        Result *result = &outcome->results[i];
        bool found;
        if (!find_result(runner->options.history, benchmark_metric(benchmark, i), result, &found,
                         error))
            return false;
        if (!found || result->status != outcome->results[0].status ||
            (result->status != RESULT_OK && measuring->reuse != REUSE_EVERYTHING))
            return true;
    }
    outcome->state = OUTCOME_STORED;
    return runner_store(runner, revision, index, measuring->storing, error);
}

bool runner_recall(Runner *runner, Revision *revision, const Measuring *measuring, GError **error) {
    if (!runner->options.history || measuring->reuse == REUSE_NOTHING) return true;
    for (guint i = 0; i < revision->outcome_count; i++)
        if (runner_lacks(revision, i, measuring) &&
            !recall_benchmark(runner, revision, i, measuring, error))
            return false;
    return true;
}
