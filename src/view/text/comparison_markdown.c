// GitHub's Markdown. All text from users and programs goes into code spans and blocks, where it
// can be neither markup nor a mention.
#include "view/text/comparison_markdown.h"

#include "base/text.h"
#include "view/common/comparison_words.h"

#include <string.h>

enum { MAX_SPAN_CHARACTERS = 200 };

static void append_span(GString *out, const char *untrusted, bool in_table) {
    g_autofree char *printable = text_printable(untrusted);
    g_autofree char *cut =
        g_utf8_substring(printable, 0, MIN(g_utf8_strlen(printable, -1), MAX_SPAN_CHARACTERS));
    g_autoptr(GString) text = g_string_new(cut), fence = g_string_new("`");
    if (strlen(cut) < strlen(printable)) g_string_append(text, "...");
    if (in_table) g_string_replace(text, "|", "\\|", 0);
    while (strstr(text->str, fence->str)) g_string_append_c(fence, '`');
    const char *space = fence->len > 1 ? " " : "";
    g_string_append_printf(out, "%s%s%s%s%s", fence->str, space, text->str, space, fence->str);
}

static void append_row(GString *out, const MetricChange *change) {
    g_autofree char *old = result_value_text(change->old_outcome, change->old),
                    *new = result_value_text(change->new_outcome, change->new);
    g_autofree char *size = change_size_text(change);
    const char *bold = verdict_fails_gate(change->verdict) ? "**" : "";
    g_string_append(out, "| ");
    append_span(out, change->benchmark->name, true);
    g_string_append(out, " | ");
    append_span(out, change->metric->name, true);
    g_string_append_printf(out, " | %s | %s | %s | %s | %s%s%s |\n",
                           origin_name(change->new->series.origin), old, new, size, bold,
                           verdict_words(change->verdict), bold);
}

// The rows that are within the threshold, or the others.
static void append_table(GString *out, const GArray *changes, bool same) {
    g_string_append(out, "\n| Benchmark | Metric | Source | Before | After | Change | |\n"
                         "| --- | --- | --- | ---: | ---: | ---: | --- |\n");
    for (guint i = 0; i < changes->len; i++) {
        const MetricChange *change = &g_array_index(changes, MetricChange, i);
        if ((change->verdict == VERDICT_SAME) == same) append_row(out, change);
    }
}

static void append_functions(GString *out, const MetricChange *change) {
    g_autofree char *size = change_size_text(change), *reason = change_reason_text(change);
    g_string_append_printf(out,
                           ": %s %s\n\n%s\n\n| Function | Before | After | Change |\n"
                           "| --- | ---: | ---: | ---: |\n",
                           change->metric->name, size, reason);
    for (guint i = 0; i < change_shown_functions(change); i++) {
        const FunctionChange *function = &g_array_index(change->functions, FunctionChange, i);
        g_autofree char *difference = function_change_text(function);
        g_string_append(out, "| ");
        append_span(out, function->symbol, true);
        g_string_append_printf(out, " | %s | %s | %s |\n", text_thousands(function->old).text,
                               text_thousands(function->new).text, difference);
    }
}

static void append_failure(GString *out, const MetricChange *change) {
    const BenchmarkOutcome *outcome = change_obstacle(change);
    g_string_append_printf(out, " %s at the %s revision\n\n",
                           outcome->is_incomplete ? "is incomplete" : "failed",
                           outcome == change->new_outcome ? "new" : "old");
    g_autofree char *whole = g_strconcat(outcome->results[0].message, "\n", outcome->log, NULL);
    g_auto(GStrv) lines = g_strsplit(g_strchomp(whole), "\n", -1);
    for (char **line = lines; *line; line++) {
        g_autofree char *printable = text_printable(*line);
        g_string_append_printf(out, "    %s\n", printable);
    }
}

static void append_revision(GString *out, const char *label, const Revision *revision) {
    g_autofree char *title = revision_title(revision);
    g_string_append(out, label);
    append_span(out, title, false);
}

void comparison_print_markdown(GString *out, const Comparison *comparison) {
    const GArray *changes = comparison->changes;
    g_autofree char *summary = comparison_summary(changes);
    g_string_append_printf(out, "### %s\n", summary);
    append_revision(out, "\n- Before: ", comparison->base);
    append_revision(out, "\n- After: ", comparison->head);
    if (comparison_is_simulated(comparison)) {
        g_string_append(out, "\n- CPU model: ");
        append_span(out, comparison->cpu_model, false);
    }
    for (guint i = 0; i < warnings_count(comparison->warnings); i++) {
        g_string_append(out, "\n- Warning: ");
        append_span(out, warnings_at(comparison->warnings, i), false);
    }
    g_string_append_c(out, '\n');
    guint same = changes_count(changes, VERDICT_SAME);
    if (same < changes->len) append_table(out, changes, false);
    for (guint i = 0; i < changes->len; i++) {
        const MetricChange *change = &g_array_index(changes, MetricChange, i);
        if (!change_has_details(comparison, i)) continue;
        g_string_append(out, "\n#### ");
        append_span(out, change->benchmark->name, false);
        (change->functions ? append_functions : append_failure)(out, change);
    }
    if (!same) return;
    g_string_append_printf(out, "\n<details><summary>Within the threshold: %u</summary>\n", same);
    append_table(out, changes, true);
    g_string_append(out, "\n</details>\n");
}
