// What the checker does around the program's system calls.
#pragma once

#include "recorder/linux/syscalls.h"
#include "trace/record.h"

SyscallHandler system_calls_wrap;

// The program is about to lose the range. The caller holds the recorder's lock.
void system_calls_unmapping(AddressRange range);
