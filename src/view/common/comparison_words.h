// The wording that the views of bench, compare and bisect share. The caller frees what is not
// const.
#pragma once

#include "regress/bisect.h"

char *revision_title(const Revision *revision); // printable: its short hash and subject
char *result_value_text(const BenchmarkOutcome *outcome,
                        const Result *result);    // or "failed", "incomplete"
const char *verdict_words(ChangeVerdict verdict); // "" for VERDICT_SAME
char *change_size_text(const MetricChange *change);
char *change_reason_text(const MetricChange *change); // or NULL
char *comparison_summary(const GArray *changes);
char *function_change_text(const FunctionChange *function); // "+1,234"

bool comparison_is_simulated(const Comparison *comparison); // in part, at least

// Whether a change gets a paragraph under the table. A failure gets one for all of its metrics.
bool change_has_details(const Comparison *comparison, guint index);

// How many of its functions are worth showing.
guint change_shown_functions(const MetricChange *change);
