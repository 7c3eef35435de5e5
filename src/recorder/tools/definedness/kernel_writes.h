// Marks what the kernel writes for the program as defined. Where that is not known, it marks all
// that the kernel may have written, since a false report is worse than a missed one.
#pragma once

#include "recorder/linux/syscalls.h"

// After the call has returned this.
void kernel_writes_define(const Syscall *call, long result);

// For a number that the kernel may take as a pointer. It defines the memory from there to the end
// of its block or frame. With a `depth`, it does the same for the pointers that lie there.
void kernel_writes_define_reachable(const struct Thread *thread, GuestAddress address,
                                    unsigned depth);
