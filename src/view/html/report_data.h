// The state of the report page while its data is written. Each report_*.h adds one part of that.
#pragma once

#include "analysis/selection.h"
#include "view/html/page.h"

typedef struct {
    Profile *profile;
    const Selection *chosen; // by the user
    Selection all;           // the same threads and functions, with every event in order
    double min_percent;
    GString *data;
    bool *is_named; // by function: some part refers to it, so the page needs its name
} ReportData;

// How a part refers to a function.
static inline json_t *report_function(ReportData *report, uint32_t function) {
    report->is_named[function] = true;
    return json_integer(function);
}
