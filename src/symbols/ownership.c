#include "symbols/ownership.h"

#include <glib.h>
#include <string.h>

bool source_is_system(const char *path) {
    static const char *const system[] = {
        "/usr/include/",   "/usr/lib/",           "/include/c++/",
        "/rustc/",         "/rust/deps/",         "/rustlib/src/",
        "cargo/registry/", "/usr/local/include/", "/usr/local/go/src/"};
    for (size_t i = 0; i < G_N_ELEMENTS(system); i++)
        if (strstr(path, system[i])) return true;
    return false;
}

bool binary_is_system(const char *path) {
    return g_str_has_prefix(path, "/usr/lib") || g_str_has_prefix(path, "/lib");
}
