#include "profile/runs_read.h"

enum { FIELD_COUNT = 3, MAX_DIGITS = 18 };

static const char *runs_table(const SchemaTable *schema) {
    return schema->part == PROFILE_SITES ? "site_runs" : "instruction_runs";
}

static const char *list_column(const SchemaTable *schema) {
    return schema->part == PROFILE_SITES ? "cost_sets" : "offsets";
}

char *runs_count_query(const SchemaTable *schema) {
    return g_strdup_printf("SELECT id + json_array_length(%s) FROM %s ORDER BY id DESC LIMIT 1",
                           list_column(schema), runs_table(schema));
}

static bool found(const char **problem, const char *what) {
    *problem = what;
    return false;
}

// Reads the number after the '[' or ',' at `*at`, and moves on to the ',' or ']' that follows it.
static bool take_number(const char **at, int64_t *number) {
    bool is_negative = (*at)[1] == '-';
    const char *first = *at + 1 + is_negative, *end = first;
    for (*number = 0; g_ascii_isdigit(*end) && end - first < MAX_DIGITS; end++)
        *number = *number * 10 + (*end - '0');
    if (is_negative) *number = -*number;
    *at = end;
    return end > first && (*end == ',' || *end == ']');
}

// These two return false for a reference to a row that is not there.
static bool add_instruction(const RunsRequest *request, const uint64_t first[FIELD_COUNT],
                            int64_t offset) {
    if (first[1] >= request->limits[1] || first[2] >= request->limits[2]) return false;
    ProfileInstruction row = {first[0] + (uint64_t)offset, (uint32_t)first[1], (uint32_t)first[2]};
    profile_table_append(request->rows, &row);
    return true;
}

static bool add_site(const RunsRequest *request, const uint64_t first[FIELD_COUNT],
                     uint32_t index) {
    const uint64_t *limits = request->limits;
    if (first[0] >= limits[0] || first[1] >= limits[1] || first[1] + index >= limits[1] ||
        first[2] >= limits[2])
        return false;
    ProfileSite row = {(uint32_t)first[0], (uint32_t)first[1] + index, (uint32_t)first[2]};
    profile_table_append(request->rows, &row);
    return true;
}

// Expands the statement's current run, whose first row should be `*id`, and moves that past it.
static bool read_run(const RunsRequest *request, sqlite3_stmt *statement, uint32_t *id,
                     const char **problem) {
    if (sqlite3_column_int64(statement, 0) != *id) return found(problem, "missing rows");
    uint64_t first[FIELD_COUNT];
    for (int i = 0; i < FIELD_COUNT; i++)
        first[i] = (uint64_t)sqlite3_column_int64(statement, i + 1);
    const char *at = (const char *)sqlite3_column_text(statement, FIELD_COUNT + 1);
    if (!at || *at != '[') return found(problem, "a run without its list of numbers");
    bool is_site = request->schema->part == PROFILE_SITES;
    for (uint32_t index = 0; *at != ']'; index++, ++*id) {
        int64_t number;
        if (!take_number(&at, &number))
            return found(problem, "a run with a broken list of numbers");
        if (*id == request->row_count) return found(problem, "too many rows");
        bool has_row = !request->limits || (is_site ? add_site(request, first, index)
                                                    : add_instruction(request, first, number));
        if (!has_row || !cost_sets_add(request->cost_sets, (uint64_t)number, request->columns,
                                       request->rows, *id))
            return found(problem, "a reference to a row that is not there");
    }
    return true;
}

bool runs_read(const RunsRequest *request, const char **problem) {
    const SchemaTable *schema = request->schema;
    g_assert((schema->part & SCHEMA_PARTS_IN_RUNS) && !schema->fields[FIELD_COUNT].name);
    g_autofree char *sql = g_strdup_printf(
        "SELECT id, %s, %s, %s, %s FROM %s ORDER BY id", schema->fields[0].name,
        schema->fields[1].name, schema->fields[2].name, list_column(schema), runs_table(schema));
    g_autoptr(sqlite3_stmt) statement = NULL;
    if (sqlite3_prepare_v2(request->database, sql, -1, &statement, NULL) != SQLITE_OK) return false;
    uint32_t id = 0;
    int status;
    while ((status = sqlite3_step(statement)) == SQLITE_ROW)
        if (!read_run(request, statement, &id, problem)) return false;
    if (status != SQLITE_DONE) return found(problem, sqlite3_errstr(status));
    return id == request->row_count || found(problem, "missing rows");
}
