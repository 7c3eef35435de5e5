// What the heap checker keeps for each thread.
#pragma once

#include "recorder/x86_64/context.h"

struct Thread;

// A thread's last call of a string routine that was reported, so that it is reported only once.
typedef struct {
    const void *routine; // a StringRoutine
    GuestAddress returns_to;
    GuestAddress place; // where it went wrong: the start of the slot, if that is in the heap
} FaultyRoutine;

typedef struct {
    FaultyRoutine faulty_routine;
    uint32_t muted;  // how many times its errors have been turned off, less the times turned on
    bool has_exited; // under a system-call filter, such a thread stays in the list of threads
    GuestAddress default_heap; // mimalloc's for this thread, once the program has asked for it
    // About its call of an allocator that runs its own code, whose result is awaited.
    void (*on_result)(struct Thread *thread);
    GuestAddress entry;
    struct {
        GuestAddress start; // or 0
        uint64_t size_bytes;
        uint32_t stack;
    } resized;
} HeapThread;
