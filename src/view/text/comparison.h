// The results of bench, compare and bisect as text.
#pragma once

#include "regress/bisect.h"
#include "view/common/palette.h"

void revision_print_table(GString *out, const Revision *revision, const Palette *colour);
void comparison_print_text(GString *out, const Comparison *comparison, const Palette *colour);
void bisection_print_text(GString *out, const Bisection *found, const char *cpu_model,
                          const Palette *colour);
