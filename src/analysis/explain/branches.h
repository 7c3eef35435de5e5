// Branches that are mispredicted.
#pragma once

#include "analysis/explain/suspects.h"

void find_branch_suspects(Suspects *suspects, const Flow *flow);
