#include "recorder/linux/signal_delivery.h"

#include "recorder/core/active_tools.h"
#include "recorder/core/log.h"
#include "recorder/core/recorder.h"
#include "recorder/linux/exit.h"
#include "recorder/linux/kernel_report.h"
#include "recorder/linux/sys.h"

// Ends the process by the same signal, so that its parent sees the true status.
static _Noreturn void die(Thread *thread, const siginfo_t *info) {
    int signal = info->si_signo;
    recorder_log(DEBUG_SIGNALS, "signal %d ends the process", signal);
    TOOLS_CALL(before_death, thread, info);
    thread_send_event(thread, EVENT_PAUSE, NULL, 0);
    exit_prepare_to_end_process(thread);
    SignalSet only_this = ~signal_bit(signal);
    SYS(SYS_rt_sigaction, signal, &(SignalAction){.handler = HANDLER_DEFAULT}, NULL,
        sizeof(SignalSet));
    SYS(SYS_rt_sigprocmask, SIG_SETMASK, &only_this, NULL, sizeof only_this);
    SYS(SYS_tgkill, thread->pid, thread->tid, signal);
    // The init of a PID namespace survives a signal that it sends itself, but not one that it
    // causes.
    arch_cause_fault(signal);
}

// Where the kernel has given an instruction's address, that is in the code cache or in the
// recorder.
static void correct_addresses(siginfo_t *info, bool is_fault, GuestAddress pc) {
    if (is_fault && (info->si_signo == SIGILL || info->si_signo == SIGFPE ||
                     (info->si_signo == SIGTRAP && info->si_addr)))
        info->si_addr = (void *)pc;
    if (info->si_signo == SIGSYS && info->si_call_addr == arch_interruptible_syscall_return)
        info->si_call_addr = (void *)pc;
}

// Returns false if the handler's frame could not be written.
static bool enter_handler(Thread *thread, const siginfo_t *info, const SignalAction *action) {
    ThreadSignals *signals = &thread->signals;
    Context *context = &thread->context;
    const stack_t *stack = &signals->alternate_stack;
    FrameRequest request = {
        .top = arch_sp(context) - ARCH_RED_ZONE_BYTES,
        .handler = action->handler,
        .restorer = action->restorer,
        .has_restorer = action->flags & ACTION_HAS_RESTORER,
        .info = info,
        .state = {signals->mask, *stack},
    };
    bool nested = on_alternate_stack(signals, arch_sp(context));
    bool switches = (action->flags & SA_ONSTACK) && stack->ss_size && !nested;
    if (switches) request.top = (GuestAddress)stack->ss_sp + stack->ss_size;
    if (switches || nested) request.bottom = (GuestAddress)stack->ss_sp;
    GuestAddress interrupted_pc = context->pc;
    if (!arch_push_signal_frame(context, &signals->trap_facts, &request)) return false;
    if (stack->ss_flags & STACK_AUTODISARM)
        signals->alternate_stack = (stack_t){.ss_flags = SS_DISABLE};
    // The event must say where the last block went, which was not to the handler.
    context->pc = interrupted_pc;
    GuestAddress sp = arch_sp(context);
    bool follows_fault =
        info->si_signo == SIGSEGV && (info->si_code == SEGV_MAPERR || info->si_code == SEGV_ACCERR);
    kernel_report_call((KernelCall){.kind = follows_fault ? CALL_FAULT_SIGNAL : CALL_SIGNAL});
    thread_send_event(thread, EVENT_SIGNAL_ENTER, &sp, sizeof sp);
    recorder_log(DEBUG_SIGNALS, "signal %d enters the handler at 0x%lx, with its frame at 0x%lx",
                 info->si_signo, action->handler, sp);
    context->pc = action->handler;
    TOOLS_CALL(enters_handler, thread);
    return true;
}

static SignalSet mask_in_force(const ThreadSignals *signals) {
    return signals->has_wait_mask ? signals->wait_mask : signals->mask;
}

// Returns the action for one delivery, and resets it if it was for only one.
static SignalAction take_action(Thread *thread, int signal) {
    recorder_lock();
    SignalAction *current = &thread->signals.actions->of[signal];
    SignalAction action = *current;
    if (action.handler > HANDLER_IGNORE && (action.flags & SA_RESETHAND)) {
        current->handler = HANDLER_DEFAULT;
        signals_install(signal, current);
    }
    recorder_unlock();
    return action;
}

// Returns false if the handler's frame could not be written.
static bool deliver(Thread *thread, siginfo_t info, bool is_fault) {
    ThreadSignals *signals = &thread->signals;
    int signal = info.si_signo;
    recorder_log(DEBUG_SIGNALS, "signal %d with code %d %s the instruction at 0x%lx", signal,
                 info.si_code, is_fault ? "is a fault of" : "comes before", thread->context.pc);
    SignalAction action = take_action(thread, signal);
    // A fault cannot be ignored or blocked, since the instruction would only fault again.
    if (is_fault && (action.handler <= HANDLER_IGNORE || (signals->mask & signal_bit(signal))))
        die(thread, &info);
    if (action.handler == HANDLER_IGNORE) return true;
    if (action.handler == HANDLER_DEFAULT) {
        if (thread->pid == 1) return true; // the kernel spares the init of a PID namespace
        if (fault_signal_index(signal) >= 0 || signals_catches_default(signal)) die(thread, &info);
        // The program removed its handler while the signal was held, so the kernel must act on it.
        SYS(SYS_tgkill, thread->pid, thread->tid, signal);
        return true;
    }
    correct_addresses(&info, is_fault, thread->context.pc);
    if (!enter_handler(thread, &info, &action)) return false;
    signals->mask =
        mask_in_force(signals) | action.mask | (action.flags & SA_NODEFER ? 0 : signal_bit(signal));
    signals->has_wait_mask = false;
    return true;
}

// As in the kernel, a frame that cannot be written raises SIGSEGV, and one for SIGSEGV is the end.
static void deliver_or_crash(Thread *thread, siginfo_t *held, bool is_fault) {
    siginfo_t info = *held;
    held->si_signo = 0;
    if (deliver(thread, info, is_fault)) return;
    if (info.si_signo == SIGSEGV) die(thread, &info);
    info = (siginfo_t){.si_signo = SIGSEGV, .si_code = SI_KERNEL};
    if (!deliver(thread, info, true)) die(thread, &info);
}

// The signal handler may not write to the log itself.
static void log_recovery(ThreadSignals *signals) {
    const void *code = signals->caught_at.code;
    GuestAddress block = signals->caught_at.block;
    signals->caught_at.code = NULL;
    if (block)
        log_line(DEBUG_SIGNALS, "caught at %p, and recovered from block 0x%lx", code, block);
    else
        log_line(DEBUG_SIGNALS, "caught at %p, outside translated code", code);
}

void signal_delivery_run(Thread *thread) {
    ThreadSignals *signals = &thread->signals;
    while (thread->context.signal_waiting) {
        thread->context.signal_waiting = 0;
        if (signals->caught_at.code) log_recovery(signals);
        if (signals->held.si_signo)
            deliver_or_crash(thread, &signals->held, signals->held_is_fault);
        for (int i = 0; i < FAULT_SIGNAL_COUNT; i++)
            if (signals->sent[i].si_signo &&
                !(mask_in_force(signals) & signal_bit(fault_signals[i])))
                deliver_or_crash(thread, &signals->sent[i], false);
        signals->has_wait_mask = false;
        signals_set_mask(thread, signals->mask);
    }
}
