// A thread of the program, as the recorder knows it. Each has one mapping of its own:
//     guard page | recorder stack | signal stack | vector state | Thread | guard page | its slot
// so that translated code reaches both the Thread and the slot's control page at fixed distances
// from the thread's Context. It never uses the program's stack, which may be full or no stack at
// all.
#pragma once

#include "recorder/core/mode_state.h"
#include "recorder/core/ring.h"
#include "recorder/core/spin_state.h"
#include "recorder/linux/host_files.h"
#include "recorder/linux/signals.h"
#include "trace/record.h"

struct Thread;

// See hooks.h.
typedef void HookHandler(struct Thread *thread, const void *data);
typedef struct {
    HookHandler *handler;
    const void *data;
} Hook;

enum { THREAD_TOOL_STATE_BYTES = 3584 }; // for all of a run's tools together

typedef struct Thread {
    Context context; // first, so that a thread is found by its context
    Ring ring;
    bool traces; // it runs code that records its blocks, and not code that counts instructions
    uint64_t count_base; // see thread_counted()
    uint64_t work_base;  // see thread_traced()
    ModeState modes;
    // Set, under the lock, before the thread enters the cache; cleared when it is done with it.
    _Atomic bool in_cache;
    struct Thread *next, *previous;
    int pid, tid;
    int host_pid; // its pid in the host's namespace, or 0 if that is not known
    ParkedFiles parked;
    bool vforked;         // its parent waits for it, and frees it
    bool own_process;     // it shares the memory of the other threads, but is a process of its own
    bool clears_handlers; // CLONE_CLEAR_SIGHAND: it resets its signal handlers when it begins
    // Its pid, or those of its children, are from a namespace that the host cannot see into.
    bool foreign_pid, foreign_children;
    uint32_t huge_version;     // address_map_huge_version() when it last sent the huge pages
    uint64_t last_change_seen; // see linux/kernel_report.h
    // System-call instructions that were counted, but that a signal kept from running. The next
    // ones that do run are left uncounted in their stead.
    unsigned syscalls_owed;
    struct {
        void *memory;
        size_t size_bytes;
    } exec_arguments; // after the exec of a child of vfork, its parent frees these
    struct {
        GuestAddress pc; // or 0
        Hook hook;
    } wanted_hook; // see hooks_add_at_next_entry()
    SpinState spin;
    ThreadSignals signals;
    _Alignas(8) uint8_t tool_state[THREAD_TOOL_STATE_BYTES]; // see tool_thread_state()
} Thread;

enum {
    THREAD_BYTES = 3 * ARENA_PAGE_BYTES,
    // A page that is protected if the run switches modes: see ARCH_CHECKPOINT_COUNT.
    THREAD_CHECKPOINT_OFFSET = THREAD_BYTES,
    THREAD_CONTROL_OFFSET = THREAD_CHECKPOINT_OFFSET + ARENA_PAGE_BYTES,
    // The deepest frames hold a seccomp filter of 32 KiB, or the headers of two ELF files.
    THREAD_STACK_BYTES = 128 * 1024,
    // The kernel's frame holds all vector registers, which can take over 10 KiB.
    THREAD_SIGNAL_STACK_BYTES = 64 * 1024,
};

static inline Thread *thread_current(void) {
    return (Thread *)arch_current_context();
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

// The instructions that the thread has run while it did not trace, without those that only waited.
static inline uint64_t thread_counted(const Thread *thread) {
    return thread->count_base + (thread->traces ? 0 : thread->context.cursor);
}

// Whether code that traces also counts its instructions, which costs time.
bool thread_counts_traced_work(void);

// The instructions that it has traced, if those are counted.
static inline uint64_t thread_traced(const Thread *thread) {
    return thread->work_base + thread->context.work;
}

// All instructions run, with those that only waited. Traced ones are included only if counted.
uint64_t thread_work(const Thread *thread);

// An event also tells the host that the thread's last block went to context.pc.
void thread_send_event(Thread *thread, EventKind kind, const void *payload, size_t size_bytes);
void thread_send_tool_message(Thread *thread, uint8_t tool, const void *message, size_t size_bytes);
// Appends an event, and returns the room for its payload, which must be filled before it is
// published.
void *thread_append_event(Thread *thread, EventKind kind, size_t size_bytes);
// Returns when the host has answered, or is gone. The caller may hold the lock.
void thread_ask_host(Thread *thread, HostQuestion question);
// Tells the host which ranges have huge pages, if they have changed. The caller holds the lock.
void thread_send_huge_pages(Thread *thread);
