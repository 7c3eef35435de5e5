#include "format/results/go_run.h"

#include "format/results/go_name.h"

#include <string.h>

void go_run_init(GoRun *run) {
    *run = (GoRun){.labels = {"", "", "", ""},
                   .other_labels = g_string_new(NULL),
                   .outcomes = g_array_new(false, false, sizeof(GoOutcome))};
}

void go_run_clear(GoRun *run) {
    g_string_free(run->other_labels, true);
    g_array_unref(run->outcomes);
}

static const GoOutcome *outcome_at(const GoRun *run, guint index) {
    return &g_array_index(run->outcomes, GoOutcome, index);
}

static void add_failure(GoRun *run, const char *name, const char *message) {
    g_array_append_val(run->outcomes, ((GoOutcome){name, .message = message}));
}

// Adds the failure that Go had no chance to report itself. One with the name "" is the package's.
static void add_unreported_failure(GoRun *run) {
    if (run->has_passed && !run->has_failed) return;
    bool is_explained = false;
    for (guint i = 0; i < run->outcomes->len; i++) is_explained |= !outcome_at(run, i)->unit;
    const char *culprit = run->crashed ? run->crashed : run->running;
    if (!culprit && run->crash) culprit = run->in_stack;
    if (culprit)
        add_failure(run, culprit, run->crash ? run->crash : "the output ends before its result");
    else if (run->crash)
        add_failure(run, "", run->crash);
    else if (run->has_failed && !is_explained)
        add_failure(run, "", run->has_build_failed ? NULL : run->failed_test);
}

// Go reports each parent of a benchmark that failed as failed too, which says nothing more.
static GHashTable *parents_of_failures(const GoRun *run) {
    GHashTable *parents = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (guint i = 0; i < run->outcomes->len; i++) {
        const GoOutcome *outcome = outcome_at(run, i);
        const char *slash = outcome->name;
        for (int depth = 0;
             !outcome->unit && depth < GO_MOST_LEVELS && (slash = strchr(slash, '/')); depth++)
            g_hash_table_add(parents, g_strndup(outcome->name, (size_t)(slash++ - outcome->name)));
    }
    return parents;
}

static const char *package_of(const GoRun *run) {
    bool is_named = run->named_package && strcmp(run->named_package, GO_LOOSE_FILES) != 0;
    return !*run->labels.package && !run->has_results && is_named ? run->named_package
                                                                  : run->labels.package;
}

static const char *stored_unit(const char *metric) {
    if (strcmp(metric, GO_TIME_METRIC) == 0) return "ns";
    if (strcmp(metric, "B/op") == 0) return "B";
    return strcmp(metric, "MB/s") == 0 ? metric : NULL;
}

static bool add_outcome(const GoRun *run, const GoOutcome *outcome, ResultReading *reading,
                        GHashTable *directions, GError **error) {
    const GoLabels *labels = &run->labels;
    const char *package = package_of(run);
    const char *metric = outcome->unit ? outcome->unit : GO_TIME_METRIC;
    const char *better = g_hash_table_lookup(directions, metric);
    g_autofree char *name =
        g_strconcat(package, *package && *outcome->name ? "." : "", outcome->name, NULL);
    // A panic may cut the labels short, and half of a machine's name would match no series.
    bool has_machine = run->has_results || (*labels->system && *labels->architecture);
    g_autofree char *machine = has_machine ? g_strconcat(labels->system, *labels->system ? "/" : "",
                                                         labels->architecture, NULL)
                                           : NULL;
    Result result = {
        .series = {*name ? name : GO_UNKNOWN_NAME, metric, stored_unit(metric),
                   g_strcmp0(better, "higher") == 0 ? HIGHER_IS_BETTER : LOWER_IS_BETTER,
                   .machine = machine, .cpu_model = labels->cpu},
        .message = outcome->message,
        .value = outcome->value,
    };
    if (!outcome->unit)
        result.status =
            run->has_build_failed && !*outcome->name ? RESULT_BUILD_FAILED : RESULT_RUN_FAILED;
    // If the labels were filtered out, only the go command's last line tells two packages apart.
    if (run->has_results)
        result.configuration =
            run->other_labels->len || *package ? run->other_labels->str : run->named_package;
    return reading_add(reading, result, better != NULL, error);
}

bool go_run_finish(GoRun *run, ResultReading *reading, GHashTable *directions, GError **error) {
    add_unreported_failure(run);
    g_autoptr(GHashTable) parents = parents_of_failures(run);
    for (guint i = 0; i < run->outcomes->len; i++) {
        const GoOutcome *outcome = outcome_at(run, i);
        if ((outcome->unit || !g_hash_table_contains(parents, outcome->name)) &&
            !add_outcome(run, outcome, reading, directions, error))
            return false;
    }
    GoLabels labels = run->labels;
    go_run_clear(run);
    go_run_init(run);
    run->labels = labels;
    run->labels.package = "";
    return true;
}
