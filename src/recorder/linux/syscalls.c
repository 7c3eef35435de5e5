#include "recorder/linux/syscalls.h"

#include "recorder/core/active_tools.h"
#include "recorder/core/thread.h"
#include "recorder/linux/sys.h"

#include <linux/io_uring.h>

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

// The handler of the signal that has ended such a wait runs under the wait's mask.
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

long syscall_pass(Syscall *call) {
    Thread *thread = call->thread;
    _Atomic uint32_t *in_syscall = &thread->ring.control->in_syscall;
    TOOLS_CALL(enters_kernel, thread, call->number);
    atomic_store_explicit(in_syscall, 1, memory_order_relaxed);
    long result = signals_keep_blocked_fault(&thread->signals)
                      ? signals_syscall_with_true_mask(thread, call->number, call->arguments)
                      : arch_interruptible_syscall(call->number, call->arguments);
    if (result == -EINTR && thread->context.signal_waiting) note_wait_mask(call);
    atomic_store_explicit(in_syscall, 0, memory_order_relaxed);
    TOOLS_CALL(leaves_kernel, thread, result);
    return result;
}
