// A line table in memory: an array of SourceRow in address order. Each row holds up to the next.
#pragma once

#include "symbols/address_search.h"
#include "symbols/debug_info.h"

typedef struct {
    uint64_t address;
    SourceLine line;
    const SourceScope *scope; // the innermost, for a reader that keeps it here; else NULL
} SourceRow;

// As debug_info_line(). `rows` may be NULL.
static inline SourceLine source_rows_line(const GArray *rows, uint64_t address, uint64_t *next) {
    *next = UINT64_MAX;
    const SourceRow *row = rows ? address_floor(rows, sizeof(SourceRow), address) : NULL;
    if (!row) return (SourceLine){0};
    if (row != &g_array_index(rows, SourceRow, rows->len - 1)) *next = row[1].address;
    return row->line;
}

static inline const SourceScope *source_rows_scope(const GArray *rows, uint64_t address) {
    const SourceRow *row = rows ? address_floor(rows, sizeof(SourceRow), address) : NULL;
    return row ? row->scope : NULL;
}
