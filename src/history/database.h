// The history: benchmark results by commit, in a SQLite file that docs/internals/history-format.md
// describes. This module opens the file and runs SQL on it. store.h adds results; commits.h,
// series.h and points.h read them.
//
// Results are only ever added, in transactions that are on disk when they return. So a killed
// process or a full disk loses nothing that was stored before. Any number of processes may have the
// file open, and wait for each other. One History is for one thread.
#pragma once

#include "format/results/result.h"

#include <sqlite3.h>

#define HISTORY_DEFAULT_PATH "misscope.db"

typedef struct History History;
typedef enum { HISTORY_MUST_EXIST, HISTORY_MAY_CREATE } HistoryMode;

History *history_open(const char *path, HistoryMode mode, GError **error);
void history_close(History *history);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(History, history_close)

// A statement that is ready to be bound, or NULL. `sql` is a constant, which is prepared only once.
sqlite3_stmt *history_statement(History *history, const char *sql, GError **error);

// Sets `error` from SQLite's last failure, and returns false. `verb` is "read" or "write".
bool history_fail(const History *history, const char *verb, GError **error);

// The text must last until the statement has run. NULL is bound as "".
void history_bind_text(sqlite3_stmt *statement, int parameter, const char *text);

// Binds the eight parameters of this condition on the table `series`.
void history_bind_series(sqlite3_stmt *statement, const SeriesKey *key);
#define HISTORY_SERIES_MATCHES                                                                     \
    "benchmark = ?1 AND metric = ?2 AND unit = ?3 AND better = ?4 AND origin = ?5 AND "            \
    "machine = ?6 AND cpu_model = ?7 AND model_revision = ?8"

// Copies that last as long as the History. Equal texts are one pointer, and NULL becomes "".
const char *history_keep_text(History *history, const char *text);
const char *history_column_text(History *history, sqlite3_stmt *row, int column);

// Runs `work` with the lock for writing, and keeps all of its changes or none. The first change
// upgrades a file of an earlier version.
typedef bool HistoryWork(History *history, void *data, GError **error);
bool history_transact(History *history, HistoryWork *work, void *data, GError **error);
