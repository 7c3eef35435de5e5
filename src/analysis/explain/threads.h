// The findings about time that goes to other threads. sharing.h has false sharing.
#pragma once

#include "analysis/explain/bill.h"

// The bill has the time in locks and under them, and counts how often one is taken.
void report_lock_contention(const CallCase *with, const Bill *bill);

// The bill counts coherence misses.
void report_true_sharing(const CallCase *with, const Bill *bill);

void report_spin_waits(const CallCase *with);
