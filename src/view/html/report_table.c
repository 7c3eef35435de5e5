#include "view/html/report_table.h"

#include "base/numbers.h"

#include <math.h>

enum {
    MAX_CELLS = 300000, // rows times events
    CHOSEN_WEIGHT = 8,  // a share of a chosen event counts as this many of another
};

GArray *report_table_rows(const Rows *rows) {
    GArray *table = g_array_sized_new(false, false, sizeof(TableRow), rows->count);
    for (const Row *row = rows->rows; row < rows->rows + rows->count; row++) {
        TableRow entry = {row, row->self, rows->has_children ? row->children : NULL, 0};
        g_array_append_val(table, entry);
    }
    return table;
}

static int compare_weights(const void *first, const void *second) {
    double a = ((const TableRow *)first)->weight, b = ((const TableRow *)second)->weight;
    return COMPARE(b, a);
}

double report_row_weight(const ReportData *report, const TableRow *row, double children_weight) {
    double weight = 0;
    for (uint32_t event = 0; event < report->all.event_count; event++) {
        if (!(row->children ? row->children : row->self)[event]) continue;
        const uint64_t total = profile_event(report->profile, event)->total;
        const double self = percent_of(row->self[event], total);
        const double children = row->children ? percent_of(row->children[event], total) : self;
        const double factor = report->is_chosen[event] ? CHOSEN_WEIGHT : 1;
        if (children >= report->min_percent)
            weight = fmax(weight, factor * fmax(self, children * children_weight));
    }
    return weight;
}

guint report_rank_rows(const ReportData *report, GArray *rows, double children_weight) {
    guint wanted = 0;
    for (guint i = 0; i < rows->len; i++) {
        TableRow *row = &g_array_index(rows, TableRow, i);
        row->weight = report_row_weight(report, row, children_weight);
        wanted += row->weight > 0;
    }
    g_array_sort(rows, compare_weights);
    return wanted;
}

static json_t *costs_json(const GArray *rows, guint kept, uint32_t event) {
    bool has_children = rows->len && g_array_index(rows, TableRow, 0).children;
    json_t *self = json_array(), *children = has_children ? json_array() : NULL;
    for (guint i = 0; i < kept; i++) {
        const TableRow *row = &g_array_index(rows, TableRow, i);
        json_array_append_new(self, page_count(row->self[event]));
        if (children) json_array_append_new(children, page_count(row->children[event]));
    }
    uint64_t rest = 0;
    for (guint i = kept; i < rows->len; i++) rest += g_array_index(rows, TableRow, i).self[event];
    return json_pack("{so so* so}", "self", self, "children", children, "rest", page_count(rest));
}

guint report_add_table(ReportData *report, const char *name, GArray *rows, guint max_rows,
                       TableItemWriter *write_item) {
    const uint32_t event_count = report->all.event_count;
    const guint wanted = report_rank_rows(report, rows, 1);
    const guint kept = MIN(wanted, MIN(max_rows, MAX_CELLS / event_count));
    for (uint32_t event = 0; event < event_count; event++)
        page_add_numbered_data(report->data, name, event, costs_json(rows, kept, event));
    guint left_out = 0; // but for the rows that cost nothing in any event
    for (guint i = kept; i < rows->len; i++) {
        const TableRow *row = &g_array_index(rows, TableRow, i);
        const uint64_t *costs = row->children ? row->children : row->self;
        uint32_t event = 0;
        while (event < event_count && !costs[event]) event++;
        left_out += event < event_count;
    }
    json_t *items = json_array();
    for (guint i = 0; i < kept; i++)
        json_array_append_new(items, write_item(report, g_array_index(rows, TableRow, i).item));
    page_add_data(report->data, name,
                  json_pack("{so so}", "rows", items, "leftOut", page_count(left_out)));
    return kept;
}
