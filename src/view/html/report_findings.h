// The part "findings", of what `explain` says: {basis, summary, unknowns, findings}, and
// perhaps `topDown`: {paragraphs, cycles, groups: [[name, cycles]]}. A finding has:
//
//   kind, share, shareOf, gain
//   places       each with its `role`. The page goes to the first, and `source` is that line's text
//   paragraphs   [label, text]
#pragma once

#include "view/html/report_data.h"

bool report_add_findings(ReportData *report, GError **error);
