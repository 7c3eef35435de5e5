// Reads the table `cost_sets` (cost_sets_write.h), each column once and only when it is wanted.
#pragma once

#include "profile/schema.h"

typedef struct {
    ProfileTable sets; // with empty rows, and the columns of a table of costs
    bool has_column[2 * PROFILE_MAX_EVENTS];
} StoredCostSets;

void cost_sets_init(StoredCostSets *stored);
void cost_sets_clear(StoredCostSets *stored);

// Fetches those of the columns, as uint32_t, that are still missing. On failure, `problem` says
// what was found, or is left alone if SQLite has the error.
bool cost_sets_load(StoredCostSets *stored, sqlite3 *database, const GArray *columns,
                    const char **problem);

// Adds these loaded columns of a set, if any, to a row. False if there is no such set.
bool cost_sets_add(const StoredCostSets *stored, uint64_t set, const GArray *columns,
                   ProfileTable *rows, uint32_t id);
