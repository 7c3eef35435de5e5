// Tells the host whether any process outlived the first one.
//
// By the time the host learns that the first process has ended, a short-lived child may have ended
// too, or not. So the recorders settle the order of the two ends themselves, and the verdict does
// not depend on how busy the host is.
#pragma once

#include "recorder/thread.h"

// The thread has started a child as the init of a new PID namespace.
void outliving_note_namespace(const Thread *thread, int init_pid);
// The thread is about to call exit, or exit_group if `ends_process`.
void outliving_note_exit(Thread *thread, bool ends_process);
// The thread is about to end its process with this signal.
void outliving_note_death(Thread *thread, const siginfo_t *info, bool is_fault);
