// The part `timeline` of the report's data, if the profile has several intervals:
//
//   axis       what it measures, in words
//   bounds     where each interval starts and the last ends, in percent
//   times      the same on the axis, as text
//   ranges     the value of --time for each interval
//   events     for each event: {origin, totals, functions, costs}, where the last three are by
//              interval, and the last two are of its heaviest function
#pragma once

#include "view/html/report_data.h"

bool report_add_timeline(ReportData *report, GError **error);
