#include "format/results/go_name.h"

#include <glib.h>
#include <string.h>

#define PREFIX "Benchmark"

bool go_name_begins(const char *text) {
    return strncmp(text, PREFIX, strlen(PREFIX)) == 0 && !g_ascii_islower(text[strlen(PREFIX)]);
}

const char *go_name_after_package(const char *name) {
    if (go_name_begins(name)) return name;
    for (const char *dot = name; (dot = strchr(dot, '.')); dot++)
        if (go_name_begins(dot + 1)) return dot + 1;
    return NULL;
}

size_t go_name_stem_length(const char *name) {
    const char *dash = strrchr(name, '-');
    bool has_processors = dash && dash[1] && !dash[1 + strspn(dash + 1, G_CSET_DIGITS)];
    return has_processors ? (size_t)(dash - name) : strlen(name);
}
