// From the kernel's call of the recorder's handler to the first instruction of the program's.
#include "recorder/linux/signals.h"

#include "recorder/arch/x86_64/recover.h"
#include "recorder/core/active_tools.h"
#include "recorder/core/code_cache.h"
#include "recorder/core/recorder.h"
#include "recorder/linux/clone.h"
#include "recorder/linux/sys.h"

#include <string.h>

// The kernel has wound an interrupted call back to its instruction if it is to be restarted.
static void hurry_to_dispatcher(Thread *thread, ucontext_t *interrupted) {
    greg_t *saved = interrupted->uc_mcontext.gregs;
    const uint8_t *code = (const uint8_t *)saved[REG_RIP];
    if (cache_holds(code)) {
        recover_leave_cache(thread, interrupted);
    } else if (code >= cache_enter_check && code < cache_enter_end) {
        saved[REG_RIP] = (greg_t)cache_enter_abort;
    } else if (code >= hook_check && code < hook_end) {
        saved[REG_RIP] = (greg_t)hook_abort;
    } else if (code >= syscall_check && code <= syscall_instruction) {
        saved[REG_RAX] = saved[REG_RCX] ? SYSCALL_RESTART : SYSCALL_NOT_STARTED;
        saved[REG_RIP] = (greg_t)syscall_return;
    }
}

// Returns whether the fault was the recorder's own business.
static bool absorb_fault(Thread *thread, const siginfo_t *info, ucontext_t *interrupted) {
    enum { FAULT_WAS_FETCH = 0x10 };
    greg_t *saved = interrupted->uc_mcontext.gregs;
    const uint8_t *code = (const uint8_t *)saved[REG_RIP];
    if (info->si_signo == SIGTRAP && info->si_code == TRAP_TRACE)
        recorder_fail(STATUS_FAILED, "the program single-steps itself with the trap flag, which "
                                     "misscope cannot translate; use hardware counters");
    if (code == faulting_copy_instruction) {
        saved[REG_RIP] = (greg_t)faulting_copy_return;
        return true;
    }
    if (thread->context.try_sp) {
        saved[REG_RIP] = (greg_t)guest_try_failed;
        return true;
    }
    if (!cache_holds(code))
        recorder_fail(STATUS_FAILED,
                      "the recorder crashed (SIG%s at %p, address %p, program at 0x%lx): the "
                      "program overwrote its memory, or this is a bug in misscope",
                      sigabbrev_np(info->si_signo), (const void *)code, info->si_addr,
                      thread->context.pc);
    if (info->si_signo == SIGBUS && info->si_code == BUS_ADRALN)
        return recover_misaligned_check(interrupted);
    if (tools_absorb_fault(thread, info, interrupted)) return true;
    if (info->si_signo != SIGSEGV) return false;
    if (cache_holds(info->si_addr) && (saved[REG_ERR] & FAULT_WAS_FETCH)) {
        recover_leave_cache(thread, interrupted); // evicted
        return true;
    }
    return recover_full_chunk(thread, interrupted, (uint64_t)info->si_addr);
}

static int fault_index(int signal) {
    for (int i = 0; i < FAULT_SIGNAL_COUNT; i++)
        if (fault_signals[i] == signal) return i;
    return -1;
}

void signals_catch(int signal, siginfo_t *info, void *interrupted) {
    Thread *thread = thread_current();
    ThreadSignals *signals = &thread->signals;
    int index = fault_index(signal);
    bool is_fault = index >= 0 && info->si_code > 0;
    if (is_fault && absorb_fault(thread, info, interrupted)) return;
    if (index >= 0 && !is_fault) {
        signals->sent[index] = *info;
        const greg_t *saved = ((ucontext_t *)interrupted)->uc_mcontext.gregs;
        // Only a wait with a mask of its own can have been woken by a blocked signal.
        if ((signals->mask & signal_bit(signal)) && saved[REG_RAX] != -EINTR) return;
    } else {
        signals->held = *info;
        signals->held_is_fault = is_fault;
        if (signal < 32) recorder.arena->signals_caught |= 1U << signal;
    }
    frame_facts_take(&signals->frame_facts, interrupted);
    thread->context.signal_waiting = 1;
    SignalSet others = ~fault_signal_set();
    memcpy(&((ucontext_t *)interrupted)->uc_sigmask, &others, sizeof others);
    hurry_to_dispatcher(thread, interrupted);
}

void signals_raise_fault(Thread *thread, int signal, int code, GuestAddress address) {
    enum { INVALID_OPCODE = 6, PAGE_FAULT = 14, USER_FETCH = 0x14 };
    ThreadSignals *signals = &thread->signals;
    if (!signals_block(false)) return;
    signals->held = (siginfo_t){.si_signo = signal, .si_code = code};
    signals->held.si_addr = (void *)address;
    signals->held_is_fault = true;
    signals->frame_facts.trap_number = signal == SIGILL ? INVALID_OPCODE : PAGE_FAULT;
    signals->frame_facts.error_code = signal == SIGILL ? 0 : USER_FETCH | (code == SEGV_ACCERR);
    signals->frame_facts.fault_address = address;
    thread->context.signal_waiting = 1;
}

// The init of a PID namespace survives a signal that it sends itself, but not one that it causes.
static _Noreturn void cause_fault(int signal) {
    if (signal == SIGFPE) __asm__ volatile("xor %%ecx, %%ecx; div %%ecx" ::: "rax", "rcx", "rdx");
    if (signal == SIGTRAP) __asm__ volatile("int3");
    if (signal == SIGSEGV || signal == SIGBUS) __asm__ volatile("hlt");
    __builtin_trap();
}

// By the same signal, so that the parent sees the true status.
static _Noreturn void die(Thread *thread, const siginfo_t *info) {
    int signal = info->si_signo;
    TOOLS_CALL(before_death, thread, info);
    thread_send_event(thread, EVENT_PAUSE, NULL, 0);
    clone_prepare_to_end_process(thread);
    SignalSet only_this = ~signal_bit(signal);
    SYS(SYS_rt_sigaction, signal, &(SignalAction){.handler = HANDLER_DEFAULT}, NULL,
        sizeof(SignalSet));
    SYS(SYS_rt_sigprocmask, SIG_SETMASK, &only_this, NULL, sizeof only_this);
    SYS(SYS_tgkill, thread->pid, thread->tid, signal);
    cause_fault(signal);
}

// The kernel reported addresses in the code cache or in the recorder.
static void correct_addresses(siginfo_t *info, bool is_fault, GuestAddress pc) {
    if (is_fault && (info->si_signo == SIGILL || info->si_signo == SIGFPE ||
                     (info->si_signo == SIGTRAP && info->si_addr)))
        info->si_addr = (void *)pc;
    if (info->si_signo == SIGSYS && info->si_call_addr == syscall_return)
        info->si_call_addr = (void *)pc;
}

static bool enter_handler(Thread *thread, const siginfo_t *info, const SignalAction *action) {
    ThreadSignals *signals = &thread->signals;
    Context *context = &thread->context;
    const stack_t *stack = &signals->alternate_stack;
    FrameRequest request = {
        .top = context->registers[RSP] - RED_ZONE_BYTES,
        .handler = action->handler,
        .restorer = action->restorer,
        .info = info,
        .state = {signals->mask, *stack},
    };
    bool nested = on_alternate_stack(signals, context->registers[RSP]);
    bool switches = (action->flags & SA_ONSTACK) && stack->ss_size && !nested;
    if (switches) request.top = (GuestAddress)stack->ss_sp + stack->ss_size;
    if (switches || nested) request.bottom = (GuestAddress)stack->ss_sp;
    GuestAddress interrupted_pc = context->pc;
    if (!(action->flags & ACTION_HAS_RESTORER) ||
        !frame_push(context, &signals->frame_facts, &request))
        return false;
    if (stack->ss_flags & STACK_AUTODISARM)
        signals->alternate_stack = (stack_t){.ss_flags = SS_DISABLE};
    context->pc = interrupted_pc;
    thread_send_event(thread, EVENT_SIGNAL_ENTER, &context->registers[RSP], 8);
    context->pc = action->handler;
    return true;
}

static SignalSet mask_in_force(const ThreadSignals *signals) {
    return signals->has_wait_mask ? signals->wait_mask : signals->mask;
}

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
    SignalAction action = take_action(thread, signal);
    if (is_fault && (action.handler <= HANDLER_IGNORE || (signals->mask & signal_bit(signal))))
        die(thread, &info);
    if (action.handler == HANDLER_IGNORE) return true;
    if (action.handler == HANDLER_DEFAULT) {
        if (thread->pid == 1) return true;
        if (fault_index(signal) >= 0 || signals_catches_default(signal)) die(thread, &info);
        SYS(SYS_tgkill, thread->pid, thread->tid, signal); // its handler went while it was held
        return true;
    }
    correct_addresses(&info, is_fault, thread->context.pc);
    if (!enter_handler(thread, &info, &action)) return false;
    signals->mask =
        mask_in_force(signals) | action.mask | (action.flags & SA_NODEFER ? 0 : signal_bit(signal));
    signals->has_wait_mask = false;
    return true;
}

static void deliver_or_crash(Thread *thread, siginfo_t *slot, bool is_fault) {
    siginfo_t info = *slot;
    slot->si_signo = 0;
    if (deliver(thread, info, is_fault)) return;
    if (info.si_signo == SIGSEGV) die(thread, &info);
    info = (siginfo_t){.si_signo = SIGSEGV, .si_code = SI_KERNEL};
    if (!deliver(thread, info, true)) die(thread, &info);
}

void signals_deliver(Thread *thread) {
    ThreadSignals *signals = &thread->signals;
    while (thread->context.signal_waiting) {
        thread->context.signal_waiting = 0;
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
