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
        "{ss so so ss so ss so si ss so so so* so* sb}", "commit", result->commit.hash, "benchmark",
        json_text(series->benchmark), "metric", json_text(series->metric), "status",
        outcome->is_incomplete ? "incomplete" : result_status_name(result->status), "value",
        number_json(result->value), "unit", series->unit, "spread", number_json(result->spread),
        "repeats", (int)result->repeats, "source",
        figure_origin_name(series->origin, &result->terms), "machine", json_text(series->machine),
        "cpu_model", *series->cpu_model ? json_text(series->cpu_model) : json_null(),
        "model_revision", *series->model_revision ? json_text(series->model_revision) : NULL,
        "message", ran ? NULL : json_text(result->message), "reused",
        outcome->state == OUTCOME_STORED);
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

static const char *verdict_name(ChangeVerdict verdict) {
    static const char *const verdicts[] = {[VERDICT_SAME] = "same",
                                           [VERDICT_UNCLEAR] = "unclear",
                                           [VERDICT_BETTER] = "better",
                                           [VERDICT_WORSE] = "worse",
                                           [VERDICT_OUTWEIGHED] = "outweighed",
                                           [VERDICT_FAILS] = "fails",
                                           [VERDICT_NO_BASE] = "no-base",
                                           [VERDICT_INCOMPLETE] = "incomplete",
                                           [VERDICT_ADDED] = "added",
                                           [VERDICT_REMOVED] = "removed"};
    return verdicts[verdict];
}

static json_t *evidence_json(const CountChange *count) {
    if (!count->name) return json_null();
    return json_pack("{ss so so}", "count", count->name, "old", number_json(count->old), "new",
                     number_json(count->new));
}

static json_t *parts_json(const MetricChange *change) {
    json_t *list = json_array();
    for (guint i = 0; i < change->explanation.part_count; i++) {
        const TimePart *part = &change->explanation.parts[i];
        json_t *functions = json_array();
        for (guint f = 0; f < part->function_count; f++)
            json_array_append_new(functions, json_text(part->functions[f]));
        json_array_append_new(
            list, json_pack("{ss so so so so so}", "part", part->name, "old",
                            number_json(part->old), "new", number_json(part->new), "change",
                            number_json((part->new - part->old) / change->old->value), "evidence",
                            evidence_json(&part->evidence), "functions", functions));
    }
    return list;
}

static json_t *change_json(const MetricChange *change) {
    static const char *const reasons[] = {[REASON_WORK] = "work",
                                          [REASON_LAYOUT] = "layout",
                                          [REASON_COST] = "cost",
                                          [REASON_HEAP] = "heap"};
    const BenchmarkOutcome *obstacle = change_obstacle(change);
    const ChangeExplanation *explanation = &change->explanation;
    Ratio ratio = obstacle ? (Ratio){NAN, NAN, NAN} : change->ratio;
    return json_pack(
        "{so so ss ss so so so s[oo] sf ss sb ss? ss? so so* so}", "benchmark",
        json_text(change->benchmark->name), "metric", json_text(change->metric->name), "source",
        figure_origin_name(change->new->series.origin, &change->new->terms), "unit",
        change->metric->unit, "old", number_json(change->old->value), "new",
        number_json(change->new->value), "change", number_json(ratio.value - 1), "interval",
        number_json(ratio.low - 1), number_json(ratio.high - 1), "threshold",
        change->benchmark->threshold, "verdict", verdict_name(change->verdict), "judged",
        change->is_judged, "reason", reasons[explanation->reason], "main_part",
        explanation->part_count ? sim_events[explanation->parts[0].event].name : NULL, "parts",
        parts_json(change), "message", obstacle ? json_text(obstacle->results[0].message) : NULL,
        "functions", functions_json(explanation->functions));
}

static json_t *benchmarks_json(const GArray *changes) {
    json_t *list = json_array();
    for (guint i = 0; i < changes->len; i += changes_of_benchmark(changes, i)) {
        const MetricChange *change = changes_deciding(changes, i);
        json_array_append_new(
            list, json_pack("{so ss so so}", "benchmark", json_text(change->benchmark->name),
                            "verdict", verdict_name(change->verdict), "metric",
                            json_text(change->metric->name), "change",
                            number_json(change_obstacle(change) ? NAN : change->ratio.value - 1)));
    }
    return list;
}

static json_t *changes_json(const GArray *changes) {
    json_t *list = json_array();
    for (guint i = 0; i < changes->len; i++)
        json_array_append_new(list, change_json(&g_array_index(changes, MetricChange, i)));
    return list;
}

void comparison_print_json(GString *out, const Comparison *comparison) {
    print_document(out,
                   json_pack("{si so so sb so sb so so}", "schema", 1, "base",
                             commit_json(comparison->base), "head", commit_json(comparison->head),
                             "working_tree", comparison->head_is_working_tree, "cpu_model",
                             json_text(comparison->cpu_model), "regression",
                             changes_fail_gate(comparison->changes), "benchmarks",
                             benchmarks_json(comparison->changes), "changes",
                             changes_json(comparison->changes)),
                   comparison->warnings);
}

static json_t *step_json(const BisectStep *step) {
    json_t *untested = json_array(), *object = commit_json(step->after);
    for (guint i = 0; i < step->untested->len; i++)
        json_array_append_new(untested, commit_json(step->untested->pdata[i]));
    const MetricChange *main = step->main;
    json_object_update_new(
        object,
        json_pack("{so so so so so so? so sb sb so}", "benchmark", json_text(main->benchmark->name),
                  "metric", json_text(main->metric->name), "change",
                  number_json(main->ratio.value - 1), "functions",
                  functions_json(main->explanation.functions), "before", commit_json(step->before),
                  "merge", step->merge ? commit_json(step->merge) : NULL, "untested", untested,
                  "undone", step->is_undone, "slower_later", step->slower_later, "changes",
                  changes_json(step->changes)));
    return object;
}

static json_t *steps_json(const GPtrArray *steps) {
    json_t *list = json_array();
    for (guint i = 0; i < steps->len; i++) json_array_append_new(list, step_json(steps->pdata[i]));
    return list;
}

static json_t *gradual_json(const GArray *gradual) {
    json_t *list = json_array();
    for (guint i = 0; i < gradual->len; i++) {
        const GradualGrowth *growth = &g_array_index(gradual, GradualGrowth, i);
        json_array_append_new(list, json_pack("{so so so ss?}", "benchmark",
                                              json_text(growth->series->benchmark->name), "metric",
                                              json_text(growth->series->metric->name), "change",
                                              number_json(growth->ratio - 1), "noisy_commit",
                                              *growth->noisy_commit ? growth->noisy_commit : NULL));
    }
    return list;
}

// With no commit to blame, the fields of a step describe the whole range, and name no commit.
static json_t *culprit_json(const Bisection *found) {
    if (bisection_culprit(found)) return step_json(bisection_culprit(found));
    json_t *object = found->whole ? step_json(found->whole) : json_object();
    json_object_update_new(object, json_pack("{sn sn sn}", "commit", "subject", "before"));
    return object;
}

void bisection_print_json(GString *out, const Bisection *found, const char *cpu_model,
                          const Warnings *warnings) {
    json_t *unsearched = found->unsearched_from
                             ? json_pack("{so so}", "from", commit_json(found->unsearched_from),
                                         "to", commit_json(found->unsearched_to))
                             : NULL;
    json_t *document = json_pack("{si}", "schema", 1);
    json_object_update_new(document, culprit_json(found));
    json_object_update_new(
        document,
        json_pack("{so si so so so? so si si}", "steps", steps_json(found->steps), "omitted_steps",
                  (int)found->omitted_steps, "speedups", steps_json(found->speedups), "gradual",
                  gradual_json(found->gradual), "unsearched", unsearched, "cpu_model",
                  json_text(cpu_model), "built", (int)found->built, "reused", (int)found->reused));
    print_document(out, document, warnings);
}
