// The heap checker, as the rest of the recorder sees it. docs/heap.md describes the design.
//
//     allocators.c       recognises each allocator, and has it replaced or observed
//     calls.c            the standard allocation functions, replaced; extensions.c has the others
//     blocks.c           the allocator behind them, with shadow.h
//     observed.c         an unknown allocator, which is left in place
//     client_requests.c  Memcheck's requests, with pools.c and named_ranges.c
//     client_blocks.c    the blocks of those two
//     marks.c            bytes that the program has forbidden or allowed, with stack_marks.c
//     string_routines.c  memcpy and its like, checked by what they are asked to do
//     accesses.c         which instructions are checked, and how; x86_64/heap_* does it
//     stacks.c           call stacks and what each holds; unwind.c and eh_frame.c find them
//     modules.c          the files of code that are mapped
//     system_calls.c     around each call: kernel_buffers.c checks, mappings.c counts
//     filter.c           what the program's seccomp filters leave to the checker
//     ending.c           stops the program, for roots.c and leak_scan.c
//     faults.c           describes errors, which messages.c takes to the host
#pragma once

#include "recorder/linux/loader.h"
#include "recorder/linux/syscalls.h"
#include "recorder/recorder.h"
#include "recorder/regions.h"
#include "recorder/thread.h"

static inline bool heap_is_checked(void) {
    return recorder.settings.heap.mode != HEAP_UNCHECKED;
}

static inline bool heap_checks_accesses(void) {
    return recorder.settings.heap.mode == HEAP_ALL_CHECKS;
}

// Whether the recorder must catch this signal when the program does not, to seek leaks first.
bool heap_outlasts_signal(int signal);

// The rest is called only if the heap is checked.

// Before the program is loaded.
void heap_init(const Launch *launch);

// In place of syscall_handle.
SyscallHandler heap_syscall;

// The thread is about to kill its process with this signal.
void heap_before_death(Thread *thread, const siginfo_t *info);

// The caller holds the recorder's lock for the rest.

// Before the thread enters the code cache. Does not return once another is ending the process.
void heap_before_entry(Thread *thread);

void heap_code_mapped(const Region *region, int fd, uint64_t file_offset);
void heap_unmapped(AddressRange range);
// The kernel has given the range new contents or new rights.
void heap_forget_marks(AddressRange range);

// Serves a client request of Valgrind's, which is six words. It sets the result only if it has one.
void heap_request(Thread *thread, const uint64_t *words, uint64_t *result);

void heap_before_fork(void);
void heap_after_fork(bool is_child);
