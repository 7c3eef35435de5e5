// The part listing-N: function N, annotated for every event. Costs are {event: count}, and every
// field that is unknown or does not apply is absent.
//
//   totals, notes   as in a Listing
//   files           {file: path}
//   source, code    rows: a gap {}, a line {file, line, text, inlined, costs}, or an instruction
//                   {address, mnemonic, operands, file, line, costs, branch, executed, taken,
//                   missed, targets: [{function, address, count, isLocal}]}
//   lanes           the lines of jumps, for each row of `code`
//   calls           [{function, address, file, line, count, costs}], with all that is below them
#pragma once

#include "view/html/report_data.h"

// Adds nothing for a function that is too long even without its instructions.
bool report_add_listing(ReportData *report, uint32_t function, GError **error);
