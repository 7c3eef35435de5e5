// The table "inlined" (report_table.h), of the functions that were inlined. A row is {function},
// and its cost is that of all copies, with what was inlined into them in turn.
#pragma once

#include "view/html/report_data.h"

// Returns the ids of the functions that are over the user's limit, the costliest first.
GArray *report_add_inlined(ReportData *report);
