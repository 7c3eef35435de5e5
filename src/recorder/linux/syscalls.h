// A system call of the program, as the recorder's handlers and the tools see it.
#pragma once

#include "recorder/arch.h"

typedef struct Syscall {
    struct Thread *thread;
    long number;
    uint64_t arguments[SYSCALL_ARGUMENT_COUNT];
    bool replaced_registers; // the call has loaded a whole context, result register included
    unsigned next_tool;      // see tool_continue_syscall()
} Syscall;

// Returns the result, or SYSCALL_NOT_STARTED or SYSCALL_RESTART if a signal must be handled first.
typedef long SyscallHandler(Syscall *call);

// For tables that are indexed by a call's number. Linux has about 470 calls so far.
enum { SYSCALL_TABLE_SIZE = 512 };

// Hands the call to the kernel, where it may block.
SyscallHandler syscall_pass;
