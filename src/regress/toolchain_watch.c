#include "regress/toolchain_watch.h"

#include "history/toolchain.h"
#include "regress/outside_files.h"
#include "symbols/elf_file.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>

enum { IDENTITY_DIGITS = 16, LONGEST_VERSION = 100 };

// The parts of a toolchain that are no files. No command has a name in brackets.
#define MISSCOPE_PART "(misscope)"
#define ARCHITECTURE_PART "(architecture)"

struct ToolchainWatch {
    const Workspace *workspace;
    const Suite *suite;
    int64_t began_us;
    GHashTable *states; // from a name to the rest of its line in a toolchain; NULL if it is absent
    GHashTable *verdicts; // from a stored toolchain to whether it is current
    GStringChunk *texts;
};

ToolchainWatch *toolchain_watch_new(const Workspace *workspace, const Suite *suite) {
    ToolchainWatch *watch = g_new(ToolchainWatch, 1);
    *watch = (ToolchainWatch){workspace,
                              suite,
                              g_get_real_time(),
                              toolchain_parts_new(),
                              g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
                              g_string_chunk_new(4096)};
    struct utsname kernel;
    uname(&kernel);
    g_hash_table_insert(watch->states, g_strdup(MISSCOPE_PART), g_strdup("\t" MISSCOPE_VERSION));
    g_hash_table_insert(watch->states, g_strdup(ARCHITECTURE_PART),
                        g_strconcat("\t", kernel.machine, NULL));
    return watch;
}

void toolchain_watch_free(ToolchainWatch *watch) {
    g_hash_table_unref(watch->states);
    g_hash_table_unref(watch->verdicts);
    g_string_chunk_free(watch->texts);
    g_free(watch);
}

// The build id spares reading a large file. Dates would not do, since hosted runners install the
// same files anew for every job. NULL if the file cannot be read.
static char *identity_of_file(const char *path) {
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0) return NULL;
    Elf *elf = elf_file_map(fd);
    char *identity = elf ? elf_file_build_id(elf) : NULL;
    elf_end(elf);
    g_autoptr(GMappedFile) file = identity ? NULL : g_mapped_file_new_from_fd(fd, FALSE, NULL);
    close(fd);
    if (file)
        identity = g_compute_checksum_for_data(G_CHECKSUM_SHA256,
                                               (const guchar *)g_mapped_file_get_contents(file),
                                               g_mapped_file_get_length(file));
    return identity;
}

// The first line of what a compiler says of itself. It also tells of the real compiler behind a
// wrapper such as ccache or rustup. It is asked outside the repository, because a version that a
// file of the commit chooses is that commit's doing.
static char *version_of_compiler(const SlotView *view, char *path) {
    char *words[] = {path, g_str_has_suffix(path, "/go") ? "version" : "--version", NULL};
    g_autofree char *output = NULL;
    int status;
    if (!g_spawn_sync("/", words, view->environment, G_SPAWN_STDERR_TO_DEV_NULL, NULL, NULL,
                      &output, NULL, &status, NULL) ||
        status != 0)
        return g_strdup("");
    size_t length = strcspn(g_strchug(output), "\n");
    return g_strdelimit(g_utf8_make_valid(output, (gssize)MIN(length, LONGEST_VERSION)), "\t", ' ');
}

static const char *state_of(ToolchainWatch *watch, const SlotView *view, const char *name) {
    char *state = NULL;
    if (g_hash_table_lookup_extended(watch->states, name, NULL, (void **)&state)) return state;
    g_autofree char *path = outside_file_path(view, name);
    g_autofree char *identity = path ? identity_of_file(path) : NULL;
    if (identity) {
        g_autofree char *version =
            outside_file_is_compiler(name) ? version_of_compiler(view, path) : g_strdup("");
        state = g_strdup_printf("%.*s\t%s", IDENTITY_DIGITS, identity, version);
    }
    g_hash_table_insert(watch->states, g_strdup(name), state);
    return state;
}

// A folder such as /tmp, in which anyone may write, changes for reasons of its own.
static bool is_product(const ToolchainWatch *watch, const SlotView *view, const char *name) {
    g_autofree char *path = outside_file_path(view, name);
    struct stat status;
    return path && stat(path, &status) == 0 && !(status.st_mode & S_ISVTX) &&
           status.st_ctim.tv_sec * G_USEC_PER_SEC + status.st_ctim.tv_nsec / 1000 >=
               watch->began_us;
}

static void add_part(ToolchainWatch *watch, const SlotView *view, const char *name,
                     GHashTable *parts) {
    const char *state = state_of(watch, view, name);
    if (state) g_hash_table_insert(parts, g_strdup(name), g_strdup(state));
}

static const char *kept_text(ToolchainWatch *watch, GHashTable *parts) {
    g_autofree char *text = toolchain_to_text(parts);
    return g_string_chunk_insert_const(watch->texts, text);
}

Toolchains toolchain_watch_describe(ToolchainWatch *watch, unsigned slot,
                                    const Benchmark *benchmark) {
    g_auto(SlotView) view = workspace_slot_view(watch->workspace, slot, watch->suite->environment);
    g_auto(OutsideFiles) files =
        outside_files_find(watch->workspace, &view, watch->suite->build, benchmark->run);
    g_autoptr(GHashTable) parts = toolchain_parts_new();
    g_autoptr(GList) names = g_hash_table_get_keys(files.used);
    for (const GList *name = names; name; name = name->next)
        if (!is_product(watch, &view, name->data)) add_part(watch, &view, name->data, parts);
    add_part(watch, &view, ARCHITECTURE_PART, parts);
    Toolchains toolchains = {.native = kept_text(watch, parts)};
    add_part(watch, &view, MISSCOPE_PART, parts);
    toolchains.simulated = kept_text(watch, parts);
    return toolchains;
}

bool toolchain_watch_is_current(const char *toolchain, void *data) {
    ToolchainWatch *watch = data;
    void *verdict;
    if (g_hash_table_lookup_extended(watch->verdicts, toolchain, NULL, &verdict))
        return verdict != NULL;
    g_auto(SlotView) view = workspace_slot_view(watch->workspace, 0, watch->suite->environment);
    g_autoptr(GHashTable) parts = toolchain_parse(toolchain);
    g_autoptr(GList) names = g_hash_table_get_keys(parts);
    bool is_current = names != NULL;
    for (const GList *name = names; name && is_current; name = name->next)
        is_current = g_strcmp0(state_of(watch, &view, name->data),
                               g_hash_table_lookup(parts, name->data)) == 0;
    g_hash_table_insert(watch->verdicts, g_strdup(toolchain), GINT_TO_POINTER(is_current));
    return is_current;
}

bool toolchain_watch_finds_outside_product(ToolchainWatch *watch, unsigned slot,
                                           const Benchmark *benchmark) {
    if (!watch->suite->build) return false;
    g_auto(SlotView) view = workspace_slot_view(watch->workspace, slot, watch->suite->environment);
    g_auto(OutsideFiles) files = outside_files_find(watch->workspace, &view, NULL, benchmark->run);
    g_autoptr(GList) names = g_hash_table_get_keys(files.seen);
    for (const GList *name = names; name; name = name->next)
        if (is_product(watch, &view, name->data)) return true;
    return false;
}
