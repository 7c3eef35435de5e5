// Writes to an SQLite database, and keeps the first failure. Every step after that does nothing, so
// callers need to look only at the end.
#pragma once

#include "profile/schema.h"

typedef struct {
    const Profile *profile;
    sqlite3 *database;
    int status;       // SQLITE_OK, or the first failure
    int system_error; // errno of that failure, or 0
} DatabaseWriter;

// Takes note of what a call of SQLite returned.
void database_check(DatabaseWriter *writer, int status);
void database_execute(DatabaseWriter *writer, const char *sql);
// NULL after a failure, which SQLite's binding functions accept.
sqlite3_stmt *database_prepare(DatabaseWriter *writer, const char *sql);
// Runs the statement, and leaves it ready for the next row with its bindings.
void database_insert(DatabaseWriter *writer, sqlite3_stmt *statement);
