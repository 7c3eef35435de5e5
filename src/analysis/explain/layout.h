// Branches that are predicted well and still cost: a long chain of comparisons before the common
// case, and a hot path that keeps jumping. Both need every branch's count.
//
// A loop that is tested at its top is not among them: it takes no more jumps than an inverted one.
#pragma once

#include "analysis/explain/suspects.h"

void find_layout_suspects(Suspects *suspects, const Flow *flow);
