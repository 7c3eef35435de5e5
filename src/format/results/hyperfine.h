// The JSON of hyperfine. Both schemas give the same series, under the second one's names.
#pragma once

#include "format/results/reading.h"

bool hyperfine_matches(const ResultReading *reading);
bool hyperfine_read(ResultReading *reading, GError **error);
