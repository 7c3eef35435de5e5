// Tells the host where the program's data objects are, in the events of trace/objects.h. It only
// watches: the program keeps its allocator, and runs the same instructions on the same addresses.
//
//     allocations.c  calls of malloc and its relatives, and their results
//     objects.c      files, mappings, threads and processes
#pragma once

#include "recorder/heap/modules.h"
#include "recorder/linux/syscalls.h"
#include "recorder/recorder.h"
#include "recorder/thread.h"
#include "trace/objects.h"

static inline bool objects_are_followed(void) {
    return recorder.settings.follow_objects;
}

// The rest is called only if they are.

// Before the program is loaded.
void objects_init(Thread *thread);
void objects_stack_mapped(AddressRange room);

// Runs the system call through `handle`.
long objects_syscall(Syscall *call, SyscallHandler *handle);

// Lets the host place the thread's accesses so far among the other threads' events.
void objects_tell_time(Thread *thread);
// In place of ring_next_chunk, and tells the time.
void objects_next_chunk(Thread *thread, GuestAddress next_address);

// The caller holds the recorder's lock for the next five.

void objects_code_mapped(const Region *region, int fd, uint64_t file_offset);
void objects_unmapped(AddressRange range);

// Before a clone whose child is counted.
void objects_spawn(Thread *parent, bool shares_memory);
void objects_enter_forked_space(void);

// Before the thread enters the code cache.
void objects_before_entry(Thread *thread);

// For the files of this folder.

// The event's space is filled in, and its number unless it has one. The thread must hold its
// cursor.
void objects_send(Thread *thread, ObjectEvent event, const GuestAddress *frames);
// The same, with the callers of the function that the thread is in.
void objects_send_with_callers(Thread *thread, ObjectEvent event, GuestAddress address);
// Returns whether the module has a malloc.
bool allocations_hook(const Module *module);
