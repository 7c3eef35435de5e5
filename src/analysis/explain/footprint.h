// Code that outgrows the instruction cache or its TLB. That is a fault of all hot code together, so
// it is one finding, located in the function that waits most.
#pragma once

#include "analysis/explain/suspects.h"

void find_footprint_suspects(Suspects *suspects);
