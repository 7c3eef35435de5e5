#include "history/import_variants.h"

#include "history/series_identity.h"
#include "history/store.h"

#include <string.h>

typedef struct {
    History *history;
    GStringChunk *texts;
    GHashTable *long_names; // the stored names, and those that results are about to get
    GHashTable *latest;     // from a series to the variant that was stored in it last, or ""
    GHashTable *owners;     // from a commit and a series to the variant that has the plain name
} VariantNames;

#define VARIANTS_OF_SERIES                                                                         \
    "SELECT machine, cpu_model, substr(configuration, length(?3) + 1) FROM series "                \
    "JOIN results ON series_id = series.id "                                                       \
    "WHERE benchmark = ?1 AND metric = ?2 AND instr(configuration, ?3) = 1 "

// The variant that the result's series has at its commit, or had last; "" if there is none.
static const char *stored_variant(VariantNames *variants, const Result *result, bool at_its_commit,
                                  GError **error) {
    History *history = variants->history;
    sqlite3_stmt *row =
        history_statement(history,
                          at_its_commit ? VARIANTS_OF_SERIES
                              "AND commit_id = (SELECT id FROM commits WHERE hash = ?4)"
                                        : VARIANTS_OF_SERIES "ORDER BY commit_id DESC",
                          error);
    if (!row) return NULL;
    history_bind_text(row, 1, result->series.benchmark);
    history_bind_text(row, 2, result->series.metric);
    history_bind_text(row, 3, HISTORY_VARIANT_PREFIX);
    if (at_its_commit) history_bind_text(row, 4, result->commit.hash);
    g_autofree char *machine = series_machine_identity(result->series.machine);
    int status;
    while ((status = sqlite3_step(row)) == SQLITE_ROW) {
        g_autofree char *other = series_machine_identity(history_column_text(history, row, 0));
        if (strcmp(machine, other) != 0 ||
            strcmp(result->series.cpu_model, history_column_text(history, row, 1)) != 0)
            continue;
        const char *variant = history_column_text(history, row, 2);
        sqlite3_reset(row);
        return variant;
    }
    return status == SQLITE_DONE || history_fail(history, "read", error) ? "" : NULL;
}

static const char *long_name(VariantNames *variants, const Result *result) {
    g_autofree char *name =
        g_strdup_printf("%s (%s)", result->series.benchmark, result->configuration);
    return g_string_chunk_insert_const(variants->texts, name);
}

static const char *latest_variant(VariantNames *variants, const Result *result, const char *series,
                                  GError **error) {
    const char *latest = g_hash_table_lookup(variants->latest, series);
    if (!latest && (latest = stored_variant(variants, result, false, error)))
        g_hash_table_insert(variants->latest, g_strdup(series), (void *)latest);
    return latest;
}

// Gives the result the plain name at its commit if that is still free, and else a long name. With
// `only_incumbents`, it passes over a variant that the series did not have last.
static bool claim_name(VariantNames *variants, const Result *result, bool only_incumbents,
                       GError **error) {
    const char *name = long_name(variants, result);
    if (g_hash_table_contains(variants->long_names, name)) return true;
    g_autofree char *series = series_exact_identity(&result->series);
    const char *latest = latest_variant(variants, result, series, error);
    if (!latest) return false;
    if (only_incumbents && strcmp(latest, result->configuration) != 0) return true;
    g_autofree char *commit_and_series = g_strconcat(result->commit.hash, "\n", series, NULL);
    const char *owner = g_hash_table_lookup(variants->owners, commit_and_series);
    if (!owner) {
        owner = *latest ? stored_variant(variants, result, true, error) : "";
        if (!owner) return false;
        if (!*owner) owner = result->configuration;
        g_hash_table_insert(variants->owners, g_steal_pointer(&commit_and_series), (void *)owner);
    }
    if (strcmp(owner, result->configuration) != 0)
        g_hash_table_add(variants->long_names, (void *)name);
    return true;
}

static bool claim_names(VariantNames *variants, const GArray *results, bool only_incumbents,
                        GError **error) {
    for (guint i = 0; i < results->len; i++) {
        const Result *result = &g_array_index(results, Result, i);
        if (*result->configuration && !claim_name(variants, result, only_incumbents, error))
            return false;
    }
    return true;
}

bool history_tell_variants_apart(History *history, const GArray *stored, GArray *results,
                                 GStringChunk *texts, GError **error) {
    g_autoptr(GHashTable) long_names = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GHashTable) latest = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GHashTable) owners = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (guint i = 0; i < stored->len; i++)
        g_hash_table_add(long_names, (void *)g_array_index(stored, StoredSeries, i).key.benchmark);
    VariantNames variants = {history, texts, long_names, latest, owners};
    // The variant that a series had last gets the first claim on its plain name.
    if (!claim_names(&variants, results, true, error) ||
        !claim_names(&variants, results, false, error))
        return false;
    for (guint i = 0; i < results->len; i++) {
        Result *result = &g_array_index(results, Result, i);
        if (!*result->configuration) continue;
        const char *name = long_name(&variants, result);
        if (g_hash_table_contains(long_names, name)) result->series.benchmark = name;
        g_autofree char *configuration =
            g_strconcat(HISTORY_VARIANT_PREFIX, result->configuration, NULL);
        result->configuration = g_string_chunk_insert_const(texts, configuration);
    }
    return true;
}
