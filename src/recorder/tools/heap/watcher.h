// What the checker tells a tool that follows the contents of memory, as against its bounds.
#pragma once

#include "recorder/tools/common/allocator_functions.h"
#include "recorder/tools/heap/stacks.h"

struct Thread;
struct Syscall;
struct StringRoutine; // string_checks.h

// The first four may come with the heap's lock held.
typedef struct {
    // The program has been given these bytes, and no promise about what is in them.
    void (*bytes_are_given)(GuestAddress start, uint64_t size_bytes, StackId allocated_at);
    // It may no longer access them.
    void (*bytes_are_taken)(GuestAddress start, uint64_t size_bytes);
    // They have been copied for it, to a new block.
    void (*bytes_are_copied)(GuestAddress to, GuestAddress from, uint64_t size_bytes);
    // A word that was never set is no pointer, whatever an earlier owner has left in it.
    uint64_t (*count_set_bytes)(GuestAddress start, uint64_t size_bytes); // from the start on
    // The thread is at the entry of a function whose own instructions are not checked.
    void (*allocator_is_called)(struct Thread *thread, const AllocatorFunction *function);
    void (*routine_is_called)(struct Thread *thread, const struct StringRoutine *routine);
    // Before any system call, even one that the checker ends the process at.
    void (*kernel_is_called)(const struct Syscall *call);
} HeapWatcher;

// NULL, unless a tool has set it before the program is loaded. It is defined in state.c.
extern const HeapWatcher *heap_watcher;
