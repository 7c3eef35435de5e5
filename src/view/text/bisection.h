// The result of bisect as text.
#pragma once

#include "regress/bisect.h"
#include "view/common/palette.h"

void bisection_print_text(GString *out, const Bisection *found, const char *cpu_model,
                          const Palette *colour);
