#include "history/import_continuity.h"

#include "history/go_failures.h"
#include "history/series_identity.h"

#include <string.h>

// Gives each of Go's failures the key of its benchmark's series. Only within one series does the
// history know whether a failure was stored before or after a success at the same commit.
static void complete_go_failures(const GArray *stored, GArray *results) {
    g_autoptr(GoSeries) all = go_series_new();
    for (guint i = 0; i < stored->len; i++) {
        SeriesKey *key = &g_array_index(stored, StoredSeries, i).key;
        go_series_add(all, key, key);
    }
    g_autoptr(GHashTable) passing = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < results->len; i++) {
        const Result *result = &g_array_index(results, Result, i);
        if (result->status == RESULT_OK)
            g_hash_table_add(passing, (void *)result->series.benchmark);
    }
    for (guint i = 0; i < results->len; i++) {
        Result *result = &g_array_index(results, Result, i);
        if (result->status == RESULT_OK || !go_is_failure_series(&result->series)) continue;
        const SeriesKey *home = go_series_find(all, &result->series);
        // One that passes in the same import is another benchmark, with a similar name.
        if (home && !g_hash_table_contains(passing, home->benchmark)) result->series = *home;
    }
}

// It owns its keys.
static GHashTable *text_table_new(void) {
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
}

// A file that says nothing of the direction does not undo what an earlier one said.
static void keep_directions(const GArray *stored, GArray *results) {
    g_autoptr(GHashTable) metrics = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GHashTable) higher = text_table_new();
    for (guint i = 0; i < stored->len; i++) {
        const SeriesKey *key = &g_array_index(stored, StoredSeries, i).key;
        if (key->better != HIGHER_IS_BETTER) continue;
        g_hash_table_add(metrics, (void *)key->metric);
        g_hash_table_add(higher, series_loose_identity(key));
    }
    for (guint i = 0; i < results->len; i++) {
        Result *result = &g_array_index(results, Result, i);
        if (!result->has_default_direction ||
            !g_hash_table_contains(metrics, result->series.metric))
            continue;
        g_autofree char *identity = series_loose_identity(&result->series);
        if (g_hash_table_contains(higher, identity)) result->series.better = HIGHER_IS_BETTER;
    }
}

static char *name_text(const SeriesKey *key) {
    return g_strconcat(key->benchmark, "\n", key->metric, NULL);
}

// Why `key` does not continue a series with the same benchmark and metric; or NULL. Its unit is
// compared with that of `unit_rival`, and its machine with that of `machine_rival`, if there is
// one.
static char *explain_new_series(const SeriesKey *key, const SeriesKey *unit_rival,
                                const SeriesKey *machine_rival) {
    if (series_unit(key).dimension != series_unit(unit_rival).dimension)
        return g_strdup_printf(
            "the %s of '%s' has the unit '%s', which cannot be converted to '%s', "
            "so it does not continue that series",
            key->metric, key->benchmark, key->unit, unit_rival->unit);
    if (!machine_rival || strcmp(key->machine, machine_rival->machine) == 0) return NULL;
    return g_strdup_printf("results from the machine '%s' do not continue the series of '%s'; if "
                           "they are alike, give them one name with --machine",
                           key->machine, machine_rival->machine);
}

// No change can show where one series ends and another begins, so say when that happens.
static void warn_of_new_series(const GArray *stored, const GArray *results, bool is_machine_chosen,
                               GPtrArray *warnings) {
    enum { MOST_WARNINGS = 10 };
    g_autoptr(GHashTable) seen_spellings = text_table_new();
    g_autoptr(GHashTable) known_identities = text_table_new();
    g_autoptr(GHashTable) stored_by_name = text_table_new();
    g_autoptr(GHashTable) imported_by_name = text_table_new();
    for (guint i = 0; i < stored->len; i++) {
        SeriesKey *key = &g_array_index(stored, StoredSeries, i).key;
        g_hash_table_add(known_identities, series_loose_identity(key));
        g_hash_table_insert(stored_by_name, name_text(key), key);
    }
    for (guint i = 0; i < results->len && warnings->len < MOST_WARNINGS; i++) {
        Result *result = &g_array_index(results, Result, i);
        SeriesKey *key = &result->series;
        g_autofree char *name = name_text(key);
        // An identity is slow to work out, so each spelling is looked at only once.
        if (result->status != RESULT_OK ||
            !g_hash_table_add(seen_spellings,
                              g_strjoin("\n", name, key->unit, key->machine, NULL)) ||
            !g_hash_table_add(known_identities, series_loose_identity(key)))
            continue;
        const SeriesKey *old = g_hash_table_lookup(stored_by_name, name);
        const SeriesKey *rival = old ? old : g_hash_table_lookup(imported_by_name, name);
        g_hash_table_insert(imported_by_name, g_steal_pointer(&name), key);
        g_autofree char *warning =
            rival ? explain_new_series(key, rival, is_machine_chosen ? NULL : old) : NULL;
        if (warning && !g_ptr_array_find_with_equal_func(warnings, warning, g_str_equal, NULL))
            g_ptr_array_add(warnings, g_steal_pointer(&warning));
    }
}

void history_continue_series(const GArray *stored, GArray *results, bool is_machine_chosen,
                             GPtrArray *warnings) {
    complete_go_failures(stored, results);
    keep_directions(stored, results);
    warn_of_new_series(stored, results, is_machine_chosen, warnings);
}
