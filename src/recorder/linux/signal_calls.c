// The system calls that read and change the program's signal state.
#include "recorder/linux/signals.h"

#include "recorder/core/active_tools.h"
#include "recorder/core/recorder.h"
#include "recorder/core/thread.h"
#include "recorder/linux/sys.h"

#include <linux/io_uring.h>
#include <linux/sched.h>

const int fault_signals[FAULT_SIGNAL_COUNT] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGTRAP};

SignalSet fault_signal_set(void) {
    SignalSet set = 0;
    for (int i = 0; i < FAULT_SIGNAL_COUNT; i++) set |= signal_bit(fault_signals[i]);
    return set;
}

static SignalSet blockable(SignalSet set) {
    return set & ~(signal_bit(SIGKILL) | signal_bit(SIGSTOP));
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

// The kernel drops such a signal to the init of a PID namespace only if it has no handler. And a
// system-call filter might forbid the calls that are needed to die of it.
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
        uint64_t kept = action->flags & (SA_RESTART | SA_NOCLDSTOP | SA_NOCLDWAIT);
        real = (SignalAction){
            .handler = (GuestAddress)signal_entry,
            .flags = (handled ? kept : SA_RESTART) | SA_SIGINFO | SA_ONSTACK | ACTION_HAS_RESTORER,
            .restorer = (GuestAddress)signal_restorer,
            .mask = ~(SignalSet)0,
        };
    }
    SYS(SYS_rt_sigaction, signal, &real, NULL, sizeof(SignalSet));
}

static long set_real_mask(SignalSet mask) {
    uint64_t arguments[6] = {SIG_SETMASK, (uint64_t)&mask, 0, sizeof mask};
    return interruptible_syscall(SYS_rt_sigprocmask, arguments);
}

bool signals_block(bool faults_too) {
    return set_real_mask(faults_too ? ~(SignalSet)0 : ~fault_signal_set()) == 0 &&
           !context_current()->signal_waiting;
}

static bool sent_signal_is_due(const ThreadSignals *signals, bool blocked) {
    for (int i = 0; i < FAULT_SIGNAL_COUNT; i++)
        if (signals->sent[i].si_signo &&
            !!(signals->mask & signal_bit(fault_signals[i])) == blocked)
            return true;
    return false;
}

// With a signal waiting, the others stay blocked until it is delivered, which comes back here.
void signals_unblock(Thread *thread) {
    if (sent_signal_is_due(&thread->signals, false) && signals_block(false))
        thread->context.signal_waiting = 1;
    set_real_mask(thread->signals.mask & ~fault_signal_set());
}

void signals_set_mask(Thread *thread, SignalSet mask) {
    thread->signals.mask = blockable(mask);
    signals_unblock(thread);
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
        *action = (SignalAction){.handler = action->handler == HANDLER_IGNORE};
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
    // The kernel keeps these for the length of the call; they come back when it is over.
    for (int i = 0; i < FAULT_SIGNAL_COUNT; i++) {
        siginfo_t info = signals->sent[i];
        signals->sent[i].si_signo = 0;
        if (info.si_signo)
            SYS(SYS_rt_tgsigqueueinfo, thread->pid, thread->tid, info.si_signo, &info);
    }
    long result = interruptible_syscall(number, arguments);
    signals_unblock(thread);
    return result;
}

// The calls that wait with a mask of their own, and the argument that points to it.
static const struct {
    long number;
    int argument;
    bool in_structure; // whose first field is the pointer
} masked_waits[] = {
    {SYS_rt_sigsuspend, 0, false},  {SYS_ppoll, 3, false},        {SYS_pselect6, 5, true},
    {SYS_epoll_pwait, 4, false},    {SYS_epoll_pwait2, 4, false}, {SYS_io_pgetevents, 5, true},
    {SYS_io_uring_enter, 4, false},
};

static void note_wait_mask(const Syscall *call) {
    ThreadSignals *signals = &call->thread->signals;
    bool has_structure =
        call->number == SYS_io_uring_enter && (call->arguments[3] & IORING_ENTER_EXT_ARG);
    for (size_t i = 0; i < COUNT_OF(masked_waits); i++) {
        if (masked_waits[i].number != call->number) continue;
        GuestAddress mask = call->arguments[masked_waits[i].argument];
        has_structure |= masked_waits[i].in_structure;
        if (mask && has_structure && !guest_read(&mask, mask, sizeof mask)) return;
        signals->has_wait_mask = mask && guest_read(&signals->wait_mask, mask, sizeof(SignalSet));
    }
}

long signals_pass_syscall(Syscall *call) {
    Thread *thread = call->thread;
    long result = sent_signal_is_due(&thread->signals, true)
                      ? signals_syscall_with_true_mask(thread, call->number, call->arguments)
                      : interruptible_syscall(call->number, call->arguments);
    if (result == -EINTR && thread->context.signal_waiting) note_wait_mask(call);
    return result;
}

// Natively, a process that sends itself a deadly signal never comes back from the call. Here the
// kernel may pick another thread to catch it, while this one goes on to exit with another status.
long signals_kill(Syscall *call) {
    Thread *thread = call->thread;
    int target = (int)call->arguments[0], signal = (int)call->arguments[1];
    long result = syscall_pass(call);
    if (result == 0 && signal && !thread_is_alone() && !recorder.filtered &&
        thread->signals.actions->of[signal].handler == HANDLER_DEFAULT &&
        signals_catches_default(signal) && !(thread->signals.mask & signal_bit(signal)) &&
        (target == thread->pid || target == 0 || target == -SYS(SYS_getpgrp)))
        SYS(SYS_tgkill, thread->pid, thread->tid, signal);
    return result;
}

long signals_sigaction(Syscall *call) {
    static const uint64_t known_flags = SA_NOCLDSTOP | SA_NOCLDWAIT | SA_SIGINFO | SA_ONSTACK |
                                        SA_RESTART | SA_NODEFER | SA_RESETHAND |
                                        ACTION_HAS_RESTORER | 0x800; // SA_EXPOSE_TAGBITS
    int signal = (int)call->arguments[0];
    GuestAddress new_address = call->arguments[1], old_address = call->arguments[2];
    SignalAction action;
    if (call->arguments[3] != sizeof(SignalSet)) return -EINVAL;
    if (new_address && !guest_read(&action, new_address, sizeof action)) return -EFAULT;
    if (signal < 1 || signal > LAST_SIGNAL || (new_address && !blockable(signal_bit(signal))))
        return -EINVAL;
    recorder_lock();
    SignalAction *current = &call->thread->signals.actions->of[signal];
    SignalAction old = *current;
    if (new_address) {
        action.flags &= known_flags;
        action.mask = blockable(action.mask);
        *current = action;
        signals_install(signal, current);
    }
    recorder_unlock();
    return old_address && !guest_write(old_address, &old, sizeof old) ? -EFAULT : 0;
}

long signals_sigprocmask(Syscall *call) {
    Thread *thread = call->thread;
    GuestAddress new_address = call->arguments[1], old_address = call->arguments[2];
    SignalSet old = thread->signals.mask, mask;
    if (call->arguments[3] != sizeof(SignalSet)) return -EINVAL;
    if (new_address) {
        if (!guest_read(&mask, new_address, sizeof mask)) return -EFAULT;
        unsigned how = (unsigned)call->arguments[0];
        if (how > SIG_SETMASK) return -EINVAL;
        if (how != SIG_SETMASK) mask = how == SIG_BLOCK ? old | mask : old & ~mask;
        if (set_real_mask(mask & ~fault_signal_set()) != 0) return SYSCALL_NOT_STARTED;
        thread->signals.mask = blockable(mask);
        if (sent_signal_is_due(&thread->signals, false)) signals_unblock(thread);
    }
    return old_address && !guest_write(old_address, &old, sizeof old) ? -EFAULT : 0;
}

bool on_alternate_stack(const ThreadSignals *signals, GuestAddress stack_pointer) {
    const stack_t *stack = &signals->alternate_stack;
    return !(stack->ss_flags & STACK_AUTODISARM) &&
           stack_pointer - (GuestAddress)stack->ss_sp - 1 < stack->ss_size;
}

static long set_alternate_stack(Thread *thread, stack_t stack) {
    enum { KERNEL_MINIMUM_BYTES = 2048 };
    if (on_alternate_stack(&thread->signals, thread->context.registers[RSP])) return -EPERM;
    int mode = stack.ss_flags & ~STACK_AUTODISARM;
    if (mode != 0 && mode != SS_ONSTACK && mode != SS_DISABLE) return -EINVAL;
    if (mode == SS_DISABLE)
        stack = (stack_t){.ss_flags = stack.ss_flags};
    else if (stack.ss_size < KERNEL_MINIMUM_BYTES)
        return -ENOMEM;
    thread->signals.alternate_stack = stack;
    return 0;
}

long signals_sigaltstack(Syscall *call) {
    Thread *thread = call->thread;
    stack_t old = thread->signals.alternate_stack, stack;
    bool on_it = on_alternate_stack(&thread->signals, thread->context.registers[RSP]);
    old.ss_flags = (old.ss_flags & STACK_AUTODISARM) | (!old.ss_size ? SS_DISABLE
                                                        : on_it      ? SS_ONSTACK
                                                                     : 0);
    if (call->arguments[0]) {
        if (!guest_read(&stack, call->arguments[0], sizeof stack)) return -EFAULT;
        long result = set_alternate_stack(thread, stack);
        if (result) return result;
    }
    return call->arguments[1] && !guest_write(call->arguments[1], &old, sizeof old) ? -EFAULT : 0;
}

long signals_sigreturn(Syscall *call) {
    Thread *thread = call->thread;
    Context *context = &thread->context;
    // Nothing may be caught under the handler's mask and then delivered under the restored one.
    if (!signals_block(false)) return SYSCALL_NOT_STARTED;
    call->replaced_registers = true;
    FrameSignalState state;
    if (!frame_pop(context, &thread->signals.frame_facts, &state)) {
        signals_raise_fault(thread, SIGSEGV, SI_KERNEL, 0);
        return 0;
    }
    set_alternate_stack(thread, state.alternate_stack);
    thread_send_event(thread, EVENT_SIGNAL_RETURN, &context->registers[RSP], 8);
    signals_set_mask(thread, state.mask);
    return 0;
}
