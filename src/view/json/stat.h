// The output of `stat --json`, which docs/json.md describes.
#pragma once

#include "profile/counts.h"

void stat_json(GString *out, const Counts *counts);
