// Follows an exec by starting a new recorder on the new program. What cannot be followed is left
// to the kernel, which runs it natively or gives the program its error.
#pragma once

#include "recorder/tool.h"

SyscallHandler exec_handle;

// In a new recorder: restores the state that the one before left in the thread's slot, and returns
// false if there was none.
bool exec_arrive(Thread *thread, ToolCarried for_tools[RUN_MAX_TOOLS]);
