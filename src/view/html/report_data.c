#include "view/html/report_data.h"

#include "view/common/profile_words.h"

#include <inttypes.h>

json_t *report_function(ReportData *report, uint32_t function) {
    report->is_named[function] = true;
    return json_integer(function);
}

json_t *report_file(ReportData *report, uint32_t file) {
    report->file_is_named[file] = true;
    return json_integer(file);
}

json_t *report_place(ReportData *report, FindingLocation location) {
    json_t *address = location.address ? json_sprintf("%" PRIx64, location.address) : NULL;
    return json_pack("{so so so so*}", "function", report_function(report, location.function),
                     "file", report_file(report, location.file), "line", page_count(location.line),
                     "address", address);
}

json_t *report_listed_place(ReportData *report, FindingLocation location) {
    report->needs_listing[location.function] = true;
    return report_place(report, location);
}

FindingLocation report_charged_line(const ReportData *report, uint32_t function, uint32_t location,
                                    uint64_t address) {
    const ProfileLocation *charged =
        profile_location(report->profile, report->charged_locations[location]);
    return (FindingLocation){function, charged->file, charged->line, address};
}

json_t *report_line_text(ReportData *report, uint32_t file, uint32_t line) {
    const SourceText *text = source_texts_get(&report->texts, file);
    return page_owned_text(source_line_text(source_text_line(text, line), false));
}
