// The two forms of selftest's results. Each appends to `out`; docs/selftest.md describes them.
#pragma once

#include "selftest/checks.h"
#include "view/text/colour.h"

void selftest_table(GString *out, const CheckList *list, const Palette *colour);
void selftest_json(GString *out, const CheckList *list);
