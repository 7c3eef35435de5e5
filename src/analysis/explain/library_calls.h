#pragma once

#include "analysis/explain/bill.h"

// The bill has the time in libraries that no other cause explains, and counts calls. Each topic
// may become a finding, and so may each function that has none.
void report_library_calls(const CallCase *with, const Bill *bill);
