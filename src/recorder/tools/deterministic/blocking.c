#include "recorder/tools/deterministic/blocking.h"

#include "recorder/linux/sys.h"
#include "recorder/tools/deterministic/waits.h"

bool blocking_has_filter;

static long call_with_patience(Syscall *call, Patience patience) {
    Member *own = member_of(call->thread);
    own->patience = patience;
    const long result = pinned_wait(call);
    own->patience = PATIENCE_LONG;
    return result;
}

long blocking_go_away(Syscall *call) {
    return call_with_patience(call, PATIENCE_NONE);
}

long blocking_try_briefly(Syscall *call) {
    return call_with_patience(call, PATIENCE_SHORT);
}

long blocking_interrupted(const Thread *thread, bool is_restartable) {
    const ThreadSignals *signals = &thread->signals;
    int signal = signals->held.si_signo;
    for (int i = 0; i < FAULT_SIGNAL_COUNT && !signal; i++) signal = signals->sent[i].si_signo;
    const SignalAction *action = &signals->actions->of[signal];
    const bool restarts =
        action->handler <= HANDLER_IGNORE || (is_restartable && (action->flags & SA_RESTART));
    return restarts ? SYSCALL_RESTART : -EINTR;
}

WaitEnd blocking_wait_with_mask(Thread *thread, Wait *wait, GuestAddress mask) {
    ThreadSignals *signals = &thread->signals;
    const SignalSet usual = signals->mask;
    SignalSet meanwhile;
    if (!mask || !guest_read(&meanwhile, mask, sizeof meanwhile)) return turns_wait(thread, wait);
    // A signal that is waiting already ends the wait at once.
    const bool has_changed = signals_try_to_set_mask(thread, meanwhile);
    const WaitEnd end = turns_wait(thread, wait);
    signals_set_mask(thread, usual);
    if (!has_changed || !thread->context.signal_waiting) return end;
    signals->wait_mask = meanwhile;
    signals->has_wait_mask = true;
    return WAIT_INTERRUPTED;
}
