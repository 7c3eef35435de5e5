// The system calls that read and change the program's signal state (linux/signals.h). Each checks
// its arguments in the kernel's order, so that a bad call gets the same error as natively.
#pragma once

#include "recorder/linux/syscalls.h"

SyscallHandler signal_calls_sigaction, signal_calls_sigprocmask, signal_calls_sigaltstack;
SyscallHandler signal_calls_sigreturn, signal_calls_kill;
