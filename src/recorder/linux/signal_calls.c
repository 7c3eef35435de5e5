#include "recorder/linux/signal_calls.h"

#include "recorder/core/log.h"
#include "recorder/core/recorder.h"
#include "recorder/core/thread.h"
#include "recorder/linux/sys.h"

// Natively, a process that sends itself a deadly signal never comes back from the call. Here the
// kernel may pick another thread to catch it, while this one goes on to exit with another status.
long signal_calls_kill(Syscall *call) {
    Thread *thread = call->thread;
    int target = (int)call->arguments[0], signal = (int)call->arguments[1];
    long result = syscall_pass(call);
    if (result != 0 || !signal || thread_is_alone() || recorder.filtered) return result;
    bool is_deadly = thread->signals.actions->of[signal].handler == HANDLER_DEFAULT &&
                     signals_catches_default(signal) &&
                     !(thread->signals.mask & signal_bit(signal));
    if (is_deadly && (target == thread->pid || target == 0 || target == -SYS(SYS_getpgid, 0)))
        SYS(SYS_tgkill, thread->pid, thread->tid, signal);
    return result;
}

long signal_calls_sigaction(Syscall *call) {
    // The kernel drops the flags that it does not know, so that a program can test for them.
    enum { EXPOSE_TAGBITS = 0x800 };
    static const uint64_t known_flags = SA_NOCLDSTOP | SA_NOCLDWAIT | SA_SIGINFO | SA_ONSTACK |
                                        SA_RESTART | SA_NODEFER | SA_RESETHAND |
                                        ACTION_HAS_RESTORER | EXPOSE_TAGBITS;
    int signal = (int)call->arguments[0];
    GuestAddress new_address = call->arguments[1], old_address = call->arguments[2];
    SignalAction action;
    if (call->arguments[3] != sizeof(SignalSet)) return -EINVAL;
    if (new_address && !guest_read(&action, new_address, sizeof action)) return -EFAULT;
    if (signal < 1 || signal > LAST_SIGNAL ||
        (new_address && !signals_blockable(signal_bit(signal))))
        return -EINVAL;
    recorder_lock();
    SignalAction *current = &call->thread->signals.actions->of[signal];
    SignalAction old = *current;
    if (new_address) {
        action.flags &= known_flags;
        action.mask = signals_blockable(action.mask);
        *current = action;
        signals_install(signal, current);
    }
    recorder_unlock();
    return old_address && !guest_write(old_address, &old, sizeof old) ? -EFAULT : 0;
}

long signal_calls_sigprocmask(Syscall *call) {
    Thread *thread = call->thread;
    GuestAddress new_address = call->arguments[1], old_address = call->arguments[2];
    SignalSet old = thread->signals.mask, mask;
    if (call->arguments[3] != sizeof(SignalSet)) return -EINVAL;
    if (new_address) {
        if (!guest_read(&mask, new_address, sizeof mask)) return -EFAULT;
        unsigned how = (unsigned)call->arguments[0];
        if (how > SIG_SETMASK) return -EINVAL;
        if (how != SIG_SETMASK) mask = how == SIG_BLOCK ? old | mask : old & ~mask;
        if (!signals_try_to_set_mask(thread, mask)) return SYSCALL_NOT_STARTED;
    }
    return old_address && !guest_write(old_address, &old, sizeof old) ? -EFAULT : 0;
}

static long set_alternate_stack(Thread *thread, stack_t stack) {
    if (on_alternate_stack(&thread->signals, arch_sp(&thread->context))) return -EPERM;
    int mode = stack.ss_flags & ~STACK_AUTODISARM;
    if (mode != 0 && mode != SS_ONSTACK && mode != SS_DISABLE) return -EINVAL;
    if (mode == SS_DISABLE)
        stack = (stack_t){.ss_flags = stack.ss_flags};
    else if (stack.ss_size < ARCH_MIN_SIGNAL_STACK_BYTES)
        return -ENOMEM;
    thread->signals.alternate_stack = stack;
    return 0;
}

long signal_calls_sigaltstack(Syscall *call) {
    Thread *thread = call->thread;
    stack_t old = thread->signals.alternate_stack, stack;
    bool on_it = on_alternate_stack(&thread->signals, arch_sp(&thread->context));
    int mode = !old.ss_size ? SS_DISABLE : on_it ? SS_ONSTACK : 0;
    old.ss_flags = (old.ss_flags & STACK_AUTODISARM) | mode;
    if (call->arguments[0]) {
        if (!guest_read(&stack, call->arguments[0], sizeof stack)) return -EFAULT;
        long result = set_alternate_stack(thread, stack);
        if (result) return result;
    }
    return call->arguments[1] && !guest_write(call->arguments[1], &old, sizeof old) ? -EFAULT : 0;
}

long signal_calls_sigreturn(Syscall *call) {
    Thread *thread = call->thread;
    Context *context = &thread->context;
    // Nothing may be caught under the handler's mask and then delivered under the restored one.
    if (!signals_block(false)) return SYSCALL_NOT_STARTED;
    call->replaced_registers = true;
    FrameSignalState state;
    if (!arch_pop_signal_frame(context, &thread->signals.trap_facts, &state)) {
        signals_raise_fault(thread, SIGSEGV, SI_KERNEL, 0);
        return 0;
    }
    set_alternate_stack(thread, state.alternate_stack);
    GuestAddress sp = arch_sp(context);
    thread_send_event(thread, EVENT_SIGNAL_RETURN, &sp, sizeof sp);
    recorder_log(DEBUG_SIGNALS, "a handler returns to 0x%lx", context->pc);
    signals_set_mask(thread, state.mask);
    return 0;
}
