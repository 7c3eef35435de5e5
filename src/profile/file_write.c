#include "profile/file_write.h"

#include "base/atomic_file.h"
#include "base/error.h"
#include "profile/code_frames.h"
#include "profile/cost_sets_write.h"
#include "profile/runs_write.h"
#include "profile/timeline_file.h"

#include <string.h>

static void bind_field(sqlite3_stmt *statement, int at, const SchemaField *field, void *row) {
    if (field->type == FIELD_TEXT)
        sqlite3_bind_text(statement, at, G_STRUCT_MEMBER(char *, row, field->offset), -1, NULL);
    else if (field->type == FIELD_ORIGIN)
        sqlite3_bind_text(statement, at, origin_name(G_STRUCT_MEMBER(Origin, row, field->offset)),
                          -1, NULL);
    else if (field->type == FIELD_U32)
        sqlite3_bind_int64(statement, at, G_STRUCT_MEMBER(uint32_t, row, field->offset));
    else
        sqlite3_bind_int64(statement, at, G_STRUCT_MEMBER(int64_t, row, field->offset));
}

static void create_table(DatabaseWriter *writer, const SchemaTable *table) {
    g_autoptr(GString) create = g_string_new(NULL);
    SchemaName name = schema_stored_name(table);
    g_string_printf(create, "CREATE TABLE %s (id INTEGER PRIMARY KEY", name.text);
    for (const SchemaField *field = table->fields; field->name; field++) {
        bool is_text = field->type == FIELD_TEXT || field->type == FIELD_ORIGIN;
        g_string_append_printf(create, ", %s %s", field->name, is_text ? "TEXT" : "INTEGER");
        if (field->references) g_string_append_printf(create, " REFERENCES %s", field->references);
    }
    if (table->has_costs) g_string_append(create, ", cost_set INTEGER REFERENCES cost_sets");
    database_execute(writer, g_string_append_c(create, ')')->str);
    if (table->has_costs) cost_sets_create_view(writer, table, name.text);
}

static sqlite3_stmt *prepare_insertion(DatabaseWriter *writer, const SchemaTable *table,
                                       uint32_t row_count) {
    g_autoptr(GString) add = g_string_new(NULL);
    g_string_printf(add, "INSERT INTO %s VALUES ", schema_stored_name(table).text);
    for (uint32_t row = 0; row < row_count; row++) {
        g_string_append(add, row ? ", (?" : "(?");
        for (const SchemaField *field = table->fields; field->name; field++)
            g_string_append(add, ", ?");
        g_string_append(add, table->has_costs ? ", ?)" : ")");
    }
    return database_prepare(writer, add->str);
}

// Starting and ending a statement takes longer than adding a short row, so each adds many.
static void write_table(DatabaseWriter *writer, const SchemaTable *table,
                        const uint32_t *cost_sets) {
    enum { ROWS_AT_ONCE = 32 };
    const ProfileTable *rows = G_STRUCT_MEMBER_P(writer->profile, table->offset);
    create_table(writer, table);
    for (uint32_t id = 0; id < rows->count && writer->status == SQLITE_OK;) {
        const uint32_t count = MIN(ROWS_AT_ONCE, rows->count - id);
        g_autoptr(sqlite3_stmt) statement = prepare_insertion(writer, table, count);
        while (rows->count - id >= count && writer->status == SQLITE_OK) {
            int at = 1;
            for (uint32_t end = id + count; id < end; id++) {
                sqlite3_bind_int64(statement, at++, id);
                for (const SchemaField *field = table->fields; field->name; field++)
                    bind_field(statement, at++, field, profile_table_row(rows, id));
                if (cost_sets) sqlite3_bind_int64(statement, at++, cost_sets[id]);
            }
            database_insert(writer, statement);
        }
    }
}

// With `costs`, the tables that have costs; else the others.
static void write_tables(DatabaseWriter *writer, const CostSets *costs) {
    for (const SchemaTable *table = schema_tables; table < schema_tables + SCHEMA_TABLE_COUNT;
         table++) {
        if (table->has_costs != (costs != NULL)) continue;
        const uint32_t *cost_sets = costs ? cost_sets_of_rows(costs, table) : NULL;
        if (table->part & SCHEMA_PARTS_IN_RUNS)
            runs_write(writer, table, cost_sets);
        else
            write_table(writer, table, cost_sets);
    }
}

static void *find_cost_sets(void *profile) {
    return cost_sets_find(profile);
}

static void add_info(DatabaseWriter *writer, const char *key, const char *value) {
    g_autoptr(sqlite3_stmt) statement = database_prepare(writer, "INSERT INTO info VALUES (?, ?)");
    sqlite3_bind_text(statement, 1, key, -1, NULL);
    sqlite3_bind_text(statement, 2, value, -1, NULL);
    database_insert(writer, statement);
}

static void write_info(DatabaseWriter *writer) {
    const Profile *profile = writer->profile;
    database_execute(writer, "CREATE TABLE info (key TEXT, value TEXT)");
    add_info(writer, "writer", "misscope " MISSCOPE_VERSION);
    for (int i = 0; i < SCHEMA_INFO_COUNT; i++)
        add_info(writer, schema_info[i].key,
                 G_STRUCT_MEMBER(const char *, profile, schema_info[i].offset));
    if (profile->omits_sources) add_info(writer, "sources", "omitted");
    if (profile->only_lines_have_data) add_info(writer, "data", "cachelines");
    add_info(writer, "complete", profile->warnings.incomplete ? "false" : "true");
    for (guint i = 0; i < warnings_count(&profile->warnings); i++)
        add_info(writer, "warning", warnings_at(&profile->warnings, i));
    for (guint i = 0; i < profile->notes->len; i++)
        add_info(writer, "note", profile->notes->pdata[i]);
}

static void write_sources(DatabaseWriter *writer) {
    database_execute(writer,
                     "CREATE TABLE sources (file INTEGER PRIMARY KEY REFERENCES files, text BLOB)");
    g_autoptr(sqlite3_stmt) statement =
        database_prepare(writer, "INSERT INTO sources VALUES (?, ?)");
    for (uint32_t file = 0; file < writer->profile->files.count; file++) {
        GBytes *text = g_hash_table_lookup(writer->profile->texts, GUINT_TO_POINTER(file));
        if (!text) continue;
        sqlite3_bind_int64(statement, 1, file);
        sqlite3_bind_blob64(statement, 2, g_bytes_get_data(text, NULL), g_bytes_get_size(text),
                            NULL);
        database_insert(writer, statement);
    }
}

// For people's own queries: the sites, with names in place of ids.
static void write_costs_view(DatabaseWriter *writer) {
    sqlite3_str *sql = sqlite3_str_new(NULL);
    sqlite3_str_appendall(sql,
                          "CREATE VIEW costs AS SELECT t.name AS command, t.pid, t.tid,"
                          " o.path AS dso, f.name AS symbol, i.address, p.path AS file, l.line");
    for (uint32_t event = 0; event < writer->profile->events.count; event++)
        sqlite3_str_appendf(sql, ", s.e%u AS \"%w\"", event,
                            profile_event(writer->profile, event)->name);
    sqlite3_str_appendall(
        sql, " FROM sites s JOIN threads t ON t.id = s.thread"
             " JOIN instructions i ON i.id = s.instruction JOIN functions f ON f.id = i.function"
             " JOIN objects o ON o.id = f.object JOIN locations l ON l.id = i.location"
             " JOIN files p ON p.id = l.file");
    database_check(writer, sqlite3_str_errcode(sql));
    database_execute(writer, sqlite3_str_value(sql));
    sqlite3_free(sqlite3_str_finish(sql));
}

// Returns NULL, or why it failed. The file is a temporary one that nobody sees until it is whole,
// so it needs no journal.
static const char *write_database(const Profile *profile, const char *path) {
    DatabaseWriter writer = {.profile = profile};
    database_check(&writer, schema_open_database(path, SQLITE_OPEN_READWRITE, &writer.database));
    g_autofree char *begin =
        g_strdup_printf("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; BEGIN;"
                        "PRAGMA application_id = %d; PRAGMA user_version = %d",
                        SCHEMA_APPLICATION_ID, SCHEMA_VERSION);
    database_execute(&writer, begin);
    // Finding the sets takes about as long as writing all that does not need them.
    GThread *finder = g_thread_new("cost sets", find_cost_sets, (void *)profile);
    write_info(&writer);
    write_tables(&writer, NULL);
    code_frames_write(&writer);
    write_sources(&writer);
    timeline_write(&writer);
    CostSets *costs = g_thread_join(finder);
    cost_sets_write(&writer, costs);
    write_tables(&writer, costs);
    cost_sets_free(costs);
    write_costs_view(&writer);
    database_execute(&writer, "COMMIT");
    sqlite3_close(writer.database);
    if (writer.status == SQLITE_OK) return NULL;
    return writer.system_error ? error_write_reason(writer.system_error)
                               : sqlite3_errstr(writer.status);
}

// The files of which the profile holds copies. It is kept as private as they are.
static GPtrArray *source_paths(const Profile *profile) {
    GPtrArray *paths = g_ptr_array_new();
    for (uint32_t file = 1; file < profile->files.count; file++)
        if (g_hash_table_contains(profile->texts, GUINT_TO_POINTER(file)))
            g_ptr_array_add(paths, (char *)profile_file(profile, file)->path);
    for (uint32_t binary = 1; binary < profile->binaries.count; binary++)
        g_ptr_array_add(paths, (char *)profile_code_copied_from(profile, binary));
    return paths;
}

bool profile_write(const Profile *profile, const char *path, GError **error) {
    g_assert(!profile->store);
    g_autoptr(GPtrArray) sources = source_paths(profile);
    g_autoptr(AtomicFile) file = atomic_file_begin(path, sources, error);
    if (!file) return false;
    atomic_file_keep_previous(file, PROFILE_PREVIOUS_SUFFIX);
    const char *failure = write_database(profile, atomic_file_temporary_path(file));
    return failure ? atomic_file_fail(file, failure, error) : atomic_file_commit(file, error);
}
