#include "tune/digests.h"

#include "base/error.h"

#include <gelf.h>
#include <string.h>

typedef struct {
    GChecksum *checksum;
    bool programs_only;
    unsigned file_count;
    uint64_t code_bytes, disk_bytes;
} DigestWalk;

static void add_bytes(GChecksum *checksum, const void *bytes, size_t size) {
    if (size) g_checksum_update(checksum, bytes, (gssize)size);
}

// Returns whether it has any section that is loaded.
static bool add_sections(DigestWalk *walk, Elf *elf) {
    bool has_any = false;
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        if (!gelf_getshdr(section, &header) || !(header.sh_flags & SHF_ALLOC) ||
            header.sh_type == SHT_NOTE)
            continue;
        const Elf_Data *data = elf_rawdata(section, NULL);
        add_bytes(walk->checksum, (uint64_t[]){header.sh_addr, header.sh_size},
                  2 * sizeof(uint64_t));
        if (data && data->d_buf) add_bytes(walk->checksum, data->d_buf, data->d_size);
        if (header.sh_flags & SHF_EXECINSTR) walk->code_bytes += header.sh_size;
        has_any = true;
    }
    return has_any;
}

static void add_file(DigestWalk *walk, const char *path) {
    g_autoptr(GMappedFile) file = g_mapped_file_new(path, false, NULL);
    if (!file) return;
    char *bytes = g_mapped_file_get_contents(file);
    size_t size = g_mapped_file_get_length(file);
    Elf *elf = elf_memory(bytes, size);
    GElf_Ehdr header;
    bool is_program =
        gelf_getehdr(elf, &header) && (header.e_type == ET_EXEC || header.e_type == ET_DYN);
    if (is_program || !walk->programs_only) {
        walk->file_count++;
        if (!is_program || !add_sections(walk, elf)) {
            add_bytes(walk->checksum, bytes, size);
            walk->code_bytes += size;
        }
    }
    walk->disk_bytes += size;
    elf_end(elf);
}

static int compare_paths(const void *a, const void *b) {
    return strcmp(*(char *const *)a, *(char *const *)b);
}

static void add_path(DigestWalk *walk, const char *path) {
    if (g_file_test(path, G_FILE_TEST_IS_REGULAR)) add_file(walk, path);
    g_autoptr(GDir) folder = g_dir_open(path, 0, NULL);
    g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);
    for (const char *name; folder && (name = g_dir_read_name(folder));)
        if (!g_str_equal(name, "CMakeFiles")) // its test programs are no part of the product
            g_ptr_array_add(paths, g_build_filename(path, name, NULL));
    g_ptr_array_sort(paths, compare_paths);
    for (guint i = 0; i < paths->len; i++)
        if (!g_file_test(paths->pdata[i], G_FILE_TEST_IS_SYMLINK)) add_path(walk, paths->pdata[i]);
}

BuildDigest digest_build(const char *path) {
    elf_version(EV_CURRENT);
    g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_MD5);
    DigestWalk walk = {.checksum = checksum, .programs_only = true};
    add_path(&walk, path);
    if (!walk.file_count) {
        walk = (DigestWalk){.checksum = checksum};
        add_path(&walk, path);
    }
    return (BuildDigest){walk.file_count ? g_strdup(g_checksum_get_string(checksum)) : NULL,
                         walk.code_bytes, walk.disk_bytes};
}

static void add_without(GChecksum *checksum, const char *text, const char *end,
                        const char *unwanted) {
    size_t length = strlen(unwanted);
    for (const char *found; (found = memmem(text, (size_t)(end - text), unwanted, length));) {
        add_bytes(checksum, text, (size_t)(found - text));
        text = found + length;
    }
    add_bytes(checksum, text, (size_t)(end - text));
}

char *digest_output(const char *path, const char *own_path, const GRegex *ignored, GError **error) {
    g_autoptr(GError) cause = NULL;
    g_autoptr(GMappedFile) file = g_mapped_file_new(path, false, &cause);
    if (!file) {
        error_set(error, ERROR_FAILED, "cannot read a run's output: %s", cause->message);
        return NULL;
    }
    return digest_text(g_mapped_file_get_contents(file), g_mapped_file_get_length(file), own_path,
                       ignored);
}

char *digest_text(const char *text, size_t size_bytes, const char *own_path,
                  const GRegex *ignored) {
    g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_MD5);
    const char *part = text;
    for (size_t left = size_bytes; left;) {
        const char *newline = ignored ? memchr(part, '\n', left) : NULL;
        size_t length = newline ? (size_t)(newline + 1 - part) : left;
        if (!ignored || !g_regex_match_full(ignored, part, (gssize)length, 0, 0, NULL, NULL))
            add_without(checksum, part, part + length, own_path);
        part += length;
        left -= length;
    }
    return g_strdup(g_checksum_get_string(checksum));
}
