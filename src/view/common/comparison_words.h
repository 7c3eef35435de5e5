// The wording that the views of bench, compare and bisect share. The caller frees what is not
// const.
#pragma once

#include "base/distinct_names.h"
#include "base/text.h"
#include "regress/comparison.h"

char *revision_title(const Revision *revision); // printable: its short hash and subject
char *result_value_text(const BenchmarkOutcome *outcome,
                        const Result *result);    // or "failed", "incomplete"
const char *verdict_words(ChangeVerdict verdict); // "" for VERDICT_SAME
char *change_size_text(const MetricChange *change);
char *change_reason_text(const MetricChange *change); // or NULL
char *comparison_summary(const GArray *changes);
char *function_change_text(const FunctionChange *function); // "+1,234"

bool comparison_is_simulated(const Comparison *comparison); // in part, at least

// Whether one of the changes gets a paragraph under the table. A failure gets one for all of its
// metrics, and a failed build one for all benchmarks.
bool change_has_details(const GArray *changes, const MetricChange *change);

// How many of its functions are worth showing, and the sum of the others. Its symbol is NULL if
// that is too small to show, and else is for the caller to free.
guint change_shown_functions(const MetricChange *change);
FunctionChange change_other_functions(const MetricChange *change);

// The function that moved furthest in the change's direction, or NULL.
const char *change_main_function(const MetricChange *change);

// Whether a part of a change in time is large enough to show.
bool part_is_shown(const MetricChange *change, const TimePart *part);
NumberText part_size_text(const MetricChange *change,
                          const TimePart *part); // of the whole old time
char *part_evidence_text(const TimePart *part);  // or ""

// The short names of the functions that explain a change. The caller frees the set.
DistinctNames *change_function_names(const MetricChange *change);
