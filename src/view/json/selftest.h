// The selftest's results as JSON, which docs/json.md describes.
#pragma once

#include "selftest/checks.h"

void selftest_json(GString *out, const CheckList *list);
