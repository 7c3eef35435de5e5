#include "history/vanished_parts.h"

#include "history/store.h"

#include <string.h>

static bool is_simulated(const SeriesKey *key) {
    return key->origin == ORIGIN_SIMULATED || key->origin == ORIGIN_ESTIMATED;
}

bool series_may_be_part(const SeriesKey *key) {
    return is_simulated(key) && strchr(key->benchmark, '/');
}

// The history does not say where a benchmark's name ends and its part's begins. But one run's
// results have the same configuration, which stands for the command.
static char *run_of(const SeriesKey *key, const Point *point) {
    return g_strdup_printf("%.*s\n%s\n%s\n%s\n%s\n%s", (int)strcspn(key->benchmark, "/"),
                           key->benchmark, key->metric, key->machine, key->cpu_model,
                           key->model_revision ? key->model_revision : "", point->configuration);
}

static void note_successes(GHashTable *newest, const Trend *trend) {
    const char *noted = NULL;
    for (guint i = trend->points->len; i-- > 0;) {
        const Point *point = &g_array_index(trend->points, Point, i);
        if (point->status != RESULT_OK || point->configuration == noted) continue;
        noted = point->configuration;
        char *run = run_of(&trend->key, point);
        guint known = GPOINTER_TO_UINT(g_hash_table_lookup(newest, run));
        g_hash_table_insert(newest, run, GUINT_TO_POINTER(MAX(known, point->commit)));
    }
}

void trends_mark_vanished_parts(Trends *trends) {
    g_autoptr(GHashTable) newest = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (guint i = 0; i < trends->series->len; i++) {
        const Trend *trend = trends->series->pdata[i];
        if (is_simulated(&trend->key)) note_successes(newest, trend);
    }
    for (guint i = 0; i < trends->series->len; i++) {
        Trend *trend = trends->series->pdata[i];
        const Point *last = &g_array_index(trend->points, Point, trend->points->len - 1);
        if (!series_may_be_part(&trend->key) || history_is_imported(last->configuration)) continue;
        g_autofree char *run = run_of(&trend->key, last);
        trend->has_vanished = GPOINTER_TO_UINT(g_hash_table_lookup(newest, run)) > last->commit;
        if (trend->has_vanished) trend->is_failing = false;
    }
}
