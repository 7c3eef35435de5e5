// At an exit, Valgrind has the C and C++ libraries free their own buffers, which is part of its
// totals. So the exit is put off: the other threads are stopped, and this one calls those
// functions.
#pragma once

#include "recorder/core/thread.h"
#include "recorder/linux/syscalls.h"
#include "recorder/tools/common/modules.h"

// These need the recorder's lock. The last may change the thread's registers, or never return.
void cleanups_find(const Module *module);
void cleanups_forget(AddressRange range);
void cleanups_before_entry(Thread *thread);

// Returns true if the call is not to be made, and then gives its result.
bool cleanups_take_syscall(Syscall *call, long *result);

// If the thread is running them, ends the process as the program had asked.
void cleanups_exit_if_running(Thread *thread);
