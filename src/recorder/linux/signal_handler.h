// The recorder's one signal handler: see linux/signals.h. It may interrupt translated code or the
// recorder itself, anywhere. So it takes no lock, and all signals are blocked while it runs.
#pragma once

#include <signal.h>
#include <ucontext.h>

// arch_signal_entry() calls this.
void signal_handler_catch(int signal, siginfo_t *info, ucontext_t *interrupted);
