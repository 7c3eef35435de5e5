// Chooses the listings (report_listing.h) that the page has room for.
#pragma once

#include "analysis/rows.h"
#include "view/html/report_data.h"

// `functions` are the rows by symbol, and `inlined` has the ids of inlined functions, the costliest
// first. Call it after all that sets `needs_listing`.
bool report_add_listings(ReportData *report, const Rows *functions, const GArray *inlined,
                         GError **error);
