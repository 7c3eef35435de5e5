#include "base/suggest.h"

#include <glib.h>
#include <string.h>

enum { MAX_SUGGESTIONS = 3, MAX_TYPED_BYTES = 255, FAR = G_MAXINT };

// The number of insertions, deletions, replacements and swaps of neighbours that turn one into the
// other, ignoring letter case. Of the usual table, only the last three rows are kept.
static size_t edit_distance(const char *typed, const char *name) {
    size_t rows[3][MAX_TYPED_BYTES + 1];
    size_t typed_length = strlen(typed), name_length = strlen(name);
    for (size_t j = 0; j <= typed_length; j++) rows[0][j] = j;
    for (size_t i = 1; i <= name_length; i++) {
        size_t *row = rows[i % 3], *above = rows[(i + 2) % 3], *two_above = rows[(i + 1) % 3];
        row[0] = i;
        for (size_t j = 1; j <= typed_length; j++) {
            size_t differs = g_ascii_tolower(name[i - 1]) != g_ascii_tolower(typed[j - 1]);
            row[j] = MIN(MIN(above[j], row[j - 1]) + 1, above[j - 1] + differs);
            if (i > 1 && j > 1 && name[i - 1] == typed[j - 2] && name[i - 2] == typed[j - 1])
                row[j] = MIN(row[j], two_above[j - 2] + 1);
        }
    }
    return rows[name_length % 3][typed_length];
}

// Lower for a likelier meaning. Slips of the finger come first, of which one is allowed and one
// more for every four letters. Then come names that contain what was typed, and the rest are FAR.
static size_t remoteness(const char *typed, const char *name) {
    size_t length = strlen(typed), name_length = strlen(name), allowed = 1 + length / 4;
    if (name_length <= length + allowed && length <= name_length + allowed) {
        size_t distance = edit_distance(typed, name);
        if (distance <= allowed) return distance;
    }
    return length >= 3 && strcasestr(name, typed) ? allowed + 1 : FAR;
}

char *suggest_names(const char *typed, const char *const *names) {
    if (strlen(typed) > MAX_TYPED_BYTES) return g_strdup("");
    const char *nearest[MAX_SUGGESTIONS + 1] = {0};
    size_t count = 0, least = FAR;
    for (const char *const *name = names; *name; name++) {
        size_t distance = remoteness(typed, *name);
        if (distance == FAR || distance > least) continue;
        if (distance < least) count = 0;
        least = distance;
        nearest[count] = NULL;
        if (count < MAX_SUGGESTIONS && !g_strv_contains(nearest, *name)) nearest[count++] = *name;
    }
    GString *text = g_string_new("");
    for (size_t i = 0; i < count; i++) {
        const char *before = i == 0 ? "; did you mean " : i + 1 == count ? " or " : ", ";
        g_string_append_printf(text, "%s'%s'%s", before, nearest[i], i + 1 == count ? "?" : "");
    }
    return g_string_free(text, FALSE);
}
