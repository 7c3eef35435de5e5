#include "analysis/explain/owners.h"

#include "analysis/explain/plain_name.h"
#include "symbols/ownership.h"

enum {
    BINARY_IS_LIBRARY = 1 << 0,
    BINARY_IS_LOADER = 1 << 1,
    BINARY_HOLDS_LIBC = 1 << 2, // it is linked statically
    BINARY_HAS_LINES = 1 << 3,  // of the user's
};

static bool has_any_prefix(const char *text, const char *const *prefixes) {
    for (; *prefixes; prefixes++)
        if (g_str_has_prefix(text, *prefixes)) return true;
    return false;
}

// The libraries of the languages themselves, and allocators.
static bool is_runtime(const char *path) {
    static const char *const names[] = {
        "ld-linux",    "ld-musl",     "libc.so",     "libc-2",      "libm.so",  "libm-2",
        "libmvec",     "libpthread",  "libstdc++",   "libc++",      "libgcc_s", "libunwind.",
        "libgomp",     "libomp",      "libatomic",   "libgfortran", "libstd-",  "[vdso]",
        "libjemalloc", "libtcmalloc", "libmimalloc", NULL};
    return has_any_prefix(path_base_name(path), names);
}

static bool is_installed(const char *path) {
    static const char *const folders[] = {"/usr/bin/", "/usr/sbin/", "/bin/", "/sbin/", NULL};
    return binary_is_system(path) || has_any_prefix(path, folders);
}

static bool is_standard_name(const char *name) {
    static const char *const scopes[] = {"std::",   "__gnu_cxx::", "__cxxabiv1::", "core::",
                                         "alloc::", "hashbrown::", "__rustc::",    "runtime.",
                                         "<",       NULL};
    return has_any_prefix(name, scopes);
}

// Whoever looks into an installed program has no code of their own in the run, and wants to know
// about that program's libraries as much as about its `main`.
static bool runs_own_binary(const Profile *profile) {
    for (uint32_t id = 1; id < profile->binaries.count; id++) {
        const ProfileBinary *binary = profile_binary(profile, id);
        if (*binary->path == '/' && !binary->is_kernel && !is_installed(binary->path)) return true;
    }
    return false;
}

void owners_init(Owners *owners, const Profile *profile, const Selection *selection) {
    *owners = (Owners){profile, g_new0(FunctionOwner, profile->functions.count),
                       g_new0(uint8_t, profile->binaries.count)};
    const bool has_libraries = runs_own_binary(profile) && !selection->functions;
    for (uint32_t id = 1; id < profile->binaries.count; id++) {
        const ProfileBinary *binary = profile_binary(profile, id);
        const char *name = path_base_name(binary->path);
        if (is_runtime(name) || (binary->is_kernel && !selection->functions) ||
            (has_libraries && binary_is_system(binary->path) && g_str_has_prefix(name, "lib")))
            owners->binaries[id] |= BINARY_IS_LIBRARY;
        if (g_str_has_prefix(name, "ld-linux")) owners->binaries[id] |= BINARY_IS_LOADER;
    }
    for (uint32_t id = 1; id < profile->functions.count; id++) {
        const ProfileFunction *function = profile_function(profile, id);
        if (strcmp(function->name, "__libc_start_main") == 0 ||
            strcmp(function->name, "__libc_start_main_impl") == 0)
            owners->binaries[function->binary] |= BINARY_HOLDS_LIBC;
        if (function->file && !(owners->binaries[function->binary] & BINARY_HAS_LINES) &&
            !source_is_system(profile_file(profile, function->file)->path))
            owners->binaries[function->binary] |= BINARY_HAS_LINES;
    }
}

void owners_clear(Owners *owners) {
    for (uint32_t id = 0; owners->functions && id < owners->profile->functions.count; id++)
        g_free(owners->functions[id].name);
    g_free(owners->functions);
    g_free(owners->binaries);
}

bool owners_is_in_loader(const Owners *owners, uint32_t function) {
    return owners->binaries[profile_function(owners->profile, function)->binary] & BINARY_IS_LOADER;
}

bool owners_can_look_inside(const Owners *owners, uint32_t function) {
    const uint32_t binary = profile_function(owners->profile, function)->binary;
    return (owners->binaries[binary] & BINARY_IS_LIBRARY) &&
           !is_runtime(profile_binary(owners->profile, binary)->path);
}

// Debug information gives only the last part of its name to a template that was made for a lambda
// or another local type. The header tells the rest.
static char *name_of(const ProfileFunction *function, const char *source) {
    char *name = plain_name(function->name);
    if (strstr(name, "::") || !strstr(source, "/include/c++/")) return name;
    g_free(name);
    g_autofree char *qualified = g_strconcat("std::", function->name, NULL);
    return plain_name(qualified);
}

// Without a source file there is only the name to go by. Debian's static libc has no lines, so in
// a static program that has some, the code without them is that.
static bool is_library_by_name(const ProfileFunction *function, const FunctionOwner *owner,
                               unsigned binary) {
    if (is_standard_name(owner->name) || g_str_has_prefix(function->name, "__") ||
        strcmp(function->name, "_start") == 0)
        return true;
    // gcc names no file for a lambda, but libc has none of those.
    return (binary & BINARY_HOLDS_LIBC) && function->address && !strstr(function->name, "lambda") &&
           ((binary & BINARY_HAS_LINES) || *function->name == '_' || owner->topic);
}

FunctionOwner *owner_of(const Owners *owners, uint32_t id) {
    FunctionOwner *owner = &owners->functions[id];
    if (owner->name) return owner;
    const ProfileFunction *function = profile_function(owners->profile, id);
    const char *source = function->file ? profile_file(owners->profile, function->file)->path : "";
    const unsigned binary = owners->binaries[function->binary];
    owner->name = name_of(function, source);
    owner->topic = topic_of(owner->name);
    owner->is_stub = g_str_has_suffix(function->name, "@plt");
    // If a binary has only the sources of dependencies, one of those is the program.
    const bool is_foreign_source =
        source_is_system(source) &&
        ((binary & BINARY_HAS_LINES) || is_standard_name(owner->name) || !function->address);
    owner->is_library = (binary & BINARY_IS_LIBRARY) || owner->is_stub ||
                        (topic_is_allocator(owner->topic) && function->address) ||
                        (*source ? is_foreign_source : is_library_by_name(function, owner, binary));
    // What is inlined under a C name, such as a fortified memcpy, is at most a wrapper.
    const bool is_inlined_c = !function->address && function->binary && !strstr(owner->name, "::");
    owner->is_template = owner->is_library && !(binary & BINARY_IS_LIBRARY) && !owner->is_stub &&
                         (is_standard_name(owner->name) || is_inlined_c);
    if (!owner->is_library || is_inlined_c) owner->topic = NULL;
    return owner;
}
