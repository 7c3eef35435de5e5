// A thread of the program, as the recorder knows it. Each has one mapping of its own:
//     guard page | recorder stack | signal stack | vector state | Thread | its slot of the arena
// so that translated code reaches both the Thread and the slot's control page through GS.
#pragma once

#include "recorder/allocator_functions.h"
#include "recorder/heap/thread_state.h"
#include "recorder/linux/host_files.h"
#include "recorder/linux/signals.h"
#include "recorder/ring.h"
#include "trace/record.h"

// A call of the program's own allocator, whose result is awaited.
typedef struct {
    const AllocatorFunction *function; // NULL if there is none
    GuestAddress slot, returns_to;     // where the return address is, and what it is
    uint64_t first_argument, size_bytes;
} AllocatorCall;

typedef struct Thread {
    Context context;
    Ring ring;
    // Set, under the lock, before the thread enters the cache; cleared when it is done with it.
    _Atomic bool in_cache;
    struct Thread *next, *previous;
    int pid, tid;
    int host_pid; // its pid in the host's namespace, or 0 if that is not known
    ParkedFiles parked;
    bool vforked;         // its parent waits for it, and frees it
    bool own_process;     // it shares this memory, but not the process, of the other threads
    bool clears_handlers; // when it begins
    // Its pid, or those of its children, are from a namespace that the host cannot see into.
    bool foreign_pid, foreign_children;
    bool in_valgrind_region;
    unsigned valgrind_parts_done;
    uint32_t valgrind_number, valgrind_version; // see stand_in.c
    uint32_t huge_version;                      // of the huge ranges that its trace last gave
    unsigned syscalls_owed; // system-call instructions that were counted but did not run
    uint64_t random_state;  // for pinned random bytes
    uint64_t work_charged;  // the part of its work that is already on the pinned clock
    struct {
        void *memory;
        size_t size_bytes;
    } exec_arguments;           // outlives a successful exec when memory is shared
    GuestAddress probe_faulted; // the instruction whose check of the heap made it leave the cache
    HeapThread heap;
    AllocatorCall allocator_call;
    GuestAddress wanted_hook; // a return address of the allocator that has none yet
    ThreadSignals signals;
} Thread;

enum {
    THREAD_BYTES = 4096,
    THREAD_CONTROL_OFFSET = THREAD_BYTES,
    THREAD_STACK_BYTES = 128 * 1024,
    THREAD_SIGNAL_STACK_BYTES = 64 * 1024,
};

static inline Thread *thread_current(void) {
    return (Thread *)context_current();
}

// The caller holds the lock for these.
Thread *thread_new(uint32_t slot);
void thread_free(Thread *thread);
Thread *thread_first(void);

bool thread_is_alone(void);

void *thread_stack_bottom(const Thread *thread);
// Gives the thread another slot, in the child of a fork.
void thread_attach(Thread *thread, uint32_t slot);
// Takes the calling thread's ids and name, and tells the host.
void thread_begin(Thread *thread);
// Closes the slot. The thread must then leave the process without running more of the program.
void thread_close(Thread *thread);
// Frees the calling thread, whose signals are blocked, and ends it.
_Noreturn void thread_exit(Thread *thread, long status);

// Translated code moves context.cursor; C code writes through the ring. These hand over.
void thread_take_cursor(Thread *thread);
void thread_give_cursor(Thread *thread);

// Instructions run, for the pinned clock.
uint64_t thread_work(const Thread *thread);

void thread_send_event(Thread *thread, EventKind kind, const void *payload, size_t size_bytes);
// Returns when the host has answered, or is gone. The caller may hold the lock.
void thread_ask_host(Thread *thread, HostQuestion question);
// Tells the host which ranges have huge pages, if they have changed. The caller holds the lock.
void thread_send_huge_pages(Thread *thread);
