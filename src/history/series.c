#include "history/series.h"

#include "base/numbers.h"
#include "history/go_failures.h"
#include "history/series_identity.h"

#include <string.h>

static void clear_series(void *series) {
    g_clear_pointer(&((StoredSeries *)series)->spellings, g_array_unref);
}

static const SeriesSpelling *spelling_at(const StoredSeries *series, guint index) {
    return &g_array_index(series->spellings, SeriesSpelling, index);
}

static SeriesKey read_series_key(History *history, sqlite3_stmt *row) {
    const char *better = history_column_text(history, row, 4);
    SeriesKey key = {
        .benchmark = history_column_text(history, row, 1),
        .metric = history_column_text(history, row, 2),
        .unit = history_column_text(history, row, 3),
        .better = strcmp(better, direction_name(HIGHER_IS_BETTER)) == 0 ? HIGHER_IS_BETTER
                                                                        : LOWER_IS_BETTER,
        .origin = origin_named(history_column_text(history, row, 5)),
        .machine = history_column_text(history, row, 6),
        .cpu_model = history_column_text(history, row, 7),
        .model_revision = history_column_text(history, row, 8),
    };
    if (key.origin == ORIGIN_NONE) key.origin = ORIGIN_MEASURED; // someone's own SQL wrote it
    return key;
}

// Reads the rows into `all`, oldest first, and joins those of one exact identity.
static bool read_rows(History *history, GArray *all, GError **error) {
    sqlite3_stmt *row = history_statement(history,
                                          "SELECT id, benchmark, metric, unit, better, origin, "
                                          "machine, cpu_model, model_revision FROM series "
                                          "ORDER BY id",
                                          error);
    if (!row) return false;
    g_autoptr(GHashTable) by_identity =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    int status;
    while ((status = sqlite3_step(row)) == SQLITE_ROW) {
        SeriesSpelling spelling = {sqlite3_column_int64(row, 0), read_series_key(history, row)};
        g_autofree char *identity = series_exact_identity(&spelling.key);
        GArray *spellings = g_hash_table_lookup(by_identity, identity);
        if (!spellings) {
            spellings = g_array_new(false, false, sizeof(SeriesSpelling));
            g_array_append_val(all, ((StoredSeries){spelling.key, spellings}));
            g_hash_table_insert(by_identity, g_steal_pointer(&identity), spellings);
        }
        g_array_append_val(spellings, spelling);
    }
    return status == SQLITE_DONE || history_fail(history, "read", error);
}

// Leaves `from` with no spellings.
static void join(StoredSeries *into, StoredSeries *from) {
    g_array_append_vals(into->spellings, from->spellings->data, from->spellings->len);
    g_array_set_size(from->spellings, 0);
}

// Notes the series' commits in `owners`, and sets `is_shared` if another series owns one of them.
static bool claim_commits(History *history, StoredSeries *series, GHashTable *owners,
                          bool *is_shared, GError **error) {
    for (guint i = 0; i < series->spellings->len; i++) {
        sqlite3_stmt *row =
            history_statement(history, "SELECT commit_id FROM results WHERE series_id = ?1", error);
        if (!row) return false;
        sqlite3_bind_int64(row, 1, spelling_at(series, i)->id);
        int status;
        while ((status = sqlite3_step(row)) == SQLITE_ROW) {
            void *commit = GSIZE_TO_POINTER(sqlite3_column_int64(row, 0));
            const StoredSeries *owner = g_hash_table_lookup(owners, commit);
            *is_shared |= owner && owner != series;
            g_hash_table_insert(owners, commit, series);
        }
        if (status != SQLITE_DONE) return history_fail(history, "read", error);
    }
    return true;
}

// Joins series whose names look alike, unless two of them have results at the same commit. "Parse"
// after "parse" is a new spelling, but "ls -R" beside "ls -r" is another benchmark.
static bool join_unless_side_by_side(History *history, StoredSeries **lookalikes, guint count,
                                     GError **error) {
    g_autoptr(GHashTable) owners = g_hash_table_new(NULL, NULL);
    bool is_shared = false;
    for (guint i = 0; i < count && !is_shared; i++)
        if (!claim_commits(history, lookalikes[i], owners, &is_shared, error)) return false;
    for (guint i = 1; i < count && !is_shared; i++) join(lookalikes[0], lookalikes[i]);
    return true;
}

static bool join_lookalikes(History *history, GArray *all, GError **error) {
    g_autoptr(GHashTable) groups =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_ptr_array_unref);
    for (guint i = 0; i < all->len; i++) {
        StoredSeries *series = &g_array_index(all, StoredSeries, i);
        g_autofree char *identity = series_loose_identity(&series->key);
        GPtrArray *group = g_hash_table_lookup(groups, identity);
        if (!group)
            g_hash_table_insert(groups, g_steal_pointer(&identity), group = g_ptr_array_new());
        g_ptr_array_add(group, series);
    }
    GHashTableIter each;
    GPtrArray *group;
    for (g_hash_table_iter_init(&each, groups);
         g_hash_table_iter_next(&each, NULL, (void **)&group);)
        if (group->len > 1 &&
            !join_unless_side_by_side(history, (StoredSeries **)group->pdata, group->len, error))
            return false;
    return true;
}

static bool check_for_values(History *history, const StoredSeries *series, bool *has_value,
                             GError **error) {
    *has_value = false;
    for (guint i = 0; i < series->spellings->len && !*has_value; i++) {
        sqlite3_stmt *row = history_statement(
            history, "SELECT 1 FROM results WHERE series_id = ?1 AND value IS NOT NULL LIMIT 1",
            error);
        if (!row) return false;
        sqlite3_bind_int64(row, 1, spelling_at(series, i)->id);
        int status;
        while ((status = sqlite3_step(row)) == SQLITE_ROW) *has_value = true;
        if (status != SQLITE_DONE) return history_fail(history, "read", error);
    }
    return true;
}

// Gives a series that has only Go's failures to the series with that benchmark's values.
static bool join_go_failures(History *history, GArray *all, GError **error) {
    g_autoptr(GoSeries) with_values = go_series_new();
    g_autoptr(GPtrArray) only_failed = g_ptr_array_new();
    for (guint i = 0; i < all->len; i++) {
        StoredSeries *series = &g_array_index(all, StoredSeries, i);
        bool has_value;
        if (!series->spellings->len || !go_is_failure_series(&series->key)) continue;
        if (!check_for_values(history, series, &has_value, error)) return false;
        if (has_value)
            go_series_add(with_values, &series->key, series);
        else
            g_ptr_array_add(only_failed, series);
    }
    for (guint i = 0; i < only_failed->len; i++) {
        StoredSeries *failed = only_failed->pdata[i];
        StoredSeries *home = go_series_find(with_values, &failed->key);
        if (!home) continue;
        // With -cpu 1,2, "BenchmarkX" may be failing beside a "BenchmarkX-2" that passes.
        StoredSeries *pair[] = {home, failed};
        if (!join_unless_side_by_side(history, pair, G_N_ELEMENTS(pair), error)) return false;
    }
    return true;
}

// Whether higher or lower is better. If the spellings differ, the newest is taken for a correction.
static Direction newest_direction(const StoredSeries *series) {
    const SeriesSpelling *newest = spelling_at(series, 0);
    for (guint i = 1; i < series->spellings->len; i++)
        if (spelling_at(series, i)->id > newest->id) newest = spelling_at(series, i);
    return newest->key.better;
}

static char *identity_without_unit(const StoredSeries *series) {
    SeriesKey key = series->key;
    key.unit = "";
    key.origin = ORIGIN_MEASURED;
    return series_exact_identity(&key);
}

// A row of CSV that says "failed" often has no unit or origin, and so gets a series of its own.
// This gives such a series to the one that has the same names, and values.
static bool join_bare_failures(History *history, GArray *all, GError **error) {
    g_autoptr(GHashTable) homes = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GPtrArray) bare = g_ptr_array_new();
    for (guint i = 0; i < all->len; i++) {
        StoredSeries *series = &g_array_index(all, StoredSeries, i);
        bool has_value;
        if (!check_for_values(history, series, &has_value, error)) return false;
        if (has_value)
            g_hash_table_insert(homes, identity_without_unit(series), series);
        else if (!*series->key.unit && series->key.origin == ORIGIN_MEASURED)
            g_ptr_array_add(bare, series);
    }
    for (guint i = 0; i < bare->len; i++) {
        g_autofree char *identity = identity_without_unit(bare->pdata[i]);
        StoredSeries *home = g_hash_table_lookup(homes, identity), *failed = bare->pdata[i];
        if (!home) continue;
        Direction better = newest_direction(home);
        for (guint j = 0; j < failed->spellings->len; j++)
            g_array_index(failed->spellings, SeriesSpelling, j).key.better = better;
        join(home, failed);
    }
    return true;
}

static int compare_spellings(const void *a, const void *b) {
    return COMPARE(((const SeriesSpelling *)a)->id, ((const SeriesSpelling *)b)->id);
}

// A series keeps its first names and unit, on which scripts may rely.
static void settle_key(History *history, StoredSeries *series) {
    SeriesKey *key = &series->key;
    g_array_sort(series->spellings, compare_spellings);
    key->better = newest_direction(series);
    for (guint i = 0; i < series->spellings->len; i++) {
        const SeriesKey *other = &spelling_at(series, i)->key;
        if (comparable_origin(other->origin) == comparable_origin(key->origin))
            key->origin = less_exact_origin(key->origin, other->origin);
        if (!*other->machine || g_ascii_strcasecmp(other->machine, key->machine) == 0) continue;
        g_autofree char *kind = series_machine_identity(other->machine);
        key->machine = history_keep_text(history, kind);
    }
}

static int compare_series(const void *left, const void *right) {
    const SeriesKey *a = &((const StoredSeries *)left)->key,
                    *b = &((const StoredSeries *)right)->key;
    int order = strcmp(a->benchmark, b->benchmark);
    if (!order) order = strcmp(a->metric, b->metric);
    if (!order) order = strcmp(a->machine, b->machine);
    return order ? order : strcmp(a->cpu_model, b->cpu_model);
}

static GArray *series_array_new(void) {
    GArray *array = g_array_new(false, false, sizeof(StoredSeries));
    g_array_set_clear_func(array, clear_series);
    return array;
}

GArray *history_series(History *history, GError **error) {
    g_autoptr(GArray) all = series_array_new();
    if (!read_rows(history, all, error) || !join_lookalikes(history, all, error) ||
        !join_go_failures(history, all, error) || !join_bare_failures(history, all, error))
        return NULL;
    GArray *joined = series_array_new();
    for (guint i = 0; i < all->len; i++) {
        StoredSeries series = g_array_index(all, StoredSeries, i);
        if (!series.spellings->len) continue;
        settle_key(history, &series);
        g_array_ref(series.spellings);
        g_array_append_val(joined, series);
    }
    g_array_sort(joined, compare_series);
    return joined;
}
