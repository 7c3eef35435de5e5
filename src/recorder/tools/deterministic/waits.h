// The system calls that wait for a limited time. One that runs out moves the pinned clock to its
// deadline.
#pragma once

#include "recorder/linux/syscalls.h"

// Makes any call, and pins it if it is a wait.
SyscallHandler pinned_wait;
