// Reads the tables that are stored as runs (runs_write.h). It does not use the file's views, which
// are slow and may be a stranger's, and it checks every number.
#pragma once

#include "profile/cost_sets_read.h"

typedef struct {
    sqlite3 *database;
    const SchemaTable *schema; // one of SCHEMA_PARTS_IN_RUNS
    ProfileTable *rows;
    uint64_t row_count; // as runs_count_query() gave it
    // By field of the schema, what each reference must be below. NULL if `rows` has its rows
    // already.
    const uint64_t *limits;
    const GArray *columns;           // the costs to add, as uint32_t
    const StoredCostSets *cost_sets; // with those columns loaded
} RunsRequest;

// SQL that gives the number of rows that the table's runs stand for.
char *runs_count_query(const SchemaTable *schema);

// On failure, `problem` says what was found, or is left alone if SQLite has the error.
bool runs_read(const RunsRequest *request, const char **problem);
