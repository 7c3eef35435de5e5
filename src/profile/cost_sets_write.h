// Stores the costs of all tables in one, `cost_sets`, which has each different set of them once.
// Most code of a large program runs only a few times, so that millions of rows share a few sets.
// Rows then hold the id of their set, and views put the costs back beside them.
#pragma once

#include "profile/database_writer.h"

typedef struct CostSets CostSets;

// It only reads the profile, so it can run while other tables are written.
CostSets *cost_sets_find(const Profile *profile);
void cost_sets_free(CostSets *found);

// For a table that has costs, the id of each row's set.
const uint32_t *cost_sets_of_rows(const CostSets *found, const SchemaTable *table);

void cost_sets_write(DatabaseWriter *writer, const CostSets *found);

// Creates the view with the table's own name. `rows` is SQL for its id, fields and `cost_set`.
void cost_sets_create_view(DatabaseWriter *writer, const SchemaTable *table, const char *rows);
