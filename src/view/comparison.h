// The results of bench, compare and bisect: as text, Markdown and JSON.
#pragma once

#include "regress/bisect.h"
#include "view/text/colour.h"

// In text/comparison_text.c.
void revision_print_table(GString *out, const Suite *suite, const Revision *revision,
                          const Palette *colour);
void comparison_print_text(GString *out, const Comparison *comparison, const Palette *colour);
void bisection_print_text(GString *out, const Bisection *found, const char *cpu_model,
                          const Palette *colour);

// In comparison_markdown.c.
void comparison_print_markdown(GString *out, const Comparison *comparison);

// In comparison_json.c. `revisions` is of Revision.
void revisions_print_json(GString *out, const Suite *suite, const GPtrArray *revisions,
                          const Warnings *warnings);
void comparison_print_json(GString *out, const Comparison *comparison);
void bisection_print_json(GString *out, const Bisection *found, const char *cpu_model,
                          const Warnings *warnings);

// In comparison_words.c, for all of them. The caller frees what is not const.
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
