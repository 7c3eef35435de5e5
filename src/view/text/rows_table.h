// The table of `report`, a line at a time, so that the browser can ask for only those in sight.
#pragma once

#include "view/common/profile_view.h"
#include "view/text/grid.h"

// The optional columns.
typedef struct {
    bool shows_children, shows_samples, shows_calls, shows_command, shows_dso;
    int max_symbol_length; // in characters; 0 for no limit
} RowsColumns;

// All that these rows have something to show in.
RowsColumns rows_columns_for(const ProfileView *view, const Rows *rows, const ReportStyle *style);

typedef struct RowsTable RowsTable;

// The table adds its lines to `grid`. That, the view and the rows must outlive it.
RowsTable *rows_table_new(const ProfileView *view, const Rows *rows, RowsColumns columns,
                          Grid *grid);
void rows_table_free(RowsTable *table);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RowsTable, rows_table_free)

void rows_table_add_titles(RowsTable *table);
void rows_table_add_row(RowsTable *table, const Row *row);

// Writes a comment to the view for each shown source file that has changed since the recording.
void rows_table_note_changed_sources(RowsTable *table);
