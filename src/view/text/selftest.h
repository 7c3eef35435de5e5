// The selftest's results as a table.
#pragma once

#include "selftest/checks.h"
#include "view/common/palette.h"

void selftest_table(GString *out, const CheckList *list, const Palette *colour);
