#include "history/points.h"

#include "base/numbers.h"
#include "base/summaries.h"
#include "history/series_identity.h"
#include "history/store.h"

#include <math.h>

// The columns that read_results() wants, and their order: each commit's newest result first.
#define RESULT_COLUMNS                                                                             \
    "commit_id, configuration, status, message, value, spread, repeats, (SELECT toolchain FROM "   \
    "toolchains WHERE id = toolchain_id), " HISTORY_TERM_COLUMNS
#define RESULT_ORDER " ORDER BY commit_id DESC, number DESC"
enum {
    COLUMN_COMMIT,
    COLUMN_CONFIGURATION,
    COLUMN_STATUS,
    COLUMN_MESSAGE,
    COLUMN_VALUE,
    COLUMN_SPREAD,
    COLUMN_REPEATS,
    COLUMN_TOOLCHAIN,
    COLUMN_TERMS, // the first of them
};

// The configuration of every imported point.
static const char imported[] = "";

static JudgingTerms read_terms(sqlite3_stmt *row) {
    JudgingTerms terms;
    int column = COLUMN_TERMS;
    terms.scope = (FigureScope)sqlite3_column_int(row, column++);
    terms.role = (MetricRole)sqlite3_column_int(row, column++);
    terms.threshold = fmax(sqlite3_column_double(row, column++), 0);
    terms.entries = (uint64_t)sqlite3_column_int64(row, column++);
    terms.first_entries = (uint64_t)sqlite3_column_int64(row, column++);
    terms.first_entries = MIN(terms.first_entries, terms.entries);
    terms.first_value = sqlite3_column_double(row, column++);
    terms.instructions = sqlite3_column_double(row, column++);
    terms.first_instructions = sqlite3_column_double(row, column++);
    terms.margin = fmax(sqlite3_column_double(row, column), 0);
    return terms;
}

// A single result as a point. With no `order`, its commit is not listed.
static Point read_result(History *history, const CommitOrder *order, sqlite3_stmt *row) {
    int64_t commit_id = sqlite3_column_int64(row, COLUMN_COMMIT);
    bool has_value = sqlite3_column_type(row, COLUMN_VALUE) != SQLITE_NULL;
    Point point = {
        .commit = order ? commit_order_index(order, commit_id) : COMMIT_NOT_LISTED,
        .configuration = history_column_text(history, row, COLUMN_CONFIGURATION),
        .toolchain = history_column_text(history, row, COLUMN_TOOLCHAIN),
        .value_with_old_toolchain = NAN,
        .message = "",
        .value = has_value ? sqlite3_column_double(row, COLUMN_VALUE) : NAN,
        .spread = sqlite3_column_double(row, COLUMN_SPREAD),
        .repeats = (uint32_t)sqlite3_column_int64(row, COLUMN_REPEATS),
        .terms = read_terms(row),
    };
    if (history_is_imported(point.configuration)) point.configuration = imported;
    if (isfinite(point.value)) return point;
    const char *status = history_column_text(history, row, COLUMN_STATUS);
    bool in_build = g_str_equal(status, result_status_name(RESULT_BUILD_FAILED));
    point.status = in_build ? RESULT_BUILD_FAILED : RESULT_RUN_FAILED;
    point.message = history_column_text(history, row, COLUMN_MESSAGE);
    point.value = NAN;
    return point;
}

static bool read_results(History *history, const CommitOrder *order, sqlite3_stmt *row,
                         GArray *results, GError **error) {
    int status;
    while ((status = sqlite3_step(row)) == SQLITE_ROW) {
        Point result = read_result(history, order, row);
        g_array_append_val(results, result);
    }
    return status == SQLITE_DONE || history_fail(history, "read", error);
}

// The point of one commit's results, of which the newest is first. `values` is scratch space.
static Point merge_results(const Point *results, size_t count, GArray *values) {
    Point point = results[0];
    // `bench` retries a failure, so any success at the commit outweighs one. Nobody retries an
    // imported failure, so it stands until a newer result is imported.
    if (count == 1 || (point.status != RESULT_OK && point.configuration == imported)) return point;
    g_array_set_size(values, 0);
    for (const Point *result = results; result < results + count; result++) {
        if (result->configuration != point.configuration || result->toolchain != point.toolchain ||
            result->status != RESULT_OK)
            continue;
        if (values->len)
            point.repeats += result->repeats;
        else
            point = *result;
        g_array_append_val(values, result->value);
    }
    if (values->len > 1) {
        point.spread = summary_deviation((double *)values->data, values->len);
        point.value = summary_median((double *)values->data, values->len);
    }
    return point;
}

// The value of one commit's results that were measured just as `model` was, or NAN.
static double value_like(const Point *model, const Point *results, size_t count, GArray *values) {
    for (size_t i = 0; i < count; i++)
        if (results[i].configuration == model->configuration &&
            results[i].toolchain == model->toolchain)
            return merge_results(results + i, count - i, values).value;
    return NAN;
}

// Appends the results of one spelling, in the unit of the series.
static bool read_spelling(History *history, const CommitOrder *order, const StoredSeries *series,
                          const SeriesSpelling *spelling, GArray *results, GError **error) {
    sqlite3_stmt *row = history_statement(
        history,
        "SELECT " RESULT_COLUMNS " FROM results WHERE series_id = ?1 AND in_trend" RESULT_ORDER,
        error);
    if (!row) return false;
    sqlite3_bind_int64(row, 1, spelling->id);
    guint first = results->len;
    if (!read_results(history, order, row, results, error)) return false;
    ResultUnit from = series_unit(&spelling->key), to = series_unit(&series->key);
    for (guint i = first; i < results->len; i++) {
        Point *result = &g_array_index(results, Point, i);
        if (result->status != RESULT_OK) continue;
        // A spelling that held only failures was joined whatever its unit. Another process may have
        // added a value to it since, which must be left out.
        if (from.dimension != to.dimension) {
            result->commit = COMMIT_NOT_LISTED;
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

GArray *history_points(History *history, const CommitOrder *order, const StoredSeries *series,
                       GError **error) {
    g_autoptr(GArray) points = g_array_new(false, false, sizeof(Point));
    for (guint i = series->spellings->len; i-- > 0;)
        if (!read_spelling(history, order, series,
                           &g_array_index(series->spellings, SeriesSpelling, i), points, error))
            return NULL;
    // The sort is stable, so each commit's newest result stays first. Unlisted commits come last.
    g_array_sort(points, compare_points);
    g_autoptr(GArray) values = g_array_new(false, false, sizeof(double));
    Point *all = (Point *)points->data;
    guint kept = 0;
    const Point *last_success = NULL;
    for (guint first = 0, end = 0; first < points->len && all[first].commit != COMMIT_NOT_LISTED;
         first = end) {
        while (end < points->len && all[end].commit == all[first].commit) end++;
        Point point = merge_results(all + first, end - first, values);
        if (last_success && last_success->toolchain != point.toolchain)
            point.value_with_old_toolchain =
                value_like(last_success, all + first, end - first, values);
        if (point.status == RESULT_OK) last_success = &all[kept];
        all[kept++] = point;
    }
    return g_array_set_size(g_steal_pointer(&points), kept);
}

bool history_find(History *history, Result *result, ToolchainTest *is_usable, void *data,
                  bool *found, GError **error) {
    sqlite3_stmt *row = history_statement(
        history,
        "SELECT " RESULT_COLUMNS " FROM results WHERE configuration = ?10 "
        "AND series_id = (SELECT id FROM series WHERE " HISTORY_SERIES_MATCHES ") "
        "AND commit_id = (SELECT id FROM commits WHERE hash = ?9)" RESULT_ORDER,
        error);
    if (!row) return false;
    history_bind_series(row, &result->series);
    history_bind_text(row, 9, result->commit.hash);
    history_bind_text(row, 10, result->configuration);
    g_autoptr(GArray) results = g_array_new(false, false, sizeof(Point));
    g_autoptr(GArray) values = g_array_new(false, false, sizeof(double));
    if (!read_results(history, NULL, row, results, error)) return false;
    for (guint i = results->len; i-- > 0;)
        if (!is_usable(g_array_index(results, Point, i).toolchain, data))
            g_array_remove_index(results, i);
    *found = results->len > 0;
    if (!*found) return true;
    Point point = merge_results((const Point *)results->data, results->len, values);
    result->status = point.status;
    result->message = point.message;
    result->toolchain = point.toolchain;
    result->value = point.value;
    result->spread = point.spread;
    result->repeats = point.repeats;
    if (point.terms.scope != FIGURE_UNKNOWN) result->terms = point.terms;
    return true;
}

// '0' is the character after '/', so the range holds the names that go on with a slash.
GPtrArray *history_find_parts(History *history, const Result *result, GError **error) {
    sqlite3_stmt *row = history_statement(
        history,
        "SELECT benchmark FROM series WHERE benchmark > ?1 || '/' AND benchmark < ?1 || '0' AND "
        "metric = ?2 AND unit = ?3 AND better = ?4 AND origin = ?5 AND machine = ?6 AND "
        "cpu_model = ?7 AND model_revision = ?8 AND EXISTS (SELECT 1 FROM results WHERE series_id "
        "= series.id AND "
        "commit_id = (SELECT id FROM commits WHERE hash = ?9) AND configuration = ?10) ORDER BY id",
        error);
    if (!row) return NULL;
    history_bind_series(row, &result->series);
    history_bind_text(row, 9, result->commit.hash);
    history_bind_text(row, 10, result->configuration);
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    int status;
    while ((status = sqlite3_step(row)) == SQLITE_ROW)
        g_ptr_array_add(names, (char *)history_column_text(history, row, 0));
    if (status == SQLITE_DONE) return g_steal_pointer(&names);
    history_fail(history, "read", error);
    return NULL;
}
