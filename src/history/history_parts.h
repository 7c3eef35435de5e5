// What the files behind history.h share.
#pragma once

#include "history/history.h"
#include "profile/schema.h"

struct History {
    char *path;
    sqlite3 *database;
    GHashTable *statements; // by the address of their SQL
    GStringChunk *texts;
    GArray *commits;            // Commit, in order; NULL until asked for
    GHashTable *commit_indices; // from a commit's id to its index there, plus 1
};

// The condition that the seven parameters of history_bind_series() set on the table `series`.
#define HISTORY_SERIES_MATCHES                                                                     \
    "benchmark = ?1 AND metric = ?2 AND unit = ?3 AND better = ?4 AND origin = ?5 AND "            \
    "machine = ?6 AND cpu_model = ?7"

// Sets `error` from SQLite's last failure, and returns false. `verb` is "read" or "write".
bool history_fail(const History *history, const char *verb, GError **error);

// A statement that is ready to be bound, or NULL. `sql` is a constant, which is prepared only once.
sqlite3_stmt *history_statement(History *history, const char *sql, GError **error);

// The text must last until the statement has run.
void history_bind_text(sqlite3_stmt *statement, int parameter, const char *text);
void history_bind_series(sqlite3_stmt *statement, const SeriesKey *key);

// A copy that the History owns. Equal texts are one pointer, and NULL is "".
const char *history_keep_text(History *history, sqlite3_stmt *row, int column);

// Runs `work` with the lock for writing, and keeps all of its changes or none.
typedef bool HistoryWork(History *history, void *data, GError **error);
bool history_transact(History *history, HistoryWork *work, void *data, GError **error);
