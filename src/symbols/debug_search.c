#include "symbols/debug_search.h"

#include "symbols/debuginfod.h"
#include "symbols/elf_file.h"

#include <elfutils/libdwelf.h>
#include <lzma.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

// A browser's .gnu_debugdata unpacks to some tens of megabytes.
enum { MAX_MINI_BYTES = 1 << 30 };

void found_elf_clear(FoundElf *found) {
    elf_end(found->elf);
    g_free(found->path);
    g_free(found->image);
    *found = (FoundElf){0};
}

GStrv debug_search_roots(void) {
    // The last two are how Nix and Guix tell gdb of their folders.
    static const char *const variables[] = {"MISSCOPE_DEBUG_PATH", "NIX_DEBUG_INFO_DIRS",
                                            "GDB_DEBUG_FILE_DIRECTORY"};
    g_autoptr(GStrvBuilder) roots = g_strv_builder_new();
    g_strv_builder_add_many(roots, "/usr/lib/debug", "/usr/local/lib/debug", NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(variables); i++) {
        g_auto(GStrv) folders = g_strsplit(getenv(variables[i]) ?: "", ":", 0);
        for (char **folder = folders; *folder; folder++)
            if (**folder) g_strv_builder_add(roots, *folder);
    }
    return g_strv_builder_end(roots);
}

G_GNUC_PRINTF(2, 3) static void add_path(GPtrArray *paths, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    g_ptr_array_add(paths, g_strdup_vprintf(format, arguments));
    va_end(arguments);
}

static void add_in_container(GPtrArray *paths, const DebugOwner *owner) {
    for (guint i = 0, count = paths->len; owner->container && i < count; i++)
        add_path(paths, "%s%s", owner->container, (char *)paths->pdata[i]);
}

static void add_by_build_id(GPtrArray *paths, const char *build_id) {
    if (!build_id) return;
    g_auto(GStrv) roots = debug_search_roots();
    for (char **root = roots; *root; root++)
        add_path(paths, "%s/.build-id/%.2s/%s.debug", *root, build_id, build_id + 2);
}

// The places for a file called `name` that goes with the binary.
static void add_by_name(GPtrArray *paths, const DebugOwner *owner, const char *name) {
    g_autofree char *folder = g_path_get_dirname(owner->path);
    add_path(paths, "%s/%s", folder, name);
    add_path(paths, "%s/.debug/%s", folder, name);
    g_auto(GStrv) roots = debug_search_roots();
    for (char **root = roots; *root; root++) {
        add_path(paths, "%s%s/%s", *root, folder, name);
        // Where /lib is a link to /usr/lib, a package may know the binary by the shorter path.
        if (g_str_has_prefix(folder, "/usr/"))
            add_path(paths, "%s%s/%s", *root, folder + strlen("/usr"), name);
        add_path(paths, "%s/%s", *root, name);
    }
}

static void add_by_suffix(GPtrArray *paths, const DebugOwner *owner, const char *path,
                          const char *suffix) {
    g_autofree char *base = g_path_get_basename(path), *name = g_strconcat(base, suffix, NULL);
    add_by_name(paths, owner, name);
}

typedef struct {
    const DebugOwner *owner;
    char *build_id;     // or NULL, and then
    GElf_Word checksum; // is that of the whole debug file
    FoundElf best;
    char *failure; // why the first file that was there is of no use; or NULL
} SeparateSearch;

static bool is_same_build(const SeparateSearch *search, Elf *debug) {
    if (search->build_id) {
        g_autofree char *found = elf_file_build_id(debug);
        return g_strcmp0(found, search->build_id) == 0;
    }
    size_t size;
    const char *bytes = elf_rawfile(debug, &size);
    return bytes && crc32_z(0, (const Bytef *)bytes, size) == search->checksum;
}

static bool has_section(Elf *elf, const char *name) {
    GElf_Shdr header;
    return elf_file_section(elf, name, &header) != NULL;
}

// Returns whether the search is over. A file with symbols alone is kept in case there is no better.
static bool try_separate(SeparateSearch *search, const char *path) {
    // A .gnu_debuglink may have the binary's own name.
    if (!path || strcmp(path, search->owner->path) == 0 ||
        !g_file_test(path, G_FILE_TEST_IS_REGULAR))
        return false;
    Elf *elf = elf_file_open(path);
    bool belongs = elf && is_same_build(search, elf);
    if (!belongs && !search->failure)
        search->failure = g_strdup_printf("%s %s", path,
                                          elf                       ? "is of another build"
                                          : access(path, R_OK) != 0 ? "may not be read"
                                                                    : "is not an ELF file");
    bool has_dwarf = belongs && elf_file_has_dwarf(elf);
    if (has_dwarf || (belongs && !search->best.elf && has_section(elf, ".symtab"))) {
        found_elf_clear(&search->best);
        search->best = (FoundElf){g_steal_pointer(&elf), realpath(path, NULL), NULL};
    }
    elf_end(elf);
    return has_dwarf;
}

FoundElf debug_search_separate(const DebugOwner *owner, Elf *elf) {
    g_autofree char *build_id = elf_file_build_id(elf);
    SeparateSearch search = {owner, build_id, .checksum = 0};
    const char *link = dwelf_elf_gnu_debuglink(elf, &search.checksum);
    g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);
    add_by_build_id(paths, build_id);
    if (link) add_by_name(paths, owner, link);
    if (build_id) add_by_suffix(paths, owner, owner->path, ".debug");
    add_in_container(paths, owner);
    if (build_id) g_ptr_array_add(paths, elf_file_perf_cache_path(build_id, "debug"));
    bool is_found = false;
    for (guint i = 0; i < paths->len && !is_found; i++)
        is_found = try_separate(&search, paths->pdata[i]);
    if (!is_found) {
        g_autofree char *download =
            debuginfod_fetch(DEBUGINFOD_DEBUG_FILE, build_id, owner->path, owner->warnings);
        is_found = try_separate(&search, download);
    }
    if (!is_found && search.failure)
        warnings_add(owner->warnings, "%s has no source lines: its debug file %s", owner->path,
                     search.failure);
    g_free(search.failure);
    return search.best;
}

// NULL if the data is damaged or too large.
static GByteArray *unpack_xz(const Elf_Data *packed) {
    enum { STEP_BYTES = 1 << 16 };
    lzma_stream stream = LZMA_STREAM_INIT;
    lzma_ret status = lzma_stream_decoder(&stream, MAX_MINI_BYTES, 0);
    stream.next_in = packed->d_buf;
    stream.avail_in = packed->d_size;
    g_autoptr(GByteArray) bytes = g_byte_array_new();
    while (status == LZMA_OK && stream.total_out < MAX_MINI_BYTES) {
        g_byte_array_set_size(bytes, (guint)stream.total_out + STEP_BYTES);
        stream.next_out = bytes->data + stream.total_out;
        stream.avail_out = STEP_BYTES;
        status = lzma_code(&stream, LZMA_FINISH);
    }
    g_byte_array_set_size(bytes, (guint)stream.total_out);
    lzma_end(&stream);
    return status == LZMA_STREAM_END ? g_steal_pointer(&bytes) : NULL;
}

FoundElf debug_search_mini(const DebugOwner *owner, Elf *elf) {
    GElf_Shdr header;
    const Elf_Data *packed = elf_rawdata(elf_file_section(elf, ".gnu_debugdata", &header), NULL);
    if (!packed) return (FoundElf){0};
    GByteArray *bytes = unpack_xz(packed);
    FoundElf mini = {0};
    if (bytes) {
        mini.elf = elf_memory((char *)bytes->data, bytes->len);
        mini.image = g_byte_array_free(bytes, FALSE);
    }
    if (elf_kind(mini.elf) == ELF_K_ELF) return mini;
    warnings_add(owner->warnings, "%s lacks names: its section .gnu_debugdata is damaged",
                 owner->path);
    found_elf_clear(&mini);
    return mini;
}

GPtrArray *debug_search_supplement_paths(const DebugOwner *owner, const char *referrer,
                                         const char *name, const char *build_id) {
    GPtrArray *paths = g_ptr_array_new_with_free_func(g_free);
    g_autofree char *folder = g_path_get_dirname(referrer);
    if (g_path_is_absolute(name))
        add_path(paths, "%s", name);
    else
        add_path(paths, "%s/%s", folder, name);
    add_by_build_id(paths, build_id);
    // A package of debug files may have been unpacked elsewhere than in /usr/lib/debug.
    const char *within_root = strstr(name, "/.dwz/");
    g_auto(GStrv) roots = debug_search_roots();
    for (char **root = roots; within_root && *root; root++)
        add_path(paths, "%s%s", *root, within_root);
    add_by_suffix(paths, owner, name, "");
    add_in_container(paths, owner);
    return paths;
}

GPtrArray *debug_search_package_paths(const DebugOwner *owner, const char *debug_path) {
    GPtrArray *paths = g_ptr_array_new_with_free_func(g_free);
    add_by_suffix(paths, owner, owner->path, ".dwp");
    if (strcmp(debug_path, owner->path) != 0) {
        add_path(paths, "%s.dwp", debug_path);
        add_by_suffix(paths, owner, debug_path, ".dwp");
    }
    if (g_str_has_suffix(debug_path, ".debug"))
        add_path(paths, "%.*s.dwp", (int)(strlen(debug_path) - strlen(".debug")), debug_path);
    // A library's package may be named after a link to it: libz.so.dwp for libz.so.1.3.
    g_autofree char *shorter = g_strdup(owner->path);
    for (char *dot;
         (dot = strrchr(shorter, '.')) && g_ascii_isdigit(dot[1]) && !strchr(dot, '/');) {
        *dot = '\0';
        add_path(paths, "%s.dwp", shorter);
    }
    add_in_container(paths, owner);
    return paths;
}

GPtrArray *debug_search_split_paths(const DebugOwner *owner, const char *folder, const char *name) {
    GPtrArray *paths = g_ptr_array_new_with_free_func(g_free);
    bool is_whole = !folder || g_path_is_absolute(name);
    g_autofree char *written = is_whole ? g_strdup(name) : g_build_filename(folder, name, NULL);
    add_path(paths, "%s", written);
    // The build folder may have been moved, or its name left out for a reproducible build.
    add_by_name(paths, owner, written);
    add_by_name(paths, owner, name);
    add_by_suffix(paths, owner, name, "");
    add_in_container(paths, owner);
    return paths;
}
