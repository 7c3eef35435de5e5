// System calls without libc, whose wrappers write errno through a thread pointer that belongs to
// the program. A failure is a negated errno.
//
// The recorder itself makes only calls that every architecture has. Where it must know of the
// program's older calls, such as open, it does so under `#if ARCH_HAS_LEGACY_SYSCALLS`.
#pragma once

#include "recorder/arch.h"
#include "recorder/core/numbers.h"
#include "trace/address.h"

#include <errno.h>
#include <sys/syscall.h>

#define SYS(...) SYS_SIX_ARGUMENTS(arch_own_syscall, __VA_ARGS__, 0, 0, 0, 0, 0, 0, 0)
// A call that the program asked for, and that its filters must therefore see (linux/seccomp.h).
#define SYS_FOR_PROGRAM(...)                                                                       \
    SYS_SIX_ARGUMENTS(arch_program_syscall, __VA_ARGS__, 0, 0, 0, 0, 0, 0, 0)
#define SYS_SIX_ARGUMENTS(function, name, a, b, c, d, e, f, ...)                                   \
    function(name, (long)(a), (long)(b), (long)(c), (long)(d), (long)(e), (long)(f))

// An address can look negative too, so only the kernel's range of errors counts.
static inline bool sys_failed(long result) {
    enum { MAX_ERRNO = 4095 };
    return result < 0 && result >= -MAX_ERRNO;
}

// These calls are newer than the oldest kernel headers that the project builds with. From 424 on,
// a call has the same number on every architecture.
enum {
    NR_LANDLOCK_RESTRICT_SELF = 446,
    NR_FUTEX_WAITV = 449,
    NR_MAP_SHADOW_STACK = 453,
    NR_FUTEX_WAKE = 454,
    NR_FUTEX_WAIT = 455,
};

// The end of the addresses that a program may map. The kernel keeps the last page.
#define USER_ADDRESS_LIMIT ((UINT64_C(1) << USER_ADDRESS_BITS) - arch_page_bytes())
