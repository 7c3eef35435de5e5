// The results of bench and compare as text.
#pragma once

#include "regress/comparison.h"
#include "view/common/palette.h"

void revision_print_table(GString *out, const Revision *revision, const Palette *colour);
void comparison_print_text(GString *out, const Comparison *comparison, const Palette *colour);

// All of that but its last line, which sums up.
void comparison_print_body(GString *out, const Comparison *comparison, const Palette *colour);

// One line: the label, the short hash and the subject.
void revision_print_title(GString *out, const char *label, const Revision *revision);
