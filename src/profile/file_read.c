#include "profile/file_read.h"

#include "base/error.h"
#include "model/revision.h"
#include "profile/builder.h"
#include "profile/code_frames.h"
#include "profile/runs_read.h"
#include "profile/schema.h"
#include "profile/timeline_file.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

typedef struct {
    ProfileStore store;
    char *path;
    sqlite3 *database;
    uint32_t version;
    struct {
        uint64_t row_count;
        bool has_rows, has_column[2 * PROFILE_MAX_EVENTS];
    } tables[SCHEMA_TABLE_COUNT];
    StoredCostSets cost_sets;
    CodeFrame last_frame;
    bool is_damaged; // a table may be half read
} FileStore;

// The first bytes of an SQLite file. Numbers are big-endian.
typedef struct {
    char magic[16];
    uint16_t page_size; // 1 stands for 65536
    uint8_t unused1[10];
    uint32_t page_count;
    uint8_t unused2[28];
    uint32_t user_version, unused3, application_id;
} SqliteHeader;

static bool truncated(const char *path, uint64_t size, uint64_t whole_size, GError **error) {
    return error_set(error, ERROR_BAD_INPUT,
                     "%s is truncated: it has %" G_GUINT64_FORMAT " of %s%" G_GUINT64_FORMAT
                     " bytes. Copy or record it again",
                     path, size, size < sizeof(SqliteHeader) ? "at least " : "", whole_size);
}

// SQLite would report each of these faults as just a malformed database, if it noticed them at all.
static bool check_header(const char *path, uint32_t *version, GError **error) {
    SqliteHeader header = {0};
    struct stat status;
    FILE *stream = stat(path, &status) == 0 ? fopen(path, "re") : NULL;
    if (!stream)
        return error_set(error, ERROR_BAD_INPUT, "cannot read %s: %s", path, g_strerror(errno));
    size_t size = fread(&header, 1, sizeof header, stream);
    fclose(stream);
    if (!profile_file_matches(header.magic, size))
        return error_set(error, ERROR_BAD_INPUT, "%s is not a misscope profile", path);
    if (size < sizeof header) return truncated(path, size, sizeof header, error);
    if (GUINT32_FROM_BE(header.application_id) != SCHEMA_APPLICATION_ID)
        return error_set(error, ERROR_BAD_INPUT,
                         "%s is not a misscope profile, but an SQLite database of another kind",
                         path);
    *version = GUINT32_FROM_BE(header.user_version);
    if (*version > SCHEMA_VERSION)
        return error_set(error, ERROR_BAD_INPUT,
                         "%s is from a newer misscope: its format is version %u, and this one "
                         "reads up to version %d. Upgrade misscope",
                         path, *version, SCHEMA_VERSION);
    uint64_t page_size = GUINT16_FROM_BE(header.page_size);
    uint64_t whole_size = (page_size == 1 ? 65536 : page_size) * GUINT32_FROM_BE(header.page_count);
    if ((uint64_t)status.st_size >= whole_size) return true;
    return truncated(path, (uint64_t)status.st_size, whole_size, error);
}

bool profile_file_matches(const char *head, size_t size) {
    static const char magic[] = "SQLite format 3";
    return size && memcmp(head, magic, MIN(size, sizeof magic)) == 0;
}

// Sets the error, and returns false. With no `problem`, it gives SQLite's last error.
static bool damaged(FileStore *file, const char *table, const char *problem, GError **error) {
    return error_set(error, ERROR_BAD_INPUT,
                     "%s is damaged: reading its table '%s' found: %s. Copy or record it again",
                     file->path, table, problem ? problem : sqlite3_errmsg(file->database));
}

// NULL on failure, which sqlite3_step() then reports.
static sqlite3_stmt *prepare(FileStore *file, const char *sql) {
    sqlite3_stmt *statement = NULL;
    sqlite3_prepare_v2(file->database, sql, -1, &statement, NULL);
    return statement;
}

static const char *column_text(Profile *profile, sqlite3_stmt *statement, int at) {
    return profile_text(profile, (const char *)sqlite3_column_text(statement, at));
}

// For NULL, a number that is above every 32-bit field.
static uint64_t row_count_of(const FileStore *file, const char *table) {
    for (int i = 0; table && i < SCHEMA_TABLE_COUNT; i++)
        if (strcmp(schema_tables[i].name, table) == 0) return file->tables[i].row_count;
    return (uint64_t)UINT32_MAX + 1;
}

// One pass over a table of the file.
typedef struct {
    const SchemaTable *schema;
    ProfileTable *rows;
    sqlite3_stmt
        *statement; // selects the id, the fields if they are wanted, then the costs or their set
    int field_count;
    uint64_t limits[SCHEMA_MAX_FIELDS]; // each 32-bit field must be below this
    bool is_own_id[SCHEMA_MAX_FIELDS];  // refers to an earlier row of the same table
    GArray *columns;                    // of costs, as uint32_t
} TableScan;

// A word that someone's own SQL has put there says nothing that we know.
static Origin origin_in_file(const char *word) {
    Origin origin = ORIGIN_MEASURED;
    while (origin < ORIGIN_IMPORTED && !g_str_equal(word, origin_name(origin))) origin++;
    return origin;
}

// Appends the statement's current row. False if it refers to a row that is not there.
static bool read_fields(Profile *profile, const TableScan *scan, uint32_t id) {
    g_assert(scan->rows->row_size <= SCHEMA_MAX_FIELDS * sizeof(uint64_t));
    uint64_t row[SCHEMA_MAX_FIELDS] = {0};
    for (int i = 0; i < scan->field_count; i++) {
        const SchemaField *field = &scan->schema->fields[i];
        if (field->type == FIELD_TEXT) {
            const char *text = column_text(profile, scan->statement, i + 1);
            memcpy((char *)row + field->offset, &text, sizeof text);
            continue;
        }
        if (field->type == FIELD_ORIGIN) {
            Origin origin = origin_in_file(column_text(profile, scan->statement, i + 1));
            memcpy((char *)row + field->offset, &origin, sizeof origin);
            continue;
        }
        uint64_t value = (uint64_t)sqlite3_column_int64(scan->statement, i + 1);
        if (field->type == FIELD_U64) {
            row[field->offset / sizeof *row] = value;
            continue;
        }
        if (value >= (scan->is_own_id[i] ? MAX(id, 1) : scan->limits[i])) return false;
        memcpy((char *)row + field->offset, &(uint32_t){(uint32_t)value}, sizeof(uint32_t));
    }
    profile_table_append(scan->rows, row);
    return true;
}

static bool read_costs(const FileStore *file, const TableScan *scan, uint32_t id) {
    const int first = 1 + scan->field_count;
    if (file->version >= 2 && scan->columns->len)
        return cost_sets_add(&file->cost_sets,
                             (uint64_t)sqlite3_column_int64(scan->statement, first), scan->columns,
                             scan->rows, id);
    for (guint i = 0; i < scan->columns->len; i++)
        profile_table_add(scan->rows, id, g_array_index(scan->columns, uint32_t, i),
                          (uint64_t)sqlite3_column_int64(scan->statement, first + (int)i));
    return true;
}

static bool run_scan(Profile *profile, const TableScan *scan, GError **error) {
    FileStore *file = (FileStore *)profile->store;
    const char *name = scan->schema->name;
    uint64_t row_count = row_count_of(file, name);
    uint32_t id = 0;
    int status;
    for (; (status = sqlite3_step(scan->statement)) == SQLITE_ROW; id++) {
        if (id == row_count || sqlite3_column_int64(scan->statement, 0) != id) break;
        if (scan->field_count && !read_fields(profile, scan, id))
            return damaged(file, name, "a reference to a row that is not there", error);
        if (!read_costs(file, scan, id))
            return damaged(file, name, "a reference to costs that are not there", error);
    }
    if (status != SQLITE_ROW && status != SQLITE_DONE) return damaged(file, name, NULL, error);
    return (status == SQLITE_DONE && id == row_count) || damaged(file, name, "missing rows", error);
}

// The events of older files have no intervals.
static bool has_field(const FileStore *file, const TableScan *scan, const SchemaField *field) {
    return (!g_str_equal(field->name, "low") && !g_str_equal(field->name, "high")) ||
           sqlite3_table_column_metadata(file->database, NULL, scan->schema->name, field->name,
                                         NULL, NULL, NULL, NULL, NULL) == SQLITE_OK;
}

static void select_fields(const FileStore *file, TableScan *scan, GString *sql) {
    for (const SchemaField *field = scan->schema->fields; field->name; field++) {
        g_string_append_printf(sql, ", %s", has_field(file, scan, field) ? field->name : "0");
        scan->limits[scan->field_count] = row_count_of(file, field->references);
        scan->is_own_id[scan->field_count++] = !g_strcmp0(field->references, scan->schema->name);
    }
    profile_table_clear(scan->rows);
}

static bool is_in_runs(const FileStore *file, const SchemaTable *schema) {
    return file->version >= 2 && (schema->part & SCHEMA_PARTS_IN_RUNS);
}

static SchemaName stored_name(const FileStore *file, const SchemaTable *schema) {
    SchemaName name = schema_stored_name(schema);
    if (file->version < 2) g_strlcpy(name.text, schema->name, sizeof name.text);
    return name;
}

static bool scan_runs(FileStore *file, const TableScan *scan, GError **error) {
    RunsRequest request = {file->database,
                           scan->schema,
                           scan->rows,
                           row_count_of(file, scan->schema->name),
                           scan->field_count ? scan->limits : NULL,
                           scan->columns,
                           &file->cost_sets};
    const char *problem = NULL;
    return runs_read(&request, &problem) || damaged(file, scan->schema->name, problem, error);
}

// Fetches whatever is still missing of a table's rows and of these events' costs, in one pass.
static bool load_table(Profile *profile, int table, const uint32_t *events, uint32_t event_count,
                       GError **error) {
    FileStore *file = (FileStore *)profile->store;
    const SchemaTable *schema = &schema_tables[table];
    g_autoptr(GArray) wanted = schema_cost_columns(profile, schema, events, event_count);
    g_autoptr(GArray) missing = g_array_new(false, false, sizeof(uint32_t));
    TableScan scan = {schema, G_STRUCT_MEMBER_P(profile, schema->offset), .columns = missing};
    g_autoptr(GString) sql = g_string_new("SELECT id");
    if (!file->tables[table].has_rows) select_fields(file, &scan, sql);
    file->tables[table].has_rows = true;
    for (guint i = 0; i < wanted->len; i++) {
        uint32_t column = g_array_index(wanted, uint32_t, i);
        if (file->tables[table].has_column[column]) continue;
        file->tables[table].has_column[column] = true;
        g_array_append_val(missing, column);
        if (file->version < 2) schema_append_column(sql, column);
    }
    if (!scan.field_count && !missing->len) return true;
    if (file->version >= 2 && missing->len) {
        const char *problem = NULL;
        if (!cost_sets_load(&file->cost_sets, file->database, missing, &problem))
            return damaged(file, "cost_sets", problem, error);
        g_string_append(sql, ", cost_set");
    }
    if (is_in_runs(file, schema)) return scan_runs(file, &scan, error);
    g_string_append_printf(sql, " FROM %s ORDER BY id", stored_name(file, schema).text);
    g_autoptr(sqlite3_stmt) statement = scan.statement = prepare(file, sql->str);
    return statement ? run_scan(profile, &scan, error) : damaged(file, schema->name, NULL, error);
}

// Older files lack some tables. Those keep the one row of a new profile.
static bool has_table(const FileStore *file, int table) {
    const SchemaTable *first = schema_tables; // of the same part, which has all or none
    while (first->part != schema_tables[table].part) first++;
    return !(first->part & (PROFILE_CACHELINES | PROFILE_TYPES | PROFILE_TRIALS | PROFILE_LIMITS |
                            PROFILE_HEAP)) ||
           sqlite3_table_column_metadata(file->database, NULL, first->name, NULL, NULL, NULL, NULL,
                                         NULL, NULL) == SQLITE_OK;
}

static bool load(Profile *profile, ProfileParts parts, const uint32_t *events, uint32_t event_count,
                 GError **error) {
    FileStore *file = (FileStore *)profile->store;
    if (file->is_damaged) return error_set(error, ERROR_BAD_INPUT, "%s is damaged", file->path);
    for (int table = 0; table < SCHEMA_TABLE_COUNT && !file->is_damaged; table++)
        if (schema_tables[table].part & parts && has_table(file, table))
            file->is_damaged = !load_table(profile, table, events, event_count, error);
    return !file->is_damaged;
}

static bool load_code(Profile *profile, uint32_t function, GError **error) {
    FileStore *file = (FileStore *)profile->store;
    const char *problem = NULL;
    if (file->version >= 2)
        return code_frames_read(file->database, &file->last_frame, profile, function, &problem) ||
               damaged(file, "code", problem, error);
    g_autoptr(sqlite3_stmt) statement =
        prepare(file, "SELECT address, bytes FROM code WHERE function = ?");
    sqlite3_bind_int64(statement, 1, function);
    int status;
    while ((status = sqlite3_step(statement)) == SQLITE_ROW) {
        const void *bytes = sqlite3_column_blob(statement, 1);
        profile_add_code(profile, function, (uint64_t)sqlite3_column_int64(statement, 0), bytes,
                         (size_t)sqlite3_column_bytes(statement, 1));
    }
    return status == SQLITE_DONE || damaged(file, "code", NULL, error);
}

static bool load_text(Profile *profile, uint32_t source_file, GError **error) {
    FileStore *file = (FileStore *)profile->store;
    g_autoptr(sqlite3_stmt) statement = prepare(file, "SELECT text FROM sources WHERE file = ?");
    sqlite3_bind_int64(statement, 1, source_file);
    int status = sqlite3_step(statement);
    if (status != SQLITE_ROW) return status == SQLITE_DONE || damaged(file, "sources", NULL, error);
    const void *text = sqlite3_column_blob(statement, 0);
    g_hash_table_insert(profile->texts, GUINT_TO_POINTER(source_file),
                        g_bytes_new(text, (gsize)sqlite3_column_bytes(statement, 0)));
    return true;
}

static bool load_timeline(Profile *profile, GError **error) {
    FileStore *file = (FileStore *)profile->store;
    const uint64_t row_counts[] = {[TIMELINE_SITES] = row_count_of(file, "sites"),
                                   [TIMELINE_PATHS] = row_count_of(file, "paths")};
    const char *problem = NULL;
    return timeline_read(file->database, row_counts, &profile->timeline, &problem) ||
           damaged(file, "timeline", problem, error);
}

static void close_file(ProfileStore *store) {
    FileStore *file = (FileStore *)store;
    sqlite3_close(file->database);
    cost_sets_clear(&file->cost_sets);
    g_free(file->last_frame.bytes);
    g_free(file->path);
    g_free(file);
}

static bool read_info(Profile *profile, FileStore *file, GError **error) {
    g_autoptr(sqlite3_stmt) statement = prepare(file, "SELECT key, value FROM info ORDER BY rowid");
    int status;
    while ((status = sqlite3_step(statement)) == SQLITE_ROW) {
        const char *key = column_text(profile, statement, 0);
        const char *value = column_text(profile, statement, 1);
        if (strcmp(key, "sources") == 0) profile->omits_sources = strcmp(value, "omitted") == 0;
        if (strcmp(key, "data") == 0)
            profile->only_lines_have_data = strcmp(value, "cachelines") == 0;
        if (strcmp(key, "complete") == 0) profile->warnings.incomplete = strcmp(value, "true") != 0;
        if (strcmp(key, "warning") == 0) warnings_add(&profile->warnings, "%s", value);
        if (strcmp(key, "note") == 0) profile_add_note(profile, "%s", value);
        for (int i = 0; i < SCHEMA_INFO_COUNT; i++)
            if (strcmp(key, schema_info[i].key) == 0)
                G_STRUCT_MEMBER(const char *, profile, schema_info[i].offset) = value;
    }
    if (*profile->model_file && !*profile->model_revision)
        profile->model_revision = profile_text(profile, MODEL_FIRST_REVISION);
    return status == SQLITE_DONE || damaged(file, "info", NULL, error);
}

static bool count_rows(FileStore *file, GError **error) {
    for (int table = 0; table < SCHEMA_TABLE_COUNT; table++) {
        if (!has_table(file, table)) continue;
        const char *name = schema_tables[table].name;
        g_autofree char *sql = is_in_runs(file, &schema_tables[table])
                                   ? runs_count_query(&schema_tables[table])
                                   : g_strdup_printf("SELECT max(id) + 1 FROM %s",
                                                     stored_name(file, &schema_tables[table]).text);
        g_autoptr(sqlite3_stmt) statement = prepare(file, sql);
        if (sqlite3_step(statement) != SQLITE_ROW) return damaged(file, name, NULL, error);
        int64_t count = sqlite3_column_int64(statement, 0);
        if (count < 1 || count > (strcmp(name, "events") ? INT32_MAX : PROFILE_MAX_EVENTS))
            return damaged(file, name, count < 1 ? "no rows" : "too many rows", error);
        file->tables[table].row_count = (uint64_t)count;
    }
    return true;
}

static bool open_database(FileStore *file, GError **error) {
    if (schema_open_database(file->path, SQLITE_OPEN_READONLY, &file->database) != SQLITE_OK)
        return error_set(error, ERROR_BAD_INPUT, "cannot open %s: %s", file->path,
                         sqlite3_errmsg(file->database));
    // The file may be a stranger's: no SQL that it holds is run.
    sqlite3_db_config(file->database, SQLITE_DBCONFIG_ENABLE_VIEW, 0, NULL);
    sqlite3_db_config(file->database, SQLITE_DBCONFIG_TRUSTED_SCHEMA, 0, NULL);
    sqlite3_exec(file->database, "PRAGMA cell_size_check = ON", NULL, NULL, NULL);
    return true;
}

Profile *profile_open(const char *path, GError **error) {
    uint32_t version = 0;
    if (!check_header(path, &version, error)) return NULL;
    g_autoptr(Profile) profile = profile_new();
    FileStore *file = g_new0(FileStore, 1);
    file->store = (ProfileStore){load, load_code, load_text, close_file, load_timeline};
    file->path = g_strdup(path);
    file->version = version;
    cost_sets_init(&file->cost_sets);
    profile->store = &file->store;
    if (!open_database(file, error) || !read_info(profile, file, error) || !count_rows(file, error))
        return NULL;
    for (int table = 0; table < SCHEMA_TABLE_COUNT; table++)
        if (!schema_tables[table].part && !load_table(profile, table, NULL, 0, error)) return NULL;
    profile->has_paths = row_count_of(file, "paths") > 1;
    profile->has_calls = profile->has_paths || row_count_of(file, "calls") > 1;
    return g_steal_pointer(&profile);
}
