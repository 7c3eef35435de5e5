// Every function that takes a block must be here, or the allocator would be handed one of the
// checker's. One that only gives blocks may be missing: those then come from the allocator's own
// memory, and are not checked. The rows are from the headers of glibc 2.36, jemalloc 5.3,
// gperftools 2.10 and 2.18, mimalloc 2.0 and 3.4, and oneTBB 2021.
#include "recorder/tools/heap/extensions.h"

#include "recorder/linux/sys.h"
#include "recorder/tools/heap/allocators.h"
#include "recorder/tools/heap/calls.h"
#include "recorder/tools/heap/extension_calls.h"

typedef struct {
    AllocatorFunction function;
    HookHandler *handler;
} Extension;

// What follows the handler are fields of the AllocatorFunction.
#define ROW(name, action, handler, ...)                                                            \
    { {name, action, .family = FAMILY_ANY, __VA_ARGS__}, handler }
#define GIVES(name, ...) ROW(name, ALLOCATOR_GIVES, calls_replace, __VA_ARGS__)
#define GIVES_THROUGH(name)                                                                        \
    ROW(name, ALLOCATOR_GIVES_THROUGH, calls_replace, .alignment = 2, .size = 3)
#define RESIZES(name, ...) ROW(name, ALLOCATOR_RESIZES, calls_replace, __VA_ARGS__)
#define MOVES(name, ...) ROW(name, ALLOCATOR_RESIZES, extension_moves, __VA_ARGS__)
#define FREES(name) ROW(name, ALLOCATOR_FREES, calls_replace, )
#define MEASURES(name, ...) ROW(name, ALLOCATOR_MEASURES, calls_replace, __VA_ARGS__)
#define OTHER(name, handler, ...) ROW(name, ALLOCATOR_MEASURES, handler, __VA_ARGS__)

// clang-format off

// glibc's other extensions, such as reallocarray, call the standard functions.
static const Extension of_glibc[] = {
    OTHER("mallinfo", glibc_mallinfo, ),
    OTHER("mallinfo2", glibc_mallinfo2, ),
};

// The names under which an allocator provides a C library's extensions.
static const Extension of_all_others[] = {
    GIVES("__libc_malloc", .size = 1),
    GIVES("__libc_calloc", .count = 1, .size = 2),
    GIVES("__libc_memalign", .alignment = 1, .size = 2),
    GIVES("__libc_valloc", .size = 1, .page_aligned = true),
    GIVES("__libc_pvalloc", .size = 1, .page_aligned = true, .whole_pages = true),
    GIVES_THROUGH("__posix_memalign"),
    RESIZES("__libc_realloc", .size = 2),
    RESIZES("reallocarray", .count = 2, .size = 3),
    RESIZES("reallocf", .size = 2, .frees_on_failure = true),
    OTHER("reallocarr", extension_resizes_through, .count = 2, .size = 3),
    FREES("__libc_free"), FREES("__libc_cfree"), FREES("cfree"), FREES("vfree"),
    FREES("free_sized"), FREES("free_aligned_sized"),
    MEASURES("malloc_size", ),
    OTHER("malloc_good_size", extension_rounds, .size = 1),
    OTHER("nallocx", extension_rounds, .size = 1),
    OTHER("mallinfo", glibc_mallinfo, ),
    OTHER("mallinfo2", glibc_mallinfo2, ),
};

static const Extension of_jemalloc[] = {
    ROW("mallocx", ALLOCATOR_GIVES, jemalloc_mallocx, .size = 1, .alignment = 2, .alignment_in_flags = true),
    RESIZES("rallocx", .size = 2, .alignment = 3, .alignment_in_flags = true),
    FREES("dallocx"), FREES("sdallocx"),
    MEASURES("sallocx", ),
    MEASURES("xallocx", ), // it may always leave a block as it is, and returns its size
    OTHER("mallctl", jemalloc_mallctl, ),
};

// Its other tc_ functions are other names for standard ones.
static const Extension of_tcmalloc[] = {
    GIVES("tc_malloc_skip_new_handler", .size = 1),
    FREES("tc_free_sized"), FREES("tc_free_aligned_sized"),
    MEASURES("MallocExtension_GetAllocatedSize", ),
    MEASURES("_ZN22TCMallocImplementation16GetAllocatedSizeEPKv", .block = 2),
    MEASURES("_ZN25DebugMallocImplementation16GetAllocatedSizeEPKv", .block = 2),
    OTHER("MallocExtension_GetOwnership", extension_affirms, ),
    OTHER("_ZN22TCMallocImplementation12GetOwnershipEPKv", extension_affirms, .block = 2),
    OTHER("_ZN25DebugMallocImplementation12GetOwnershipEPKv", extension_affirms, .block = 2),
    OTHER("MallocExtension_GetEstimatedAllocatedSize", extension_rounds, .size = 1),
    OTHER("_ZN22TCMallocImplementation25GetEstimatedAllocatedSizeEm", extension_rounds, .size = 2),
};

static const Extension of_mimalloc[] = {
    GIVES("mi_malloc", .size = 1), GIVES("mi_malloc_small", .size = 1),
    GIVES("mi_zalloc", .size = 1), GIVES("mi_zalloc_small", .size = 1),
    GIVES("mi_new", .size = 1), GIVES("mi_new_nothrow", .size = 1),
    GIVES("mi_calloc", .count = 1, .size = 2), GIVES("mi_mallocn", .count = 1, .size = 2),
    GIVES("mi_new_n", .count = 1, .size = 2),
    GIVES("mi_malloc_aligned", .size = 1, .alignment = 2),
    GIVES("mi_zalloc_aligned", .size = 1, .alignment = 2),
    GIVES("mi_new_aligned", .size = 1, .alignment = 2),
    GIVES("mi_new_aligned_nothrow", .size = 1, .alignment = 2),
    GIVES("mi_calloc_aligned", .count = 1, .size = 2, .alignment = 3),
    GIVES("mi_memalign", .alignment = 1, .size = 2),
    GIVES("mi_aligned_alloc", .alignment = 1, .size = 2),
    GIVES("_aligned_malloc", .alignment = 1, .size = 2),
    GIVES("mi_valloc", .size = 1, .page_aligned = true),
    GIVES("mi_pvalloc", .size = 1, .page_aligned = true, .whole_pages = true),
    GIVES_THROUGH("mi_posix_memalign"),
    OTHER("mi_strdup", extension_duplicates, ),
    OTHER("mi_strndup", extension_duplicates, .size = 2),

    RESIZES("mi_realloc", .size = 2), RESIZES("mi_rezalloc", .size = 2),
    RESIZES("mi_new_realloc", .size = 2),
    RESIZES("mi_reallocf", .size = 2, .frees_on_failure = true),
    RESIZES("mi_reallocn", .count = 2, .size = 3), RESIZES("mi_recalloc", .count = 2, .size = 3),
    RESIZES("mi_reallocarray", .count = 2, .size = 3),
    RESIZES("mi_new_reallocn", .count = 2, .size = 3),
    RESIZES("mi_realloc_aligned", .size = 2, .alignment = 3),
    RESIZES("mi_rezalloc_aligned", .size = 2, .alignment = 3),
    RESIZES("mi_recalloc_aligned", .count = 2, .size = 3, .alignment = 4),
    RESIZES("mi_aligned_recalloc", .count = 2, .size = 3, .alignment = 4),
    OTHER("mi_reallocarr", extension_resizes_through, .count = 2, .size = 3),
    OTHER("mi_expand", extension_expands, ), OTHER("mi__expand", extension_expands, ),

    MOVES("mi_urealloc", .size = 2),
    MOVES("mi_realloc_aligned_at", .size = 2), MOVES("mi_rezalloc_aligned_at", .size = 2),
    MOVES("mi_recalloc_aligned_at", .count = 2, .size = 3),
    MOVES("mi_aligned_offset_recalloc", .count = 2, .size = 3),
    MOVES("mi_heap_realloc", .block = 2, .size = 3),
    MOVES("mi_theap_realloc", .block = 2, .size = 3),
    MOVES("mi_heap_rezalloc", .block = 2, .size = 3),
    MOVES("mi_heap_reallocf", .block = 2, .size = 3, .frees_on_failure = true),
    MOVES("mi_heap_realloc_aligned", .block = 2, .size = 3),
    MOVES("mi_heap_realloc_aligned_at", .block = 2, .size = 3),
    MOVES("mi_heap_rezalloc_aligned", .block = 2, .size = 3),
    MOVES("mi_heap_rezalloc_aligned_at", .block = 2, .size = 3),
    MOVES("mi_heap_reallocn", .block = 2, .count = 3, .size = 4),
    MOVES("mi_heap_recalloc", .block = 2, .count = 3, .size = 4),
    MOVES("mi_heap_recalloc_aligned", .block = 2, .count = 3, .size = 4),
    MOVES("mi_heap_recalloc_aligned_at", .block = 2, .count = 3, .size = 4),

    FREES("mi_free"), FREES("mi_free_small"), FREES("mi_free_size"), FREES("mi_free_aligned"),
    FREES("mi_free_size_aligned"),
    ROW("mi_cfree", ALLOCATOR_FREES, extension_takes_block, ), // it ignores what is no block
    ROW("mi_ufree", ALLOCATOR_FREES, extension_frees_and_measures, ),
    MEASURES("mi_usable_size", ), MEASURES("mi_malloc_size", ), MEASURES("mi_malloc_usable_size", ),
    OTHER("mi_good_size", extension_rounds, .size = 1),
    OTHER("mi_malloc_good_size", extension_rounds, .size = 1),

    OTHER("mi_check_owned", extension_affirms, ),
    OTHER("mi_is_in_heap_region", extension_affirms, ),
    OTHER("mi_any_heap_contains", extension_affirms, ),
    OTHER("mi_arena_contains", extension_denies, .block = 2),
    OTHER("mi_unsafe_heap_page_is_under_utilized", extension_denies, .block = 2),
    OTHER("mi_heap_page_is_under_utilized", extension_denies, .block = 2),
    OTHER("mi_heap_contains_block", mimalloc_heap_contains, .block = 2),
    OTHER("mi_heap_check_owned", mimalloc_heap_contains, .block = 2),
    OTHER("mi_heap_contains", mimalloc_heap_contains, .block = 2),
    OTHER("mi_heap_of", mimalloc_heap_of, ),
    OTHER("mi_heap_set_default", mimalloc_sets_heap, ),
    OTHER("mi_theap_set_default", mimalloc_sets_heap, ),
    OTHER("mi_heap_get_default", mimalloc_gets_heap, ),
    OTHER("mi_heap_get_backing", mimalloc_gets_heap, ),
    OTHER("mi_heap_main", mimalloc_gets_heap, ),
    OTHER("mi_heap_new", extension_uses_own_memory, ),
    OTHER("mi_heap_new_ex", extension_uses_own_memory, ),
    OTHER("mi_heap_new_in_arena", extension_uses_own_memory, ),
    OTHER("mi_malloc_aligned_at", extension_uses_own_memory, ),
    OTHER("mi_zalloc_aligned_at", extension_uses_own_memory, ),
    OTHER("mi_calloc_aligned_at", extension_uses_own_memory, ),
    OTHER("mi_realpath", extension_uses_own_memory, ),
};

// TBB's malloc is in a proxy library, and these are in another, which has no malloc. With the proxy
// they may be given malloc's blocks.
static const Extension of_tbb_itself[] = {
    ROW("scalable_realloc", ALLOCATOR_RESIZES, extension_takes_block, .size = 2),
    ROW("scalable_aligned_realloc", ALLOCATOR_RESIZES, extension_takes_block, .size = 2, .alignment = 3),
    ROW("scalable_free", ALLOCATOR_FREES, extension_takes_block, ),
    ROW("scalable_aligned_free", ALLOCATOR_FREES, extension_takes_block, ),
    ROW("scalable_msize", ALLOCATOR_MEASURES, extension_takes_block, ),
};

// clang-format on

static void hook_table(const Module *module, NameTable table) {
    ElfSymbol found[COUNT_OF(of_mimalloc)]; // the longest
    const Extension *rows = table.rows;
    elf_view_find(&module->view, table, found);
    for (size_t i = 0; i < table.count; i++) {
        GuestAddress entry = module->bias + found[i].address;
        if (found[i].address && !found[i].is_resolver && modules_find(entry) == module)
            hooks_add(entry, (Hook){rows[i].handler, &rows[i].function});
    }
}

void extensions_hook(const Module *module) {
    AllocatorKind kind = module_facts(module)->allocator;
    if (kind == ALLOCATOR_GLIBC) hook_table(module, NAME_TABLE(of_glibc));
    if (kind > ALLOCATOR_MUSL) hook_table(module, NAME_TABLE(of_all_others));
    if (kind == ALLOCATOR_JEMALLOC) hook_table(module, NAME_TABLE(of_jemalloc));
    if (kind == ALLOCATOR_TCMALLOC) hook_table(module, NAME_TABLE(of_tcmalloc));
    if (kind == ALLOCATOR_MIMALLOC) hook_table(module, NAME_TABLE(of_mimalloc));
    if (kind == ALLOCATOR_ABSENT) hook_table(module, NAME_TABLE(of_tbb_itself));
}
