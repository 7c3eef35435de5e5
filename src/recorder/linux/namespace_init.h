// Lets the init of a PID namespace end before its parent does.
//
// The init of bwrap's sandbox reports the status of the sandboxed program, and only then exits. Its
// parent exits on that report, which kills the init. Natively nobody notices, but an init that is
// killed in the midst of its work would make the result incomplete.
#pragma once

#include "recorder/core/thread.h"

// The thread has started a child as the init of a new PID namespace.
void namespace_init_note(const Thread *thread, int init_pid);

// The thread is about to end its process. Waits up to half a second for such a child.
void namespace_init_await(const Thread *thread);
