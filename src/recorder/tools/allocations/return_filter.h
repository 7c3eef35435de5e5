// The handler of the hooks where allocation functions return to. The program also reaches such an
// address by jumps, with vector registers in use, and saving those would take longer than the
// allocator does. So this file is compiled not to use any (cmake/recorder.cmake).
#pragma once

#include "recorder/core/thread.h"

// Runs the Hook `at_result` if the thread's awaited call has just returned. No vector register is
// in use then.
void return_filter(Thread *thread, const void *at_result);
