#include "symbols/code_file.h"

#include "symbols/address_search.h"
#include "symbols/dwarf_info.h"
#include "symbols/elf_file.h"
#include "symbols/function_table.h"
#include "symbols/go_module.h"
#include "symbols/go_table.h"
#include "symbols/jit_names.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/stat.h>
#include <unistd.h>

// A file's descriptor is kept to see whether it is overwritten. A build runs thousands of files,
// so past this number only the mapping is kept, and the path is checked.
enum { MAX_KEPT_DESCRIPTOR = 512 };

struct CodeFile {
    char *path, *container, *build_id, *problem;
    const char *architecture;
    int fd;
    struct stat opened;
    Elf *elf;
    DebugOwner owner;
    FoundElf debug; // the separate debug file
    Warnings warnings;
    void *vdso_image;
    GArray *segments; // GElf_Phdr of those that are loaded
    FunctionTable *table;
    JitCode *jit;
    GHashTable *gaps; // start -> Symbol
    DebugInfo *debug_info;
    Dwarf_CFI *eh_frame;
    KernelMemory *kernel_memory;
    // For a kernel: what to add to an address in the file to get the one at which it ran, and the
    // one at which it is in `kernel_memory`.
    uint64_t ran_shift, memory_shift;
    bool sought_debug_file, sought_debug_info, overwritten, is_kernel;
};

static CodeFile *code_file_new(const char *path) {
    CodeFile *file = g_new0(CodeFile, 1);
    file->path = g_strdup(path);
    file->owner = (DebugOwner){file->path, NULL, &file->warnings};
    file->fd = -1;
    file->segments = g_array_new(FALSE, FALSE, sizeof(GElf_Phdr));
    file->gaps = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    return file;
}

static int64_t modified_ns(const struct stat *status) {
    return status->st_mtim.tv_sec * INT64_C(1000000000) + status->st_mtim.tv_nsec;
}

static bool has_identity(const struct stat *status, const FileIdentity *expected) {
    return (!expected->inode || expected->inode == status->st_ino) &&
           (!expected->size_bytes || expected->size_bytes == (uint64_t)status->st_size) &&
           (!expected->modified_ns || expected->modified_ns == modified_ns(status)) &&
           (!expected->not_after_s || status->st_mtime <= expected->not_after_s);
}

// These return why the file is of no use, or NULL.
static const char *map_file(CodeFile *file, const char *path, const FileIdentity *expected) {
    // Programs map devices too, and merely opening one can have effects.
    if (stat(path, &file->opened) == 0 && !S_ISREG(file->opened.st_mode))
        return "it is not a regular file";
    file->fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (file->fd < 0 || fstat(file->fd, &file->opened) != 0)
        return errno == ENOENT ? "it no longer exists" : g_strerror(errno);
    if (!has_identity(&file->opened, expected)) return "it has changed since it was mapped";
    if (S_ISREG(file->opened.st_mode)) file->elf = elf_file_map(file->fd);
    return file->elf ? NULL : "it is not an ELF file";
}

// Every process of one architecture gets the same vDSO, so our own will do. It ends with its
// section headers.
static const char *map_vdso(CodeFile *file) {
    const Elf64_Ehdr *header = GSIZE_TO_POINTER(getauxval(AT_SYSINFO_EHDR));
    if (!header) return "this kernel provides none";
    size_t size = header->e_shoff + (size_t)header->e_shnum * header->e_shentsize;
    file->vdso_image = g_memdup2(header, size);
    elf_version(EV_CURRENT);
    file->elf = elf_memory(file->vdso_image, size);
    return file->elf ? NULL : "it is not an ELF image";
}

static const char *read_headers(CodeFile *file, const FileIdentity *expected) {
    g_autofree char *build_id = elf_file_build_id(file->elf);
    if (expected->build_id && g_strcmp0(expected->build_id, build_id) != 0)
        return "the file here has another build id than the one that ran";
    file->build_id = g_steal_pointer(&build_id);
    GElf_Ehdr header = {0};
    gelf_getehdr(file->elf, &header);
    if (header.e_machine == EM_X86_64) file->architecture = "x86_64";
    if (header.e_machine == EM_AARCH64) file->architecture = "aarch64";
    GElf_Phdr segment;
    for (int i = 0; gelf_getphdr(file->elf, i, &segment); i++)
        if (segment.p_type == PT_LOAD) g_array_append_val(file->segments, segment);
    return NULL;
}

static void give_up(CodeFile *file, const char *build_id, const char *why) {
    if (why) file->problem = g_strdup_printf("%s has no symbols: %s", file->path, why);
    file->build_id = g_strdup(build_id);
}

CodeFile *code_file_open_copy(const char *path, const char *copy, const FileIdentity *expected) {
    CodeFile *file = code_file_new(path);
    const char *why = strcmp(copy, "[vdso]") == 0 ? map_vdso(file) : map_file(file, copy, expected);
    if (!why) why = read_headers(file, expected);
    if (strlen(copy) > strlen(path) && g_str_has_suffix(copy, path))
        file->owner.container = file->container = g_strndup(copy, strlen(copy) - strlen(path));
    if (why) {
        give_up(file, expected->build_id, why);
        elf_end(g_steal_pointer(&file->elf));
    }
    if (file->fd >= 0 && (why || file->fd > MAX_KEPT_DESCRIPTOR)) close(g_steal_fd(&file->fd));
    return file;
}

CodeFile *code_file_open(const char *path, const FileIdentity *expected) {
    return code_file_open_copy(path, path, expected);
}

CodeFile *code_file_new_absent(const char *path, const char *build_id, const char *why) {
    CodeFile *file = code_file_new(path);
    give_up(file, build_id, why);
    return file;
}

CodeFile *code_file_new_kernel(const char *path, const char *build_id, FunctionTable *table,
                               const char *why) {
    CodeFile *file = code_file_new_absent(path, build_id, table ? NULL : why);
    file->table = table;
    file->is_kernel = true;
    return file;
}

CodeFile *code_file_open_kernel(const char *path, const char *vmlinux, const char *build_id,
                                uint64_t shift) {
    CodeFile *file = code_file_open_copy(path, vmlinux, &(FileIdentity){.build_id = build_id});
    file->is_kernel = true;
    file->ran_shift = shift;
    return file;
}

void code_file_use_kernel_memory(CodeFile *file, KernelMemory *memory, uint64_t shift) {
    file->kernel_memory = memory;
    file->memory_shift = file->ran_shift - shift;
    file->architecture = kernel_memory_architecture(memory);
}

CodeFile *code_file_open_jit(int pid, time_t not_before) {
    CodeFile *file = code_file_new(CODE_FILE_JIT);
    file->jit = jit_code_new(pid, not_before);
    return file;
}

void code_file_free(CodeFile *file) {
    g_clear_pointer(&file->debug_info, debug_info_free);
    g_clear_pointer(&file->table, function_table_free);
    g_clear_pointer(&file->jit, jit_code_free);
    if (file->eh_frame) dwarf_cfi_end(file->eh_frame);
    found_elf_clear(&file->debug);
    warnings_clear(&file->warnings);
    elf_end(file->elf);
    if (file->fd >= 0) close(file->fd);
    g_array_unref(file->segments);
    g_hash_table_unref(file->gaps);
    g_free(file->vdso_image);
    g_free(file->path);
    g_free(file->container);
    g_free(file->build_id);
    g_free(file->problem);
    g_free(file);
}

const char *code_file_path(const CodeFile *file) {
    return file->path;
}

const char *code_file_build_id(const CodeFile *file) {
    return file->build_id;
}

const char *code_file_architecture(const CodeFile *file) {
    return file->architecture;
}

JitCode *code_file_jit(const CodeFile *file) {
    return file->jit;
}

bool code_file_is_kernel(const CodeFile *file) {
    return file->is_kernel;
}

const char *code_file_problem(const CodeFile *file) {
    return file->problem;
}

const Warnings *code_file_warnings(const CodeFile *file) {
    return &file->warnings;
}

static bool is_readable(const CodeFile *file) {
    return file->elf && !file->overwritten;
}

void code_file_refresh(CodeFile *file) {
    if (file->jit) jit_code_refresh(file->jit, &file->warnings);
    if (!is_readable(file) || file->vdso_image) return;
    struct stat now;
    if ((file->fd >= 0 ? fstat(file->fd, &now) : stat(file->path, &now)) != 0) return;
    file->overwritten =
        now.st_ino == file->opened.st_ino &&
        (now.st_size != file->opened.st_size || modified_ns(&now) != modified_ns(&file->opened));
    if (file->overwritten)
        file->problem = g_strdup_printf("%s has no %s: it was overwritten after it was mapped",
                                        file->path, file->table ? "source lines" : "symbols");
}

uint64_t code_file_address(const CodeFile *file, uint64_t offset) {
    if (file->is_kernel) return offset - file->ran_shift;
    for (guint i = 0; i < file->segments->len; i++) {
        const GElf_Phdr *segment = &g_array_index(file->segments, GElf_Phdr, i);
        if (offset - segment->p_offset < segment->p_filesz)
            return offset - segment->p_offset + segment->p_vaddr;
    }
    return offset;
}

// NULL if the file has no bytes for the address.
static const GElf_Phdr *segment_at(const CodeFile *file, uint64_t address) {
    for (guint i = 0; i < file->segments->len; i++) {
        const GElf_Phdr *segment = &g_array_index(file->segments, GElf_Phdr, i);
        if (address - segment->p_vaddr < segment->p_filesz) return segment;
    }
    return NULL;
}

// NULL if there is none, or no need for one.
static Elf *debug_elf(CodeFile *file) {
    if (!file->sought_debug_file && !elf_file_has_dwarf(file->elf))
        file->debug = debug_search_separate(&file->owner, file->elf);
    file->sought_debug_file = true;
    return file->debug.elf;
}

static const FunctionTable *function_table(CodeFile *file) {
    if (file->table || !is_readable(file)) return file->table;
    SymbolSources sources = {file->elf, .debug = debug_elf(file)};
    FoundElf mini = sources.debug ? (FoundElf){0} : debug_search_mini(&file->owner, file->elf);
    sources.mini = mini.elf;
    file->table = function_table_new(&sources);
    if (!function_table_has_local_names(file->table) &&
        (sources.info = code_file_debug_info(file))) {
        function_table_free(file->table);
        file->table = function_table_new(&sources);
    }
    found_elf_clear(&mini);
    return file->table;
}

static const Symbol *gap_from(CodeFile *file, uint64_t start) {
    Symbol *gap = g_hash_table_lookup(file->gaps, GSIZE_TO_POINTER(start));
    if (gap) return gap;
    gap = g_memdup2(&(Symbol){start, start, .kind = SYMBOL_GAP}, sizeof(Symbol));
    g_hash_table_insert(file->gaps, GSIZE_TO_POINTER(start), gap);
    return gap;
}

const Symbol *code_file_symbol(CodeFile *file, uint64_t address) {
    const Symbol *before = NULL;
    if (file->jit)
        before = jit_code_find(file->jit, address);
    else if (function_table(file))
        before = function_table_floor(file->table, address);
    if (before && address < before->end) return before;
    const GElf_Phdr *segment = file->table ? segment_at(file, address) : NULL;
    return gap_from(file, MAX(before ? before->end : 0, segment ? segment->p_vaddr : 0));
}

char *code_file_symbol_name(const CodeFile *file, const Symbol *symbol) {
    // A JIT runtime's names need no demangling, and an @ in one is no symbol version.
    if (file->jit)
        return symbol->name ? jit_name_of_function(symbol->name) : g_strdup(CODE_FILE_JIT);
    if (symbol->name) return symbol_demangle(symbol->name);
    g_autofree char *base = g_path_get_basename(file->path);
    const GElf_Phdr *segment = file->table ? segment_at(file, symbol->start) : NULL;
    if (!segment) return g_strdup_printf(*base == '[' ? "%s" : "[%s]", base);
    return g_strdup_printf("%s+0x%" PRIx64, base,
                           symbol->start - segment->p_vaddr + segment->p_offset);
}

GPtrArray *code_file_symbol_names(const CodeFile *file, const Symbol *symbol) {
    GPtrArray *names = g_ptr_array_new();
    if (symbol->name) g_ptr_array_add(names, (char *)symbol->name);
    if (!symbol->name || file->jit) return names;
    const GArray *aliases = file->table->aliases;
    const Symbol *last = address_floor(aliases, sizeof(Symbol), symbol->start);
    for (ptrdiff_t i = last ? last - &g_array_index(aliases, Symbol, 0) : -1;
         i >= 0 && g_array_index(aliases, Symbol, i).start == symbol->start; i--)
        g_ptr_array_add(names, (char *)g_array_index(aliases, Symbol, i).name);
    return names;
}

bool code_file_symbol_matches(const CodeFile *file, const Symbol *symbol, const char *typed) {
    if (!symbol->name || file->jit) {
        g_autofree char *name = code_file_symbol_name(file, symbol);
        g_autofree char *in_source = file->jit ? jit_name_in_source(name) : NULL;
        return strcmp(name, typed) == 0 || g_strcmp0(in_source, typed) == 0 ||
               g_strcmp0(symbol->name, typed) == 0;
    }
    g_autoptr(GPtrArray) names = code_file_symbol_names(file, symbol);
    for (guint i = 0; i < names->len; i++)
        if (symbol_matches(names->pdata[i], typed)) return true;
    return false;
}

static void add_named(GPtrArray *named, GArray *symbols) {
    for (guint i = 0; i < symbols->len; i++)
        if (g_array_index(symbols, Symbol, i).name)
            g_ptr_array_add(named, &g_array_index(symbols, Symbol, i));
}

GPtrArray *code_file_named_symbols(CodeFile *file) {
    GPtrArray *named = g_ptr_array_new();
    if (file->jit) {
        jit_code_add_symbols(file->jit, named);
    } else if (function_table(file)) {
        add_named(named, file->table->functions);
        add_named(named, file->table->aliases);
    }
    return named;
}

void code_file_extent(const CodeFile *file, uint64_t *start, uint64_t *end) {
    *start = *end = 0;
    for (guint i = 0; i < file->segments->len; i++) {
        const GElf_Phdr *segment = &g_array_index(file->segments, GElf_Phdr, i);
        *start = i ? MIN(*start, segment->p_vaddr) : segment->p_vaddr;
        *end = MAX(*end, segment->p_vaddr + segment->p_memsz);
    }
}

FunctionTable *code_file_variables(CodeFile *file) {
    return is_readable(file) ? function_table_of_variables(file->elf, debug_elf(file)) : NULL;
}

FunctionTable *code_file_own_variables(const CodeFile *file) {
    return is_readable(file) ? function_table_of_variables(file->elf, NULL) : NULL;
}

const uint8_t *code_file_bytes(const CodeFile *file, uint64_t start, uint64_t end) {
    if (file->kernel_memory)
        return kernel_memory_function(file->kernel_memory, start + file->memory_shift,
                                      end + file->memory_shift);
    const GElf_Phdr *segment = segment_at(file, start);
    if (!is_readable(file) || !segment || end - segment->p_vaddr > segment->p_filesz) return NULL;
    size_t size;
    const char *image = elf_rawfile(file->elf, &size);
    uint64_t offset = start - segment->p_vaddr + segment->p_offset;
    return image && offset <= size && end - start <= size - offset ? (const uint8_t *)image + offset
                                                                   : NULL;
}

static DebugInfo *read_debug_info(CodeFile *file) {
    bool is_separate = debug_elf(file) && elf_file_has_dwarf(file->debug.elf) && file->debug.path;
    DebugInfo *info = NULL;
    if (is_separate)
        info = dwarf_info_new(&file->owner, file->debug.elf, file->debug.path);
    else if (elf_file_has_dwarf(file->elf) || !go_module_is_in(file->elf))
        info = dwarf_info_new(&file->owner, file->elf, file->path);
    if (info || !go_module_is_in(file->elf)) return info;
    if (!(info = go_table_new(loaded_image_of(file->elf))))
        warnings_add(&file->warnings,
                     "%s has no source lines: its Go tables cannot be read; those of 64-bit "
                     "programs from Go 1.16 on can be",
                     file->path);
    return info;
}

DebugInfo *code_file_debug_info(CodeFile *file) {
    if (!is_readable(file)) return NULL;
    if (!file->sought_debug_info) file->debug_info = read_debug_info(file);
    file->sought_debug_info = true;
    return file->debug_info;
}

DebugInfo *code_file_symbol_debug_info(CodeFile *file, const Symbol *symbol) {
    return file->jit ? jit_dump_lines(jit_code_dump(file->jit), symbol)
                     : code_file_debug_info(file);
}

void code_file_prepare(CodeFile *file) {
    function_table(file);
    code_file_debug_info(file);
}

Dwarf_Frame *code_file_frame(CodeFile *file, uint64_t address) {
    if (!is_readable(file)) return NULL;
    if (!file->eh_frame) file->eh_frame = dwarf_getcfi_elf(file->elf);
    Dwarf_Frame *frame;
    if (dwarf_cfi_addrframe(file->eh_frame, address, &frame) == 0) return frame;
    Dwarf *dwarf = dwarf_info_dwarf(code_file_debug_info(file));
    return dwarf && dwarf_cfi_addrframe(dwarf_getcfi(dwarf), address, &frame) == 0 ? frame : NULL;
}
