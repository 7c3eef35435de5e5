// What is known about each common system call: its parameters, and all the memory that it writes.
// What it reads is in kernel_reads.h.
#pragma once

#include "recorder/linux/syscalls.h"

typedef enum {
    WRITES_NOTHING,
    WRITES_ONE,            // element
    WRITES_IF_INTERRUPTED, // one, when the call fails with EINTR
    WRITES_IF_CHILD,       // one, when the result is positive
    WRITES_RESULT,         // as many as the result says
    WRITES_UP_TO_RESULT,   // the same, but no more than the next argument allows
    WRITES_COUNTED,        // as many as the next argument says
    WRITES_SIZED,          // the next argument points to a socklen_t, in which it leaves the size
    WRITES_PARTS,    // the result's bytes, over an array of iovec; the next argument counts it
    WRITES_MESSAGE,  // through a struct msghdr
    WRITES_MESSAGES, // through as many struct mmsghdr as the result says
} WriteForm;

typedef struct {
    uint8_t form, argument;
    uint16_t element_bytes;
} KernelWrite;

typedef struct {
    // The names of those that the kernel always looks at, with spaces between them. They are the
    // ones that Memcheck's reports use.
    const char *parameters;
    KernelWrite writes[3];
} KernelRule;

// NULL for a call that has none.
const KernelRule *kernel_rule_for(long number);
