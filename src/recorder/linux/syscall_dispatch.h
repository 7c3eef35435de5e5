// Routes each system call of the program: first through the tools that wrap calls, and then to the
// kernel. A table names the few that go to a handler instead, because the recorder must know of
// them or must answer in the kernel's place.
#pragma once

#include "recorder/core/thread.h"

// Does the call that the thread's registers ask for. context.pc is just past its instruction.
void syscall_dispatch(Thread *thread);
