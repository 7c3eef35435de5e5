// The libFuzzer target of short names. tests/cli/test_short_names.py builds and runs it.
#include "base/short_name.h"
#include "base/distinct_names.h"

#include <stdint.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    g_autofree char *text = g_strndup(size ? (const char *)data : "", size);
    g_auto(GStrv) lines = g_strsplit(text, "\n", 4);
    g_autoptr(DistinctNames) names = distinct_names_new();
    for (char **full = lines; *full; full++) distinct_names_add(names, *full);
    for (char **full = lines; *full; full++) {
        const char *shown = distinct_names_get(names, *full);
        g_assert(*shown || !**full);
        g_assert(g_str_equal(shown, *full) || short_name_matches(*full, shown));
        for (char **other = lines; other < full; other++)
            g_assert(g_str_equal(*other, *full) ==
                     g_str_equal(distinct_names_get(names, *other), shown));
    }
    return 0;
}
