// poll, select and epoll_wait, and their kin, for threads that take turns (turns.h). Each is made
// with no time to wait, and the thread is parked until it would give another answer.
#pragma once

#include "recorder/linux/syscalls.h"

SyscallHandler readiness_poll, readiness_select, readiness_epoll;

// Whether the descriptor has one of these events of poll, or an error, or is closed.
bool readiness_test(int fd, short events);
