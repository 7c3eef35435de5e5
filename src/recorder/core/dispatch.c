#include "recorder/core/dispatch.h"

#include "recorder/core/active_tools.h"
#include "recorder/core/code_cache.h"
#include "recorder/core/hooks.h"
#include "recorder/core/modes.h"
#include "recorder/core/recorder.h"
#include "recorder/core/recovery.h"
#include "recorder/core/spin.h"
#include "recorder/core/work_limit.h"
#include "recorder/linux/kernel_report.h"
#include "recorder/linux/signal_delivery.h"
#include "recorder/linux/syscall_dispatch.h"

// Returns where the thread enters the cache, or NULL if it has been given a signal instead.
static const uint8_t *find_entry(Thread *thread, const Arrival *arrival) {
    FetchFault fault;
    recorder_count(STATISTIC_DISPATCHES, 1);
    recorder_lock();
    TOOLS_CALL(before_entry, thread);
    // In this order, a thread that finds the new hook cannot meet a translation without it.
    GuestAddress hooked_pc = thread->wanted_hook.pc;
    if (hooked_pc) {
        cache_invalidate(hooked_pc, hooked_pc + 1);
        hooks_add_wanted(thread);
    }
    thread_send_huge_pages(thread);
    kernel_report_changes_seen(thread);
    const uint8_t *entry = cache_entry(thread->context.pc, arrival, &fault);
    atomic_store_explicit(&thread->in_cache, entry != NULL, memory_order_relaxed);
    recorder_unlock();
    if (!entry) signals_raise_fault(thread, fault.signal, fault.code, fault.address);
    return entry;
}

// Runs from `entry` up to an exit, and returns that. It is a copy, since the cache may be flushed
// as soon as the thread is out.
static Exit run_to_exit(Thread *thread, const uint8_t *entry, Arrival *arrival) {
    thread_give_cursor(thread);
    const Exit *taken = arch_run_translated(entry);
    Exit exit = taken ? *taken : (Exit){.kind = EXIT_INTERRUPTED};
    if (taken && exit.kind != EXIT_LOOKUP) {
        thread->context.pc = exit.pc;
        arrival->site = exit_site(taken);
        arrival->generation = cache_generation();
    }
    if (exit.kind == EXIT_SYSCALL && thread->syscalls_owed) {
        thread->syscalls_owed--;
        recovery_uncount_last(thread, cache_fragment_at(arrival->site));
    }
    if (exit.kind == EXIT_WORK_LIMIT)
        recovery_uncount_last(thread, cache_fragment_at(arrival->site));
    thread_take_cursor(thread);
    return exit;
}

// Runs from `entry` until the thread leaves the cache, and returns why it did. A loop that waits
// goes round in here, and so keeps away from the lock that the threads at work need.
static Exit run_translated(Thread *thread, const uint8_t *entry, Arrival *arrival) {
    const GuestAddress entry_pc = thread->context.pc;
    Exit exit;
    do exit = run_to_exit(thread, entry, arrival);
    while (exit.kind == EXIT_WAIT && spin_pass_point(thread) && exit.pc == entry_pc);
    if (exit.kind != EXIT_WAIT) spin_note_exit(thread, exit.kind);
    // Another thread may end the process before this one is next in the cache. A published trace
    // must say where its last branch went, and a block that ends in a system call has none.
    if (!thread_is_alone() && !spin_holds_trace(&thread->spin)) {
        if (exit.kind != EXIT_SYSCALL) thread_send_event(thread, EVENT_PAUSE, NULL, 0);
        ring_publish(&thread->ring);
    }
    atomic_store_explicit(&thread->in_cache, false, memory_order_release);
    return exit;
}

void dispatch(Thread *thread) {
    Arrival arrival = {ARRIVED_OTHERWISE};
    for (;;) {
        if (modes_follow(thread)) arrival.kind = ARRIVED_OTHERWISE;
        if (thread->context.signal_waiting) {
            signal_delivery_run(thread);
            arrival.kind = ARRIVED_OTHERWISE;
        }
        const uint8_t *entry = find_entry(thread, &arrival);
        arrival.kind = ARRIVED_OTHERWISE;
        if (!entry) continue;
        Exit exit = run_translated(thread, entry, &arrival);
        switch ((ExitKind)exit.kind) {
        case EXIT_LINK:
            arrival.kind = ARRIVED_BY_LINK;
            break;
        case EXIT_LOOKUP:
            arrival.kind = ARRIVED_BY_LOOKUP;
            break;
        case EXIT_STALE:
            arrival.kind = ARRIVED_STALE;
            break;
        case EXIT_SYSCALL:
            if (!spin_take_yield(thread)) syscall_dispatch(thread);
            break;
        case EXIT_WAIT:
            spin_attend(thread);
            break;
        case EXIT_EMULATE:
            arch_emulate(thread, exit.emulated);
            break;
        case EXIT_WORK_LIMIT:
            TOOLS_CALL(reaches_work_limit, thread);
            break;
        case EXIT_TOOL:
            TOOLS_CALL(takes_exit, thread, exit.tool_reason);
            break;
        case EXIT_INTERRUPTED:
            if (work_limit_is_withdrawn(thread)) TOOLS_CALL(reaches_work_limit, thread);
            break;
        case EXIT_FORWARD:
            break;
        }
    }
}
