// mlockall, applied to the program's own mappings. The kernel would also lock the recorder's, which
// are far more than any limit allows, and mostly never touched.
#pragma once

#include "recorder/linux/syscalls.h"

SyscallHandler memory_locks_lock; // mlock is passed on, but the host must hear of its pages
SyscallHandler memory_locks_lock_all, memory_locks_unlock_all;

// Locks a new mapping if mlockall has asked for that. Returns false if it cannot.
bool memory_locks_add(GuestAddress start, GuestAddress end);
