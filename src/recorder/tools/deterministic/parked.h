// The waits of parked threads (turns.h), and when they end.
//
// A time limit runs on the pinned clock, so while any thread works, the limit is reached at the
// same instruction in every run. When no thread can run, the clock jumps to the earliest deadline,
// but only once that wait has really lasted so long: another process may be about to end it.
//
// The caller holds the scheduler's lock.
#pragma once

#include "recorder/tools/deterministic/clock.h"

typedef enum { WAIT_OVER, WAIT_TIMED_OUT, WAIT_INTERRUPTED } WaitEnd;

// It lies on its thread's stack, often as the first field of a larger struct.
typedef struct Wait {
    uint64_t length_ns; // or NO_TIME_LIMIT
    // Tests, without blocking, whether the thread should try again. Any thread that has the same
    // descriptors may call it. It is NULL if only turns_end_wait() can tell.
    bool (*is_over)(const struct Wait *wait);

    // The scheduler sets the rest.
    Member *member;
    WaitEnd end;
    uint64_t due_ns, real_due_ns; // by the pinned clock, and by the real monotonic one
    uint64_t idle_at_start_ns;
    Link among_timed, among_tested;
} Wait;

// What is left of its time.
static inline uint64_t wait_left_ns(const Wait *wait) {
    if (wait->length_ns == NO_TIME_LIMIT) return NO_TIME_LIMIT;
    return wait->due_ns - min_u64(wait->due_ns, pinned_elapsed_ns());
}

void parked_add(Wait *wait);
void parked_remove(Wait *wait);
void parked_reset(void);
bool parked_have_deadlines(void);

// It must remove the wait.
typedef void WaitEnder(Wait *wait, WaitEnd end);

// Between two slices: ends the waits that are due. `may_test` is false for a thread that has other
// descriptors. While other threads are ready, many waits are tested less often than a few.
void parked_review(WaitEnder *end_wait, bool may_test, bool others_are_ready);

// While no thread can run: ends the waits that it can, and returns the real time until the next
// call, or NO_TIME_LIMIT.
uint64_t parked_review_idle(WaitEnder *end_wait, bool may_test);
// A thread has the turn again.
void parked_note_activity(void);
