#include "recorder/linux/signal_handler.h"

#include "recorder/core/active_tools.h"
#include "recorder/core/code_cache.h"
#include "recorder/core/modes.h"
#include "recorder/core/recorder.h"
#include "recorder/core/recovery.h"

#include <errno.h>
#include <string.h>

// Returns whether the fault was the recorder's own business, of which the program must not hear.
static bool absorb_fault(Thread *thread, const siginfo_t *info, ucontext_t *interrupted) {
    const uint8_t *code = arch_interrupted_pc(interrupted);
    arch_refuse_trap(info);
    if (arch_recover_guest_access(&thread->context, interrupted)) return true;
    if (!cache_holds(code))
        recorder_fail(STATUS_FAILED,
                      "the recorder crashed (SIG%s at %p, address %p, program at 0x%lx): the "
                      "program overwrote its memory, or this is a bug in misscope",
                      sigabbrev_np(info->si_signo), (const void *)code, info->si_addr,
                      thread->context.pc);
    bool is_evicted = info->si_signo == SIGSEGV && cache_holds(info->si_addr) &&
                      arch_fault_was_fetch(interrupted);
    const GuestAddress address = info->si_signo == SIGSEGV ? (GuestAddress)info->si_addr : 0;
    if (is_evicted || modes_is_checkpoint_fault(thread, address)) {
        arch_leave_cache(thread, interrupted);
        return true;
    }
    const bool has_filled_chunk = recovery_is_chunk_guard(thread, address);
    if (!arch_recover_added_instruction(thread, info, interrupted))
        return tools_absorb_fault(thread, info, interrupted);
    if (has_filled_chunk && modes_change_is_due(thread)) arch_leave_cache(thread, interrupted);
    return true;
}

// Keeps the signal for delivery. Returns false if the thread need not stop for it now.
static bool hold(ThreadSignals *signals, const siginfo_t *info, bool is_fault,
                 const ucontext_t *interrupted) {
    enum { FIRST_REAL_TIME_SIGNAL = 32 };
    int signal = info->si_signo, fault_index = fault_signal_index(signal);
    if (fault_index >= 0 && !is_fault) {
        signals->sent[fault_index] = *info;
        // If the program blocks it, it matters now only if it has ended a wait. That may have had a
        // mask of its own, as sigsuspend has.
        return !(signals->mask & signal_bit(signal)) ||
               arch_interrupted_syscall_result(interrupted) == -EINTR;
    }
    signals->held = *info;
    signals->held_is_fault = is_fault;
    if (signal < FIRST_REAL_TIME_SIGNAL) recorder.arena->signals_caught |= 1U << signal;
    return true;
}

void signal_handler_catch(int signal, siginfo_t *info, ucontext_t *interrupted) {
    Thread *thread = thread_current();
    // A signal that a process has sent has no positive code.
    bool is_fault = fault_signal_index(signal) >= 0 && info->si_code > 0;
    if (is_fault && absorb_fault(thread, info, interrupted)) return;
    if (!is_fault && tools_absorb_signal(thread, info)) {
        if (cache_holds(arch_interrupted_pc(interrupted))) arch_leave_cache(thread, interrupted);
        return;
    }
    if (!hold(&thread->signals, info, is_fault, interrupted)) return;
    arch_take_trap_facts(&thread->signals.trap_facts, interrupted);
    thread->context.signal_waiting = 1;
    // The kernel puts this mask in force when the handler returns.
    SignalSet others = ~fault_signal_set();
    memcpy(&interrupted->uc_sigmask, &others, sizeof others);
    const uint8_t *code = arch_interrupted_pc(interrupted);
    if (recorder_debugs(DEBUG_SIGNALS)) {
        thread->signals.caught_at.code = code;
        thread->signals.caught_at.block = cache_holds(code) ? cache_fragment_at(code)->pc : 0;
    }
    if (cache_holds(code))
        arch_leave_cache(thread, interrupted);
    else
        arch_turn_back(interrupted);
}
