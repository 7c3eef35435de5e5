// Sorts the system calls of threads that take turns (turns.h) by how they may wait.
#pragma once

#include "recorder/linux/syscalls.h"

// Makes any call, of any thread. It stands in front of pinned_wait().
SyscallHandler thread_calls_make;
