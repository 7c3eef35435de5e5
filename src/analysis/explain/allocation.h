#pragma once

#include "analysis/explain/bill.h"

// The bill has all of the allocator's time, and counts blocks. The program gets one finding.
void report_allocation(const CallCase *with, const Bill *bill);
