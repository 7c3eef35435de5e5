// A unit's warm-up is too short to fill the larger caches, so the unit misses some lines that the
// program left there during the gap. This bounds what that adds to a total, for the lower end of
// its interval. docs/internals/sample-method.md has the method.
#pragma once

#include "engine/simulation.h"

// 0 unless the probes clearly had more of the event than the units after them.
double sample_cold_bias(const SimResult *result, const CpuModel *model, SimEvent event);
