// The table "calls" (report_table.h), of the calls that each instruction made of each function. A
// row is the caller's place with {callee, count}, and its cost is that of all below the calls.
#pragma once

#include "view/html/report_data.h"

void report_add_calls(ReportData *report);
