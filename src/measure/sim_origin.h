// Whether a simulated run's count of an event is exact for its model, or an estimate. Beside the
// events that are always estimated, so is any that depends on how the run's threads interleave.
#pragma once

#include "engine/simulation.h"
#include "profile/counts.h"

Origin sim_origin(const CpuModel *model, const SimResult *result, SimEvent event);
