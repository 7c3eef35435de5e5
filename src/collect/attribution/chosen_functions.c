#include "collect/attribution/chosen_functions.h"

#include "base/error.h"
#include "base/suggest.h"

#include <string.h>

typedef void NameCollector(CodeFile *file, GHashTable *names);

static void add_symbol_names(CodeFile *file, GHashTable *names) {
    g_autoptr(GPtrArray) symbols = code_file_named_symbols(file);
    for (guint i = 0; i < symbols->len; i++)
        g_hash_table_add(names, (char *)((const Symbol *)symbols->pdata[i])->name);
}

static void add_inlined_names(CodeFile *file, GHashTable *names) {
    DebugInfo *info = code_file_debug_info(file);
    if (info) debug_info_add_inlined_names(info, names);
}

// Whether a file has the name. The others are added to `all`, as people would type them.
static bool has_name(const GPtrArray *files, NameCollector *collect, const char *typed,
                     GHashTable *all) {
    for (guint i = 0; i < files->len; i++) {
        g_autoptr(GHashTable) names = g_hash_table_new(g_str_hash, g_str_equal);
        collect(files->pdata[i], names);
        GHashTableIter iterator;
        g_hash_table_iter_init(&iterator, names);
        for (char *name; g_hash_table_iter_next(&iterator, (void **)&name, NULL);) {
            if (symbol_matches(name, typed)) return true;
            g_hash_table_add(all,
                             strchr(typed, '(') ? symbol_demangle(name) : symbol_short_name(name));
        }
    }
    return false;
}

// A name that lacks only its namespace or class is the best suggestion.
static char *suggest(const char *typed, GHashTable *all) {
    g_autofree const char **names = (const char **)g_hash_table_get_keys_as_array(all, NULL);
    g_autofree char *suffix = g_strconcat("::", typed, NULL);
    for (const char **name = names; *name; name++)
        if (g_str_has_suffix(*name, suffix)) return g_strdup_printf("; did you mean '%s'?", *name);
    return suggest_names(typed, names);
}

static bool explain(const GPtrArray *files, const char *typed, Warnings *warnings, GError **error) {
    g_autoptr(GHashTable) all = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    bool exists = has_name(files, add_symbol_names, typed, all);
    bool is_inlined = has_name(files, add_inlined_names, typed, all);
    if (exists) {
        warnings_add(warnings, "function '%s' exists but never ran%s", typed,
                     is_inlined ? "; its inlined copies are not counted" : "");
        return true;
    }
    if (is_inlined)
        return error_set(error, ERROR_BAD_INPUT,
                         "function '%s' was only inlined, so it is never called; name its caller, "
                         "make it __attribute__((noinline)), or mark a region with misscope.h",
                         typed);
    g_autofree char *near = suggest(typed, all);
    return error_set(error, ERROR_BAD_INPUT,
                     "no function named '%s' in the program or its libraries%s", typed,
                     *near ? near : "; it may be stripped, or inlined and built without -g");
}

bool chosen_functions_check(CodeMap *map, char *const *chosen, Warnings *warnings, GError **error) {
    for (unsigned i = 0; chosen && chosen[i]; i++)
        if (!code_map_chosen_ran(map, i) &&
            !explain(code_map_files(map), chosen[i], warnings, error))
            return false;
    return true;
}
