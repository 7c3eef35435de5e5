#include "recorder/tools/deterministic/parked.h"

static struct {
    List timed, tested;
    uint64_t earliest_due_ns; // no deadline is earlier
    uint64_t next_test_ns;
    unsigned reviews;
    uint64_t idle_since_ns; // by the real clock; 0 while a thread has the turn
    // The real time in which no thread could run, and that ended from outside. The pinned clock has
    // not moved for it.
    uint64_t idle_ns;
} parked;

void parked_add(Wait *wait) {
    if (wait->is_over) list_append(&parked.tested, &wait->among_tested);
    if (wait->length_ns == NO_TIME_LIMIT) return;
    wait->due_ns = pinned_elapsed_ns() + wait->length_ns;
    wait->real_due_ns = real_clock_ns(CLOCK_MONOTONIC) + wait->length_ns;
    wait->idle_at_start_ns = parked.idle_ns;
    parked.earliest_due_ns = min_u64(parked.earliest_due_ns, wait->due_ns);
    list_append(&parked.timed, &wait->among_timed);
}

void parked_remove(Wait *wait) {
    if (wait->is_over) list_remove(&parked.tested, &wait->among_tested);
    if (wait->length_ns != NO_TIME_LIMIT) list_remove(&parked.timed, &wait->among_timed);
}

void parked_reset(void) {
    parked = (__typeof__(parked)){0};
}

bool parked_have_deadlines(void) {
    return parked.timed.length;
}

static Wait *earliest_wait(void) {
    Wait *earliest = NULL;
    FOR_EACH_LINK(link, &parked.timed) {
        Wait *wait = LIST_ITEM(link, Wait, among_timed);
        if (!earliest || wait->due_ns < earliest->due_ns) earliest = wait;
    }
    return earliest;
}

static void end_due_waits(WaitEnder *end_wait) {
    const uint64_t now_ns = pinned_elapsed_ns();
    if (now_ns < parked.earliest_due_ns) return;
    Wait *wait;
    while ((wait = earliest_wait()) && wait->due_ns <= now_ns) end_wait(wait, WAIT_TIMED_OUT);
    parked.earliest_due_ns = wait ? wait->due_ns : NO_TIME_LIMIT;
}

// A program that spends its time in the kernel, or waiting for other processes, hardly moves the
// pinned clock. Its deadlines must still come, though they then depend on real time. The second
// rule leaves room for the slowest simulation on a busy machine.
static void catch_up_with_real_time(void) {
    enum { MOST_SLOWDOWN = 1000, GRACE_S = 10 };
    if (!parked.timed.length) return;
    const uint64_t real_ns = real_clock_ns(CLOCK_MONOTONIC) - (uint64_t)GRACE_S * NS_PER_S;
    FOR_EACH_LINK(link, &parked.timed) {
        const Wait *wait = LIST_ITEM(link, Wait, among_timed);
        const int64_t late_ns = (int64_t)(real_ns - wait->real_due_ns);
        if (parked.idle_ns - wait->idle_at_start_ns > wait->length_ns ||
            (late_ns > 0 && (uint64_t)late_ns / MOST_SLOWDOWN > wait->length_ns))
            pinned_advance_to(wait->due_ns);
    }
}

// Returns whether any has ended.
static bool test_waits(WaitEnder *end_wait) {
    enum { NS_PER_TEST = 10000 }; // of the program's work, for each system call that is made here
    const unsigned before = parked.tested.length;
    parked.next_test_ns = pinned_elapsed_ns() + (uint64_t)before * NS_PER_TEST;
    FOR_EACH_LINK(link, &parked.tested) {
        Wait *wait = LIST_ITEM(link, Wait, among_tested);
        if (wait->is_over(wait)) end_wait(wait, WAIT_OVER);
    }
    return parked.tested.length < before;
}

void parked_review(WaitEnder *end_wait, bool may_test, bool others_are_ready) {
    enum { FEW_TESTS = 8 };
    if (may_test && (!others_are_ready || parked.tested.length <= FEW_TESTS ||
                     pinned_elapsed_ns() >= parked.next_test_ns))
        test_waits(end_wait);
    if (++parked.reviews > parked.timed.length / FEW_TESTS) {
        parked.reviews = 0;
        catch_up_with_real_time();
    }
    end_due_waits(end_wait);
}

// No system call waits for descriptors and for a futex at once, so this polls. The pauses grow with
// the time that has passed, which bounds both the delay and the cost.
uint64_t parked_review_idle(WaitEnder *end_wait, bool may_test) {
    enum { PAUSES_PER_IDLE_TIME = 8, SHORTEST_PAUSE_NS = 20000, LONGEST_PAUSE_NS = 10000000 };
    const uint64_t real_ns = real_clock_ns(CLOCK_MONOTONIC);
    if (!parked.idle_since_ns) parked.idle_since_ns = real_ns;
    if (may_test && test_waits(end_wait)) return 0;
    const Wait *earliest = earliest_wait();
    if (earliest && (real_ns >= earliest->real_due_ns || pinned_elapsed_ns() >= earliest->due_ns)) {
        parked.idle_since_ns = 0;
        pinned_advance_to(earliest->due_ns);
        end_due_waits(end_wait);
        return 0;
    }
    const uint64_t until_due_ns = earliest ? earliest->real_due_ns - real_ns : NO_TIME_LIMIT;
    if (!parked.tested.length) return until_due_ns;
    const uint64_t pause_ns = (real_ns - parked.idle_since_ns) / PAUSES_PER_IDLE_TIME;
    return min_u64(until_due_ns, min_u64(max_u64(pause_ns, SHORTEST_PAUSE_NS), LONGEST_PAUSE_NS));
}

void parked_note_activity(void) {
    if (parked.idle_since_ns && parked.timed.length)
        parked.idle_ns += real_clock_ns(CLOCK_MONOTONIC) - parked.idle_since_ns;
    parked.idle_since_ns = 0;
}
