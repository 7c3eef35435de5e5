#include "analysis/typed_names.h"

#include "base/short_name.h"
#include "profile/shown_names.h"
#include "symbols/jit_names.h"
#include "symbols/symbol.h"

#include <string.h>

bool symbol_is_named(const char *symbol, const char *name) {
    if (!g_str_has_prefix(symbol, name)) return false;
    const char *rest = symbol + strlen(name);
    if (g_str_has_prefix(rest, "@plt")) return false;
    return !*rest || strchr("(<[.@'", *rest) || g_str_has_prefix(rest, "::<");
}

static bool is_exactly(const char *symbol, const char *name) {
    return strcmp(symbol, name) == 0;
}

// After namespaces, a package or class as in Go and Java, or a return type as in a template's name.
static bool is_named_in_scope(const char *symbol, const char *name) {
    for (const char *at = symbol; *at && (*at != '(' || at == symbol || at[-1] == '.'); at++)
        if (strchr(": ./", *at) && symbol_is_named(at + 1, name)) return true;
    return false;
}

static bool is_named_without_arguments(const char *symbol, const char *name) {
    if (!strpbrk(symbol, "<[")) return false;
    g_autofree char *bare = symbol_without_arguments(symbol);
    return symbol_is_named(bare, name) || is_named_in_scope(bare, name);
}

// A runtime's name may end in a path, whose parts are no functions.
static bool is_named_in_script(const char *symbol, const char *name) {
    g_autofree char *in_source = jit_name_in_source(symbol);
    return g_strcmp0(in_source, name) == 0 ||
           (in_source && g_str_has_suffix(in_source, name) &&
            in_source[strlen(in_source) - strlen(name) - 1] == '.');
}

static bool fits_wildcards(const char *symbol, const char *name) {
    return g_pattern_match_simple(name, symbol);
}

typedef bool NameReading(const char *symbol, const char *name);

static bool fits(const Profile *profile, uint32_t function, NameReading *reading,
                 const char *name) {
    const char *full = profile_function(profile, function)->name;
    const char *mark = profile_name_mark(profile, function);
    g_autofree char *unmarked =
        *mark && g_str_has_suffix(name, mark) ? g_strndup(name, strlen(name) - strlen(mark)) : NULL;
    return reading(full, unmarked ?: name) ||
           reading(profile_short_symbol(profile, full), unmarked ?: name);
}

bool mark_named_functions(const Profile *profile, const bool *allowed, const char *name,
                          bool *marked) {
    NameReading *const readings[] = {is_exactly,         symbol_is_named,
                                     short_name_matches, is_named_in_script,
                                     is_named_in_scope,  is_named_without_arguments,
                                     fits_wildcards};
    bool any = false;
    for (size_t i = 0; i < G_N_ELEMENTS(readings) && !any; i++)
        for (uint32_t id = 0; id < profile->functions.count; id++)
            if ((!allowed || allowed[id]) && fits(profile, id, readings[i], name))
                any = marked[id] = true;
    return any;
}
