// store-forwarding: a load needs bytes from a recent store that does not have all of them.
#pragma once

#include "analysis/explain/suspects.h"

// The step's spot has a limit. `fit` is from work_losses_fit().
void blame_failed_forwarding(Suspects *suspects, const FlowStep *step, double fit);
