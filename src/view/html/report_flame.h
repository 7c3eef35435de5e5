// The part flame-N: the heaviest frames of event N's call tree, in pre-order from the root.
//
//   functions, depths, costs   a number for each frame; a cost includes the callees'
//   leftOut                    the cost of the frames that did not fit
//   heaviestLeftOut            the largest of those
#pragma once

#include "view/html/report_data.h"

bool report_add_flame(ReportData *report, uint32_t event, uint32_t max_frames, GError **error);
