#include "history/toolchain.h"

#include <string.h>

enum { MOST_DIFFERENCES_NAMED = 4 };

GHashTable *toolchain_parts_new(void) {
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
}

GHashTable *toolchain_parse(const char *toolchain) {
    GHashTable *parts = toolchain_parts_new();
    g_autofree char *copy = g_strdup(toolchain);
    for (char *rest = copy, *line; (line = strsep(&rest, "\n"));) {
        const char *name = strsep(&line, "\t");
        if (line) g_hash_table_insert(parts, g_strdup(name), g_strdup(line));
    }
    return parts;
}

static GList *sorted_names(GHashTable *parts) {
    return g_list_sort(g_hash_table_get_keys(parts), (GCompareFunc)g_strcmp0);
}

char *toolchain_to_text(GHashTable *parts) {
    GString *text = g_string_new(NULL);
    g_autoptr(GList) names = sorted_names(parts);
    for (const GList *name = names; name; name = name->next)
        g_string_append_printf(text, "%s\t%s\n", (char *)name->data,
                               (char *)g_hash_table_lookup(parts, name->data));
    return g_string_free(text, FALSE);
}

static const char *version_in(const char *identity_and_version) {
    const char *tab = strchr(identity_and_version, '\t');
    return tab ? tab + 1 : "";
}

static char *describe(const char *name, const char *old, const char *new) {
    g_autofree char *short_name = g_path_get_basename(name);
    if (strcmp(version_in(old), version_in(new)) == 0)
        return g_strconcat(short_name, " changed", NULL);
    return g_strdup_printf("%s: %s → %s", short_name, version_in(old), version_in(new));
}

char *toolchain_difference(const char *old, const char *new) {
    if (strcmp(old, new) == 0) return NULL;
    if (!*old || !*new)
        return g_strdup_printf("the %s result does not record its compiler and libraries",
                               *old ? "later" : "earlier");
    g_autoptr(GHashTable) before = toolchain_parse(old), after = toolchain_parse(new);
    g_autoptr(GList) names = sorted_names(after);
    g_autoptr(GString) text = g_string_new(NULL);
    guint count = 0;
    // Commands say more than the paths of libraries, which sort before them.
    for (const GList *name = g_list_last(names); name; name = name->prev) {
        const char *was = g_hash_table_lookup(before, name->data);
        const char *is = g_hash_table_lookup(after, name->data);
        if (!was || strcmp(was, is) == 0 || ++count > MOST_DIFFERENCES_NAMED) continue;
        g_autofree char *difference = describe(name->data, was, is);
        g_string_append_printf(text, "%s%s", text->len ? "; " : "", difference);
    }
    if (count > MOST_DIFFERENCES_NAMED)
        g_string_append_printf(text, "; and %u more", count - MOST_DIFFERENCES_NAMED);
    return count ? g_strdup(text->str) : NULL;
}
