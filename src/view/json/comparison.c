#include "view/json/comparison.h"

#include "base/json.h"
#include "regress/parts.h"

#include <math.h>

enum { MAX_FUNCTIONS = 100 };

static json_t *number_json(double number) {
    if (!isfinite(number)) return json_null();
    bool is_count = number == floor(number) && number >= 0 && number < 0x1p63;
    return is_count ? json_count((uint64_t)number) : json_real(number);
}

static void print_document(GString *out, json_t *document, const Warnings *warnings) {
    json_add_warnings(document, warnings);
    json_append_document(out, document, JSON_REAL_PRECISION(12));
}

static json_t *commit_json(const Revision *revision) {
    return json_pack("{ss so}", "commit", revision->commit.hash, "subject",
                     json_text(revision->commit.subject));
}

static json_t *result_json(const BenchmarkOutcome *outcome, const Result *result) {
    const SeriesKey *series = &result->series;
    bool ran = result->status == RESULT_OK;
    return json_pack(
        "{ss so so ss so ss so si ss so so so* sb}", "commit", result->commit.hash, "benchmark",
        json_text(series->benchmark), "metric", json_text(series->metric), "status",
        outcome->is_incomplete ? "incomplete" : result_status_name(result->status), "value",
        number_json(result->value), "unit", series->unit, "spread", number_json(result->spread),
        "repeats", (int)result->repeats, "source", origin_name(series->origin), "machine",
        json_text(series->machine), "cpu_model",
        *series->cpu_model ? json_text(series->cpu_model) : json_null(), "message",
        ran ? NULL : json_text(result->message), "reused", outcome->state == OUTCOME_STORED);
}

void revisions_print_json(GString *out, const GPtrArray *revisions, const Warnings *warnings) {
    json_t *results = json_array();
    for (guint i = 0; i < revisions->len; i++) {
        g_autoptr(GPtrArray) outcomes = revision_list_outcomes(revisions->pdata[i]);
        for (guint b = 0; b < outcomes->len; b++) {
            const BenchmarkOutcome *outcome = outcomes->pdata[b];
            for (guint m = 0; m < outcome->benchmark->metrics->len; m++)
                json_array_append_new(results, result_json(outcome, &outcome->results[m]));
        }
    }
    print_document(out, json_pack("{si so}", "schema", 1, "results", results), warnings);
}

static json_t *functions_json(const GArray *functions) {
    json_t *list = json_array();
    for (guint i = 0; functions && i < MIN(functions->len, MAX_FUNCTIONS); i++) {
        const FunctionChange *function = &g_array_index(functions, FunctionChange, i);
        json_array_append_new(list, json_pack("{so so so}", "symbol", json_text(function->symbol),
                                              "old", json_count(function->old), "new",
                                              json_count(function->new)));
    }
    return list;
}

static json_t *change_json(const MetricChange *change) {
    static const char *const verdicts[] = {[VERDICT_SAME] = "same",
                                           [VERDICT_UNCLEAR] = "unclear",
                                           [VERDICT_BETTER] = "better",
                                           [VERDICT_WORSE] = "worse",
                                           [VERDICT_FAILS] = "fails",
                                           [VERDICT_NO_BASE] = "no-base",
                                           [VERDICT_INCOMPLETE] = "incomplete",
                                           [VERDICT_ADDED] = "added",
                                           [VERDICT_REMOVED] = "removed"};
    static const char *const reasons[] = {
        [REASON_WORK] = "work", [REASON_LAYOUT] = "layout", [REASON_COST] = "cost"};
    const BenchmarkOutcome *obstacle = change_obstacle(change);
    Ratio ratio = obstacle ? (Ratio){NAN, NAN, NAN} : change->ratio;
    return json_pack("{so so ss ss so so so s[oo] sf ss ss? ss? so* so}", "benchmark",
                     json_text(change->benchmark->name), "metric", json_text(change->metric->name),
                     "source", origin_name(change->new->series.origin), "unit",
                     change->metric->unit, "old", number_json(change->old->value), "new",
                     number_json(change->new->value), "change", number_json(ratio.value - 1),
                     "interval", number_json(ratio.low - 1), number_json(ratio.high - 1),
                     "threshold", change->benchmark->threshold, "verdict",
                     verdicts[change->verdict], "reason", reasons[change->reason], "main_part",
                     change->main_part == SIM_NONE ? NULL : sim_events[change->main_part].name,
                     "message", obstacle ? json_text(obstacle->results[0].message) : NULL,
                     "functions", functions_json(change->functions));
}

static json_t *changes_json(const GArray *changes) {
    json_t *list = json_array();
    for (guint i = 0; i < changes->len; i++)
        json_array_append_new(list, change_json(&g_array_index(changes, MetricChange, i)));
    return list;
}

void comparison_print_json(GString *out, const Comparison *comparison) {
    print_document(out,
                   json_pack("{si so so so sb so}", "schema", 1, "base",
                             commit_json(comparison->base), "head", commit_json(comparison->head),
                             "cpu_model", json_text(comparison->cpu_model), "regression",
                             changes_fail_gate(comparison->changes), "changes",
                             changes_json(comparison->changes)),
                   comparison->warnings);
}

void bisection_print_json(GString *out, const Bisection *found, const char *cpu_model,
                          const Warnings *warnings) {
    json_t *untested = json_array();
    for (guint i = 0; i < found->untested->len; i++)
        json_array_append_new(untested, commit_json(found->untested->pdata[i]));
    json_t *document = json_pack("{si}", "schema", 1);
    json_object_update_new(document, commit_json(found->culprit));
    json_object_update_new(document,
                           json_pack("{so so so so so? so sb so si si so}", "benchmark",
                                     json_text(found->main->benchmark->name), "metric",
                                     json_text(found->main->metric->name), "functions",
                                     functions_json(found->main->functions), "before",
                                     commit_json(found->before), "merge",
                                     found->merge ? commit_json(found->merge) : NULL, "untested",
                                     untested, "slower_later", found->slower_later, "cpu_model",
                                     json_text(cpu_model), "built", (int)found->built, "reused",
                                     (int)found->reused, "changes", changes_json(found->changes)));
    print_document(out, document, warnings);
}
