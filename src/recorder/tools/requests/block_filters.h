// The handlers of the hooks on the allocator. They run for every block, and nearly always only
// count it. Saving the vector registers would take longer than the allocator does, so their file is
// compiled not to use any (cmake/recorder.cmake), and calls nothing but
// arch_hook_keeping_vectors().
//
// The data of each is the Hook that it passes the rare cases on to.
#pragma once

#include "recorder/core/thread.h"

// At the entry of a function that gives a block: passes on the calls that are to be sampled.
void filter_allocation(Thread *thread, const void *rare);
// At the entry of free: passes on the blocks that are followed.
void filter_free(Thread *thread, const void *rare);
// At the entry of realloc: passes on both.
void filter_resize(Thread *thread, const void *rare);
// Where such a function returns to: passes on if a call is awaited.
void filter_return(Thread *thread, const void *rare);
