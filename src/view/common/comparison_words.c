#include "view/common/comparison_words.h"

#include "view/common/trend_words.h"

#include <math.h>
#include <string.h>

enum { MAX_SHOWN_FUNCTIONS = 5, SHOWN_FUNCTION_RATIO = 100 };

char *revision_title(const Revision *revision) {
    g_autofree char *name = commit_short_name(&revision->commit);
    g_autofree char *title = g_strconcat(name, " ", revision->commit.subject, NULL);
    return text_printable(title);
}

char *result_value_text(const BenchmarkOutcome *outcome, const Result *result) {
    return result->status == RESULT_OK ? trend_value_text(result->series.unit, result->value)
                                       : g_strdup(outcome->is_missing      ? "-"
                                                  : outcome->is_incomplete ? "incomplete"
                                                                           : "failed");
}

const char *verdict_words(ChangeVerdict verdict) {
    static const char *const words[] = {[VERDICT_SAME] = "",
                                        [VERDICT_UNCLEAR] = "within the noise",
                                        [VERDICT_BETTER] = "better",
                                        [VERDICT_WORSE] = "worse",
                                        [VERDICT_FAILS] = "fails",
                                        [VERDICT_NO_BASE] = "not compared",
                                        [VERDICT_INCOMPLETE] = "incomplete",
                                        [VERDICT_ADDED] = "added",
                                        [VERDICT_REMOVED] = "removed"};
    return words[verdict];
}

char *change_size_text(const MetricChange *change) {
    if (change_obstacle(change)) return g_strdup("");
    NumberText size = trend_change_text(change->old->value, change->new->value);
    if (change->ratio.low == change->ratio.high || !isfinite(change->ratio.high))
        return g_strdup(change->old->value == change->new->value ? "none" : size.text);
    return g_strdup_printf("%s (%s to %s)", size.text, trend_change_text(1, change->ratio.low).text,
                           trend_change_text(1, change->ratio.high).text);
}

static char *main_part_text(const MetricChange *change) {
    static const struct {
        const char *name;
        SimEvent evidence;
    } parts[SIM_EVENT_COUNT] = {
        [SIM_WORK_CYCLES] = {"executing them", SIM_WORK_CYCLES},
        [SIM_BRANCH_CYCLES] = {"mispredicted branches", SIM_BRANCH_MISSES},
        [SIM_CACHE_CYCLES] = {"cache misses", SIM_L2_ACCESSES},
        [SIM_TLB_CYCLES] = {"TLB misses", SIM_TLB_CYCLES},
    };
    if (change->main_part == SIM_NONE) return g_strdup("");
    SimEvent evidence = parts[change->main_part].evidence;
    return g_strdup_printf(" Most of the change is in %s (%s: %s, then %s).",
                           parts[change->main_part].name, sim_events[evidence].name,
                           text_thousands((uint64_t)change->old_outcome->totals[evidence]).text,
                           text_thousands((uint64_t)change->new_outcome->totals[evidence]).text);
}

char *change_reason_text(const MetricChange *change) {
    if (change->reason == REASON_UNKNOWN) return NULL;
    bool grew = change->new->value > change->old->value;
    NumberText work = trend_change_text(change->old_outcome->totals[SIM_INSTRUCTIONS],
                                        change->new_outcome->totals[SIM_INSTRUCTIONS]);
    if (change->reason == REASON_WORK)
        return g_strdup_printf("%s work: %s instructions.", grew ? "More" : "Less", work.text);
    g_autofree char *part = main_part_text(change);
    if (change->reason == REASON_LAYOUT)
        return g_strdup_printf(
            "A shift in layout, unless the data's values changed: the same code did the same "
            "work.%s",
            part);
    return g_strdup_printf("The instructions (%s) cost %s each.%s", work.text,
                           grew ? "more" : "less", part);
}

// Those whose metrics have every verdict of `all`, and none of `none`. Both are sets of bits.
static guint count_benchmarks(const GArray *changes, unsigned all, unsigned none) {
    guint count = 0;
    unsigned verdicts = 0;
    for (guint i = 0; i < changes->len; i++) {
        const MetricChange *change = &g_array_index(changes, MetricChange, i);
        verdicts |= 1U << change->verdict;
        if (i + 1 < changes->len && change[1].benchmark == change->benchmark) continue;
        count += (verdicts & (all | none)) == all;
        verdicts = 0;
    }
    return count;
}

char *comparison_summary(const GArray *changes) {
    enum { WORSE = 1 << VERDICT_WORSE, BETTER = 1 << VERDICT_BETTER };
    static const struct {
        unsigned all, none;
        const char *words;
    } kinds[] = {{WORSE, BETTER, "got worse"},
                 {WORSE | BETTER, 0, "got worse by one metric and better by another"},
                 {1 << VERDICT_FAILS, 0, "failed"},
                 {1 << VERDICT_INCOMPLETE, 0, "could not be counted whole"},
                 {BETTER, WORSE, "got better"},
                 {1 << VERDICT_NO_BASE, 0, "had no base to compare with"},
                 {1 << VERDICT_ADDED, 0, "appeared"},
                 {1 << VERDICT_REMOVED, 0, "vanished"}};
    GString *text = g_string_new("");
    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++) {
        guint count = count_benchmarks(changes, kinds[i].all, kinds[i].none);
        if (!count) continue;
        const char *noun = text->len ? "" : count == 1 ? "benchmark " : "benchmarks ";
        g_string_append_printf(text, "%s%u %s%s", text->len ? ", " : "", count, noun,
                               kinds[i].words);
    }
    if (!text->len)
        g_string_append(text, changes_count(changes, VERDICT_UNCLEAR)
                                  ? "No change past the threshold stands out from the noise"
                                  : "No change is past the threshold");
    return g_string_free(text, false);
}

static uint64_t function_change_size(const FunctionChange *function) {
    return MAX(function->old, function->new) - MIN(function->old, function->new);
}

char *function_change_text(const FunctionChange *function) {
    return g_strconcat(function->new > function->old ? "+" : "-",
                       text_thousands(function_change_size(function)).text, NULL);
}

bool change_has_details(const Comparison *comparison, guint index) {
    const MetricChange *change = &g_array_index(comparison->changes, MetricChange, index);
    if (change->verdict == VERDICT_WORSE || change->verdict == VERDICT_BETTER)
        return change->functions != NULL;
    if (!change_obstacle(change) || change_obstacle(change)->is_missing) return false;
    const Result *failed = change_obstacle(change)->results;
    bool follows_its_like = index > 0 && change[-1].verdict == change->verdict;
    return !follows_its_like ||
           (change[-1].benchmark != change->benchmark && failed->status != RESULT_BUILD_FAILED);
}

guint change_shown_functions(const MetricChange *change) {
    const FunctionChange *functions = (const FunctionChange *)change->functions->data;
    guint count = 0;
    while (count < MIN(change->functions->len, MAX_SHOWN_FUNCTIONS) &&
           function_change_size(&functions[count]) >=
               function_change_size(&functions[0]) / SHOWN_FUNCTION_RATIO)
        count++;
    return count;
}

bool comparison_is_simulated(const Comparison *comparison) {
    for (guint i = 0; i < comparison->changes->len; i++)
        if (g_array_index(comparison->changes, MetricChange, i).metric->kind == METRIC_SIMULATED)
            return true;
    return false;
}
