#include "view/common/comparison_words.h"

#include "view/common/trend_words.h"

#include <math.h>
#include <string.h>

enum { MAX_SHOWN_FUNCTIONS = 5, SHOWN_FUNCTION_RATIO = 100, SHOWN_PART_RATIO = 50 };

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
                                        [VERDICT_OUTWEIGHED] = "",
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
    bool is_simulated = change->metric->kind == METRIC_SIMULATED;
    bool is_none = change->old->value == change->new->value;
    if (change->ratio.low == change->ratio.high || !isfinite(change->ratio.high) ||
        (is_simulated && is_none))
        return g_strdup(is_none ? "none" : size.text);
    if (is_simulated)
        return g_strdup_printf("%s ±%.2f%%", size.text,
                               100 * (change->ratio.high - change->ratio.value));
    return g_strdup_printf("%s (%s to %s)", size.text, trend_change_text(1, change->ratio.low).text,
                           trend_change_text(1, change->ratio.high).text);
}

bool part_is_shown(const MetricChange *change, const TimePart *part) {
    return fabs(part->new - part->old) * SHOWN_PART_RATIO >=
           fabs(change->new->value - change->old->value);
}

NumberText part_size_text(const MetricChange *change, const TimePart *part) {
    return trend_change_text(change->old->value, change->old->value + part->new - part->old);
}

char *part_evidence_text(const TimePart *part) {
    if (!part->evidence.name) return g_strdup("");
    double more = part->evidence.new - part->evidence.old;
    g_autofree char *count = trend_value_text("", more);
    return g_strdup_printf("%s%s %s", more > 0 ? "+" : "", count, part->evidence.name);
}

static char *main_part_text(const MetricChange *change) {
    const TimePart *part = &change->explanation.parts[0];
    if (!is_most_of(part->new - part->old, change->new->value - change->old->value))
        return g_strdup("No one cause makes up half of the change.");
    if (part->event == SIM_WORK_CYCLES && !part->evidence.name)
        return g_strdup_printf("Most of the change is in work: the instructions take %s time each.",
                               part->new > part->old ? "more" : "less");
    return g_strdup_printf("Most of the change is in %s.", part->cause);
}

char *change_reason_text(const MetricChange *change) {
    const ChangeExplanation *explanation = &change->explanation;
    if (explanation->reason == REASON_UNKNOWN) return NULL;
    if (explanation->reason == REASON_HEAP)
        return g_strdup(
            "These functions allocate differently; 'misscope heap --profile' gives the lines.");
    if (explanation->reason == REASON_WORK)
        return g_strdup_printf("%s work: %s instructions.",
                               change->new->value > change->old->value ? "More" : "Less",
                               trend_change_text(change->old_outcome->totals[SIM_INSTRUCTIONS],
                                                 change->new_outcome->totals[SIM_INSTRUCTIONS])
                                   .text);
    g_autofree char *part = explanation->part_count ? main_part_text(change) : NULL;
    if (explanation->reason == REASON_LAYOUT)
        return g_strdup_printf(
            "A shift in layout, unless the data's values changed: the same code did the same "
            "work.%s%s",
            part ? " " : "", part ? part : "");
    return g_strdup(part ? part : "The number of instructions does not explain the change.");
}

// Those whose metrics have every verdict of `all`, and none of `none`. Both are sets of bits.
static guint count_benchmarks(const GArray *changes, unsigned all, unsigned none) {
    guint count = 0;
    unsigned verdicts = 0;
    for (guint i = 0; i < changes->len; i++) {
        const MetricChange *change = &g_array_index(changes, MetricChange, i);
        if (change->is_judged) verdicts |= 1U << change->verdict;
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

bool change_has_details(const GArray *changes, const MetricChange *change) {
    if (change->verdict == VERDICT_WORSE || change->verdict == VERDICT_BETTER)
        return change->is_judged && change->explanation.functions != NULL;
    if (!change_obstacle(change) || change_obstacle(change)->is_missing) return false;
    const Result *failed = change_obstacle(change)->results;
    bool is_first = change == (const MetricChange *)changes->data;
    return is_first || change[-1].verdict != change->verdict ||
           (change[-1].benchmark != change->benchmark && failed->status != RESULT_BUILD_FAILED);
}

static const FunctionChange *function_at(const MetricChange *change, guint index) {
    return &g_array_index(change->explanation.functions, FunctionChange, index);
}

guint change_shown_functions(const MetricChange *change) {
    guint count = 0;
    while (count < MIN(change->explanation.functions->len, MAX_SHOWN_FUNCTIONS) &&
           function_change_size(function_at(change, count)) >=
               function_change_size(function_at(change, 0)) / SHOWN_FUNCTION_RATIO)
        count++;
    return count;
}

FunctionChange change_other_functions(const MetricChange *change) {
    FunctionChange sum = {0};
    guint shown = change_shown_functions(change), all = change->explanation.functions->len;
    for (guint i = shown; i < all; i++) {
        sum.old += function_at(change, i)->old;
        sum.new += function_at(change, i)->new;
    }
    if ((double)function_change_size(&sum) * SHOWN_PART_RATIO >=
        fabs(change->new->value - change->old->value))
        sum.symbol =
            g_strdup_printf("(%u other function%s)", all - shown, all - shown == 1 ? "" : "s");
    return sum;
}

const char *change_main_function(const MetricChange *change) {
    const GArray *functions = change->explanation.functions;
    for (guint i = 0; functions && i < functions->len; i++) {
        const FunctionChange *function = function_at(change, i);
        if ((function->new > function->old) == (change->new->value > change->old->value))
            return function->symbol;
    }
    return NULL;
}

bool comparison_is_simulated(const Comparison *comparison) {
    for (guint i = 0; i < comparison->changes->len; i++)
        if (g_array_index(comparison->changes, MetricChange, i).metric->kind == METRIC_SIMULATED)
            return true;
    return false;
}

DistinctNames *change_function_names(const MetricChange *change) {
    DistinctNames *names = distinct_names_new();
    for (guint i = 0; change->explanation.functions && i < change->explanation.functions->len; i++)
        distinct_names_add(names, function_at(change, i)->symbol);
    for (guint i = 0; i < change->explanation.part_count; i++)
        for (guint f = 0; f < change->explanation.parts[i].function_count; f++)
            distinct_names_add(names, change->explanation.parts[i].functions[f]);
    return names;
}
