#include "analysis/explain/plain_name.h"

#include "base/short_name.h"

#include <glib.h>
#include <stdbool.h>
#include <string.h>

static void strip_c_library_affixes(GString *plain) {
    static const char *const prefixes[] = {"__GI_",     "__libc_",    "_IO_new_",
                                           "_IO_",      "__ieee754_", "__isoc99_",
                                           "__isoc23_", "__new_",     "_"};
    static const char *const suffixes[] = {"_avx",  "_evex", "_sse", "_ssse",
                                           "_erms", "_fma",  "_chk", "_internal"};
    for (size_t i = 0; i < G_N_ELEMENTS(prefixes);) {
        const bool has_it = g_str_has_prefix(plain->str, prefixes[i]);
        if (has_it) g_string_erase(plain, 0, (gssize)strlen(prefixes[i]));
        i = has_it ? 0 : i + 1;
    }
    for (size_t i = 0; i < G_N_ELEMENTS(suffixes); i++) {
        const char *suffix = strstr(plain->str, suffixes[i]);
        if (suffix) g_string_truncate(plain, (gsize)(suffix - plain->str));
    }
}

// Rust puts "<impl str>" into the path of a primitive type's methods.
static void strip_impl(GString *plain) {
    const char *start = strstr(plain->str, "::<impl "), *end = start ? strstr(start, ">::") : NULL;
    if (end) g_string_erase(plain, start - plain->str, end + 1 - start);
}

char *plain_name(const char *name) {
    if (g_str_has_prefix(name, "runtime.") || strstr(name, "+0x"))
        return g_strdup(name); // Go's, and code that has no name
    g_autofree char *brief = short_name(name, 0);
    GString *plain = g_string_new_len(brief, (gssize)strcspn(brief, "@."));
    strip_impl(plain);
    if (g_str_has_prefix(plain->str, "std::")) g_string_replace(plain, "basic_", "", 0);
    if (!strstr(plain->str, "::")) strip_c_library_affixes(plain);
    return g_string_free(plain, FALSE);
}
