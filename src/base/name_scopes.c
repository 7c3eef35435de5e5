#include "base/name_scopes.h"

#include <glib.h>
#include <stdbool.h>
#include <string.h>

// Whether the text after a dot is a name, and not a compiler's suffix for a copy or a closure.
static bool starts_name(const char *text) {
    static const char *const suffixes[] = {"cold",     "constprop",  "isra", "part",
                                           "lto_priv", "localalias", "llvm", "func"};
    const size_t length = strspn(text, "abcdefghijklmnopqrstuvwxyz_");
    for (size_t i = 0; i < G_N_ELEMENTS(suffixes); i++)
        if (length == strlen(suffixes[i]) && g_str_has_prefix(text, suffixes[i]) &&
            !g_ascii_isupper(text[length]))
            return false;
    return g_ascii_isalpha(*text) || *text == '_' || *text == '(';
}

size_t name_scope_length(const char *name) {
    // Those of scripts start with their own name, and one such as libc.so.6+0x4a30 has no other.
    if (g_str_has_prefix(name, "JS:") || g_str_has_prefix(name, "py::") || strstr(name, "+0x"))
        return 0;
    int depth = 0;
    for (const char *at = name; *at; at++) {
        depth += (strchr("<([{", *at) != NULL) - (strchr(">)]}", *at) != NULL);
        if (depth > 0) continue;
        if (depth < 0 || *at == ' ' || *at == '@') break;
        // A closure is known only by the function that it is in.
        if (g_str_has_prefix(at, "::")) return at[2] && at[2] != '{' ? (size_t)(at + 2 - name) : 0;
        if ((*at == '.' || *at == '/') && starts_name(at + 1)) return (size_t)(at + 1 - name);
    }
    return 0;
}
