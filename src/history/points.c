#include "base/numbers.h"
#include "base/sample.h"
#include "history/history_parts.h"
#include "history/series_identity.h"

#include <math.h>
#include <string.h>

static const char *column_text(sqlite3_stmt *row, int column) {
    const char *text = (const char *)sqlite3_column_text(row, column);
    return text ? text : "";
}

const char *history_keep_text(History *history, sqlite3_stmt *row, int column) {
    const char *text = column_text(row, column);
    return *text ? g_string_chunk_insert_const(history->texts, text) : "";
}

static bool column_is(sqlite3_stmt *row, int column, const char *word) {
    return strcmp(column_text(row, column), word) == 0;
}

typedef struct {
    int64_t id;
    Commit commit;
} StoredCommit;

// `stored` has the commits of no depth by date, then the others by depth. Dates merge the two.
static void put_in_order(History *history, const StoredCommit *stored, size_t count) {
    size_t shallow_count = 0;
    while (shallow_count < count && stored[shallow_count].commit.depth <= 0) shallow_count++;
    history->commits = g_array_new(false, false, sizeof(Commit));
    for (size_t shallow = 0, deep = shallow_count; shallow < shallow_count || deep < count;) {
        bool takes_deep =
            shallow == shallow_count ||
            (deep < count && stored[deep].commit.date_s <= stored[shallow].commit.date_s);
        const StoredCommit *next = &stored[takes_deep ? deep++ : shallow++];
        g_array_append_val(history->commits, next->commit);
        g_hash_table_insert(history->commit_indices, GSIZE_TO_POINTER(next->id),
                            GUINT_TO_POINTER(history->commits->len));
    }
}

const GArray *history_commits(History *history, GError **error) {
    if (history->commits) return history->commits;
    sqlite3_stmt *row = history_statement(
        history, "SELECT id, hash, subject, date, depth FROM commits ORDER BY depth, date, id",
        error);
    if (!row) return NULL;
    g_autoptr(GArray) stored = g_array_new(false, false, sizeof(StoredCommit));
    int status;
    while ((status = sqlite3_step(row)) == SQLITE_ROW) {
        StoredCommit each = {sqlite3_column_int64(row, 0),
                             {history_keep_text(history, row, 1),
                              history_keep_text(history, row, 2), sqlite3_column_int64(row, 3),
                              sqlite3_column_int64(row, 4)}};
        g_array_append_val(stored, each);
    }
    if (status == SQLITE_DONE)
        put_in_order(history, (const StoredCommit *)stored->data, stored->len);
    else
        history_fail(history, "read", error);
    return history->commits;
}

// The columns that read_results() wants, and their order: each commit's newest result first.
#define RESULT_COLUMNS "commit_id, configuration, status, message, value, spread, repeats"
#define RESULT_ORDER " ORDER BY commit_id DESC, number DESC"

// The configuration of every imported point.
static const char imported[] = "";

// A single result as a point. One whose commit has no index gets UINT32_MAX.
static Point read_result(History *history, sqlite3_stmt *row) {
    void *commit_id = GSIZE_TO_POINTER(sqlite3_column_int64(row, 0));
    Point point = {
        .commit = GPOINTER_TO_UINT(g_hash_table_lookup(history->commit_indices, commit_id)) - 1,
        .configuration = history_keep_text(history, row, 1),
        .message = "",
        .value = sqlite3_column_type(row, 4) == SQLITE_NULL ? NAN : sqlite3_column_double(row, 4),
        .spread = sqlite3_column_double(row, 5),
        .repeats = (uint32_t)sqlite3_column_int64(row, 6),
    };
    if (history_is_imported(point.configuration)) point.configuration = imported;
    if (isfinite(point.value)) return point;
    bool in_build = column_is(row, 2, result_status_name(RESULT_BUILD_FAILED));
    point.status = in_build ? RESULT_BUILD_FAILED : RESULT_RUN_FAILED;
    point.message = history_keep_text(history, row, 3);
    point.value = NAN;
    return point;
}

static bool read_results(History *history, sqlite3_stmt *row, GArray *results, GError **error) {
    int status;
    while ((status = sqlite3_step(row)) == SQLITE_ROW) {
        Point result = read_result(history, row);
        g_array_append_val(results, result);
    }
    return status == SQLITE_DONE || history_fail(history, "read", error);
}

// The point of one commit's results, of which the newest is first. `values` is scratch space.
static Point merge_results(const Point *results, size_t count, GArray *values) {
    Point point = results[0];
    // `bench` tries a failure again, but an imported one is the last word until another run's is.
    if (count == 1 || (point.status != RESULT_OK && point.configuration == imported)) return point;
    g_array_set_size(values, 0);
    for (const Point *result = results; result < results + count; result++) {
        if (result->configuration != point.configuration || result->status != RESULT_OK) continue;
        if (values->len)
            point.repeats += result->repeats;
        else
            point = *result;
        g_array_append_val(values, result->value);
    }
    if (values->len > 1) {
        point.spread = sample_deviation((double *)values->data, values->len);
        point.value = sample_median((double *)values->data, values->len);
    }
    return point;
}

// Appends the results of one spelling, in the unit of the series.
static bool read_spelling(History *history, const StoredSeries *series,
                          const SeriesSpelling *spelling, GArray *results, GError **error) {
    sqlite3_stmt *row = history_statement(
        history,
        "SELECT " RESULT_COLUMNS " FROM results WHERE series_id = ?1 AND in_trend" RESULT_ORDER,
        error);
    if (!row) return false;
    sqlite3_bind_int64(row, 1, spelling->id);
    guint first = results->len;
    if (!read_results(history, row, results, error)) return false;
    Unit from = series_unit(&spelling->key), to = series_unit(&series->key);
    for (guint i = first; i < results->len; i++) {
        Point *result = &g_array_index(results, Point, i);
        if (result->status != RESULT_OK) continue;
        // A spelling of failures alone has any unit, and another process may just have added to it.
        if (from.dimension != to.dimension) {
            result->commit = UINT32_MAX;
            continue;
        }
        result->value = unit_convert(result->value, from, to);
        result->spread = unit_convert(result->spread, from, to);
    }
    return true;
}

static int compare_points(const void *a, const void *b) {
    return COMPARE(((const Point *)a)->commit, ((const Point *)b)->commit);
}

GArray *history_points(History *history, const StoredSeries *series, GError **error) {
    if (!history_commits(history, error)) return NULL;
    g_autoptr(GArray) points = g_array_new(false, false, sizeof(Point));
    for (guint i = series->spellings->len; i-- > 0;)
        if (!read_spelling(history, series, &g_array_index(series->spellings, SeriesSpelling, i),
                           points, error))
            return NULL;
    g_array_sort(points, compare_points); // it is stable
    g_autoptr(GArray) values = g_array_new(false, false, sizeof(double));
    Point *all = (Point *)points->data;
    guint kept = 0;
    for (guint first = 0, end = 0; first < points->len && all[first].commit != UINT32_MAX;
         first = end) {
        while (end < points->len && all[end].commit == all[first].commit) end++;
        all[kept++] = merge_results(all + first, end - first, values);
    }
    return g_array_set_size(g_steal_pointer(&points), kept);
}

bool history_find(History *history, Result *result, bool *found, GError **error) {
    sqlite3_stmt *row = history_statement(
        history,
        "SELECT " RESULT_COLUMNS " FROM results WHERE configuration = ?9 "
        "AND series_id = (SELECT id FROM series WHERE " HISTORY_SERIES_MATCHES ") "
        "AND commit_id = (SELECT id FROM commits WHERE hash = ?8)" RESULT_ORDER,
        error);
    if (!row) return false;
    history_bind_series(row, &result->series);
    history_bind_text(row, 8, result->commit.hash);
    history_bind_text(row, 9, result->configuration);
    g_autoptr(GArray) results = g_array_new(false, false, sizeof(Point));
    g_autoptr(GArray) values = g_array_new(false, false, sizeof(double));
    if (!read_results(history, row, results, error)) return false;
    *found = results->len > 0;
    if (!*found) return true;
    Point point = merge_results((const Point *)results->data, results->len, values);
    result->status = point.status;
    result->message = point.message;
    result->value = point.value;
    result->spread = point.spread;
    result->repeats = point.repeats;
    return true;
}

bool history_find_source(History *history, const char *source, const char **hash, GError **error) {
    sqlite3_stmt *row = history_statement(history,
                                          "SELECT hash FROM results JOIN commits ON id = commit_id "
                                          "WHERE source = ?1 AND source <> '' LIMIT 1",
                                          error);
    if (!row) return false;
    history_bind_text(row, 1, source);
    int status;
    *hash = NULL;
    while ((status = sqlite3_step(row)) == SQLITE_ROW) *hash = history_keep_text(history, row, 0);
    return status == SQLITE_DONE || history_fail(history, "read", error);
}
