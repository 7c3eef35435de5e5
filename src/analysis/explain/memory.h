// Why a load or store waits. One access often has several symptoms: down a column it misses the
// caches and the TLB, wastes its lines and may conflict. So the rules look for the one change that
// would cure the most, and blame that for all that it would cure.
#pragma once

#include "analysis/explain/suspects.h"

void find_memory_suspects(Suspects *suspects, const Flow *flow);
