// The part "cachelines": the lines that threads took from each other, the costliest first.
//
//   total, rest   costs of all lines, and of those that are not listed
//   lines         costs with {address, size, threads, users, moreUsers}
//   users         costs with {place, thread, access, bytes, ranges: [[first, last]]}, and perhaps
//                 {object, offset, field}
//
// Costs are {percent, sharing, misses, falseMisses, stallCycles}.
#pragma once

#include "view/html/report_data.h"

// Adds nothing for a profile without such lines.
bool report_add_cachelines(ReportData *report, GError **error);
