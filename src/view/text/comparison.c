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
    g_autoptr(GString) notes = g_string_new(origin_name(result->series.origin));
    if (*result->series.cpu_model)
        g_string_append_printf(notes, " on %s", result->series.cpu_model);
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
    const char *shade = verdict_colour(change->verdict, colour);
    grid_left(grid, "", "%s", change->benchmark->name);
    grid_left(grid, "", "%s", change->metric->name);
    grid_left(grid, colour->dim, "%s", origin_name(change->new->series.origin));
    grid_right(grid, "", "%s", old);
    grid_right(grid, "", "%s", new);
    grid_right(grid, shade, "%s", size);
    if (change->verdict != VERDICT_SAME)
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

static void print_functions(GString *out, const MetricChange *change, const Palette *colour) {
    g_autofree char *name = text_printable(change->benchmark->name);
    g_autofree char *size = change_size_text(change), *reason = change_reason_text(change);
    g_string_append_printf(out, "\n%s%s: %s %s%s\n%s\n", colour->bold, name, change->metric->name,
                           size, colour->reset, reason);
    g_autoptr(Grid) grid = grid_new(colour);
    for (guint i = 0; i < change_shown_functions(change); i++) {
        const FunctionChange *function = &g_array_index(change->functions, FunctionChange, i);
        g_autofree char *difference = function_change_text(function);
        grid_right(grid, function->new > function->old ? colour->red : colour->green, "  %s",
                   difference);
        grid_right(grid, colour->dim, "%s ->", text_thousands(function->old).text);
        grid_right(grid, colour->dim, "%s", text_thousands(function->new).text);
        grid_left(grid, "", "%s", function->symbol);
        grid_end_line(grid);
    }
    grid_print(grid, out);
}

static void print_changes(GString *out, const Comparison *comparison, const MetricChange *wanted,
                          const Palette *colour) {
    print_table(out, comparison->changes, colour);
    for (guint i = 0; i < comparison->changes->len; i++) {
        const MetricChange *change = &g_array_index(comparison->changes, MetricChange, i);
        if (!change_has_details(comparison, i) && !(change == wanted && change->functions))
            continue;
        if (change->functions)
            print_functions(out, change, colour);
        else
            print_failure(out, change->benchmark->name,
                          change_obstacle(change) == change->new_outcome ? " at the new revision"
                                                                         : " at the old revision",
                          change_obstacle(change), colour);
    }
}

static void print_revision(GString *out, const char *label, const Revision *revision) {
    g_autofree char *title = revision_title(revision);
    g_string_append_printf(out, "%s%s\n", label, title);
}

static void print_model(GString *out, const Comparison *comparison) {
    g_autofree char *model = text_printable(comparison->cpu_model);
    if (comparison_is_simulated(comparison)) g_string_append_printf(out, "Model:  %s\n", model);
    g_string_append_c(out, '\n');
}

void comparison_print_text(GString *out, const Comparison *comparison, const Palette *colour) {
    print_revision(out, "Before: ", comparison->base);
    print_revision(out, "After:  ", comparison->head);
    print_model(out, comparison);
    print_changes(out, comparison, NULL, colour);
    g_autofree char *summary = comparison_summary(comparison->changes);
    g_string_append_printf(out, "\n%s%s.%s\n", colour->bold, summary, colour->reset);
}

void bisection_print_text(GString *out, const Bisection *found, const char *cpu_model,
                          const Palette *colour) {
    Comparison comparison = {found->before, found->culprit, found->changes, .cpu_model = cpu_model};
    g_string_append_printf(out, "%sThe first slow commit%s is %s%s\n", colour->bold,
                           found->untested->len ? " that runs" : "", found->culprit->commit.hash,
                           colour->reset);
    if (found->merge) print_revision(out, "It came in with ", found->merge);
    if (found->untested->len)
        g_string_append(out,
                        "The cause may also be in one of these, which fail or are incomplete:\n");
    for (guint i = 0; i < found->untested->len; i++)
        print_revision(out, "  ", found->untested->pdata[i]);
    print_revision(out, "\nBefore: ", found->before);
    print_revision(out, "After:  ", found->culprit);
    print_model(out, &comparison);
    print_changes(out, &comparison, found->main, colour);
    if (found->main->verdict != VERDICT_WORSE)
        g_string_append(out, "\nIt is the last of several small steps that together pass the "
                             "threshold.\n");
    if (found->slower_later)
        g_string_append(out,
                        "\nThe bad revision is slower still: bisect again from this commit.\n");
}
