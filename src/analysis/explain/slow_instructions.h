// slow-instruction: divisions, square roots, gathers, locked instructions and the like, where the
// program has to wait for them.
#pragma once

#include "analysis/explain/suspects.h"

// The step's spot has a limit. `fit` is from work_losses_fit().
void blame_slow_instruction(Suspects *suspects, const FlowStep *step, double fit);
