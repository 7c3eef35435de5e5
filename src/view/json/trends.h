// The output of `history changes --json` and `history show --json`.
#pragma once

#include "history/trends.h"

void trends_print_changes_json(GString *out, const Trends *trends);
void trends_print_json(GString *out, const Trends *trends);
