#include "recorder/tools/heap/extension_calls.h"

#include "recorder/core/recorder.h"
#include "recorder/linux/sys.h"
#include "recorder/tools/heap/allocators.h"
#include "recorder/tools/heap/blocks.h"
#include "recorder/tools/heap/calls.h"
#include "recorder/tools/heap/state.h"

#include <malloc.h>
#include <string.h>

static bool has_checked_block(Thread *thread, const AllocatorFunction *function) {
    return in_heap(*calls_block_argument(thread, function));
}

// 0 if no live block starts there.
static uint64_t size_of(GuestAddress block) {
    HeapSlot slot;
    return slots_find_live(block, &slot) ? slot.block->size_bytes : 0;
}

// In a program that holds its allocator, calls from within that cannot be told from others.
typedef enum { BY_PROGRAM, BY_ALLOCATOR, BY_EITHER } CallerKind;

static CallerKind caller_of(const Thread *thread) {
    const Module *module = modules_find(thread->context.pc);
    GuestAddress returns_to = 0;
    arch_return_address(&thread->context, &returns_to);
    if (!module || modules_find(returns_to) != module) return BY_PROGRAM;
    return elf_view_is_program(&module->view) ? BY_EITHER : BY_ALLOCATOR;
}

void extension_takes_block(Thread *thread, const void *function) {
    if (has_checked_block(thread, function)) calls_replace(thread, function);
}

typedef struct {
    const char *text;
    size_t limit, length;
} StringLength;

static void measure_text(void *argument) {
    StringLength *string = argument;
    string->length = strnlen(string->text, string->limit);
}

// A bad pointer, and a lack of memory, are left to the function.
void extension_duplicates(Thread *thread, const void *data) {
    const AllocatorFunction *function = data;
    StringLength string = {(const char *)*hook_argument(thread, 1),
                           .limit = function->size ? *hook_argument(thread, function->size)
                                                   : USER_ADDRESS_LIMIT};
    if (!string.text || allocators_leave_new_blocks(thread) || !arch_try(measure_text, &string))
        return;
    GuestAddress copy = calls_allocate(thread, function, string.length + 1);
    if (!copy) return;
    guest_read((void *)copy, (GuestAddress)string.text, string.length);
    hook_return(thread, copy);
}

void extension_expands(Thread *thread, const void *function) {
    GuestAddress block = *hook_argument(thread, 1);
    if (has_checked_block(thread, function))
        hook_return(thread, *hook_argument(thread, 2) <= size_of(block) ? block : 0);
}

void extension_resizes_through(Thread *thread, const void *function) {
    GuestAddress result_address = *hook_argument(thread, 1), old, block;
    if (!guest_read(&old, result_address, sizeof old) || !in_heap(old)) return;
    bool has_memory = calls_resize(thread, function, old, &block);
    if (block) guest_write(result_address, &block, sizeof block);
    hook_return(thread, block ? 0 : has_memory ? EINVAL : ENOMEM);
}

void extension_frees_and_measures(Thread *thread, const void *function) {
    if (!has_checked_block(thread, function)) return;
    uint64_t size_bytes = size_of(*hook_argument(thread, 1));
    if (*hook_argument(thread, 2)) guest_write(*hook_argument(thread, 2), &size_bytes, 8);
    calls_replace(thread, function);
}

static void finish_move(Thread *thread) {
    const AllocatorCall *call = &heap_thread(thread)->allocator_call;
    GuestAddress old = heap_thread(thread)->resized.start, block = arch_result(&thread->context);
    if (block) guest_write(block, (const void *)old, min_u64(size_of(old), call->size_bytes));
    if (block || call->function->frees_on_failure) calls_free(thread, call->function, old);
}

void extension_moves(Thread *thread, const void *function) {
    uint64_t *block = calls_block_argument(thread, function);
    if (!in_heap(*block) || !heap_await_result(thread, function)) return;
    allocators_limit_coverage(COVERAGE_PARTIAL);
    heap_thread(thread)->on_result = finish_move;
    heap_thread(thread)->resized.start = *block;
    *block = 0;
}

void extension_rounds(Thread *thread, const void *data) {
    const AllocatorFunction *function = data;
    uint64_t size_bytes = *hook_argument(thread, function->size);
    if (size_bytes && size_bytes <= INT64_MAX && caller_of(thread) != BY_ALLOCATOR)
        hook_return(thread, size_bytes);
}

void extension_affirms(Thread *thread, const void *function) {
    if (has_checked_block(thread, function)) hook_return(thread, true);
}

void extension_denies(Thread *thread, const void *function) {
    if (has_checked_block(thread, function)) hook_return(thread, false);
}

void extension_uses_own_memory(Thread *thread, const void *function) {
    (void)function;
    if (caller_of(thread) != BY_ALLOCATOR) allocators_limit_coverage(COVERAGE_PARTIAL);
}

// A structure is returned through the first argument.
static void return_structure(Thread *thread, const void *structure, size_t size_bytes) {
    GuestAddress result_address = *hook_argument(thread, 1);
    if (guest_write(result_address, structure, size_bytes)) hook_return(thread, result_address);
}

void glibc_mallinfo(Thread *thread, const void *function) {
    (void)function;
    int used_bytes = (int)blocks_live_bytes();
    return_structure(thread, &(struct mallinfo){.arena = used_bytes, .uordblks = used_bytes},
                     sizeof(struct mallinfo));
}

// The same fields, each as wide as a size.
void glibc_mallinfo2(Thread *thread, const void *function) {
    (void)function;
    uint64_t fields[sizeof(struct mallinfo) / sizeof(int)] = {0};
    fields[offsetof(struct mallinfo, arena) / sizeof(int)] = blocks_live_bytes();
    fields[offsetof(struct mallinfo, uordblks) / sizeof(int)] = blocks_live_bytes();
    return_structure(thread, fields, sizeof fields);
}

// A block of a chosen arena may have to lie in that arena's memory, or to end with it.
void jemalloc_mallocx(Thread *thread, const void *function) {
    enum { ARENA_SHIFT = 20 };
    if ((uint32_t)*hook_argument(thread, 2) >> ARENA_SHIFT)
        allocators_limit_coverage(COVERAGE_PARTIAL);
    else
        calls_replace(thread, function);
}

// Its arguments are a name, where the old value goes and its size, and a new value and its size.
void jemalloc_mallctl(Thread *thread, const void *function) {
    (void)function;
    static const char about_use[] = "experimental.utilization.";
    char name[64];
    GuestAddress new_value = *hook_argument(thread, 4), block = 0;
    if (!new_value || !guest_read_string(name, *hook_argument(thread, 1), sizeof name)) return;
    if (strcmp(name, "thread.arena") == 0) allocators_hand_over();
    if (!guest_read(&block, new_value, sizeof block) || !in_heap(block)) return;
    if (strncmp(name, about_use, sizeof about_use - 1) == 0) hook_return(thread, ENOENT);
    if (strcmp(name, "arenas.lookup") == 0)
        hook_return(thread, guest_write(*hook_argument(thread, 2), &(unsigned){0}, sizeof(unsigned))
                                ? 0
                                : EINVAL);
}

static void note_default_heap(Thread *thread) {
    if (!heap_thread(thread)->default_heap)
        heap_thread(thread)->default_heap = arch_result(&thread->context);
}

// Each of these returns the default heap as it was before the call.
static void await_default_heap(Thread *thread, const AllocatorFunction *function) {
    if (!heap_thread(thread)->default_heap && !heap_call_is_nested(thread) &&
        heap_await_result(thread, function))
        heap_thread(thread)->on_result = note_default_heap;
}

// What malloc gives from now on belongs to that heap, and may be destroyed with it.
void mimalloc_sets_heap(Thread *thread, const void *function) {
    if (caller_of(thread) == BY_ALLOCATOR) return;
    allocators_hand_over();
    await_default_heap(thread, function);
}

// With the default heap, the program can visit the blocks that malloc gives.
void mimalloc_gets_heap(Thread *thread, const void *function) {
    CallerKind caller = caller_of(thread);
    if (caller == BY_PROGRAM) allocators_hand_over();
    if (caller != BY_ALLOCATOR) await_default_heap(thread, function);
}

void mimalloc_heap_contains(Thread *thread, const void *function) {
    GuestAddress heap = *hook_argument(thread, 1);
    if (has_checked_block(thread, function))
        hook_return(thread, !heap || heap == heap_thread(thread)->default_heap);
}

// NULL also stands for the main heap.
void mimalloc_heap_of(Thread *thread, const void *function) {
    if (has_checked_block(thread, function)) hook_return(thread, heap_thread(thread)->default_heap);
}
