// While a program is not traced, it touches pages that the model's page table knows nothing of.
// This reads which pages it really has, so that they do not seem to fault once tracing resumes.
#pragma once

#include "model/kernel/virtual_memory.h"

#include <sys/types.h>

// Returns false if the kernel does not tell about all of them.
bool real_pages_copy(pid_t pid, VirtualMemory *memory, PageWork *work);
