// Stores the costs of all tables in one, `cost_sets`, which has each different set of them once.
// Most code of a large program runs only a few times, so that millions of rows share a few sets.
// Rows then hold the id of their set, and views put the costs back beside them.
#pragma once

#include "profile/database_writer.h"

// Writes the table. For each table of the schema that has costs, it sets `ids` to a new array with
// the id of each row's set.
void cost_sets_write(DatabaseWriter *writer, uint32_t *ids[SCHEMA_TABLE_COUNT]);

// Creates the view with the table's own name. `rows` is SQL for its id, fields and `cost_set`.
void cost_sets_create_view(DatabaseWriter *writer, const SchemaTable *table, const char *rows);
