// Correct uses of each known allocator's extensions, mixed with the standard functions; and the
// same errors for all. The allocator is chosen by -DJEMALLOC, -DTCMALLOC, -DMIMALLOC or -DTBB.
#include "cases.h"

#include <assert.h>
#include <dlfcn.h>
#include <malloc.h>
#include <stdint.h>
#include <stdlib.h>

#include <new>
#include <string>
#include <thread>
#include <vector>

static const char text[] = "twenty bytes of text";

static char *written(void *block) {
    return strcpy((char *)OPAQUE(block), text);
}

static char *fresh(void) {
    return written(malloc(32));
}

// The block has moved or grown. It must have its contents, its alignment and its whole size.
static void *kept(void *block, size_t size, size_t alignment = 16) {
    assert(block && strcmp((char *)block, text) == 0 && (uintptr_t)block % alignment == 0);
    memset((char *)block + sizeof text, 1, size - sizeof text);
    return block;
}

static void exhaust(void) {
    try {
        OPAQUE(new char[OPAQUE(SIZE_MAX / 4)]);
        abort();
    } catch (const std::bad_alloc &) {
    }
}

CASE(standard) {
    free(kept(reallocarray(fresh(), 100, 4), 400));
    char *block = fresh();
    assert(!OPAQUE(reallocarray(block, OPAQUE(SIZE_MAX / 2), 4)));
    assert(!OPAQUE(realloc(block, OPAQUE(SIZE_MAX / 4))));
    memset(block, 1, malloc_usable_size(block));
    free(block);
    free(realloc(fresh(), 0));
    free(strdup(text));
    free(realpath("/", NULL));
    free(kept(written(memalign(256, 100)), 100, 256));
    // Debian's mimalloc is built as C, so its operator new aborts in place of throwing.
    if (!dlsym(RTLD_DEFAULT, "mi_malloc")) exhaust();
    std::vector<std::string> lines;
    std::thread([&] { lines.assign(1000, std::string(100, 'x')); }).join();
}

CASE(faulty) {
    char *block = fresh();
    *(volatile char *)(block + 32) = 1; // out-of-bounds
    free(block);
    OPAQUE(*(volatile char *)block); // use-after-free
    free(OPAQUE(block));             // double-free
    free(OPAQUE((char *)&block));    // invalid-free
    free(OPAQUE((char *)text));      // invalid-free
    OPAQUE(malloc(77));
}

#if defined JEMALLOC
#include <jemalloc/jemalloc.h>

CASE(extensions) {
    free(kept(written(mallocx(100, MALLOCX_ALIGN(512))), 100, 512));
    char *block = (char *)kept(rallocx(fresh(), 5000, MALLOCX_ALIGN(4096)), 5000, 4096);
    memset(block, 1, xallocx(block, 6000, 100, 0));
    memset(block, 1, sallocx(block, 0));
    unsigned arena;
    size_t size = sizeof arena;
    assert(mallctl("arenas.lookup", &arena, &size, &block, sizeof block) == 0);
    dallocx(block, 0);
    sdallocx(memset(malloc(100), 1, nallocx(100, 0)), 100, 0);
    sdallocx(OPAQUE(new long), sizeof(long), 0);
}

CASE(own_heaps) {
    unsigned arena;
    size_t size = sizeof arena;
    assert(mallctl("arenas.create", &arena, &size, NULL, 0) == 0);
    int flags = MALLOCX_ARENA(arena) | MALLOCX_TCACHE_NONE;
    dallocx(kept(rallocx(written(mallocx(32, flags)), 900, flags), 900), flags);
    assert(malloc_usable_size(OPAQUE(mallocx(50, flags))) >= 50);
    assert(mallctl(("arena." + std::to_string(arena) + ".reset").c_str(), 0, 0, 0, 0) == 0);
    free(kept(realloc(written(mallocx(32, flags)), 900), 900));
}

#elif defined TCMALLOC
#include <gperftools/malloc_extension.h>
#include <gperftools/nallocx.h>
#include <gperftools/tcmalloc.h>

CASE(extensions) {
    free(written(tc_malloc(32)));
    free(written(tc_malloc_skip_new_handler(32)));
    tc_free_sized(fresh(), 32);
    tc_cfree(kept(tc_realloc(fresh(), 900), 900));
    tc_delete_sized(memset(tc_new(100), 1, nallocx(100, 0)), 100);
    char *block = fresh();
    MallocExtension *extension = MallocExtension::instance();
    assert(extension->GetOwnership(block) == MallocExtension::kOwned);
    memset(block, 1, extension->GetAllocatedSize(block));
    memset(block, 1, tc_malloc_size(block));
    tc_free(block);
    free(memset(malloc(100), 1, extension->GetEstimatedAllocatedSize(100)));
    extension->ReleaseFreeMemory();
}

#elif defined MIMALLOC
#include <mimalloc.h>

CASE(extensions) {
    free(written(mi_malloc_small(32)));
    free(kept(written(mi_calloc_aligned(3, 100, 1024)), 300, 1024));
    free(kept(mi_strdup(text), sizeof text, 1));
    free(kept(mi_strndup(text, 500), sizeof text, 1));
    delete[](char *) mi_new_n(3, 5);
    mi_free_size(kept(mi_reallocn(fresh(), 30, 30), 900), 900);
    void *aligned = written(mi_malloc_aligned(32, 2048));
    mi_free_aligned(kept(mi_realloc_aligned(aligned, 3000, 2048), 3000, 2048), 2048);
    mi_cfree(kept(mi_recalloc(fresh(), 30, 30), 900));
    assert(!mi_reallocf(fresh(), SIZE_MAX / 4));
    char *block = fresh();
    assert(mi_expand(block, 20) == block && !mi_expand(block, 1 << 20));
    assert(mi_is_in_heap_region(block) && mi_check_owned(block));
    assert(mi_reallocarr(&block, 30, 30) == 0);
    kept(block, mi_usable_size(block));
    assert((block = (char *)realloc(block, 0)));
    mi_free(block);
    free(memset(malloc(100), 1, mi_good_size(100)));
    mi_collect(true);
}

CASE(own_heaps) {
    char *early = fresh();
    mi_heap_t *heap = mi_heap_new();
    free(kept(realloc(written(mi_heap_malloc(heap, 32)), 900), 900));
    assert(mi_heap_contains_block(heap, kept(mi_heap_realloc(heap, fresh(), 900), 900)));
    char *shifted = (char *)kept(mi_realloc_aligned_at(fresh(), 900, 256, 16), 900);
    assert((uintptr_t)(shifted + 16) % 256 == 0);
    free(shifted);
    mi_heap_t *usual = mi_heap_set_default(heap);
    assert(mi_heap_contains_block(heap, fresh()));
    assert(mi_heap_contains_block(usual, early) && !mi_heap_contains_block(heap, early));
    mi_heap_set_default(usual);
    mi_heap_destroy(heap);
    free(early);
}

#elif defined TBB
#include <tbb/scalable_allocator.h>

CASE(extensions) {
    char *block = fresh();
    memset(block, 1, scalable_msize(block));
    scalable_free(kept(scalable_realloc(written(block), 900), 900));
}

CASE(own_heaps) {
    free(kept(realloc(written(scalable_malloc(32)), 900), 900));
    delete (long *)OPAQUE(scalable_malloc(sizeof(long)));
}

#else
extern "C" void *__libc_malloc(size_t);
extern "C" void __libc_free(void *);

CASE(extensions) {
    free(written(__libc_malloc(32)));
    size_t before = mallinfo2().uordblks;
    void *block = OPAQUE(malloc(50000));
    assert(mallinfo2().uordblks >= before + 50000 && (size_t)mallinfo().uordblks >= 50000);
    __libc_free(block);
    malloc_trim(0);
    mallopt(M_ARENA_MAX, 1);
}
#endif
