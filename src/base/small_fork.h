// A fork whose child holds about as little memory as the smallest programs do.
//
// The kernel's figure for the peak memory of a process includes what the process held before its
// exec. An ordinary fork of misscope holds 3 to 4 MiB, which would hide the peak of any smaller
// program. Most of that is tables in libraries, and the rest is the code that the child runs as it
// sets itself up. So the child does that first, and then has a copy without either take its place.
#pragma once

#include <sys/types.h>

// For a child of fork() to call. It makes a sibling: the new process has the caller's parent.
// Returns what fork() does.
//
// Until its exec, the sibling may call no library but the C library. Each function that it calls
// maps 64 KiB or more of code again, so it should use nothing but syscall().
pid_t small_fork_sibling(void);
