// The findings about time in libraries, in the kernel and in waiting for other threads. Each cycle
// of a CallCost goes to at most one cause, whatever its symptoms are.
#pragma once

#include "analysis/explain/call_costs.h"

// Adds those that cost at least so many cycles, in no order.
void add_call_findings(const CallCosts *costs, double min_cycles, GPtrArray *findings);
