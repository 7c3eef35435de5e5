// Stores the instructions and the sites, of which a large program has millions, as runs of rows.
//
// Neighbouring rows differ in little. So a row of the file stands for a run of them: it has the
// fields of the first, and a JSON array with a number for each.
//
//     instruction_runs    share their function and location, and list their offsets from `address`
//     site_runs           share their thread and data, are of consecutive instructions, and list
//                         their rows of `cost_sets`
//
// Views named `instructions` and `sites` expand the runs, for people's own queries.
#pragma once

#include "profile/database_writer.h"

// `table` is one of SCHEMA_PARTS_IN_RUNS. If it has costs, `cost_sets` has the set of each row.
void runs_write(DatabaseWriter *writer, const SchemaTable *table, const uint32_t *cost_sets);
