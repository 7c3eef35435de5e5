// The handlers of hooks at which the program may have vector registers in use. Saving those would
// take longer than the allocator does, so this file is compiled not to use any
// (cmake/recorder.cmake). The data of each is the Hook that it passes the rare cases on to.
#pragma once

#include "recorder/core/thread.h"

// Where an allocation function returns to, which the program also reaches by jumps: passes on if
// the thread's awaited call has just returned. No vector register is in use then.
void return_filter(Thread *thread, const void *at_result);

// Before a stack shrinks: passes on if stack_sizes.h needs a closer look.
void stack_filter(Thread *thread, const void *look);
