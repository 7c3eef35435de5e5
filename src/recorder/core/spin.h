// Keeps busy-waiting out of a thread's trace, and off the host's processors. It does nothing until
// the address space has a second thread. docs/internals/threads.md gives the rules in full.
//
// A *waiting point* is a pause instruction, a call of sched_yield, or the branch back of a loop
// that only rereads memory. The thread leaves the code cache at each. A *round* is what runs
// between two passages through the same point. If a round is short and has made no *progress*, the
// cursor is wound back over it, and its instructions are added to a SpinEvent that is not yet
// published:
//
//     ... lead-in | SpinEvent | round          becomes          ... lead-in | SpinEvent |
//
// Progress is a store that changes memory outside the thread's stack, a system call other than a
// yield or a look at a clock, or any other event in the trace. To check every store would be slow,
// so a block only notes that it has one. A store that turns up in short rounds is then translated
// again, with a check (core/spin_sites.h). A round that is in any doubt stays in the trace.
#pragma once

#include "recorder/core/fragment.h"
#include "recorder/core/thread.h"

// The dispatcher calls these two while the thread still counts as in the cache, with its cursor
// taken. The first is for an EXIT_WAIT, and returns true if the thread may go straight on, without
// spin_attend(). The second is for every other exit, and ends the wait unless it can go on.
bool spin_pass_point(Thread *thread);
void spin_note_exit(Thread *thread, ExitKind kind);

// These two are called outside the cache, with no lock, and may block. The first follows a
// waiting point. The second returns false unless it has dealt with the thread's system call.
void spin_attend(Thread *thread);
bool spin_take_yield(Thread *thread);
