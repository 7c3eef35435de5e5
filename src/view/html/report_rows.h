// The tables (report_table.h) of the report's lists. Their rows are:
//
//   functions      {function, calls}
//   lines          a place with {text}
//   objects        {object, name}, if the profile has data objects
//   object-lines   a place with {text, object}: what a line did with an object
#pragma once

#include "analysis/rows.h"
#include "view/html/report_data.h"

// `functions` are the rows by symbol.
bool report_add_rows(ReportData *report, const Rows *functions, GError **error);
