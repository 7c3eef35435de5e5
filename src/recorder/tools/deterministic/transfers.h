// Reads, writes and accepts on pipes, sockets and their kin, for threads that take turns (turns.h).
// Each is made so that it cannot block, and the thread is parked until the descriptor is ready.
#pragma once

#include "recorder/linux/syscalls.h"

// The first is for read, readv, recvfrom, recvmsg, accept and accept4, and the second for write,
// writev, sendto and sendmsg.
SyscallHandler transfers_receive, transfers_send;
