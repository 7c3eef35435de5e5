#include "profile/cost_sets_read.h"

void cost_sets_init(StoredCostSets *stored) {
    *stored = (StoredCostSets){0};
    profile_table_init(&stored->sets, 1, 0);
}

void cost_sets_clear(StoredCostSets *stored) {
    profile_table_clear(&stored->sets);
}

bool cost_sets_load(StoredCostSets *stored, sqlite3 *database, const GArray *columns,
                    const char **problem) {
    uint32_t missing[G_N_ELEMENTS(stored->has_column)];
    int missing_count = 0;
    g_autoptr(GString) sql = g_string_new("SELECT id");
    for (guint i = 0; i < columns->len; i++) {
        uint32_t column = g_array_index(columns, uint32_t, i);
        if (stored->has_column[column]) continue;
        stored->has_column[column] = true;
        missing[missing_count++] = column;
        schema_append_column(sql, column);
    }
    if (!missing_count) return true;
    g_string_append(sql, " FROM cost_sets ORDER BY id");
    g_autoptr(sqlite3_stmt) statement = NULL;
    if (sqlite3_prepare_v2(database, sql->str, -1, &statement, NULL) != SQLITE_OK) return false;
    int status;
    for (uint32_t id = 0; (status = sqlite3_step(statement)) == SQLITE_ROW; id++) {
        if (sqlite3_column_int64(statement, 0) != id) break;
        if (id == stored->sets.count) profile_table_append(&stored->sets, "");
        for (int i = 0; i < missing_count; i++)
            profile_table_add(&stored->sets, id, missing[i],
                              (uint64_t)sqlite3_column_int64(statement, i + 1));
    }
    if (status != SQLITE_DONE)
        *problem = status == SQLITE_ROW ? "missing rows" : sqlite3_errstr(status);
    return status == SQLITE_DONE;
}

bool cost_sets_add(const StoredCostSets *stored, uint64_t set, const GArray *columns,
                   ProfileTable *rows, uint32_t id) {
    if (columns->len && set >= stored->sets.count) return false;
    for (guint i = 0; i < columns->len; i++) {
        uint32_t column = g_array_index(columns, uint32_t, i);
        profile_table_add(rows, id, column,
                          profile_table_value(&stored->sets, (uint32_t)set, column));
    }
    return true;
}
