// The beginnings of threads and processes.
//
// A child that shares memory gets a Thread of its own and starts on its recorder stack. A child
// with a copy of memory keeps the caller's Thread and the code cache, and moves to new slots.
#pragma once

#include "recorder/linux/syscalls.h"

// Gives the function that a child which shares memory runs for all of its life.
void clone_init(void (*run)(struct Thread *child));

// For clone and clone3, and for fork and vfork where they exist.
SyscallHandler clone_handle;
