#include "base/pages.h"

#include <errno.h>
#include <glib.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

void *pages_new(size_t size_bytes) {
    void *pages = mmap(NULL, size_bytes, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (pages == MAP_FAILED)
        g_error("cannot map %zu MiB of memory (%s)", ((size_bytes - 1) >> 20) + 1,
                g_strerror(errno));
    // Where huge pages are the default, they would make sparse tables dense.
    madvise(pages, size_bytes, MADV_NOHUGEPAGE);
    return pages;
}

void pages_clear(void *start, size_t size_bytes) {
    const size_t page_bytes = (size_t)sysconf(_SC_PAGESIZE);
    const size_t before = MIN(-(uintptr_t)start % page_bytes, size_bytes);
    const size_t whole = (size_bytes - before) / page_bytes * page_bytes;
    char *pages = (char *)start + before;
    memset(start, 0, before);
    madvise(pages, whole, MADV_DONTNEED);
    memset(pages + whole, 0, size_bytes - before - whole);
}

void pages_want_huge(void *pages, size_t size_bytes) {
    enum { SMALL_BYTES = 256 << 10 };
    if (size_bytes > SMALL_BYTES)
        madvise((char *)pages + SMALL_BYTES, size_bytes - SMALL_BYTES, MADV_HUGEPAGE);
}

// The advice covers every page that the allocation is on. Advice for only some would split its
// mapping in two, and realloc() could then no longer move it without a copy.
void pages_want_huge_allocation(void *memory, size_t size_bytes) {
    enum { LARGE_BYTES = 4 << 20 }; // sure to hold an aligned page of 2 MiB
    if (size_bytes < LARGE_BYTES) return;
    size_t before = (uintptr_t)memory % (size_t)sysconf(_SC_PAGESIZE);
    madvise((char *)memory - before, before + size_bytes, MADV_HUGEPAGE);
}

void pages_free(void *pages, size_t size_bytes) {
    if (pages) munmap(pages, size_bytes);
}
