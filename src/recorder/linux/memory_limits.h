// RLIMIT_AS and RLIMIT_DATA. The kernel would count the recorder's memory too, so the program's
// limits are kept as numbers, and applied here to its own mappings.
#pragma once

#include "recorder/linux/syscalls.h"

#include <sys/resource.h>

typedef struct {
    struct rlimit address_space, data;
} MemoryLimits;

extern MemoryLimits memory_limits;

// Whether the program may map this much more with these MappingFlags. The caller holds the lock.
bool memory_limits_allow(uint64_t more_bytes, unsigned mapping_flags);

// For getrlimit, setrlimit and prlimit64.
SyscallHandler memory_limits_handle;
