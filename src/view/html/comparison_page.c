#include "view/html/comparison_page.h"

#include "analysis/line_counts.h"
#include "base/json.h"
#include "regress/workspace.h"
#include "view/common/comparison_words.h"
#include "view/html/page.h"

#include <math.h>
#include <stdlib.h>

// The benchmarks come worst first, so the limits for the whole page cut off what matters least.
enum {
    MAX_FUNCTIONS = 30,     // of one benchmark
    MAX_LINES = 200,        // of one function
    MAX_PAGE_ROWS = 100000, // of functions and lines together
};

typedef struct {
    GHashTable *sources;
    guint rows;
} ComparisonPage;

// Frees the text.
static json_t *text_taken(char *text) {
    json_t *value = text ? page_text(text) : json_null();
    g_free(text);
    return value;
}

static int largest_first(const void *first, const void *second) {
    double a = *(const double *)first, b = *(const double *)second;
    return (a < b) - (a > b);
}

static double line_change_size(const GArray *lines, guint index) {
    const LineChange *line = &g_array_index(lines, LineChange, index);
    return fabs(line->new - line->old);
}

// Of a long function, only the lines that changed by more than this are shown.
static double least_shown_change(const GArray *lines) {
    if (lines->len <= MAX_LINES) return -1;
    g_autofree double *sizes = g_new(double, lines->len);
    for (guint i = 0; i < lines->len; i++) sizes[i] = line_change_size(lines, i);
    qsort(sizes, lines->len, sizeof *sizes, largest_first);
    return sizes[MAX_LINES];
}

static json_t *line_json(ComparisonPage *page, const LineChange *line) {
    const char *path = workspace_path_in_tree(line->file);
    if (*line->text) g_hash_table_add(page->sources, g_strdup(path));
    g_autoptr(GString) text = g_string_new(line->text);
    g_string_replace(text, "\t", "    ", 0);
    page->rows++;
    return json_pack("{so so si si sf sf}", "file", page_text(path), "text", page_text(text->str),
                     "old_line", (int)line->old_line, "new_line", (int)line->new_line, "old",
                     line->old, "new", line->new);
}

static json_t *function_json(ComparisonPage *page, const MetricChange *change,
                             const FunctionChange *function) {
    g_autoptr(GArray) lines =
        metric_is_of_heap(change->metric)
            ? g_array_new(false, false, sizeof(LineChange))
            : line_counts_changes(change->old_outcome->lines, change->new_outcome->lines,
                                  function->symbol,
                                  benchmark_line_column(change->benchmark, change->metric));
    double least = least_shown_change(lines);
    json_t *shown = json_array();
    for (guint i = 0; i < lines->len; i++)
        if (line_change_size(lines, i) > least)
            json_array_append_new(shown, line_json(page, &g_array_index(lines, LineChange, i)));
    page->rows++;
    return json_pack("{so so so so si}", "symbol", page_text(function->symbol), "old",
                     page_count(function->old), "new", page_count(function->new), "lines", shown,
                     "line_count", (int)lines->len);
}

static json_t *parts_json(const MetricChange *change) {
    json_t *list = json_array();
    for (guint i = 0; i < change->explanation.part_count; i++) {
        const TimePart *part = &change->explanation.parts[i];
        if (!part_is_shown(change, part)) continue;
        json_array_append_new(
            list, json_pack("{ss ss sf so so}", "cause", part->cause, "size",
                            part_size_text(change, part).text, "change", part->new - part->old,
                            "evidence", text_taken(part_evidence_text(part)), "functions",
                            page_texts((char *const *)part->functions, part->function_count)));
    }
    return list;
}

static void add_explanation(ComparisonPage *page, json_t *object, const MetricChange *change) {
    const GArray *functions = change->explanation.functions;
    json_t *shown = json_array();
    for (guint i = 0; i < MIN(functions->len, MAX_FUNCTIONS) && page->rows < MAX_PAGE_ROWS; i++)
        json_array_append_new(
            shown, function_json(page, change, &g_array_index(functions, FunctionChange, i)));
    json_object_update_new(object, json_pack("{so so so si}", "reason",
                                             text_taken(change_reason_text(change)), "parts",
                                             parts_json(change), "functions", shown,
                                             "function_count", (int)functions->len));
}

static json_t *failure_json(const MetricChange *change) {
    const BenchmarkOutcome *outcome = change_obstacle(change);
    g_autofree char *whole =
        g_strconcat("At the ", outcome == change->new_outcome ? "new" : "old", " revision, ",
                    outcome->results[0].message, "\n", outcome->log, NULL);
    g_auto(GStrv) lines = g_strsplit(g_strchomp(whole), "\n", -1);
    return page_texts(lines, g_strv_length(lines));
}

static json_t *change_json(ComparisonPage *page, const MetricChange *change) {
    json_t *object =
        json_pack("{so so ss so so so ss sb sb}", "benchmark", page_text(change->benchmark->name),
                  "metric", page_text(change->metric->name), "source",
                  figure_origin_name(change->new->series.origin, &change->new->terms), "old",
                  text_taken(result_value_text(change->old_outcome, change->old)), "new",
                  text_taken(result_value_text(change->new_outcome, change->new)), "size",
                  text_taken(change_size_text(change)), "verdict", verdict_words(change->verdict),
                  "fails_gate", verdict_fails_gate(change->verdict), "is_better",
                  change->verdict == VERDICT_BETTER);
    if (change->explanation.functions) add_explanation(page, object, change);
    if (change_obstacle(change)) json_object_set_new(object, "failure", failure_json(change));
    return object;
}

GString *comparison_page_new(const Comparison *comparison, GHashTable *sources) {
    ComparisonPage page = {.sources = sources};
    g_autoptr(GPtrArray) ranked = changes_worst_first(comparison->changes);
    json_t *changes = json_array(), *warnings = json_array();
    for (guint i = 0; i < ranked->len; i++) {
        const MetricChange *change = ranked->pdata[i];
        if (change->is_judged) json_array_append_new(changes, change_json(&page, change));
    }
    for (guint i = 0; i < warnings_count(comparison->warnings); i++)
        json_array_append_new(warnings, page_text(warnings_at(comparison->warnings, i)));
    g_autoptr(GString) data = g_string_new("");
    page_add_data(
        data, "comparison",
        json_pack("{so so so? so so? so so}", "summary",
                  text_taken(comparison_summary(comparison->changes)), "base",
                  text_taken(revision_title(comparison->base)), "merge_base_with",
                  comparison->merge_base_with ? page_text(comparison->merge_base_with) : NULL,
                  "head", text_taken(revision_title(comparison->head)), "cpu_model",
                  comparison_is_simulated(comparison) ? page_text(comparison->cpu_model) : NULL,
                  "warnings", warnings, "changes", changes));
    g_autofree char *title = revision_title(comparison->head);
    return page_new("comparison", title, data);
}
