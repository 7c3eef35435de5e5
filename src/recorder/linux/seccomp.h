// The program's system-call filters, which the kernel applies to the recorder too.
//
// A filter that allows only what the program needs would kill it at the recorder's first call. So
// each one is installed behind a few rules that allow the recorder's own calls, which they know by
// the address of the instruction. The program cannot make a call from there, as it runs only
// translated.
//
// Strict mode has no rules to add to, and an exec moves the recorder. The first sets
// `recorder.filtered`, so that the recorder avoids what calls it can; after the second, the filters
// bind the new recorder as they are.
#pragma once

#include "recorder/linux/syscalls.h"

// For the call `seccomp`, and for prctl's PR_SET_SECCOMP.
SyscallHandler seccomp_handle;

// Where the recorder makes a call of its own in the place of the program's, the filters must still
// judge the program's. Returns true, with the call's result, if they refuse it.
bool seccomp_refuses(const Syscall *call, long *result);
