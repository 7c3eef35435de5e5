// The cells of a CSV file of results, under a header that may have titles above it.
#pragma once

#include "format/results/reading.h"

typedef enum {
    COLUMN_COMMIT,
    COLUMN_DATE,
    COLUMN_BENCHMARK,
    COLUMN_METRIC,
    COLUMN_VALUE,
    COLUMN_UNIT, // this and the rest are optional
    COLUMN_BETTER,
    COLUMN_ORIGIN,
    COLUMN_MACHINE,
    COLUMN_CPU_MODEL,
    COLUMN_SUBJECT,
    COLUMN_COUNT
} CsvColumn;

typedef struct {
    unsigned line;
    const char *cells[COLUMN_COUNT]; // trimmed, "" if absent; equal texts are one pointer
    guint first_extra, extra_count;  // its cells in the table's `extra_cells`
    const char *variant;             // as in file.h; or NULL
} CsvRow;

typedef struct {
    char separator;
    GArray *rows;                         // CsvRow, none of them empty
    GPtrArray *extra_names, *extra_cells; // of the columns that are no Column
    GStringChunk *texts;
} CsvTable;

extern const char *const csv_column_names[COLUMN_COUNT + 1]; // the last one is NULL

// `extra` is an index in `extra_names`.
const char *csv_extra_cell(const CsvTable *table, const CsvRow *row, guint extra);

// Whether an early line names most of the required columns.
bool csv_table_has_header(const char *text);

bool csv_table_read(CsvTable *table, ResultReading *reading, GError **error);

void csv_table_clear(CsvTable *table);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(CsvTable, csv_table_clear)
