// What a program asks of its profiler, through misscope.h or Valgrind's client requests.
#pragma once

#include "recorder/core/thread.h"

void request_region(Thread *thread, bool begins, GuestAddress name);

// A request that no tool serves keeps the default in `result`, as in a native run.
void request_valgrind(Thread *thread, GuestAddress arguments, uint64_t *result);
