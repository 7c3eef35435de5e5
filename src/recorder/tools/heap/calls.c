#include "recorder/tools/heap/calls.h"

#include "recorder/linux/sys.h"
#include "recorder/tools/heap/allocators.h"
#include "recorder/tools/heap/blocks.h"
#include "recorder/tools/heap/client_blocks.h"
#include "recorder/tools/heap/faults.h"
#include "recorder/tools/heap/heap_lock.h"
#include "recorder/tools/heap/state.h"

#include <string.h>

typedef struct {
    Thread *thread;
    const AllocatorFunction *function;
    Backtrace trace;
} ReplacedCall;

uint64_t *calls_block_argument(Thread *thread, const AllocatorFunction *function) {
    return hook_argument(thread, function->block ? function->block : 1);
}

static uint64_t argument(const ReplacedCall *call, unsigned number, uint64_t otherwise) {
    return number ? *hook_argument(call->thread, number) : otherwise;
}

static GuestAddress block_argument(const ReplacedCall *call) {
    return *calls_block_argument(call->thread, call->function);
}

static void take_backtrace(ReplacedCall *call, unsigned max_frames) {
    unwind(&call->thread->context, call->thread->context.pc, max_frames, &call->trace);
}

static uint64_t size_asked(const ReplacedCall *call) {
    const AllocatorFunction *function = call->function;
    uint64_t size_bytes;
    if (__builtin_mul_overflow(argument(call, function->size, 0),
                               argument(call, function->count, 1), &size_bytes) ||
        size_bytes > INT64_MAX)
        return UINT64_MAX;
    return function->whole_pages ? round_up(size_bytes, arch_page_bytes()) : size_bytes;
}

// An alignment that is no power of two is rounded up, as glibc does.
static uint64_t alignment_asked(const ReplacedCall *call) {
    if (call->function->page_aligned) return arch_page_bytes();
    uint64_t alignment = argument(call, call->function->alignment, 0);
    if (call->function->alignment_in_flags) alignment = UINT64_C(1) << alignment % 64;
    alignment = max_u64(alignment, heap_settings.memcheck.alignment);
    if (alignment <= MIN_ALIGNMENT) return MIN_ALIGNMENT;
    return UINT64_C(2) << min_u64(63 - (uint64_t)__builtin_clzll(alignment - 1), 62);
}

static bool is_operator(const AllocatorFunction *function) {
    return function->family == FAMILY_NEW || function->family == FAMILY_NEW_ARRAY;
}

// The size that fail() passes on, which no allocator can give. It may come back to the checker
// through calls within the allocator, so it has a value that programs are unlikely to ask for.
#define REFUSED_SIZE (UINT64_MAX - 0x5ca1e)

// Memcheck takes a size that is negative, as a signed number, for a mistake, though a program may
// ask for one to see malloc fail.
static void check_sign(const ReplacedCall *call) {
    uint64_t size =
        max_u64(argument(call, call->function->size, 0), argument(call, call->function->count, 0));
    if (!heap_settings.is_memcheck || size <= INT64_MAX || size == REFUSED_SIZE) return;
    heap_lock();
    faults_bad_call(call->thread, FAULT_NEGATIVE_SIZE, call->function->name, size);
    heap_unlock();
}

// The program's own function is left to fail, since it knows errno, new-handlers and bad_alloc. It
// is given a size that it must refuse, but for an operator of the C++ library, which tries malloc
// again after each call of the new-handler.
static void fail(const ReplacedCall *call) {
    const AllocatorFunction *function = call->function;
    check_sign(call);
    if (is_operator(function) && size_asked(call) != UINT64_MAX) return;
    if (function->action == ALLOCATOR_RESIZES) *calls_block_argument(call->thread, function) = 0;
    if (function->count) *hook_argument(call->thread, function->count) = REFUSED_SIZE;
    if (function->size) *hook_argument(call->thread, function->size) = REFUSED_SIZE;
}

// An allocator's extensions have many ways to ask for zeros, so all of them are taken to.
static void hand_out_bytes(const ReplacedCall *call, GuestAddress start, uint64_t size_bytes,
                           StackId stack) {
    bool gives_zeros = call->function->count || call->function->family >= FAMILY_ANY;
    const HeapChoice fill = heap_settings.memcheck.new_fill;
    if (fill.is_given && !gives_zeros) memset((void *)start, (int)fill.value, size_bytes);
    if (heap_watcher && !gives_zeros) heap_watcher->bytes_are_given(start, size_bytes, stack);
}

static GuestAddress allocate(ReplacedCall *call, uint64_t size_bytes) {
    take_backtrace(call, heap_settings.max_frames);
    bool is_dirty = false;
    heap_lock();
    StackId stack = stacks_intern(&call->trace, call->function->name);
    GuestAddress block = blocks_allocate(size_bytes, alignment_asked(call), call->function->family,
                                         stack, &is_dirty);
    heap_unlock();
    if (is_dirty) memset((void *)block, 0, size_bytes);
    if (block) hand_out_bytes(call, block, size_bytes, stack);
    return block;
}

static void give(ReplacedCall *call) {
    if (allocators_leave_new_blocks(call->thread)) return;
    GuestAddress block = allocate(call, size_asked(call));
    if (block)
        hook_return(call->thread, block);
    else
        fail(call);
}

static void give_through(ReplacedCall *call) {
    if (allocators_leave_new_blocks(call->thread)) return;
    uint64_t alignment = argument(call, call->function->alignment, 0);
    if (alignment < sizeof(void *) || (alignment & (alignment - 1))) {
        hook_return(call->thread, EINVAL);
        return;
    }
    GuestAddress block = allocate(call, size_asked(call));
    if (!block) check_sign(call);
    if (block) guest_write(argument(call, 1, 0), &block, sizeof block);
    hook_return(call->thread, block ? 0 : ENOMEM);
}

static bool families_agree(AllocatorFamily allocated, AllocatorFamily freed) {
    return allocated == freed || allocated >= FAMILY_ANY || freed >= FAMILY_ANY ||
           !allocators_tell_families() || heap_settings.memcheck.allows_mismatched_frees;
}

// Reports whatever is wrong with freeing the address. Returns whether it can be freed all the same.
static bool check_free(const ReplacedCall *call, GuestAddress address, HeapSlot *slot) {
    const char *name = call->function->name;
    if (slots_find_live(address, slot)) {
        if (!families_agree(slot->block->family, call->function->family))
            faults_bad_call(call->thread, FAULT_MISMATCHED_FREE, name, address);
        return true;
    }
    TreeBlock *announced = client_block_find(CLIENT_MALLOCLIKE, NULL, address);
    faults_bad_call(call->thread, announced ? FAULT_MISMATCHED_FREE : FAULT_INVALID_FREE, name,
                    address);
    if (announced) client_block_end(announced, 0);
    return false;
}

// Where a block was freed matters little if no access is checked, so less of that is kept.
static unsigned frames_for_free(void) {
    enum { BRIEF_FRAMES = 4 };
    unsigned most = heap_settings.max_frames;
    return heap_checks_accesses() || most < BRIEF_FRAMES ? most : BRIEF_FRAMES;
}

static void free_block(ReplacedCall *call, GuestAddress address) {
    take_backtrace(call, frames_for_free());
    HeapSlot slot;
    heap_lock();
    if (check_free(call, address, &slot))
        blocks_free(slot, stacks_intern(&call->trace, call->function->name));
    heap_unlock();
}

static bool is_allocators_own(const ReplacedCall *call, GuestAddress address) {
    return !in_heap(address) && allocators_claim_block(call->thread, address);
}

static void release(ReplacedCall *call) {
    GuestAddress address = block_argument(call);
    if (address && is_allocators_own(call, address)) return;
    if (address) free_block(call, address);
    hook_return(call->thread, 0);
}

// Returns false if there is no memory. `block` is 0 after that, and after an error.
static bool resize_block(ReplacedCall *call, GuestAddress address, GuestAddress *block) {
    take_backtrace(call, heap_settings.max_frames);
    HeapSlot slot;
    heap_lock();
    *block = 0;
    if (!check_free(call, address, &slot)) {
        heap_unlock();
        return true;
    }
    uint64_t old_bytes = slot.block->size_bytes, new_bytes = size_asked(call);
    StackId stack = stacks_intern(&call->trace, call->function->name);
    *block = blocks_resize(slot, new_bytes, alignment_asked(call), call->function->family, stack);
    heap_unlock();
    if (*block && new_bytes > old_bytes)
        hand_out_bytes(call, *block + old_bytes, new_bytes - old_bytes, stack);
    return *block;
}

static void resize(ReplacedCall *call) {
    GuestAddress address = block_argument(call), block;
    if (!address) return give(call);
    if (is_allocators_own(call, address)) return;
    if (!size_asked(call) && heap_settings.memcheck.reports_empty_realloc) {
        heap_lock();
        faults_bad_call(call->thread, FAULT_EMPTY_REALLOC, call->function->name, address);
        heap_unlock();
    }
    if (!size_asked(call) && !allocators_keep_empty_blocks(call->thread) &&
        !heap_settings.memcheck.keeps_empty_blocks)
        return release(call);
    if (resize_block(call, address, &block)) return hook_return(call->thread, block);
    if (call->function->frees_on_failure) free_block(call, address);
    fail(call);
}

static void measure(ReplacedCall *call) {
    GuestAddress address = block_argument(call);
    HeapSlot slot;
    if (address && is_allocators_own(call, address)) return;
    hook_return(call->thread, slots_find_live(address, &slot) ? slot.block->size_bytes : 0);
}

// Declares a ReplacedCall without an initialiser, which would clear its large backtrace at each
// call.
#define START_CALL(name, of_thread, of_function)                                                   \
    ReplacedCall name;                                                                             \
    (name).thread = (of_thread);                                                                   \
    (name).function = (of_function)

void calls_replace(Thread *thread, const void *function) {
    static void (*const actions[])(ReplacedCall *) = {
        [ALLOCATOR_GIVES] = give,       [ALLOCATOR_GIVES_THROUGH] = give_through,
        [ALLOCATOR_RESIZES] = resize,   [ALLOCATOR_FREES] = release,
        [ALLOCATOR_MEASURES] = measure,
    };
    START_CALL(call, thread, function);
    if (heap_watcher) heap_watcher->allocator_is_called(thread, function);
    actions[call.function->action](&call);
}

GuestAddress calls_allocate(Thread *thread, const AllocatorFunction *function,
                            uint64_t size_bytes) {
    START_CALL(call, thread, function);
    return allocate(&call, size_bytes);
}

bool calls_resize(Thread *thread, const AllocatorFunction *function, GuestAddress old,
                  GuestAddress *block) {
    START_CALL(call, thread, function);
    return resize_block(&call, old, block);
}

void calls_free(Thread *thread, const AllocatorFunction *function, GuestAddress block) {
    START_CALL(call, thread, function);
    free_block(&call, block);
}
