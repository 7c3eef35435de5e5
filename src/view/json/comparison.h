// The results of bench, compare and bisect as JSON.
#pragma once

#include "regress/bisect.h"

// `revisions` is of Revision.
void revisions_print_json(GString *out, const GPtrArray *revisions, const Warnings *warnings);
void comparison_print_json(GString *out, const Comparison *comparison);
void bisection_print_json(GString *out, const Bisection *found, const char *cpu_model,
                          const Warnings *warnings);
