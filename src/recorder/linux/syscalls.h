// The program's system calls. Most go to the kernel as they are; a table names the others.
#pragma once

#include "recorder/arch/x86_64/context.h"

struct Thread;

typedef struct {
    struct Thread *thread;
    long number;
    uint64_t arguments[6];
    bool replaced_registers; // the call has loaded a whole context, result register included
    unsigned next_tool;      // see tool_continue_syscall()
} Syscall;

// Returns the result, or SYSCALL_NOT_STARTED or SYSCALL_RESTART if a signal must be handled first.
typedef long SyscallHandler(Syscall *call);

enum { SYSCALL_TABLE_SIZE = 512 };

// Does the call that the thread's registers ask for. context.pc is just past its instruction.
void syscall_run(struct Thread *thread);

// Hands the call to the kernel, which may block.
SyscallHandler syscall_pass;
// Does the call, once the tools have seen it.
SyscallHandler syscall_handle;
