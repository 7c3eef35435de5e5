#include "profile/database_writer.h"

#include <errno.h>

void database_check(DatabaseWriter *writer, int status) {
    if (writer->status != SQLITE_OK || status == SQLITE_OK || status == SQLITE_DONE) return;
    writer->status = status;
    // sqlite3_system_errno() knows nothing of a write that failed during a commit.
    if (status == SQLITE_FULL)
        writer->system_error = ENOSPC;
    else
        sqlite3_file_control(writer->database, NULL, SQLITE_FCNTL_LAST_ERRNO,
                             &writer->system_error);
}

void database_execute(DatabaseWriter *writer, const char *sql) {
    if (writer->status == SQLITE_OK)
        database_check(writer, sqlite3_exec(writer->database, sql, NULL, NULL, NULL));
}

sqlite3_stmt *database_prepare(DatabaseWriter *writer, const char *sql) {
    sqlite3_stmt *statement = NULL;
    if (writer->status == SQLITE_OK)
        database_check(writer, sqlite3_prepare_v2(writer->database, sql, -1, &statement, NULL));
    return statement;
}

void database_insert(DatabaseWriter *writer, sqlite3_stmt *statement) {
    if (writer->status != SQLITE_OK) return;
    database_check(writer, sqlite3_step(statement));
    sqlite3_reset(statement);
}
