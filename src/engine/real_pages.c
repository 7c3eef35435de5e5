#include "engine/real_pages.h"

#include <fcntl.h>
#include <unistd.h>

// The bits of an entry, from Linux's Documentation/admin-guide/mm/pagemap.rst.
#define ENTRY_IS_PRESENT (UINT64_C(1) << 63)
#define ENTRY_IS_SWAPPED (UINT64_C(1) << 62)
#define ENTRY_IS_OF_FILE (UINT64_C(1) << 61) // or of shared memory
#define ENTRY_IS_EXCLUSIVE (UINT64_C(1) << 56)

// A private page that has only been read is the file's, or the page of zeros, or the parent's.
static RealUse use_of(uint64_t entry) {
    if (entry & ENTRY_IS_SWAPPED) return REALLY_WRITTEN;
    if (!(entry & ENTRY_IS_PRESENT)) return REALLY_UNUSED;
    return (entry & (ENTRY_IS_EXCLUSIVE | ENTRY_IS_OF_FILE)) == ENTRY_IS_EXCLUSIVE ? REALLY_WRITTEN
                                                                                   : REALLY_READ;
}

static bool read_uses(void *descriptor, PageRange pages, uint8_t *uses) {
    uint64_t entries[LEAF_PAGES];
    const size_t count = pages.end - pages.first, size_bytes = count * sizeof *entries;
    if (pread(*(int *)descriptor, entries, size_bytes, (off_t)(pages.first * sizeof *entries)) !=
        (ssize_t)size_bytes)
        return false;
    for (size_t i = 0; i < count; i++) uses[i] = use_of(entries[i]);
    return true;
}

bool real_pages_copy(pid_t pid, VirtualMemory *memory, PageWork *work) {
    g_autofree char *path = g_strdup_printf("/proc/%d/pagemap", pid);
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0) return false;
    const bool is_complete = virtual_memory_catch_up(memory, read_uses, &descriptor, work);
    close(descriptor);
    return is_complete;
}
