// The file that JMH writes with -rf json.
#pragma once

#include "format/results/reading.h"

bool jmh_json_matches(const ResultReading *reading);
bool jmh_json_read(ResultReading *reading, GError **error);
