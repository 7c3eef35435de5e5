#include "recorder/core/back_off.h"

#include "recorder/core/recorder.h"
#include "recorder/linux/sys.h"

#include <time.h>

enum {
    ROUNDS_PER_LOOK = 32, // at the clock, which takes a system call
    // The kernel's timer slack makes any sleep last 50 microseconds, so a short wait only yields.
    YIELDING_NS = 200 * 1000,
    LONGEST_SLEEP_NS = 2 * 1000 * 1000,
    WAIT_PER_SLEEP = 8,
    SLEEP_PER_RUN = 24,
    GENTLE_SLEEP_PER_RUN = 4,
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

static void yield_or_sleep(BackOff *state, bool is_gentle) {
    const uint64_t now = now_ns();
    if (!state->began_ns) state->began_ns = now;
    const uint64_t waited_ns = now - state->began_ns;
    if (waited_ns < YIELDING_NS) {
        SYS(SYS_sched_yield);
        return;
    }
    const uint64_t sleep_ns = min_u64(waited_ns / WAIT_PER_SLEEP, LONGEST_SLEEP_NS);
    SYS(SYS_nanosleep, &(struct timespec){.tv_nsec = (long)sleep_ns}, NULL);
    const uint64_t woke_ns = now_ns();
    const uint64_t slept_ns = min_u64(woke_ns - now, LONGEST_SLEEP_NS);
    state->next_ns = woke_ns + slept_ns / (is_gentle ? GENTLE_SLEEP_PER_RUN : SLEEP_PER_RUN);
}

void back_off(BackOff *state, Ring *ring, bool is_gentle) {
    enum { FILTERED_PAUSES = 4096 };
    ring_publish(ring);
    atomic_store(&ring->control->is_waiting, 1);
    if (recorder.filtered)
        for (unsigned i = 0; i < FILTERED_PAUSES; i++) arch_pause();
    else
        yield_or_sleep(state, is_gentle);
    atomic_store(&ring->control->is_waiting, 0);
}
