// System calls without libc, whose wrappers write errno through a thread pointer that belongs to
// the program. A failure is a negated errno.
#pragma once

#include "recorder/arch/x86_64/syscall.h"
#include "trace/address.h"

#include <errno.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/syscall.h>

#define SYS(...) SYS_SIX_ARGUMENTS(own_syscall, __VA_ARGS__, 0, 0, 0, 0, 0, 0, 0)
// A call that the program asked for, and that its filters must therefore see (linux/seccomp.h).
#define SYS_FOR_PROGRAM(...) SYS_SIX_ARGUMENTS(filtered_syscall, __VA_ARGS__, 0, 0, 0, 0, 0, 0, 0)
#define SYS_SIX_ARGUMENTS(function, name, a, b, c, d, e, f, ...)                                   \
    function(name, (long)(a), (long)(b), (long)(c), (long)(d), (long)(e), (long)(f))

static inline bool sys_failed(long result) {
    return (unsigned long)result > -4096UL;
}

// Newer than the oldest kernel headers that the project builds with.
enum {
    NR_LANDLOCK_RESTRICT_SELF = 446,
    NR_FUTEX_WAITV = 449,
    NR_MAP_SHADOW_STACK = 453,
    NR_FUTEX_WAIT = 455,
};

enum { PAGE_BYTES = 4096, HUGE_PAGE_BYTES = 2 << 20 };

#define USER_ADDRESS_LIMIT ((UINT64_C(1) << USER_ADDRESS_BITS) - PAGE_BYTES)

static inline uint64_t round_down(uint64_t value, uint64_t alignment) {
    return value & ~(alignment - 1);
}

static inline uint64_t round_up(uint64_t value, uint64_t alignment) {
    return round_down(value + alignment - 1, alignment);
}

static inline uint64_t min_u64(uint64_t a, uint64_t b) {
    return a < b ? a : b;
}

static inline uint64_t max_u64(uint64_t a, uint64_t b) {
    return a > b ? a : b;
}

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
