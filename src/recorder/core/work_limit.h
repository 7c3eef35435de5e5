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

// The amount counts from now, and is at most WORK_WITHOUT_LIMIT.
static inline void work_limit_allow(Thread *thread, uint64_t instructions) {
    Context *context = &thread->context;
    const uint64_t done = recorder.settings.record_blocks ? context->work : context->cursor;
    context->negated_work_limit = -(done + instructions);
}

// Uses up that much of the amount, for work that translated code has not counted.
static inline void work_limit_charge(Thread *thread, uint64_t instructions) {
    thread->context.negated_work_limit += instructions;
}

// For Tool.absorb_signal: the thread is to stop even if it reaches no branch.
static inline void work_limit_withdraw(Thread *thread) {
    thread->context.negated_work_limit = 0;
}

static inline bool work_limit_is_withdrawn(const Thread *thread) {
    return work_limit_is_on() && !thread->context.negated_work_limit;
}
