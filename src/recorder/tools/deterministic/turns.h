// Under --deterministic, the threads of an address space take turns, so that their races end alike
// in every run. docs/internals/threads.md has the design.
//
// One thread has the *turn*, and runs a slice (trace/thread_event.h). The slice ends after a fixed
// amount of work, or when the thread waits, and the turn goes to the thread that has been ready for
// longest. All of that depends on the program alone.
//
// A thread that has to wait is *parked* if its wait can be followed from here. Otherwise it goes
// *away*: it really blocks in the kernel, and joins the queue whenever it comes back.
//
// None of this starts before the second thread does. Unless they say otherwise, these functions are
// called by the thread that has the turn, without the recorder's lock.
#pragma once

#include "recorder/tools/deterministic/parked.h"

static inline bool turns_are_taken_by(const Thread *thread) {
    return member_of(thread)->state != MEMBER_OUTSIDE;
}

// For a thread that is ending: whether the word by which it is joined is cleared at once, and not
// whenever the kernel gets to it.
static inline bool turns_clear_tid_word_of(const Thread *thread) {
    return turns_are_taken_by(thread) && !thread->own_process && !recorder.filtered &&
           !thread->ring.control->ends_process;
}

// The Members, linked by `among_members`. Only the thread with the turn changes the list.
const List *turns_members(void);

// Parks the thread, and returns when it has the turn again.
WaitEnd turns_wait(Thread *thread, Wait *wait);
// Ends a wait with WAIT_OVER, even if its time has run out since its thread last ran.
void turns_end_wait(Wait *wait);
// Ends the wait of a parked thread if it has a test, so that the thread looks for itself.
void turns_ask_to_look(Member *member);

// From now on the thread makes no system call of the recorder's.
void turns_mute(Thread *thread);
void turns_note_own_files(Thread *thread);
// From now on a thread may block in a page fault that another has to serve.
void turns_expect_blocking_faults(void);

// The hooks of recorder/tool.h. turns_end_thread() is the scheduler's part of `thread_ends`.

void turns_inherit(Thread *child, Thread *parent, const Spawn *spawn);
void turns_begin_child(Thread *child);
void turns_reset_after_fork(void);
void turns_end_thread(Thread *thread);
void turns_enter_kernel(Thread *thread, long number);
void turns_leave_kernel(Thread *thread, long result);
bool turns_absorb_signal(Thread *thread, const siginfo_t *info);
void turns_reach_work_limit(Thread *thread);
bool turns_busy_wait(Thread *thread);
