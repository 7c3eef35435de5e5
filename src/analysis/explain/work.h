// The causes that remain when nothing misses or is mispredicted: stores that cannot forward, slow
// instructions, scalar loops and chains of dependences.
#pragma once

#include "analysis/explain/suspects.h"

void find_work_suspects(Suspects *suspects, const Flow *flow);
