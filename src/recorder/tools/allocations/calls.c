#include "recorder/tools/allocations/calls.h"

#include "recorder/tools/allocations/access_map.h"
#include "recorder/tools/allocations/hook_filters.h"
#include "recorder/tools/allocations/ledger.h"
#include "recorder/tools/allocations/live_blocks.h"
#include "recorder/tools/allocations/sites.h"
#include "recorder/tools/common/valgrind_requests.h"

#define GIVES(name, ...)                                                                           \
    { name, ALLOCATOR_GIVES, FAMILY_ANY, __VA_ARGS__ }
#define RESIZES(name, ...)                                                                         \
    { name, ALLOCATOR_RESIZES, FAMILY_ANY, __VA_ARGS__ }
#define FREES(name)                                                                                \
    { name, ALLOCATOR_FREES, .family = FAMILY_ANY }

// The commonly used functions of jemalloc, tcmalloc and mimalloc beside the standard ones. Rust's
// crates have jemalloc's with a prefix.
// clang-format off
static const AllocatorFunction extensions[] = {
    GIVES("mallocx", .size = 1), RESIZES("rallocx", .size = 2), FREES("dallocx"), FREES("sdallocx"),
    FREES("free_sized"), FREES("free_aligned_sized"), FREES("tc_free_sized"),
    GIVES("_rjem_malloc", .size = 1), GIVES("_rjem_calloc", .size = 2, .count = 1),
    GIVES("_rjem_mallocx", .size = 1),
    RESIZES("_rjem_realloc", .size = 2), RESIZES("_rjem_rallocx", .size = 2),
    FREES("_rjem_free"), FREES("_rjem_sdallocx"),
    GIVES("mi_malloc", .size = 1), GIVES("mi_zalloc", .size = 1), GIVES("mi_new", .size = 1),
    GIVES("mi_calloc", .size = 2, .count = 1), GIVES("mi_new_n", .size = 2, .count = 1),
    GIVES("mi_malloc_aligned", .size = 1), GIVES("mi_zalloc_aligned", .size = 1),
    RESIZES("mi_realloc", .size = 2), RESIZES("mi_realloc_aligned", .size = 2),
    FREES("mi_free"),
};
// clang-format on

static bool has_allocator;

bool calls_have_allocator(void) {
    return has_allocator;
}

// These three need the accounts' lock.

static bool take_block(GuestAddress start, Block *block) {
    if (!live_blocks_take(start, block)) return false;
    if (counts_accesses()) access_map_remove(block);
    return true;
}

static void free_block(Thread *thread, GuestAddress start) {
    Block block;
    if (take_block(start, &block)) ledger_free(thread, &block);
}

static void put_block(const Block *block, bool was_resized) {
    live_blocks_add(block);
    if (counts_accesses()) access_map_add(block, was_resized);
}

// `old` has no start unless it is resized.
static void give_block(Thread *thread, const char *function, const Block *old, Block block) {
    Backtrace trace;
    const bool needs_site = !old->start || !follows_rules(HEAP_RULES_DHAT);
    if (needs_site) sites_unwind(thread, &trace);
    if (follows_rules(HEAP_RULES_DHAT) && !block.size_bytes) block.size_bytes = 1;
    accounts_lock();
    if (needs_site) block.site = sites_find(thread, function, &trace);
    free_block(thread, block.start); // one that was freed by a function that is not watched
    if (old->start)
        ledger_resize(thread, old, &block);
    else
        ledger_allocate(thread, &block);
    put_block(&block, old->start);
    accounts_unlock();
}

// A realloc that gives nothing has freed its block if it was asked for no bytes, and else has
// failed.
static void on_result(Thread *thread, const void *unused) {
    (void)unused;
    AllocatingThread *own = allocating_thread(thread);
    const AllocatorCall *call = &own->awaited;
    const Block block = {allocator_call_result(call, thread), .size_bytes = call->size_bytes};
    if (block.start) {
        give_block(thread, call->function->name, &own->resized, block);
    } else if (own->resized.start) {
        accounts_lock();
        if (block.size_bytes)
            put_block(&own->resized, false);
        else
            ledger_free(thread, &own->resized);
        accounts_unlock();
    }
    own->awaited.function = NULL;
    own->resized.start = 0;
}

// A call that an exception has left may be made again from the same place, and must not be taken
// for part of itself.
static bool is_within_call(const Thread *thread, const AllocatorFunction *function) {
    const AllocatorCall *call = &allocating_thread(thread)->awaited;
    return (call->function != function || call->entry_sp != arch_sp(&thread->context)) &&
           allocator_call_is_nested(call, thread);
}

static void on_allocation(Thread *thread, const void *data) {
    static const Hook at_result = {on_result, NULL};
    const AllocatorFunction *function = data;
    AllocatingThread *own = allocating_thread(thread);
    if (is_within_call(thread, function) ||
        !allocator_call_await(&own->awaited, thread, function, (Hook){return_filter, &at_result}))
        return;
    // The block is taken out now, since another thread may get its address before the call returns.
    // After a signal, this handler may find that done already.
    const GuestAddress old = function->action == ALLOCATOR_RESIZES ? *hook_argument(thread, 1) : 0;
    if (old == own->resized.start) return;
    own->resized.start = 0;
    accounts_lock();
    if (old) take_block(old, &own->resized);
    accounts_unlock();
}

static void on_free(Thread *thread, const void *unused) {
    (void)unused;
    const GuestAddress start = *hook_argument(thread, 1);
    if (!start) return;
    accounts_lock();
    free_block(thread, start);
    accounts_unlock();
}

// A program that is told of spare bytes uses them, and asks for other sizes than under DHAT.
static void on_measure(Thread *thread, const void *unused) {
    (void)unused;
    accounts_lock();
    const Block *block = live_blocks_find(*hook_argument(thread, 1));
    if (block) hook_return(thread, block->size_bytes);
    accounts_unlock();
}

static bool hook_function(const Module *module, ElfSymbol symbol,
                          const AllocatorFunction *function) {
    const GuestAddress entry = module->bias + symbol.address;
    if (!symbol.address || symbol.is_resolver || modules_find(entry) != module) return false;
    if (function->action != ALLOCATOR_MEASURES)
        hooks_add(entry,
                  (Hook){function->action == ALLOCATOR_FREES ? on_free : on_allocation, function});
    else if (follows_rules(HEAP_RULES_DHAT))
        hooks_add(entry, (Hook){on_measure, function});
    return true;
}

// C++'s operators are watched where they come with a malloc. Those of the C++ library call malloc
// and free, but its `new` asks for other sizes than it was asked for. A program's own operators may
// do anything, so only their calls of malloc count.
void calls_hook(const Module *module) {
    static const char *const cxx_library_sign[] = {"_ZSt15get_new_handlerv"};
    ElfSymbol found[ALLOCATOR_FUNCTION_COUNT], found_extensions[COUNT_OF(extensions)], sign;
    elf_view_find(&module->view, NAME_TABLE(allocator_functions), found);
    elf_view_find(&module->view, NAME_TABLE(extensions), found_extensions);
    elf_view_find(&module->view, NAME_TABLE(cxx_library_sign), &sign);
    const bool has_malloc = found[ALLOCATOR_MALLOC].address;
    const bool is_cxx_library = sign.address && !elf_view_is_program(&module->view);
    for (size_t i = 0; i < ALLOCATOR_FUNCTION_COUNT; i++) {
        const AllocatorFunction *function = &allocator_functions[i];
        const bool is_new =
            function->family != FAMILY_MALLOC && function->action == ALLOCATOR_GIVES;
        if (has_malloc || (is_cxx_library && is_new))
            has_allocator |= hook_function(module, found[i], function);
    }
    for (size_t i = 0; i < COUNT_OF(extensions); i++)
        has_allocator |= hook_function(module, found_extensions[i], &extensions[i]);
}

// Massif takes a resize for a free and a new block.
void calls_serve_request(Thread *thread, const uint64_t words[CLIENT_REQUEST_WORDS]) {
    const uint64_t request = words[0];
    const GuestAddress start = words[1] | ANNOUNCED_BLOCK;
    if (request == FREELIKE_BLOCK) {
        accounts_lock();
        free_block(thread, start);
        accounts_unlock();
    } else if (words[1] && (request == MALLOCLIKE_BLOCK || request == RESIZEINPLACE_BLOCK)) {
        give_block(thread, NULL, &(Block){0},
                   (Block){start, .size_bytes = words[request == MALLOCLIKE_BLOCK ? 2 : 3]});
    }
}
