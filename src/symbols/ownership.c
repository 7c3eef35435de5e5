#include "symbols/ownership.h"

#include <glib.h>
#include <string.h>

static bool has_any_part(const char *path, const char *const *parts) {
    while (*parts && !strstr(path, *parts)) parts++;
    return *parts != NULL;
}

// Whether the path's first folder is one of these, which have a space on each side.
static bool starts_in(const char *path, const char *folders) {
    const int length = (int)strcspn(path, "/");
    g_autofree char *first = g_strdup_printf(" %.*s ", length, path);
    return path[length] && strstr(folders, first);
}

// What follows "src/" in an installed Go, such as /usr/share/go-1.22/src/; or NULL.
static const char *within_go_root(const char *path) {
    static const char *const roots[] = {"*/go",     "*/go-1.*",       "*/go1.*",
                                        "*/golang", "*/go/*/libexec", "*/go/1.*/x64"};
    for (const char *at = path; (at = strstr(at, "/src/")); at++) {
        g_autofree char *root = g_strndup(path, (size_t)(at - path));
        for (size_t i = 0; i < G_N_ELEMENTS(roots); i++)
            if (g_pattern_match_simple(roots[i], root)) return at + strlen("/src/");
    }
    return NULL;
}

// With -trimpath a file's name starts with its package. ~/go/src may hold the user's packages, so
// those of the standard library are known by name. The folder of a module that was downloaded has
// its version.
static bool is_go_library(const char *path) {
    static const char packages[] =
        " archive bufio bytes cmp compress container context crypto database debug embed encoding "
        "errors expvar flag fmt go hash html image index internal io iter log maps math mime net "
        "os path plugin reflect regexp runtime slices sort strconv strings structs sync syscall "
        "testing text time unicode unique vendor weak ";
    if (!g_str_has_suffix(path, ".go") && !g_str_has_suffix(path, ".s")) return false;
    const char *in_package = *path == '/' ? within_go_root(path) : path;
    return strstr(path, "@v") || (in_package && starts_in(in_package, packages));
}

// A class knows its file only within its package.
static bool is_java_library(const char *path) {
    return g_str_has_suffix(path, ".java") && starts_in(path, " java javax jdk sun ");
}

bool source_is_system(const char *path) {
    static const char *const installed[] = {
        "/usr/include/", "/usr/local/include/", "/usr/lib/",         "/nix/store/",
        "/include/c++/", "/lib/gcc/",           "/lib/clang/",       "/rustc/",
        "/rust/deps/",   "/rustlib/src/",       "cargo/registry/",   "cargo/git/checkouts/",
        "/.conan/",      "/.conan2/",           "/vcpkg_installed/", NULL};
    return has_any_part(path, installed) || is_go_library(path) || is_java_library(path);
}

bool binary_is_system(const char *path) {
    return g_str_has_prefix(path, "/usr/lib") || g_str_has_prefix(path, "/lib");
}
