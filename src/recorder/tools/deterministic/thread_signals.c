#include "recorder/tools/deterministic/thread_signals.h"

#include "recorder/linux/sys.h"
#include "recorder/tools/deterministic/blocking.h"
#include "recorder/tools/deterministic/waits.h"

enum { ANY_THREAD = -1 };

typedef struct {
    int tid; // or ANY_THREAD of the process, or 0 if it goes elsewhere
    int signal;
} Delivery;

static Delivery delivery_of(const Syscall *call) {
    const int first = (int)call->arguments[0], second = (int)call->arguments[1];
    if (call->number == SYS_tkill) return (Delivery){first, second};
    const bool is_own = first == call->thread->pid || (call->number == SYS_kill && !first);
    if (call->number == SYS_kill || call->number == SYS_rt_sigqueueinfo)
        return (Delivery){is_own ? ANY_THREAD : 0, second};
    return (Delivery){is_own ? second : 0, (int)call->arguments[2]};
}

static bool is_target(const Member *member, Delivery delivery) {
    return !member->thread->own_process &&
           (delivery.tid == ANY_THREAD || delivery.tid == member->tid);
}

static bool awaits(const Member *member, int signal) {
    return member->awaited_signals & signal_bit(signal);
}

static bool would_catch(const Member *member, int signal) {
    const ThreadSignals *signals = &member->thread->signals;
    const GuestAddress handler = signals->actions->of[signal].handler;
    return !(signals->mask & signal_bit(signal)) &&
           (handler > HANDLER_IGNORE ||
            (handler == HANDLER_DEFAULT && signals_catches_default(signal)));
}

// Whether a target has taken the signal and is in the queue, or none is going to.
static bool has_arrived(Delivery delivery) {
    bool is_expected = false;
    FOR_EACH_LINK(link, turns_members()) {
        const Member *member = LIST_ITEM(link, Member, among_members);
        if (!is_target(member, delivery)) continue;
        const bool is_awake = member->state == MEMBER_READY || member->state == MEMBER_RUNNING;
        const bool is_awaited = awaits(member, delivery.signal);
        if (!is_awaited && !would_catch(member, delivery.signal)) continue;
        // A new thread unblocks its signals only in its first turn.
        if (is_awake && (is_awaited || member->thread->context.signal_waiting || !member->has_run))
            return true;
        is_expected = true;
    }
    return !is_expected;
}

// A thread that is away may be in a call that no signal interrupts, hence the limit.
static void await_arrival(Delivery delivery) {
    enum { YIELDS = 20, NAP_NS = 50000 };
    const uint64_t give_up_ns = real_clock_ns(CLOCK_MONOTONIC) + NS_PER_S;
    for (unsigned looks = 0; !has_arrived(delivery); looks++) {
        if (looks < YIELDS)
            SYS(SYS_sched_yield);
        else if (real_clock_ns(CLOCK_MONOTONIC) < give_up_ns)
            SYS(SYS_nanosleep, &(struct timespec){.tv_nsec = NAP_NS}, NULL);
        else
            return;
    }
}

long thread_signals_send(Syscall *call) {
    const Delivery delivery = delivery_of(call);
    const long result = pinned_wait(call);
    if (result || !delivery.tid || delivery.signal < 1 || delivery.signal > LAST_SIGNAL)
        return result;
    await_arrival(delivery);
    // A signalfd shows a thread's own signals only to that thread.
    FOR_EACH_LINK(link, turns_members()) {
        Member *member = LIST_ITEM(link, Member, among_members);
        if (member->tid == delivery.tid) turns_ask_to_look(member);
    }
    return result;
}

long thread_signals_suspend(Syscall *call) {
    const GuestAddress mask = call->number == SYS_rt_sigsuspend ? call->arguments[0] : 0;
    SignalSet set;
    if (call->number == SYS_rt_sigsuspend &&
        (call->arguments[1] != sizeof set || !guest_read(&set, mask, sizeof set)))
        return pinned_wait(call); // for the error
    blocking_wait_with_mask(call->thread, &(Wait){.length_ns = NO_TIME_LIMIT}, mask);
    return blocking_interrupted(call->thread, false);
}

// The thread must really be in this call, since that decides which thread gets a process's signal.
long thread_signals_timed_wait(Syscall *call) {
    Member *own = member_of(call->thread);
    uint64_t length_ns;
    if (!timed_wait_length(call, &length_ns) || !length_ns) return pinned_wait(call);
    struct timespec no_time = {0};
    Syscall attempt = *call;
    attempt.arguments[2] = (uint64_t)&no_time;
    long result = tool_continue_syscall(&attempt);
    if (result != -EAGAIN) return result;
    guest_read(&own->awaited_signals, call->arguments[0], sizeof own->awaited_signals);
    result = blocking_go_away(call);
    own->awaited_signals = 0;
    return result == SYSCALL_NOT_STARTED ? blocking_interrupted(call->thread, false) : result;
}
