#pragma once

#include "analysis/explain/bill.h"

// The share of the program's page faults that are for memory which it has had before, and has given
// back to the kernel.
double repeated_fault_share(const CallCase *with);

// The bill counts faults. Its sequels are the calls that map memory and give it back.
void report_page_faults(const CallCase *with, const Bill *bill, double repeated_share);

// For a run with no findings. Returns false, and adds nothing, unless huge pages would save so many
// cycles.
bool mention_first_touches(GString *text, const Spots *spots, double min_cycles);
