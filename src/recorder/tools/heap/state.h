// The checker's settings, and what it keeps for each thread.
#pragma once

#include "recorder/tool.h"
#include "recorder/tools/common/allocator_calls.h"
#include "recorder/tools/heap/protocol.h"
#include "recorder/tools/heap/watcher.h"

// These do not change after heap_state_init().
extern const Tool *heap_self;
extern HeapSettings heap_settings;
extern Hook heap_return_hook; // for every return address that the checker watches

void heap_state_init(const Tool *self, const HeapSettings *settings, Hook at_return);

static inline bool heap_checks_accesses(void) {
    return heap_settings.mode == HEAP_ALL_CHECKS;
}

// In the address map: the program could once write there, so the memory may hold pointers.
enum { MAPPING_WAS_WRITABLE = MAPPING_FIRST_TOOL_FLAG };

// A thread's last call of a string routine that was reported, so that it is reported only once.
typedef struct {
    const void *routine; // a StringRoutine
    GuestAddress returns_to;
    GuestAddress fault_address; // in the heap, the start of its slot
} FaultyRoutine;

typedef struct {
    GuestAddress failed_quick_check_pc; // the instruction that made it leave the code cache, or 0
    FaultyRoutine faulty_routine;
    uint32_t muted;  // how many times its errors have been turned off, less the times turned on
    bool has_exited; // under a system-call filter, such a thread stays in the list of threads
    GuestAddress default_heap; // mimalloc's for this thread, once the program has asked for it
    // About its call of an allocator that runs its own code, whose result is awaited.
    AllocatorCall allocator_call;
    void (*on_result)(Thread *thread);
    GuestAddress entry; // of the function
    // The block that the call resizes, as it was before.
    struct {
        GuestAddress start; // or 0
        uint64_t size_bytes;
        uint32_t stack;
    } resized;
} HeapThread;

static inline HeapThread *heap_thread(const Thread *thread) {
    return tool_thread_state(heap_self, thread);
}

// As in allocator_calls.h, for the thread's call.

static inline bool heap_await_result(Thread *thread, const AllocatorFunction *function) {
    return allocator_call_await(&heap_thread(thread)->allocator_call, thread, function,
                                heap_return_hook);
}

static inline bool heap_call_is_nested(const Thread *thread) {
    return allocator_call_is_nested(&heap_thread(thread)->allocator_call, thread);
}
