// Stops a thread once it has done a given amount of work, at a point that depends only on the
// instructions that it has run. That point is just before a backward branch, or an indirect jump or
// call, of which every loop has one. The thread then comes to Tool.reaches_work_limit.
//
// The test costs time, so code has it only if a tool has that hook, and the address space has had a
// second thread. All code is translated again when that thread starts.
#pragma once

#include "recorder/core/recorder.h"
#include "recorder/core/thread.h"

bool work_limit_is_on(void);

#define WORK_WITHOUT_LIMIT (UINT64_C(1) << 55)

// The count that translated code compares with the limit.
static inline uint64_t work_limit_counter(const Thread *thread) {
    return thread->traces ? thread->context.work : thread->context.cursor;
}

// The amount counts from now, and is at most WORK_WITHOUT_LIMIT. A thread with a limit has its
// checkpoints (core/modes.h) where it stops, so then it must stop often.
static inline void work_limit_allow(Thread *thread, uint64_t instructions) {
    if (recorder.settings.switches_modes)
        instructions = min_u64(instructions, checkpoint_period(&recorder.settings.sample));
    thread->context.negated_work_limit = -(work_limit_counter(thread) + instructions);
}

// Uses up that much of the amount, for work that translated code has not counted.
static inline void work_limit_charge(Thread *thread, uint64_t instructions) {
    if (thread->context.negated_work_limit) thread->context.negated_work_limit += instructions;
}

// For Tool.absorb_signal: the thread is to stop even if it reaches no branch.
static inline void work_limit_withdraw(Thread *thread) {
    thread->context.negated_work_limit = 0;
}

static inline bool work_limit_is_withdrawn(const Thread *thread) {
    return work_limit_is_on() && !thread->context.negated_work_limit;
}
