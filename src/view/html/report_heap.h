// Writes the part `heap`, if the profile is of the heap:
//
//   times, bytes, highest   for each sample, as in ProfileHeapSample
//   layers                  the lines that held most: {place, bytes for each sample}
#pragma once

#include "view/html/report_data.h"

void report_add_heap(ReportData *report);
