// Checks the calls of functions whose own instructions are not checked: the allocator, which does
// not run, and the string routines, which compare whole vectors and then ignore the lanes past the
// end. A call is an error if an undefined bit could change what it does. The thread is at its
// entry.
#pragma once

#include "recorder/tools/common/allocator_functions.h"
#include "recorder/tools/heap/string_checks.h"

struct Thread;

void library_calls_check_allocator(struct Thread *thread, const AllocatorFunction *function);
void library_calls_check_routine(struct Thread *thread, const StringRoutine *routine);
