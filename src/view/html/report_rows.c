#include "view/html/report_rows.h"

#include "view/common/profile_words.h"
#include "view/html/report_table.h"

enum { MAX_FUNCTIONS = 20000, MAX_LINES = 2000, MAX_OBJECTS = 500 };

static json_t *function_json(ReportData *report, const void *item) {
    const Row *row = item;
    return json_pack("{so so}", "function", report_function(report, row->function), "calls",
                     page_count(row->calls));
}

static json_t *line_json(ReportData *report, const void *item) {
    const Row *row = item;
    json_t *line = report_place(report, (FindingLocation){row->function, row->file, row->line, 0});
    json_object_set_new(line, "text", report_line_text(report, row->file, row->line));
    return line;
}

static json_t *object_json(ReportData *report, const void *item) {
    const Row *row = item;
    return json_pack("{so so}", "object", page_count(row->data), "name",
                     page_owned_text(data_object_text(report->profile, row->data)));
}

static json_t *object_line_json(ReportData *report, const void *item) {
    json_t *line = line_json(report, item);
    json_object_set_new(line, "object", page_count(((const Row *)item)->data));
    return line;
}

static bool add_table(ReportData *report, const char *name, SortKeys keys, guint max_rows,
                      TableItemWriter *write_item, GError **error) {
    g_autoptr(Rows) rows = rows_new(report->profile, &report->all, keys, error);
    if (!rows) return false;
    g_autoptr(GArray) table = report_table_rows(rows);
    report_add_table(report, name, table, max_rows, write_item);
    return true;
}

bool report_add_rows(ReportData *report, const Rows *functions, GError **error) {
    g_autoptr(GArray) table = report_table_rows(functions);
    report_add_table(report, "functions", table, MAX_FUNCTIONS, function_json);
    const SortKeys by_line = KEY_SYMBOL | KEY_LINE;
    if (!add_table(report, "lines", by_line, MAX_LINES, line_json, error)) return false;
    // Sampled addresses are no objects.
    if (!profile_sites_have_data(report->profile) || profile_data(report->profile, 1)->address)
        return true;
    return add_table(report, "objects", KEY_OBJECT, MAX_OBJECTS, object_json, error) &&
           add_table(report, "object-lines", KEY_OBJECT | by_line, MAX_LINES, object_line_json,
                     error);
}
