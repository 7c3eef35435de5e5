// Checks the recorder's invariants. A failure ends the process, and the host reports the file, the
// line and the condition in place of counts, with status 125.
//
// libc's assert would need the recorder's thread pointer, its allocator and a descriptor. These
// need none of that, and take no lock, so they work anywhere: also in a signal handler or a hook.
//
// An assertion must not rest on the arena, which the program or the host may have written.
#pragma once

#include "recorder/core/recorder.h"

#define ASSERTION_QUOTE(text) #text
#define ASSERTION_TEXT(line, condition) __FILE__ ":" ASSERTION_QUOTE(line) ": " condition

// For a condition that costs a few instructions. It is checked in every run.
#define recorder_assert(condition)                                                                 \
    (__builtin_expect(!!(condition), true)                                                         \
         ? (void)0                                                                                 \
         : recorder_fail_check(ASSERTION_TEXT(__LINE__, #condition)))

// For one that costs more. It is checked under MISSCOPE_DEBUG=assertions, as in the guest tests.
#define recorder_slow_assert(condition)                                                            \
    (!recorder_debugs(DEBUG_ASSERTIONS) || (condition)                                             \
         ? (void)0                                                                                 \
         : recorder_fail_check(ASSERTION_TEXT(__LINE__, #condition)))
