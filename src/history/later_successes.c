#include "history/later_successes.h"

#include "history/store.h"

#include <string.h>

GHashTable *later_successes_new(void) {
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
}

static char *name_of(const SeriesKey *key) {
    return g_strconcat(key->machine, "\n", key->benchmark, NULL);
}

void later_successes_add(GHashTable *successes, const SeriesKey *key, const Point *success) {
    if (history_is_imported(success->configuration)) return;
    g_autofree char *name = name_of(key);
    for (char *end = name + strlen(name); end; end = strrchr(name + strlen(key->machine), '/')) {
        *end = '\0';
        if (success->commit > GPOINTER_TO_UINT(g_hash_table_lookup(successes, name)))
            g_hash_table_insert(successes, g_strdup(name), GUINT_TO_POINTER(success->commit));
    }
}

bool later_successes_clear_failure(GHashTable *successes, const SeriesKey *key,
                                   const Point *failure) {
    g_autofree char *name = name_of(key);
    return !history_is_imported(failure->configuration) &&
           GPOINTER_TO_UINT(g_hash_table_lookup(successes, name)) > failure->commit;
}
