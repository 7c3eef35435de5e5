// The file keeps SQLite's rollback journal, not its write-ahead log. So it is one file at rest,
// which can be cached or copied, and it needs no shared memory.
#include "history/database.h"

#include "base/error.h"
#include "format/file_kind.h"
#include "history/tables.h"
#include "profile/schema.h"

struct History {
    char *path;
    sqlite3 *database;
    GHashTable *statements; // by the address of their SQL
    GStringChunk *texts;
    bool is_disguised; // the file is of version 1, and is read as if it were upgraded
};

enum {
    WAIT_FOR_LOCK_MINUTES = 10,
    CACHE_KIB = 65536, // an import by commit writes to every series' pages in turn
};

bool history_fail(const History *history, const char *verb, GError **error) {
    const char *path = history->path, *cause = sqlite3_errmsg(history->database);
    int system_error = sqlite3_system_errno(history->database);
    switch (sqlite3_errcode(history->database)) {
    case SQLITE_NOTADB:
        return error_set(error, ERROR_BAD_INPUT, "%s is not a history; name another file with --db",
                         path);
    case SQLITE_CORRUPT:
    case SQLITE_ERROR:
        return error_set(error, ERROR_BAD_INPUT,
                         "%s is damaged (%s); sqlite3's .recover may save its results", path,
                         cause);
    case SQLITE_CANTOPEN:
        return error_set(error, ERROR_BAD_INPUT, "cannot open the history %s: %s", path,
                         system_error ? g_strerror(system_error) : cause);
    case SQLITE_BUSY:
        return error_set(error, ERROR_FAILED,
                         "another process has kept %s locked for %d minutes; end it and try again",
                         path, WAIT_FOR_LOCK_MINUTES);
    default:
        return error_set(error, ERROR_FAILED, "cannot %s %s: %s; what it held before is unchanged",
                         verb, path, cause);
    }
}

sqlite3_stmt *history_statement(History *history, const char *sql, GError **error) {
    sqlite3_stmt *statement = g_hash_table_lookup(history->statements, sql);
    if (statement)
        sqlite3_reset(statement);
    else if (sqlite3_prepare_v2(history->database, sql, -1, &statement, NULL) == SQLITE_OK)
        g_hash_table_insert(history->statements, (void *)sql, statement);
    else
        history_fail(history, "read", error);
    return statement;
}

void history_bind_text(sqlite3_stmt *statement, int parameter, const char *text) {
    sqlite3_bind_text(statement, parameter, text ? text : "", -1, SQLITE_STATIC);
}

void history_bind_series(sqlite3_stmt *statement, const SeriesKey *key) {
    const char *texts[] = {
        key->benchmark,           key->metric,  key->unit,      direction_name(key->better),
        origin_name(key->origin), key->machine, key->cpu_model, key->model_revision};
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
        history_bind_text(statement, (int)i + 1, texts[i]);
}

const char *history_keep_text(History *history, const char *text) {
    return text && *text ? g_string_chunk_insert_const(history->texts, text) : "";
}

const char *history_column_text(History *history, sqlite3_stmt *row, int column) {
    return history_keep_text(history, (const char *)sqlite3_column_text(row, column));
}

static bool execute(History *history, const char *sql, GError **error) {
    return sqlite3_exec(history->database, sql, NULL, NULL, NULL) == SQLITE_OK ||
           history_fail(history, "write", error);
}

// A file is blank, and of version 0, when it is new or when its creator was killed.
static bool read_version(History *history, int *version, GError **error) {
    sqlite3_stmt *row =
        history_statement(history,
                          "SELECT application_id, user_version, (SELECT count(*) FROM "
                          "sqlite_schema) FROM pragma_application_id, pragma_user_version",
                          error);
    if (!row) return false;
    if (sqlite3_step(row) != SQLITE_ROW) return history_fail(history, "read", error);
    int application = sqlite3_column_int(row, 0);
    bool is_blank = application == 0 && sqlite3_column_int(row, 2) == 0;
    *version = is_blank ? 0 : sqlite3_column_int(row, 1);
    sqlite3_reset(row);
    if (is_blank) return true;
    if (application != HISTORY_APPLICATION_ID)
        return error_set(
            error, ERROR_BAD_INPUT, "%s is %s, not a history; name one with --db", history->path,
            application == SCHEMA_APPLICATION_ID ? "a profile" : "some other database");
    return (*version >= 1 && *version <= HISTORY_VERSION) ||
           error_set(
               error, ERROR_BAD_INPUT,
               "%s is a history of version %d, and this misscope knows only versions 1 to %d; "
               "use a newer misscope",
               history->path, *version, HISTORY_VERSION);
}

static bool upgrade_tables(History *history, G_GNUC_UNUSED void *data, GError **error) {
    int version = 0; // another process may have come first
    if (!read_version(history, &version, error)) return false;
    for (; version < HISTORY_VERSION; version++)
        if (!execute(history, history_upgrades[version], error)) return false;
    g_autofree char *marks = g_strdup_printf("PRAGMA application_id = %d; PRAGMA user_version = %d",
                                             HISTORY_APPLICATION_ID, HISTORY_VERSION);
    return execute(history, marks, error);
}

static void reset_statement(G_GNUC_UNUSED void *sql, void *statement, G_GNUC_UNUSED void *data) {
    sqlite3_reset(statement);
}

static bool upgrade_disguised(History *history, GError **error) {
    g_hash_table_foreach(history->statements, reset_statement, NULL);
    return execute(history, history_version_1_undisguise, error) &&
           upgrade_tables(history, NULL, error);
}

// An upgrade shuts earlier releases out of the file, so it is kept only if the work changed a row.
// Rolling it back also brings the disguise back.
bool history_transact(History *history, HistoryWork *work, void *data, GError **error) {
    if (!execute(history, "BEGIN IMMEDIATE", error)) return false;
    bool is_done = !history->is_disguised || upgrade_disguised(history, error);
    int changes_before = sqlite3_total_changes(history->database);
    is_done = is_done && work(history, data, error);
    bool is_needless =
        history->is_disguised && sqlite3_total_changes(history->database) == changes_before;
    if (is_done && !is_needless && execute(history, "COMMIT", error)) {
        history->is_disguised = false;
        return true;
    }
    sqlite3_exec(history->database, "ROLLBACK", NULL, NULL, NULL);
    return is_done && is_needless;
}

static bool refuse_absent(const char *path, GError **error) {
    return error_set(error, ERROR_BAD_INPUT,
                     "there is no history in %s; 'misscope bench' and 'misscope history import' "
                     "start one, and --db names another",
                     path);
}

static bool connect_to_file(History *history, HistoryMode mode, GError **error) {
    bool may_create = mode == HISTORY_MAY_CREATE;
    int version = 0;
    if (!may_create && !g_file_test(history->path, G_FILE_TEST_EXISTS))
        return refuse_absent(history->path, error);
    // Even a reader asks to write, if it may: it has to undo what a killed writer left.
    int flags = SQLITE_OPEN_READWRITE | (may_create ? SQLITE_OPEN_CREATE : 0);
    if (schema_open_database(history->path, flags, &history->database) != SQLITE_OK)
        return history_fail(history, "open", error);
    sqlite3_busy_timeout(history->database, WAIT_FOR_LOCK_MINUTES * 60 * 1000);
    if (!read_version(history, &version, error)) return false;
    if (version == 0 && !may_create) return refuse_absent(history->path, error);
    g_autofree char *settings = g_strdup_printf(
        "PRAGMA synchronous = EXTRA; PRAGMA temp_store = MEMORY; PRAGMA cache_size = -%d",
        CACHE_KIB);
    if (!execute(history, settings, error)) return false;
    if (version == HISTORY_VERSION) return true;
    if (version == 0) return history_transact(history, upgrade_tables, NULL, error);
    history->is_disguised = true;
    return execute(history, history_version_1_disguise, error);
}

static void finalize_statement(void *statement) {
    sqlite3_finalize(statement);
}

History *history_open(const char *path, HistoryMode mode, GError **error) {
    g_autoptr(History) history = g_new0(History, 1);
    history->path = g_strdup(path);
    history->statements = g_hash_table_new_full(NULL, NULL, NULL, finalize_statement);
    history->texts = g_string_chunk_new(4096);
    return connect_to_file(history, mode, error) ? g_steal_pointer(&history) : NULL;
}

void history_close(History *history) {
    g_hash_table_unref(history->statements);
    sqlite3_close(history->database);
    g_string_chunk_free(history->texts);
    g_free(history->path);
    g_free(history);
}
