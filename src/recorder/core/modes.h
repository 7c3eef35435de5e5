// Switches a thread between counting and tracing, as trace/mode.h describes. All of this does
// nothing unless the run switches modes.
//
// Each thread looks for itself at what its mode should be: whenever it enters the code cache, as
// after a system call, and at *checkpoints*, where its code faults (arch.h). Code that traces
// without counting its work has one wherever it fills a chunk. So the host need not send a signal,
// which the program could notice, and where a sample's units begin depends only on what the program
// has run.
#pragma once

#include "recorder/core/thread.h"

// Comes before a thread's first events: in a new program, or in a child that has its parent's
// ModeState. It takes no lock.
void modes_begin_program(Thread *thread);
void modes_begin_child(Thread *child);

// For the dispatcher, without the lock. Returns true if the thread now needs the other kind of
// code.
bool modes_follow(Thread *thread);

// These two are for the signal handler. The second is called when the thread has filled a chunk,
// and says whether it must go to the dispatcher.
bool modes_is_checkpoint_fault(const Thread *thread, GuestAddress address);
bool modes_change_is_due(Thread *thread);

// Adds the thread's work since its last checkpoint to the run's progress, as before it ends.
void modes_add_progress(Thread *thread);

// Does that, and has the host count the pages that the last gap touched. Without the lock.
void modes_end_process(Thread *thread);
