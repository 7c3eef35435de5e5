// Writes one part of the page's data:
//
//   findings   what `explain` says: {basis, summary, unknowns, findings: [...]}
#pragma once

#include "view/html/report_data.h"

bool report_add_findings(ReportData *report, GError **error);
