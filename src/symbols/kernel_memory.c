#include "symbols/kernel_memory.h"

#include <elf.h>
#include <fcntl.h>
#include <glib.h>
#include <stdbool.h>
#include <string.h>
#include <unistd.h>

// kallsyms gives no sizes, so the last function of a module seems to reach up to whatever comes
// next. Such a range must not be copied. It shows by being longer than any real function, or by
// holding an unmapped page, which reads as zeros.
enum { MOST_FUNCTION_BYTES = 128 << 10, SMALLEST_PAGE_BYTES = 4096 };

struct KernelMemory {
    int descriptor;
    Elf64_Ehdr header;
    Elf64_Phdr *segments;
    GHashTable *functions; // GBytes by address; NULL where there are none
};

// The file is as large as the address space and cannot be mapped, so libelf is of no use.
static bool read_at(const KernelMemory *memory, void *bytes, size_t size_bytes, uint64_t offset) {
    return pread(memory->descriptor, bytes, size_bytes, (off_t)offset) == (ssize_t)size_bytes;
}

static bool read_headers(KernelMemory *memory) {
    Elf64_Ehdr *header = &memory->header;
    if (!read_at(memory, header, sizeof *header, 0) ||
        memcmp(header->e_ident, ELFMAG, SELFMAG) != 0 || header->e_ident[EI_CLASS] != ELFCLASS64 ||
        header->e_type != ET_CORE ||
        (header->e_machine != EM_X86_64 && header->e_machine != EM_AARCH64))
        return false;
    memory->segments = g_new(Elf64_Phdr, header->e_phnum);
    return read_at(memory, memory->segments, header->e_phnum * sizeof(Elf64_Phdr), header->e_phoff);
}

KernelMemory *kernel_memory_open(const char *path) {
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0) return NULL;
    KernelMemory *memory = g_new0(KernelMemory, 1);
    memory->descriptor = descriptor;
    memory->functions = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_bytes_unref);
    if (!read_headers(memory)) g_clear_pointer(&memory, kernel_memory_free);
    return memory;
}

void kernel_memory_free(KernelMemory *memory) {
    close(memory->descriptor);
    g_hash_table_unref(memory->functions);
    g_free(memory->segments);
    g_free(memory);
}

const char *kernel_memory_architecture(const KernelMemory *memory) {
    return memory->header.e_machine == EM_X86_64 ? "x86_64" : "aarch64";
}

static bool has_blank_page(const uint8_t *bytes, size_t size_bytes) {
    static const uint8_t blank[SMALLEST_PAGE_BYTES];
    return memmem(bytes, size_bytes, blank, sizeof blank) != NULL;
}

static GBytes *read_function(const KernelMemory *memory, uint64_t start, size_t size_bytes) {
    for (unsigned i = 0; i < memory->header.e_phnum; i++) {
        const Elf64_Phdr *segment = &memory->segments[i];
        uint64_t within = start - segment->p_vaddr;
        if (segment->p_type != PT_LOAD || within >= segment->p_filesz ||
            size_bytes > segment->p_filesz - within)
            continue;
        g_autofree uint8_t *bytes = g_malloc(size_bytes);
        if (read_at(memory, bytes, size_bytes, segment->p_offset + within) &&
            !has_blank_page(bytes, size_bytes))
            return g_bytes_new_take(g_steal_pointer(&bytes), size_bytes);
    }
    return NULL;
}

const uint8_t *kernel_memory_function(KernelMemory *memory, uint64_t start, uint64_t end) {
    if (end <= start || end - start > MOST_FUNCTION_BYTES) return NULL;
    void *key = GSIZE_TO_POINTER(start);
    if (!g_hash_table_contains(memory->functions, key))
        g_hash_table_insert(memory->functions, key, read_function(memory, start, end - start));
    GBytes *bytes = g_hash_table_lookup(memory->functions, key);
    return bytes && g_bytes_get_size(bytes) >= end - start ? g_bytes_get_data(bytes, NULL) : NULL;
}
