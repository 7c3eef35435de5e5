#include "view/text/bisection.h"

#include "base/text.h"
#include "view/common/comparison_words.h"
#include "view/common/trend_words.h"
#include "view/text/comparison.h"
#include "view/text/grid.h"

enum { MAX_SHOWN_GROWTHS = 10 };

static void print_gradual_growth(GString *out, const Bisection *found, const char *heading,
                                 const Palette *colour) {
    if (*g_array_index(found->gradual, GradualGrowth, 0).noisy_commit)
        heading = "This growth is in no step that passes both the threshold and the noise:";
    g_string_append_printf(out, "%s%s%s\n", colour->bold, heading, colour->reset);
    g_autoptr(Grid) grid = grid_new(colour);
    bool is_timed = false;
    for (guint i = 0; i < MIN(found->gradual->len, MAX_SHOWN_GROWTHS); i++) {
        const GradualGrowth *growth = &g_array_index(found->gradual, GradualGrowth, i);
        grid_right(grid, colour->red, "  %s", trend_change_text(1, growth->ratio).text);
        grid_left(grid, "", "%s", growth->series->benchmark->name);
        grid_left(grid, colour->dim, "%s", growth->series->metric->name);
        if (*growth->noisy_commit)
            grid_left(grid, "", "%s at %.10s, which is within its noise",
                      trend_change_text(1, growth->noisy_ratio).text, growth->noisy_commit);
        grid_end_line(grid);
        is_timed |= growth->series->metric->kind != METRIC_SIMULATED;
    }
    grid_print(grid, out);
    if (found->gradual->len > MAX_SHOWN_GROWTHS)
        g_string_append_printf(out, "  and %u more\n", found->gradual->len - MAX_SHOWN_GROWTHS);
    if (is_timed)
        g_string_append(out,
                        "The noise of timed runs can hide a step; more repeats may show it.\n");
}

static void print_untested(GString *out, const BisectStep *step, const char *indent) {
    if (!step->untested->len) return;
    g_string_append_printf(
        out, "%sThe cause may also be in one of these, which fail or are incomplete:\n", indent);
    g_autofree char *label = g_strconcat(indent, "  ", NULL);
    for (guint i = 0; i < step->untested->len; i++)
        revision_print_title(out, label, step->untested->pdata[i]);
}

static void print_in_full(GString *out, const BisectStep *step, const char *cpu_model,
                          const Palette *colour) {
    g_string_append_c(out, '\n');
    comparison_print_body(
        out, &(Comparison){step->before, step->after, step->changes, .cpu_model = cpu_model},
        colour);
}

static void print_culprit(GString *out, const Bisection *found, const char *cpu_model,
                          const Palette *colour) {
    const BisectStep *step = bisection_culprit(found);
    bool is_alone = found->steps->len == 1 && !found->gradual->len;
    g_string_append_printf(out, "%sThe %s%s is %s%s\n", colour->bold,
                           is_alone ? "first slow commit" : "largest step",
                           is_alone && step->untested->len ? " that runs" : "",
                           step->after->commit.hash, colour->reset);
    if (step->merge) revision_print_title(out, "It came in with ", step->merge);
    print_untested(out, step, "");
    print_in_full(out, step, cpu_model, colour);
}

static void print_briefly(GString *out, const BisectStep *step, const Palette *colour) {
    const MetricChange *main = step->main;
    g_autofree char *title = revision_title(step->after), *size = change_size_text(main);
    g_autofree char *reason = change_reason_text(main);
    g_autoptr(DistinctNames) names = change_function_names(main);
    const char *function = distinct_names_get(names, change_main_function(main));
    g_autofree char *what =
        g_strdup_printf("%s: %s %s%s%s%s%s", main->benchmark->name, main->metric->name, size,
                        function ? ", mainly in " : "", function ? function : "",
                        reason ? ". " : "", reason ? reason : "");
    g_autofree char *printable = text_printable(what);
    g_string_append_printf(out, "  %s%s%s%s\n    %s\n", title, colour->dim,
                           step->is_undone ? " (undone later)" : "", colour->reset, printable);
    if (step->merge) revision_print_title(out, "    It came in with ", step->merge);
    print_untested(out, step, "    ");
}

static void print_list(GString *out, const char *heading, const GPtrArray *steps, guint first,
                       const Palette *colour) {
    if (first < steps->len)
        g_string_append_printf(out, "\n%s%s%s\n", colour->bold, heading, colour->reset);
    for (guint i = first; i < steps->len; i++) print_briefly(out, steps->pdata[i], colour);
}

static void print_unsearched(GString *out, const Bisection *found) {
    g_autofree char *from = commit_short_name(&found->unsearched_from->commit),
                    *to = commit_short_name(&found->unsearched_to->commit);
    g_string_append_printf(
        out,
        "\nThe search stopped after %d builds. The largest rise that it left is searched by\n"
        "  misscope bisect %s %s\n",
        STEP_SEARCH_MAX_BUILDS, from, to);
}

void bisection_print_text(GString *out, const Bisection *found, const char *cpu_model,
                          const Palette *colour) {
    const BisectStep *culprit = bisection_culprit(found);
    bool is_mostly_gradual =
        found->gradual->len && (!culprit || g_array_index(found->gradual, GradualGrowth, 0).ratio >
                                                culprit->main->ratio.value);
    if (is_mostly_gradual) {
        print_gradual_growth(out, found,
                             culprit ? "Most of the growth is gradual, in many small steps:"
                                     : "The growth is gradual, and no one commit is to blame:",
                             colour);
        print_in_full(out, found->whole, cpu_model, colour);
    }
    if (is_mostly_gradual && culprit) g_string_append_c(out, '\n');
    if (culprit) print_culprit(out, found, cpu_model, colour);
    print_list(out, culprit ? "Other steps past the threshold:" : "Steps that did not last:",
               found->steps, culprit != NULL, colour);
    if (found->omitted_steps)
        g_string_append_printf(out, "  and %u smaller ones\n", found->omitted_steps);
    print_list(out, "Later commits that won time back:", found->speedups, 0, colour);
    if (found->gradual->len && !is_mostly_gradual) {
        g_string_append_c(out, '\n');
        print_gradual_growth(out, found, "Further growth is gradual, in many small steps:", colour);
    }
    if (found->unsearched_from) print_unsearched(out, found);
}
