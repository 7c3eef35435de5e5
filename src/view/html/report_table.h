// A table of the report, cut to the rows that matter most in any event. It is written as parts:
//
//   NAME     {rows, leftOut}: what each row is, and how many did not fit
//   NAME-N   for event N, each row's `self` and perhaps `children`, and `rest`, the cost of the
//            rows that were left out
#pragma once

#include "analysis/rows.h"
#include "view/html/report_data.h"

typedef struct {
    const void *item;
    const uint64_t *self, *children; // for every event; `children` may be NULL in all rows
    double weight;                   // set by report_rank_rows()
} TableRow;

// TableRow, each with a Row as its item. The rows must be of the report's selection `all`.
GArray *report_table_rows(const Rows *rows);

// How much a row matters: its largest share of any event in percent, where the chosen events count
// several times. That is its own share, or the share with its callees times `children_weight`. It
// is 0 under the user's limit.
double report_row_weight(const ReportData *report, const TableRow *row, double children_weight);

// Sorts TableRows by that weight, and returns how many have any.
guint report_rank_rows(const ReportData *report, GArray *rows, double children_weight);

typedef json_t *TableItemWriter(ReportData *report, const void *item);

// Sorts the rows, and returns how many it kept. With many events, that is fewer than `max_rows`.
guint report_add_table(ReportData *report, const char *name, GArray *rows, guint max_rows,
                       TableItemWriter *write_item);
