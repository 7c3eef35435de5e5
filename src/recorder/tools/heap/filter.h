// The program's seccomp filters bind the checker too, and one may kill at a call that the program
// itself never makes. So each filter is read before it is installed, and the checker does without
// whatever it might refuse.
#pragma once

#include "recorder/linux/syscalls.h"

// Each stands for the system calls that the checker needs for something.
typedef enum {
    NEEDS_FUTEX = 1 << 0,
    NEEDS_MPROTECT = 1 << 1,
    NEEDS_SIGRETURN = 1 << 2, // to go on after any signal, such as the fault of a quick check
    NEEDS_YIELD = 1 << 3,
    NEEDS_RAISE = 1 << 4, // to die of a signal that was caught
    NEEDS_EVICTION = NEEDS_MPROTECT | NEEDS_SIGRETURN | NEEDS_YIELD,
} FilterNeeds;

// Whether every filter so far is sure to allow all of these. It needs no lock.
bool filter_allows(unsigned needs);

// Reads the filter that the call is about to install. Returns false if it installs none.
bool filter_note(const Syscall *call);
