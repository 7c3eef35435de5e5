#include "history/store.h"

#include "base/error.h"

#include <math.h>

typedef struct {
    const Result *results;
    size_t count, added;
} ResultsToAdd;

// Runs a statement to its end. `first` gets the first column of its row, or 0 if it has none.
static bool run(History *history, sqlite3_stmt *statement, int64_t *first, GError **error) {
    int status;
    if (first) *first = 0;
    while ((status = sqlite3_step(statement)) == SQLITE_ROW)
        if (first) *first = sqlite3_column_int64(statement, 0);
    return status == SQLITE_DONE || history_fail(history, "write", error);
}

// What git says of a commit, which comes with a depth, replaces what a file said.
static bool store_commit(History *history, const Commit *commit, int64_t *id, GError **error) {
    static const char upsert[] =
        "INSERT INTO commits (hash, subject, date, depth) VALUES (?1, ?2, ?3, ?4) "
        "ON CONFLICT (hash) DO UPDATE SET subject = ?2, date = iif(?4 > 0, ?3, date), depth = ?4 "
        "WHERE depth = 0 AND (?4 > 0 OR (subject = '' AND ?2 <> ''))";
    sqlite3_stmt *insert = history_statement(history, upsert, error);
    if (!insert) return false;
    sqlite3_stmt *select =
        history_statement(history, "SELECT id FROM commits WHERE hash = ?1", error);
    if (!select) return false;
    history_bind_text(insert, 1, commit->hash);
    history_bind_text(insert, 2, commit->subject);
    sqlite3_bind_int64(insert, 3, commit->date_s);
    sqlite3_bind_int64(insert, 4, commit->depth);
    history_bind_text(select, 1, commit->hash);
    return run(history, insert, NULL, error) && run(history, select, id, error);
}

static bool store_series(History *history, const SeriesKey *key, int64_t *id, GError **error) {
    static const char *const attempts[] = {
        "SELECT id FROM series WHERE " HISTORY_SERIES_MATCHES,
        "INSERT INTO series (benchmark, metric, unit, better, origin, machine, cpu_model, "
        "model_revision) "
        "VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8) RETURNING id",
    };
    *id = 0;
    for (size_t i = 0; !*id && i < G_N_ELEMENTS(attempts); i++) {
        sqlite3_stmt *statement = history_statement(history, attempts[i], error);
        if (!statement) return false;
        history_bind_series(statement, key);
        if (!run(history, statement, id, error)) return false;
    }
    return true;
}

// `id` becomes 0 if the toolchain is not known.
static bool store_toolchain(History *history, const char *toolchain, int64_t *id, GError **error) {
    static const char *const attempts[] = {
        "SELECT id FROM toolchains WHERE toolchain = ?1",
        "INSERT INTO toolchains (toolchain) VALUES (?1) RETURNING id",
    };
    *id = 0;
    for (size_t i = 0; toolchain && *toolchain && !*id && i < G_N_ELEMENTS(attempts); i++) {
        sqlite3_stmt *statement = history_statement(history, attempts[i], error);
        if (!statement) return false;
        history_bind_text(statement, 1, toolchain);
        if (!run(history, statement, id, error)) return false;
    }
    return true;
}

typedef struct {
    int64_t series, commit, toolchain;
} ResultIds;

static void bind_terms(sqlite3_stmt *statement, int first, const JudgingTerms *terms) {
    sqlite3_bind_int64(statement, first++, terms->scope);
    sqlite3_bind_int64(statement, first++, terms->role);
    sqlite3_bind_double(statement, first++, terms->threshold);
    sqlite3_bind_int64(statement, first++, (int64_t)terms->entries);
    sqlite3_bind_int64(statement, first++, (int64_t)terms->first_entries);
    sqlite3_bind_double(statement, first++, terms->first_value);
    sqlite3_bind_double(statement, first++, terms->instructions);
    sqlite3_bind_double(statement, first++, terms->first_instructions);
    sqlite3_bind_double(statement, first, terms->margin);
}

#define TERM_PARAMETERS "?12, ?13, ?14, ?15, ?16, ?17, ?18, ?19, ?20"

// Runs a statement whose parameters are the result's fields: 1 series_id, 2 commit_id,
// 3 configuration, 4 status, 5 message, 6 value, 7 repeats, 8 in_trend and 9 toolchain_id. Those
// that write go on to 10 spread, 11 source, and the terms from 12.
static bool run_on_result(History *history, const char *sql, const Result *result, ResultIds ids,
                          int64_t *first, GError **error) {
    sqlite3_stmt *statement = history_statement(history, sql, error);
    if (!statement) return false;
    sqlite3_bind_int64(statement, 1, ids.series);
    sqlite3_bind_int64(statement, 2, ids.commit);
    history_bind_text(statement, 3, result->configuration);
    history_bind_text(statement, 4, result_status_name(result->status));
    history_bind_text(statement, 5, result->message);
    if (result->status == RESULT_OK)
        sqlite3_bind_double(statement, 6, result->value);
    else
        sqlite3_bind_null(statement, 6);
    sqlite3_bind_int64(statement, 7, MAX(result->repeats, 1));
    sqlite3_bind_int(statement, 8, !result->off_trend);
    sqlite3_bind_int64(statement, 9, ids.toolchain);
    if (sqlite3_bind_parameter_count(statement) > 9) {
        sqlite3_bind_double(statement, 10, isfinite(result->spread) ? result->spread : 0);
        history_bind_text(statement, 11, result->source);
        bind_terms(statement, 12, &result->terms);
    }
    return run(history, statement, first, error);
}

// Older versions stored imported results without their variant.
#define SAME_RESULT                                                                                \
    "series_id = ?1 AND commit_id = ?2 AND (configuration = ?3 OR (configuration = '' AND "        \
    "instr(?3, '" HISTORY_VARIANT_PREFIX "') = 1)) AND status = ?4 AND "                           \
    "message = ?5 AND value IS ?6 AND repeats = ?7 AND toolchain_id IS nullif(?9, 0)"

static bool store_result(History *history, const Result *result, ResultIds ids, size_t *added,
                         GError **error) {
    int64_t is_present = 0;
    if (!run_on_result(history, "SELECT 1 FROM results WHERE " SAME_RESULT, result, ids,
                       &is_present, error))
        return false;
    // A trend is judged by the suite's present terms, so a result that is reused takes those.
    if (is_present)
        return result->off_trend ||
               run_on_result(history,
                             "UPDATE results SET (in_trend, " HISTORY_TERM_COLUMNS
                             ") = (1, " TERM_PARAMETERS ") WHERE " SAME_RESULT
                             " AND (in_trend, " HISTORY_TERM_COLUMNS ") <> (1, " TERM_PARAMETERS
                             ")",
                             result, ids, NULL, error);
    ++*added;
    return run_on_result(
        history,
        "INSERT INTO results VALUES (?1, ?2, (SELECT coalesce(max(number), 0) + 1 FROM results "
        "WHERE series_id = ?1 AND commit_id = ?2), ?3, ?4, ?5, ?6, ?10, ?7, ?8, ?11, nullif(?9, "
        "0), " TERM_PARAMETERS ")",
        result, ids, NULL, error);
}

static bool store_results(History *history, void *data, GError **error) {
    ResultsToAdd *addition = data;
    ResultIds ids = {0};
    for (size_t i = 0; i < addition->count; i++) {
        const Result *result = &addition->results[i];
        if (result->status == RESULT_OK && !isfinite(result->value))
            return error_set(error, ERROR_FAILED, "the %s of %s is not a finite number",
                             result->series.metric, result->series.benchmark);
        bool same_commit = i > 0 && result->commit.hash == result[-1].commit.hash;
        if ((!same_commit && !store_commit(history, &result->commit, &ids.commit, error)) ||
            !store_series(history, &result->series, &ids.series, error) ||
            !store_toolchain(history, result->toolchain, &ids.toolchain, error) ||
            !store_result(history, result, ids, &addition->added, error))
            return false;
    }
    return true;
}

bool history_add(History *history, const Result *results, size_t count, size_t *added,
                 GError **error) {
    ResultsToAdd addition = {results, count, 0};
    if (!history_transact(history, store_results, &addition, error)) return false;
    if (added) *added = addition.added;
    return true;
}

// The test for '' lets SQLite use the index `imports`, which leaves such rows out.
bool history_find_imported_file(History *history, const char *digest, const char **hash,
                                GError **error) {
    sqlite3_stmt *row = history_statement(history,
                                          "SELECT hash FROM results JOIN commits ON id = commit_id "
                                          "WHERE source = ?1 AND source <> '' LIMIT 1",
                                          error);
    if (!row) return false;
    history_bind_text(row, 1, digest);
    int status;
    *hash = NULL;
    while ((status = sqlite3_step(row)) == SQLITE_ROW) *hash = history_column_text(history, row, 0);
    return status == SQLITE_DONE || history_fail(history, "read", error);
}
