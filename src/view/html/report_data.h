// The state of the report page while its data is written. Each report_*.h adds one part of that.
#pragma once

#include "analysis/explain/finding.h"
#include "analysis/selection.h"
#include "analysis/source_text.h"
#include "view/html/page.h"

typedef struct {
    Profile *profile;
    const Selection *chosen; // by the user
    Selection all;           // the same threads and functions, with every event in order
    bool is_chosen[PROFILE_MAX_EVENTS];
    double min_percent;
    GString *data;
    SourceTexts texts;
    uint32_t *charged_locations; // as analysis/users_code.h gives them
    bool *is_named;              // by function: some part refers to it, so the page needs its name
    bool *file_is_named;         // the same, by file
    bool *needs_listing;         // by function: the page points into it, however little it costs
} ReportData;

// How a part refers to a function, and to a file.
json_t *report_function(ReportData *report, uint32_t function);
json_t *report_file(ReportData *report, uint32_t file);

// Where a link leads: {function, file, line, address}. The address is absent if it is not known.
json_t *report_place(ReportData *report, FindingLocation location);

// The same, for a link whose function must have a listing.
json_t *report_listed_place(ReportData *report, FindingLocation location);

// The line of a compiled function's listing that an instruction at this location is charged to.
FindingLocation report_charged_line(const ReportData *report, uint32_t function, uint32_t location,
                                    uint64_t address);

// A source line without its indentation, or "".
json_t *report_line_text(ReportData *report, uint32_t file, uint32_t line);
