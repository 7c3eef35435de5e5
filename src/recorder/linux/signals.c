#include "recorder/linux/signals.h"

#include "recorder/core/active_tools.h"
#include "recorder/core/recorder.h"
#include "recorder/core/thread.h"
#include "recorder/linux/sys.h"

#include <linux/sched.h>

const int fault_signals[FAULT_SIGNAL_COUNT] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGTRAP};

SignalSet fault_signal_set(void) {
    SignalSet set = 0;
    for (int i = 0; i < FAULT_SIGNAL_COUNT; i++) set |= signal_bit(fault_signals[i]);
    return set;
}

int fault_signal_index(int signal) {
    for (int i = 0; i < FAULT_SIGNAL_COUNT; i++)
        if (fault_signals[i] == signal) return i;
    return -1;
}

// Real-time signals are left out: they are many, and hardly ever end a program.
bool signal_kills_by_default(int signal) {
    static const int signals[] = {SIGHUP,  SIGINT,  SIGQUIT,   SIGABRT, SIGUSR1,
                                  SIGUSR2, SIGPIPE, SIGALRM,   SIGTERM, SIGXCPU,
                                  SIGXFSZ, SIGPROF, SIGVTALRM, SIGIO,   SIGPWR};
    for (size_t i = 0; i < COUNT_OF(signals); i++)
        if (signals[i] == signal) return true;
    return false;
}

// The kernel drops a deadly signal to the init of a PID namespace, but only if that has no handler.
// And under a system-call filter, the calls that are needed to die of the signal may be forbidden.
bool signals_catches_default(int signal) {
    if (thread_current()->pid == 1) return false;
    return tools_catch_signal(signal, !recorder.filtered && signal_kills_by_default(signal));
}

void signals_install_defaults(const Thread *thread) {
    for (int signal = 1; signal <= LAST_SIGNAL; signal++) {
        const SignalAction *action = &thread->signals.actions->of[signal];
        if (action->handler == HANDLER_DEFAULT &&
            (signal_kills_by_default(signal) || tools_catch_signal(signal, false)))
            signals_install(signal, action);
    }
}

void signals_install(int signal, const SignalAction *action) {
    SignalAction real = *action;
    bool handled = action->handler > HANDLER_IGNORE;
    if (handled || (fault_signal_set() & signal_bit(signal)) ||
        (action->handler == HANDLER_DEFAULT && signals_catches_default(signal))) {
        // These flags change what the kernel does before any handler runs.
        uint64_t kept = action->flags & (SA_RESTART | SA_NOCLDSTOP | SA_NOCLDWAIT);
        real = (SignalAction){
            .handler = (GuestAddress)arch_signal_entry,
            .flags = (handled ? kept : SA_RESTART) | SA_SIGINFO | SA_ONSTACK | ACTION_HAS_RESTORER,
            .restorer = (GuestAddress)arch_signal_restorer,
            .mask = ~(SignalSet)0,
        };
    }
    SYS(SYS_rt_sigaction, signal, &real, NULL, sizeof(SignalSet));
}

// Returns 0, or SYSCALL_NOT_STARTED if a signal is waiting, which must keep the others blocked.
static long set_real_mask(SignalSet mask) {
    uint64_t arguments[SYSCALL_ARGUMENT_COUNT] = {SIG_SETMASK, (uint64_t)&mask, 0, sizeof mask};
    return arch_interruptible_syscall(SYS_rt_sigprocmask, arguments);
}

bool signals_block(bool faults_too) {
    return set_real_mask(faults_too ? ~(SignalSet)0 : ~fault_signal_set()) == 0 &&
           !arch_current_context()->signal_waiting;
}

// Of the fault signals, those that have been sent to the thread and not delivered yet.
static SignalSet sent_fault_signals(const ThreadSignals *signals) {
    SignalSet sent = 0;
    for (int i = 0; i < FAULT_SIGNAL_COUNT; i++)
        if (signals->sent[i].si_signo) sent |= signal_bit(fault_signals[i]);
    return sent;
}

static bool sent_fault_is_due(const ThreadSignals *signals) {
    return sent_fault_signals(signals) & ~signals->mask;
}

bool signals_keep_blocked_fault(const ThreadSignals *signals) {
    return sent_fault_signals(signals) & signals->mask;
}

// With a signal waiting, the others stay blocked until it is delivered, which comes back here.
void signals_unblock(Thread *thread) {
    if (sent_fault_is_due(&thread->signals) && signals_block(false))
        thread->context.signal_waiting = 1;
    set_real_mask(thread->signals.mask & ~fault_signal_set());
}

void signals_set_mask(Thread *thread, SignalSet mask) {
    thread->signals.mask = signals_blockable(mask);
    signals_unblock(thread);
}

bool signals_try_to_set_mask(Thread *thread, SignalSet mask) {
    if (set_real_mask(mask & ~fault_signal_set()) != 0) return false;
    thread->signals.mask = signals_blockable(mask);
    if (sent_fault_is_due(&thread->signals)) signals_unblock(thread);
    return true;
}

void signals_raise_fault(Thread *thread, int signal, int code, GuestAddress address) {
    ThreadSignals *signals = &thread->signals;
    if (!signals_block(false)) return;
    signals->held = (siginfo_t){.si_signo = signal, .si_code = code};
    signals->held.si_addr = (void *)address;
    signals->held_is_fault = true;
    arch_invent_trap_facts(&signals->trap_facts, &signals->held);
    thread->context.signal_waiting = 1;
}

void signals_init(Thread *thread) {
    static SignalActions actions;
    ThreadSignals *signals = &thread->signals;
    signals->actions = &actions;
    signals->alternate_stack.ss_flags = SS_DISABLE;
    for (int signal = 1; signal <= LAST_SIGNAL; signal++)
        SYS(SYS_rt_sigaction, signal, NULL, &actions.of[signal], sizeof(SignalSet));
    for (int i = 0; i < FAULT_SIGNAL_COUNT; i++)
        signals_install(fault_signals[i], &actions.of[fault_signals[i]]);
    signals_install_defaults(thread);
    SYS(SYS_rt_sigprocmask, SIG_BLOCK, NULL, &signals->mask, sizeof(SignalSet));
    signals_unblock(thread);
}

void signals_inherit(Thread *child, const Thread *parent, uint64_t clone_flags) {
    ThreadSignals *to = &child->signals;
    const ThreadSignals *from = &parent->signals;
    to->mask = from->mask;
    to->alternate_stack = from->alternate_stack;
    if ((clone_flags & (CLONE_VM | CLONE_VFORK)) == CLONE_VM)
        to->alternate_stack = (stack_t){.ss_flags = SS_DISABLE};
    for (int i = 0; i < FAULT_SIGNAL_COUNT; i++) to->sent[i].si_signo = 0;
    if (clone_flags & CLONE_SIGHAND) {
        to->actions = from->actions;
    } else if (from->actions != &to->own_actions) {
        to->own_actions = *from->actions;
        to->actions = &to->own_actions;
    }
}

void signals_reset_handlers(Thread *thread) {
    for (int signal = 1; signal <= LAST_SIGNAL; signal++) {
        SignalAction *action = &thread->signals.actions->of[signal];
        bool is_ignored = action->handler == HANDLER_IGNORE;
        *action = (SignalAction){.handler = is_ignored ? HANDLER_IGNORE : HANDLER_DEFAULT};
        if (fault_signal_set() & signal_bit(signal)) signals_install(signal, action);
    }
    signals_install_defaults(thread);
}

SignalSet signals_ignored_faults(const Thread *thread) {
    SignalSet ignored = 0;
    for (int i = 0; i < FAULT_SIGNAL_COUNT; i++)
        if (thread->signals.actions->of[fault_signals[i]].handler == HANDLER_IGNORE)
            ignored |= signal_bit(fault_signals[i]);
    return ignored;
}

void signals_ignore_faults(const Thread *thread, SignalSet faults, bool ignore) {
    for (int i = 0; i < FAULT_SIGNAL_COUNT; i++) {
        int signal = fault_signals[i];
        if (!(faults & signal_bit(signal))) continue;
        if (ignore)
            SYS(SYS_rt_sigaction, signal, &(SignalAction){.handler = HANDLER_IGNORE}, NULL,
                sizeof(SignalSet));
        else
            signals_install(signal, &thread->signals.actions->of[signal]);
    }
}

long signals_syscall_with_true_mask(Thread *thread, long number, const uint64_t *arguments) {
    ThreadSignals *signals = &thread->signals;
    if (set_real_mask(signals->mask) != 0) return SYSCALL_NOT_STARTED;
    // The call may ask about pending signals, or be an exec that keeps them. So the kernel is given
    // those that are kept here. They come back when they are unblocked after the call.
    for (int i = 0; i < FAULT_SIGNAL_COUNT; i++) {
        siginfo_t info = signals->sent[i];
        signals->sent[i].si_signo = 0;
        if (info.si_signo)
            SYS(SYS_rt_tgsigqueueinfo, thread->pid, thread->tid, info.si_signo, &info);
    }
    long result = arch_interruptible_syscall(number, arguments);
    signals_unblock(thread);
    return result;
}

// The stack pointer of an empty stack is its top, which counts; its bottom does not.
bool on_alternate_stack(const ThreadSignals *signals, GuestAddress stack_pointer) {
    const stack_t *stack = &signals->alternate_stack;
    return !(stack->ss_flags & STACK_AUTODISARM) &&
           stack_pointer - (GuestAddress)stack->ss_sp - 1 < stack->ss_size;
}
