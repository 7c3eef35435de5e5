// Adds results to the history.
#pragma once

#include "history/database.h"

// The configuration of an imported result is empty, or this and its variant (import_variants.h).
#define HISTORY_VARIANT_PREFIX "imported: "

// The columns of a result's JudgingTerms, in the order of the fields.
#define HISTORY_TERM_COLUMNS                                                                       \
    "scope, role, threshold, entries, first_entries, first_value, instructions, "                  \
    "first_instructions, margin"

static inline bool history_is_imported(const char *configuration) {
    return !configuration || !*configuration ||
           g_str_has_prefix(configuration, HISTORY_VARIANT_PREFIX);
}

// Stores all of the results or none. One that equals a stored result is not added again, but it can
// bring that one into the trend, with its own terms. `added`, which may be NULL, counts the new
// ones.
bool history_add(History *history, const Result *results, size_t count, size_t *added,
                 GError **error);

// Sets `hash` to the commit of a result that came from the file with this digest (Result.source),
// or to NULL if none did.
bool history_find_imported_file(History *history, const char *digest, const char **hash,
                                GError **error);
