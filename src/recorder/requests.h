// What a program asks of its profiler, through misscope.h or Valgrind's client requests.
#pragma once

#include "recorder/thread.h"

void request_region(Thread *thread, bool begins, GuestAddress name);

// Requests that are not served keep their default result, so the program is told that it is not
// running under Valgrind, unless misscope stands in for it or checks the heap.
void request_valgrind(Thread *thread, GuestAddress arguments);
