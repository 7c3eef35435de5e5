#include "view/text/comparison.h"

#include "base/text.h"
#include "regress/parts.h"
#include "view/common/comparison_words.h"
#include "view/text/grid.h"

#include <string.h>

static void print_failure(GString *out, const char *name, const char *where,
                          const BenchmarkOutcome *outcome, const Palette *colour) {
    const Result *result = &outcome->results[0];
    g_autofree char *heading = g_strconcat(
        result->status == RESULT_BUILD_FAILED ? "No benchmark" : name,
        result->status == RESULT_BUILD_FAILED ? " ran"
        : outcome->is_incomplete              ? " is incomplete"
                                              : " failed",
        where, ": ", result->message, outcome->state == OUTCOME_STORED ? " (as stored)" : "", NULL);
    g_autofree char *printable = text_printable(heading);
    g_string_append_printf(out, "\n%s%s%s\n", colour->red, printable, colour->reset);
    g_auto(GStrv) lines = g_strsplit(outcome->log ? outcome->log : "", "\n", -1);
    for (char **line = lines; *line; line++) {
        g_autofree char *safe = text_printable(*line);
        g_string_append_printf(out, "    %s\n", safe);
    }
}

static void add_result_line(Grid *grid, const BenchmarkOutcome *outcome, const Result *result,
                            const Palette *colour) {
    g_autofree char *value = result_value_text(outcome, result);
    grid_left(grid, "", "%s", result->series.benchmark);
    grid_left(grid, "", "%s", result->series.metric);
    grid_right(grid, result->status == RESULT_OK ? "" : colour->red, "%s", value);
    g_autoptr(GString) notes =
        g_string_new(figure_origin_name(result->series.origin, &result->terms));
    if (*result->series.cpu_model)
        g_string_append_printf(notes, " on %s", result->series.cpu_model);
    if (result->terms.entries > 1)
        g_string_append_printf(notes, ", for one of %s entries",
                               text_thousands(result->terms.entries).text);
    if (result->repeats > 1)
        g_string_append_printf(notes, ", median of %u, deviation %.1f%%", result->repeats,
                               result->value ? 100 * result->spread / result->value : 0);
    if (result->status == RESULT_OK)
        grid_left(grid, colour->dim, "%s%s", notes->str,
                  outcome->state == OUTCOME_STORED ? ", as stored" : "");
    grid_end_line(grid);
}

void revision_print_table(GString *out, const Revision *revision, const Palette *colour) {
    g_autofree char *title = revision_title(revision);
    g_string_append_printf(out, "%s%s%s\n\n", colour->bold, title, colour->reset);
    g_autoptr(Grid) grid = grid_new(colour);
    g_autoptr(GPtrArray) outcomes = revision_list_outcomes(revision);
    for (guint b = 0; b < outcomes->len; b++) {
        const BenchmarkOutcome *outcome = outcomes->pdata[b];
        for (guint m = 0; m < outcome->benchmark->metrics->len; m++)
            add_result_line(grid, outcome, &outcome->results[m], colour);
    }
    grid_print(grid, out);
    for (guint b = 0; b < outcomes->len; b++) {
        const BenchmarkOutcome *outcome = outcomes->pdata[b];
        if (outcome_succeeded(outcome)) continue;
        print_failure(out, outcome->benchmark->name, "", outcome, colour);
        if (outcome->results[0].status == RESULT_BUILD_FAILED) break;
    }
}

static const char *verdict_colour(ChangeVerdict verdict, const Palette *colour) {
    return verdict_fails_gate(verdict) ? colour->red
           : verdict == VERDICT_BETTER ? colour->green
                                       : colour->dim;
}

static void add_change_line(Grid *grid, const MetricChange *change, const Palette *colour) {
    g_autofree char *old = result_value_text(change->old_outcome, change->old),
                    *new = result_value_text(change->new_outcome, change->new);
    g_autofree char *size = change_size_text(change);
    const char *shade = change->is_judged ? verdict_colour(change->verdict, colour) : colour->dim;
    grid_left(grid, "", "%s", change->benchmark->name);
    grid_left(grid, "", "%s", change->metric->name);
    grid_left(grid, colour->dim, "%s",
              figure_origin_name(change->new->series.origin, &change->new->terms));
    grid_right(grid, "", "%s", old);
    grid_right(grid, "", "%s", new);
    grid_right(grid, shade, "%s", size);
    if (change->is_judged && change->verdict != VERDICT_SAME)
        grid_left(grid, shade, "%s", verdict_words(change->verdict));
    grid_end_line(grid);
}

static void print_table(GString *out, const GArray *changes, const Palette *colour) {
    static const char *const headings[] = {"Benchmark", "Metric", "Source",
                                           "Before",    "After",  "Change"};
    g_autoptr(Grid) grid = grid_new(colour);
    for (size_t i = 0; i < G_N_ELEMENTS(headings); i++)
        (i < 3 ? grid_left : grid_right)(grid, colour->bold, "%s", headings[i]);
    grid_end_line(grid);
    for (guint i = 0; i < changes->len; i++)
        add_change_line(grid, &g_array_index(changes, MetricChange, i), colour);
    grid_print(grid, out);
}

static void print_parts(GString *out, const MetricChange *change, DistinctNames *names,
                        const Palette *colour) {
    g_autoptr(Grid) grid = grid_new(colour);
    for (guint i = 0; i < change->explanation.part_count; i++) {
        const TimePart *part = &change->explanation.parts[i];
        if (!part_is_shown(change, part)) continue;
        g_autofree char *evidence = part_evidence_text(part);
        g_autoptr(GString) where = g_string_new(part->is_spread ? "in many functions" : "");
        for (guint f = 0; f < part->function_count; f++)
            g_string_append_printf(where, "%s%s", f ? ", " : "in ",
                                   distinct_names_get(names, part->functions[f]));
        grid_right(grid, part->new > part->old ? colour->red : colour->green, "  %s",
                   part_size_text(change, part).text);
        grid_left(grid, "", "%s", part->cause);
        grid_left(grid, colour->dim, "%s", evidence);
        grid_left(grid, "", "%s", where->str);
        grid_end_line(grid);
    }
    grid_print(grid, out);
}

static void add_function_line(Grid *grid, const FunctionChange *function, DistinctNames *names,
                              const Palette *colour) {
    g_autofree char *difference = function_change_text(function);
    grid_right(grid, function->new > function->old ? colour->red : colour->green, "  %s",
               difference);
    grid_right(grid, colour->dim, "%s ->", text_thousands(function->old).text);
    grid_right(grid, colour->dim, "%s", text_thousands(function->new).text);
    grid_left(grid, "", "%s", distinct_names_get(names, function->symbol));
    grid_end_line(grid);
}

static void print_explanation(GString *out, const MetricChange *change, const Palette *colour) {
    g_autofree char *name = text_printable(change->benchmark->name);
    g_autofree char *size = change_size_text(change), *reason = change_reason_text(change);
    g_string_append_printf(out, "\n%s%s: %s %s%s\n%s\n", colour->bold, name, change->metric->name,
                           size, colour->reset, reason);
    g_autoptr(DistinctNames) names = change_function_names(change);
    print_parts(out, change, names, colour);
    if (change->explanation.part_count) g_string_append(out, "By function:\n");
    g_autoptr(Grid) grid = grid_new(colour);
    for (guint i = 0; i < change_shown_functions(change); i++)
        add_function_line(grid, &g_array_index(change->explanation.functions, FunctionChange, i),
                          names, colour);
    FunctionChange others = change_other_functions(change);
    if (others.symbol) add_function_line(grid, &others, names, colour);
    g_free((char *)others.symbol);
    grid_print(grid, out);
}

static void print_changes(GString *out, const Comparison *comparison, const Palette *colour) {
    print_table(out, comparison->changes, colour);
    g_autoptr(GPtrArray) ranked = changes_worst_first(comparison->changes);
    for (guint i = 0; i < ranked->len; i++) {
        const MetricChange *change = ranked->pdata[i];
        if (!change_has_details(comparison->changes, change)) continue;
        if (change->explanation.functions)
            print_explanation(out, change, colour);
        else
            print_failure(out, change->benchmark->name,
                          change_obstacle(change) == change->new_outcome ? " at the new revision"
                                                                         : " at the old revision",
                          change_obstacle(change), colour);
    }
}

void revision_print_title(GString *out, const char *label, const Revision *revision) {
    g_autofree char *title = revision_title(revision);
    g_string_append_printf(out, "%s%s\n", label, title);
}

static void print_model(GString *out, const Comparison *comparison) {
    g_autofree char *model = text_printable(comparison->cpu_model);
    if (comparison_is_simulated(comparison)) g_string_append_printf(out, "Model:  %s\n", model);
    g_string_append_c(out, '\n');
}

void comparison_print_body(GString *out, const Comparison *comparison, const Palette *colour) {
    revision_print_title(out, "Before: ", comparison->base);
    if (comparison->merge_base_with) {
        g_autofree char *name = text_printable(comparison->merge_base_with);
        g_string_append_printf(out, "        (the merge base with %s)\n", name);
    }
    revision_print_title(out, "After:  ", comparison->head);
    print_model(out, comparison);
    print_changes(out, comparison, colour);
}

void comparison_print_text(GString *out, const Comparison *comparison, const Palette *colour) {
    comparison_print_body(out, comparison, colour);
    g_autofree char *summary = comparison_summary(comparison->changes);
    g_string_append_printf(out, "\n%s%s.%s\n", colour->bold, summary, colour->reset);
}
