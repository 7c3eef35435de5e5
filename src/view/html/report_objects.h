// Writes one part of the page's data:
//
//   objects   the data objects with the most misses: {events: [id], rows: [{name, self: [count]}]}
#pragma once

#include "view/html/report_data.h"

// Adds nothing for a profile without data objects.
bool report_add_objects(ReportData *report, GError **error);
