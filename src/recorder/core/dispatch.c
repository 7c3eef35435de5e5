#include "recorder/core/dispatch.h"

#include "recorder/arch/x86_64/emulate.h"
#include "recorder/arch/x86_64/link.h"
#include "recorder/arch/x86_64/recover.h"
#include "recorder/core/active_tools.h"
#include "recorder/core/code_cache.h"
#include "recorder/core/hooks.h"
#include "recorder/core/recorder.h"
#include "recorder/linux/syscalls.h"

// Runs from context.pc until the thread leaves the cache. Returns why it did.
static Exit run_translated(Thread *thread, Arrival *arrival) {
    Context *context = &thread->context;
    FetchFault fault;
    recorder_lock();
    TOOLS_CALL(before_entry, thread);
    hooks_add_wanted(thread);
    thread_send_huge_pages(thread);
    const uint8_t *entry = cache_entry(context->pc, arrival, &fault);
    atomic_store_explicit(&thread->in_cache, entry != NULL, memory_order_relaxed);
    recorder_unlock();
    Exit exit = {.kind = EXIT_INTERRUPTED};
    *arrival = (Arrival){ARRIVED_OTHERWISE};
    if (!entry) {
        signals_raise_fault(thread, fault.signal, fault.code, fault.address);
        return exit;
    }

    thread_give_cursor(thread);
    cache_enter(entry);
    if (context->exit == &exit_lookup) {
        exit = exit_lookup;
    } else if (context->exit) {
        exit = *context->exit;
        context->pc = exit.pc;
        arrival->site = exit_site(context->exit);
        arrival->generation = cache_generation();
        if (exit.kind == EXIT_SYSCALL && thread->syscalls_owed) {
            thread->syscalls_owed--;
            recover_uncount_last(thread, cache_fragment_at(arrival->site));
        }
    }
    thread_take_cursor(thread);
    // Another thread may end the process before this one is next in the cache.
    if (!thread_is_alone()) {
        if (exit.kind != EXIT_SYSCALL) thread_send_event(thread, EVENT_PAUSE, NULL, 0);
        ring_publish(&thread->ring);
    }
    atomic_store_explicit(&thread->in_cache, false, memory_order_release);
    return exit;
}

void dispatch(Thread *thread) {
    Arrival arrival = {ARRIVED_OTHERWISE};
    for (;;) {
        if (thread->context.signal_waiting) {
            signals_deliver(thread);
            arrival.kind = ARRIVED_OTHERWISE;
        }
        Exit exit = run_translated(thread, &arrival);
        switch (exit.kind) {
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
            syscall_run(thread);
            break;
        default:
            emulate_instruction(thread, &exit);
        }
    }
}
