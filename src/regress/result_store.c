#include "regress/result_store.h"

#include "base/text.h"
#include "history/points.h"
#include "history/store.h"
#include "model/config/cpu_model_file.h"
#include "model/revision.h"
#include "regress/parts.h"

#include <string.h>
#include <sys/utsname.h>

enum { CONFIGURATION_DIGITS = 16 };

// Native and simulated results depend on different things, so each kind has its own labels.
typedef struct {
    const char *machine, *cpu_model, *model_revision;
    CountingRules rules;
    const char **configurations; // for each benchmark
} ResultLabels;

struct ResultStore {
    History *history;
    const Suite *suite;
    ToolchainWatch *toolchains;
    ResultLabels native, simulated;
    GStringChunk *texts;
};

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

static char *host_name(char **launcher_words) {
    if (!launcher_words) return g_strdup(g_get_host_name());
    g_autofree char *launcher = text_command_line(launcher_words);
    return g_strconcat(g_get_host_name(), " through ", launcher, NULL);
}

// With its null, so that the texts cannot run together.
static void add_text(GChecksum *digest, const char *text) {
    if (!text) text = "";
    g_checksum_update(digest, (const guchar *)text, (gssize)strlen(text) + 1);
}

// What of a simulated run is counted, and which results it gives.
static void add_scope(GChecksum *digest, const Benchmark *benchmark) {
    add_text(digest, benchmark->has_parts ? "parts" : "");
    add_text(digest, benchmark->checks_clock ? "clock-check" : "");
    char percent[G_ASCII_DTOSTR_BUF_SIZE];
    if (benchmark->sample_percent)
        add_text(digest, g_ascii_dtostr(percent, sizeof percent, benchmark->sample_percent));
    for (const char *const *name = benchmark->only_in; name && *name; name++)
        add_text(digest, *name);
}

// One CPU adds nothing, so that results from before there was a choice keep their digest.
static void add_cpu_count(GChecksum *digest, const Benchmark *benchmark) {
    g_autofree char *text = g_strdup_printf("cpus=%u", benchmark->cpu_count);
    if (benchmark->cpu_count > 1) add_text(digest, text);
}

// A digest of all that decides the benchmark's values. `model_text` is NULL for native runs, which
// do not depend on misscope's version either.
static const char *configuration_of(ResultStore *store, const RunConditions *conditions,
                                    const Benchmark *benchmark, const char *model_text) {
    const Suite *suite = store->suite;
    g_autoptr(GChecksum) digest = g_checksum_new(G_CHECKSUM_SHA256);
    const char *texts[] = {model_text ? MISSCOPE_VERSION : NULL, model_text, suite->build,
                           benchmark->run, conditions->subfolder};
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++) add_text(digest, texts[i]);
    if (model_text) add_scope(digest, benchmark);
    if (model_text) add_cpu_count(digest, benchmark);
    for (char **variable = suite->environment; *variable; variable++) {
        add_text(digest, *variable);
        add_text(digest, strchr(*variable, '=') ? NULL : g_getenv(*variable));
    }
    return g_string_chunk_insert_len(store->texts, g_checksum_get_string(digest),
                                     CONFIGURATION_DIGITS);
}

// The model's name as the user gave it. The neutral layout is the default here, and the revision
// covers it. In the name it would end the series that were begun without it.
static const char *model_label(ResultStore *store, const CpuModel *model) {
    g_autoptr(GString) name = g_string_new(model->name);
    if (!g_string_replace(name, " with cpu.layout=neutral,", " with ", 1))
        g_string_replace(name, " with cpu.layout=neutral", "", 1);
    return g_string_chunk_insert(store->texts, name->str);
}

// `model` is NULL for native runs.
static ResultLabels make_labels(ResultStore *store, const RunConditions *conditions,
                                const CpuModel *model) {
    g_autofree char *usual_machine = model ? system_name() : host_name(conditions->launcher);
    g_autofree char *model_text = model ? cpu_model_to_text(model) : NULL;
    guint count = store->suite->benchmarks->len;
    ResultLabels labels = {
        .machine = g_string_chunk_insert(store->texts,
                                         conditions->machine ? conditions->machine : usual_machine),
        .cpu_model = model ? model_label(store, model) : "",
        .model_revision = model ? model_revision(model) : "",
        .rules = model ? model->rules : RULES_HARDWARE,
        .configurations = g_new(const char *, count),
    };
    for (guint i = 0; i < count; i++)
        labels.configurations[i] =
            configuration_of(store, conditions, suite_benchmark(store->suite, i), model_text);
    return labels;
}

ResultStore *result_store_new(History *history, const RunConditions *conditions) {
    ResultStore *store = g_new(ResultStore, 1);
    *store = (ResultStore){history, conditions->suite, conditions->toolchains,
                           .texts = g_string_chunk_new(1024)};
    store->native = make_labels(store, conditions, NULL);
    store->simulated = make_labels(store, conditions, conditions->model);
    return store;
}

void result_store_free(ResultStore *store) {
    g_clear_pointer(&store->history, history_close);
    g_free(store->native.configurations);
    g_free(store->simulated.configurations);
    g_string_chunk_free(store->texts);
    g_free(store);
}

// Counts that no model affects stay in one series when the model changes.
static const char *revision_for(const ResultLabels *labels, const Metric *metric) {
    bool is_affected =
        metric->simulated != SIM_NONE && model_affects(labels->rules, metric->simulated);
    return is_affected ? labels->model_revision : "";
}

static Origin usual_origin(const Metric *metric) {
    return metric->kind != METRIC_SIMULATED ? ORIGIN_MEASURED
           : !metric_is_of_heap(metric) && sim_event_is_estimate(metric->simulated)
               ? ORIGIN_ESTIMATED
               : ORIGIN_SIMULATED;
}

static void label(const ResultStore *store, const Revision *revision, BenchmarkOutcome *outcome) {
    const Benchmark *benchmark = outcome->benchmark;
    guint benchmark_index = suite_index_of(store->suite, benchmark);
    outcome->results = g_renew(Result, outcome->results, benchmark->metrics->len);
    for (guint i = 0; i < benchmark->metrics->len; i++) {
        const Metric *metric = benchmark_metric(benchmark, i);
        const ResultLabels *labels =
            metric->kind == METRIC_SIMULATED ? &store->simulated : &store->native;
        bool is_region =
            metric->kind == METRIC_SIMULATED && (benchmark->whole || benchmark->only_in);
        outcome->results[i] = (Result){
            .commit = revision->commit,
            .series = {benchmark->name, metric->name, metric->unit, LOWER_IS_BETTER,
                       usual_origin(metric), labels->machine, labels->cpu_model,
                       revision_for(labels, metric)},
            .configuration = labels->configurations[benchmark_index],
            .message = "",
            .terms = {is_region ? FIGURE_OF_REGION : FIGURE_OF_RUN, metric->role,
                      .threshold = benchmark->threshold},
        };
    }
}

void result_store_label(const ResultStore *store, Revision *revision, guint benchmark) {
    label(store, revision, &revision->outcomes[benchmark]);
}

BenchmarkOutcome *result_store_label_part(const ResultStore *store, Revision *revision,
                                          guint benchmark, const char *part_name) {
    BenchmarkOutcome *whole = &revision->outcomes[benchmark];
    g_autoptr(GString) name = g_string_new(part_name);
    // Only a name that suite_part() has had to change can be met twice.
    while (outcome_find_part(whole, suite_part(store->suite, whole->benchmark, name->str)))
        g_string_prepend_c(name, '+');
    BenchmarkOutcome *part =
        outcome_add_part(whole, suite_part(store->suite, whole->benchmark, name->str));
    label(store, revision, part);
    return part;
}

BenchmarkOutcome *result_store_label_memory(const ResultStore *store, Revision *revision,
                                            guint benchmark) {
    BenchmarkOutcome *whole = &revision->outcomes[benchmark];
    const Benchmark *memory = suite_memory_part(store->suite, whole->benchmark);
    if (!memory) return NULL;
    BenchmarkOutcome *part = outcome_add_part(whole, memory);
    label(store, revision, part);
    return part;
}

// A stored result joins the trend when an equal one is added. A recalled point equals its stored
// result only if that was a single run, since a point of several is their merger. So only single
// runs are ever stored off the trend, or added again.
static bool belongs_in_history(const Result *result, OutcomeState state, ResultStoring storing) {
    bool is_single = result->repeats <= 1;
    return state == OUTCOME_FRESH ? storing == STORE_IN_TREND || is_single
                                  : storing == STORE_IN_TREND && is_single;
}

static void list_results(const BenchmarkOutcome *outcome, ResultStoring storing, GArray *results) {
    for (guint i = 0; i < outcome->benchmark->metrics->len; i++) {
        Result result = outcome->results[i];
        result.off_trend = storing == STORE_OFF_TREND;
        if (belongs_in_history(&result, outcome->state, storing))
            g_array_append_val(results, result);
    }
}

static void set_toolchains(BenchmarkOutcome *outcome, Toolchains toolchains) {
    for (guint i = 0; i < outcome->benchmark->metrics->len; i++) {
        bool is_simulated = benchmark_metric(outcome->benchmark, i)->kind == METRIC_SIMULATED;
        outcome->results[i].toolchain = is_simulated ? toolchains.simulated : toolchains.native;
    }
}

void result_store_note_toolchain(ResultStore *store, BenchmarkOutcome *whole, unsigned slot) {
    if (!store->history) return;
    Toolchains toolchains = toolchain_watch_describe(store->toolchains, slot, whole->benchmark);
    set_toolchains(whole, toolchains);
    for (guint i = 0; i < outcome_part_count(whole); i++)
        set_toolchains(outcome_part(whole, i), toolchains);
}

bool result_store_add(ResultStore *store, Revision *revision, guint benchmark,
                      ResultStoring storing, GError **error) {
    const BenchmarkOutcome *outcome = &revision->outcomes[benchmark];
    if (!store->history || storing == STORE_NOTHING || outcome->is_incomplete) return true;
    g_autoptr(GArray) results = g_array_new(false, false, sizeof(Result));
    if (!outcome->has_no_total) list_results(outcome, storing, results);
    for (guint i = 0; i < outcome_part_count(outcome); i++)
        list_results(outcome_part(outcome, i), storing, results);
    return !results->len ||
           history_add(store->history, (Result *)results->data, results->len, NULL, error);
}

// A counter's result may have been stored as scaled, and a count of misses as estimated.
static bool find_result(const ResultStore *store, const Metric *metric, Result *result, bool *found,
                        GError **error) {
    if (!history_find(store->history, result, toolchain_watch_is_current, store->toolchains, found,
                      error))
        return false;
    Origin usual = result->series.origin;
    if (*found || (metric->kind != METRIC_COUNTER && usual != ORIGIN_SIMULATED)) return true;
    result->series.origin = usual == ORIGIN_SIMULATED ? ORIGIN_ESTIMATED : ORIGIN_SCALED;
    if (!history_find(store->history, result, toolchain_watch_is_current, store->toolchains, found,
                      error))
        return false;
    if (!*found) result->series.origin = usual;
    return true;
}

// Fills the results of a labelled outcome, and makes it stored if all are there and may be reused.
// `has_value` is set if any simulated one is a success.
static bool recall_outcome(ResultStore *store, BenchmarkOutcome *outcome, ResultReuse reuse,
                           bool *has_value, GError **error) {
    bool is_usable = true;
    for (guint i = 0; i < outcome->benchmark->metrics->len; i++) {
        Result *result = &outcome->results[i];
        bool found;
        if (!find_result(store, benchmark_metric(outcome->benchmark, i), result, &found, error))
            return false;
        // The suite may have changed these since, and neither affects the value.
        result->terms.role = benchmark_metric(outcome->benchmark, i)->role;
        result->terms.threshold = outcome->benchmark->threshold;
        bool is_simulated = benchmark_metric(outcome->benchmark, i)->kind == METRIC_SIMULATED;
        if (found && result->status == RESULT_OK && is_simulated && has_value) *has_value = true;
        is_usable &= found && result->status == outcome->results[0].status &&
                     (result->status == RESULT_OK || reuse == REUSE_EVERYTHING);
    }
    if (is_usable) outcome->state = OUTCOME_STORED;
    return true;
}

// Adds the parts that were stored with any of the whole's simulated metrics.
static bool label_stored_parts(ResultStore *store, Revision *revision, guint benchmark,
                               GError **error) {
    BenchmarkOutcome *whole = &revision->outcomes[benchmark];
    for (guint m = 0; whole->benchmark->has_parts && m < whole->benchmark->metrics->len; m++) {
        if (benchmark_metric(whole->benchmark, m)->kind != METRIC_SIMULATED) continue;
        g_autoptr(GPtrArray) names = history_find_parts(store->history, &whole->results[m], error);
        if (!names) return false;
        for (guint i = 0; i < names->len; i++) {
            if (!suite_has_part_name(store->suite, whole->benchmark, names->pdata[i])) continue;
            const char *name = (char *)names->pdata[i] + strlen(whole->benchmark->name) + 1;
            if (!outcome_find_part(whole, suite_part(store->suite, whole->benchmark, name)))
                result_store_label_part(store, revision, benchmark, name);
        }
    }
    return true;
}

bool result_store_recall(ResultStore *store, Revision *revision, guint benchmark_index,
                         ResultReuse reuse, ResultStoring storing, GError **error) {
    if (!store->history || reuse == REUSE_NOTHING) return true;
    BenchmarkOutcome *whole = &revision->outcomes[benchmark_index];
    result_store_label(store, revision, benchmark_index);
    bool has_total = false;
    if (!label_stored_parts(store, revision, benchmark_index, error) ||
        !recall_outcome(store, whole, reuse, &has_total, error))
        return false;
    // A run stores all of its results at once. So parts without a total are of a run that had none,
    // and any failure of the whole was that of an earlier attempt.
    if (outcome_part_count(whole) && !has_total) {
        result_store_label(store, revision, benchmark_index);
        whole->has_no_total = true;
        // A timed metric is refused anew, since that is never stored.
        whole->state = benchmark_timed_metric(whole->benchmark) ? OUTCOME_ABSENT : OUTCOME_STORED;
        result_store_label_memory(store, revision, benchmark_index);
    }
    for (guint i = 0; whole->state == OUTCOME_STORED && i < outcome_part_count(whole); i++) {
        if (!recall_outcome(store, outcome_part(whole, i), reuse, NULL, error)) return false;
        whole->state = outcome_part(whole, i)->state;
    }
    if (whole->state == OUTCOME_STORED)
        return result_store_add(store, revision, benchmark_index, storing, error);
    outcome_clear(whole);
    return true;
}
