// The part listing-N: function N, annotated for every event. For each inlined call that is stepped
// into, the name goes on with "_FILE.LINE.FUNCTION". Costs are {event: count}, and every field that
// is unknown or does not apply is absent.
//
//   totals, notes   as in a Listing
//   source, code    rows: a gap {host}, a line {file, line, text, inlined, costs, inlinedCalls:
//                   [{function, costs}]}, or an instruction {address, mnemonic, operands, file,
//                   line, costs, branch, executed, taken, missed, targets: [{function, address,
//                   count, isLocal}]}
//   lanes           the lines of jumps, for each row of `code`
//   copies          of an inlined function: the places that it was inlined at, with their costs
#pragma once

#include "analysis/listing.h"
#include "view/html/report_data.h"

// The listing must be of the report's selection `all`, and may lose its code. Returns false, and
// adds nothing, for one that is too long even without its instructions.
bool report_add_listing(ReportData *report, Listing *listing, const ListingStep *steps,
                        uint32_t step_count);
