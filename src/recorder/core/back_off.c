#include "recorder/core/back_off.h"

#include "recorder/core/recorder.h"
#include "recorder/core/spin_sites.h"
#include "recorder/linux/sys.h"

#include <time.h>

enum {
    ROUNDS_PER_LOOK = 32, // at the clock, which takes a system call
    // The kernel's timer slack makes any sleep last 50 microseconds, so a short wait only yields.
    YIELDING_NS = 200 * 1000,
    LONGEST_SLEEP_NS = 2 * 1000 * 1000,
    WAIT_PER_SLEEP = 8,
    SLEEP_PER_RUN = 24,
    GENTLE_SLEEP_PER_RUN = 3,
};

static uint64_t now_ns(void) {
    struct timespec now = {0};
    SYS(SYS_clock_gettime, CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

bool back_off_skips_round(BackOff *state) {
    if ((state->rounds + 1) % ROUNDS_PER_LOOK == 0) return false;
    state->rounds++;
    return true;
}

bool back_off_is_due(BackOff *state) {
    // Under a filter there is no clock to ask, and all that is left to do is to tell the host.
    enum { FILTERED_ROUNDS = 32 * ROUNDS_PER_LOOK };
    if (++state->rounds % ROUNDS_PER_LOOK) return false;
    return recorder.filtered ? state->rounds % FILTERED_ROUNDS == 0 : now_ns() >= state->next_ns;
}

// A thread that waits for room in its ring is at work in this sense.
static bool any_thread_is_at_work(void) {
    bool found = false;
    recorder_lock();
    for (const Thread *other = thread_first(); other && !found; other = other->next)
        found = !other->ring.control->in_syscall && !other->ring.control->is_waiting;
    recorder_unlock();
    return found;
}

// A bounded loop may be meant to run to its end. That is likely if no other thread works, or if its
// rounds take almost no time natively.
static uint64_t sleep_per_run(const BackOff *state) {
    const bool is_gentle = (state->site_flags & SITE_IS_BOUNDED) &&
                           ((state->site_flags & SITE_ONLY_REREADS) || !any_thread_is_at_work());
    return is_gentle ? GENTLE_SLEEP_PER_RUN : SLEEP_PER_RUN;
}

static void yield_or_sleep(BackOff *state) {
    const uint64_t now = now_ns();
    if (!state->began_ns) state->began_ns = now;
    const uint64_t waited_ns = now - state->began_ns;
    if (waited_ns < YIELDING_NS) {
        SYS(SYS_sched_yield);
        return;
    }
    if (thread_is_alone()) {
        state->next_ns = now + LONGEST_SLEEP_NS;
        return;
    }
    const uint64_t sleep_ns = min_u64(waited_ns / WAIT_PER_SLEEP, LONGEST_SLEEP_NS);
    SYS(SYS_nanosleep, &(struct timespec){.tv_nsec = (long)sleep_ns}, NULL);
    const uint64_t woke_ns = now_ns();
    state->next_ns = woke_ns + min_u64(woke_ns - now, LONGEST_SLEEP_NS) / sleep_per_run(state);
}

void back_off(Thread *thread) {
    enum { FILTERED_PAUSES = 4096 };
    ring_publish(&thread->ring);
    atomic_store(&thread->ring.control->is_waiting, 1);
    if (recorder.filtered)
        for (unsigned i = 0; i < FILTERED_PAUSES; i++) arch_pause();
    else
        yield_or_sleep(&thread->spin.back_off);
    atomic_store(&thread->ring.control->is_waiting, 0);
}
