// GitHub's Markdown. All text from users and programs goes into code spans and blocks, where it
// can be neither markup nor a mention.
#include "view/text/comparison_markdown.h"

#include "base/text.h"
#include "view/common/comparison_words.h"

#include <string.h>

// GitHub refuses a comment of more than 65,536 characters. The limit here is in bytes, which are
// never fewer, and leaves some room for a line that a workflow adds.
enum { MAX_COMMENT_BYTES = 65000 };

// Each list ends where the comment reaches its mark, so that a long one leaves room for the next.
// The last mark leaves room for the lines that say what was left out.
enum {
    WARNINGS_END_BYTES = 6000,
    TABLE_END_BYTES = 30000,
    DETAILS_END_BYTES = 60000,
    UNCHANGED_END_BYTES = MAX_COMMENT_BYTES - 1000,
};

enum { MAX_SPAN_CHARACTERS = 200, MAX_LOG_LINE_CHARACTERS = 300 };

static char *printable_start(const char *untrusted, glong max_characters) {
    g_autofree char *printable = text_printable(untrusted);
    if (g_utf8_strlen(printable, -1) <= max_characters) return g_steal_pointer(&printable);
    *g_utf8_offset_to_pointer(printable, max_characters) = '\0';
    return g_strconcat(printable, "...", NULL);
}

static void append_span(GString *out, const char *untrusted, bool in_table) {
    g_autofree char *start = printable_start(untrusted, MAX_SPAN_CHARACTERS);
    g_autoptr(GString) text = g_string_new(start), fence = g_string_new("`");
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
                           figure_origin_name(change->new->series.origin, &change->new->terms), old,
                           new, size, bold, verdict_words(change->verdict), bold);
}

static void append_parts(GString *out, const MetricChange *change, DistinctNames *names) {
    for (guint i = 0; i < change->explanation.part_count; i++) {
        const TimePart *part = &change->explanation.parts[i];
        if (!part_is_shown(change, part)) continue;
        g_autofree char *evidence = part_evidence_text(part);
        g_string_append_printf(out, "\n- %s from %s", part_size_text(change, part).text,
                               part->cause);
        if (*evidence) g_string_append_printf(out, " (%s)", evidence);
        if (part->is_spread) g_string_append(out, " in many functions");
        for (guint f = 0; f < part->function_count; f++) {
            g_string_append(out, f ? ", " : " in ");
            append_span(out, distinct_names_get(names, part->functions[f]), false);
        }
    }
    if (change->explanation.part_count) g_string_append_c(out, '\n');
}

static void append_function(GString *out, const FunctionChange *function, DistinctNames *names) {
    g_autofree char *difference = function_change_text(function);
    g_string_append(out, "| ");
    append_span(out, distinct_names_get(names, function->symbol), true);
    g_string_append_printf(out, " | %s | %s | %s |\n", text_thousands(function->old).text,
                           text_thousands(function->new).text, difference);
}

static void append_explanation(GString *out, const MetricChange *change) {
    g_autofree char *size = change_size_text(change), *reason = change_reason_text(change);
    g_string_append_printf(out, ": %s %s\n\n%s\n", change->metric->name, size, reason);
    g_autoptr(DistinctNames) names = change_function_names(change);
    append_parts(out, change, names);
    g_string_append(out,
                    "\n| Function | Before | After | Change |\n| --- | ---: | ---: | ---: |\n");
    for (guint i = 0; i < change_shown_functions(change); i++)
        append_function(out, &g_array_index(change->explanation.functions, FunctionChange, i),
                        names);
    FunctionChange others = change_other_functions(change);
    if (others.symbol) append_function(out, &others, names);
    g_free((char *)others.symbol);
}

static void append_failure(GString *out, const MetricChange *change) {
    const BenchmarkOutcome *outcome = change_obstacle(change);
    g_string_append_printf(out, " %s at the %s revision\n\n",
                           outcome->is_incomplete ? "is incomplete" : "failed",
                           outcome == change->new_outcome ? "new" : "old");
    g_autofree char *whole = g_strconcat(outcome->results[0].message, "\n", outcome->log, NULL);
    g_auto(GStrv) lines = g_strsplit(g_strchomp(whole), "\n", -1);
    for (char **line = lines; *line; line++) {
        g_autofree char *printable = printable_start(*line, MAX_LOG_LINE_CHARACTERS);
        g_string_append_printf(out, "    %s\n", printable);
    }
}

static void append_revision(GString *out, const char *label, const Revision *revision) {
    g_autofree char *title = revision_title(revision);
    g_string_append(out, label);
    append_span(out, title, false);
}

static void append_details(GString *out, const MetricChange *change) {
    g_string_append(out, "\n#### ");
    append_span(out, change->benchmark->name, false);
    (change->explanation.functions ? append_explanation : append_failure)(out, change);
}

// Appends whole entries for as long as the comment stays within `end_bytes`, and then says how many
// are missing.
static void append_within(GString *out, size_t end_bytes, const GPtrArray *changes,
                          void (*append)(GString *, const MetricChange *), const char *entries) {
    for (guint i = 0; i < changes->len; i++) {
        size_t length = out->len;
        append(out, changes->pdata[i]);
        if (out->len <= end_bytes) continue;
        g_string_truncate(out, length);
        g_string_append_printf(
            out, "\n*%s that do not fit in a comment: %u. `--html` and `--json` have all.*\n",
            entries, changes->len - i);
        return;
    }
}

static void append_table(GString *out, size_t end_bytes, const GPtrArray *changes) {
    g_string_append(out, "\n| Benchmark | Metric | Source | Before | After | Change | |\n"
                         "| --- | --- | --- | ---: | ---: | ---: | --- |\n");
    append_within(out, end_bytes, changes, append_row, "Rows");
}

static void append_heading(GString *out, const Comparison *comparison) {
    g_autofree char *summary = comparison_summary(comparison->changes);
    g_string_append_printf(out, "### %s\n", summary);
    append_revision(out, "\n- Before: ", comparison->base);
    if (comparison->merge_base_with) {
        g_string_append(out, ", the merge base with ");
        append_span(out, comparison->merge_base_with, false);
    }
    append_revision(out, "\n- After: ", comparison->head);
    if (comparison_is_simulated(comparison)) {
        g_string_append(out, "\n- CPU model: ");
        append_span(out, comparison->cpu_model, false);
    }
    guint shown = 0, count = warnings_count(comparison->warnings);
    while (shown < count && out->len < WARNINGS_END_BYTES) {
        g_string_append(out, "\n- Warning: ");
        append_span(out, warnings_at(comparison->warnings, shown++), false);
    }
    if (shown < count) g_string_append_printf(out, "\n- More warnings: %u", count - shown);
    g_string_append_c(out, '\n');
}

void comparison_print_markdown(GString *out, const Comparison *comparison) {
    g_autoptr(GPtrArray) ranked = changes_worst_first(comparison->changes);
    g_autoptr(GPtrArray) changed = g_ptr_array_new(), detailed = g_ptr_array_new(),
                         unchanged = g_ptr_array_new();
    for (guint i = 0; i < ranked->len; i++) {
        MetricChange *change = ranked->pdata[i];
        if (change->is_judged)
            g_ptr_array_add(change->verdict == VERDICT_SAME ? unchanged : changed, change);
        if (change_has_details(comparison->changes, change)) g_ptr_array_add(detailed, change);
    }
    append_heading(out, comparison);
    if (changed->len) append_table(out, TABLE_END_BYTES, changed);
    append_within(out, DETAILS_END_BYTES, detailed, append_details, "Explanations");
    if (!unchanged->len) return;
    g_string_append_printf(out, "\n<details><summary>Within the threshold: %u</summary>\n",
                           unchanged->len);
    append_table(out, UNCHANGED_END_BYTES, unchanged);
    g_string_append(out, "\n</details>\n");
}
