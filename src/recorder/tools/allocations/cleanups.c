#include "recorder/tools/allocations/cleanups.h"

#include "recorder/core/code_cache.h"
#include "recorder/linux/sys.h"
#include "recorder/tools/allocations/report.h"

#include <linux/futex.h>

// Where a clean-up returns to. No code can be there.
enum { CLEANUP_DONE = 1 };

static const char *const names[] = {"_ZN9__gnu_cxx9__freeresEv", "__libc_freeres"};
static GuestAddress entries[COUNT_OF(names)];

static struct {
    Thread *_Atomic thread; // or NULL
    uint64_t status;
    GuestAddress sp;
} ending;

void cleanups_find(const Module *module) {
    ElfSymbol found[COUNT_OF(names)];
    elf_view_find(&module->view, NAME_TABLE(names), found);
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (found[i].address && !entries[i]) entries[i] = module->bias + found[i].address;
}

void cleanups_forget(AddressRange range) {
    for (size_t i = 0; i < COUNT_OF(entries); i++)
        if (entries[i] >= range.start && entries[i] < range.end) entries[i] = 0;
}

void cleanups_exit_if_running(Thread *thread) {
    if (ending.thread != thread) return;
    report_send(thread, 0, false);
    thread->ring.control->ends_process = true;
    thread_close(thread);
    for (;;) SYS(SYS_exit_group, ending.status);
}

static void run_next(Thread *thread) {
    for (size_t i = 0; i < COUNT_OF(entries); i++) {
        const GuestAddress entry = entries[i], free_top = ending.sp - ARCH_RED_ZONE_BYTES;
        entries[i] = 0;
        if (entry && arch_call_function(&thread->context, entry, free_top, CLEANUP_DONE)) return;
    }
    cleanups_exit_if_running(thread);
}

static void stop_if_another_ends(const Thread *thread) {
    if (!ending.thread || ending.thread == thread || thread->own_process) return;
    recorder_unlock();
    for (uint32_t never = 0;;) SYS(SYS_futex, &never, FUTEX_WAIT_PRIVATE, 0);
}

void cleanups_before_entry(Thread *thread) {
    stop_if_another_ends(thread);
    if (ending.thread == thread && thread->context.pc == CLEANUP_DONE) run_next(thread);
}

// Whether a clean-up waits for a lock, which only a stopped thread can hold.
static bool is_stuck(const Syscall *call) {
    const int operation = (int)call->arguments[1] & FUTEX_CMD_MASK;
    if (call->number == SYS_futex) return operation == FUTEX_WAIT || operation == FUTEX_WAIT_BITSET;
    return call->number == SYS_sched_yield || call->number == SYS_nanosleep ||
           call->number == SYS_clock_nanosleep;
}

// The program would not have made a clean-up's calls, such as to flush streams after _exit. So they
// do not reach the kernel.
bool cleanups_take_syscall(Syscall *call, long *result) {
    Thread *thread = call->thread;
    if (ending.thread == thread) {
        if (is_stuck(call) || call->number == SYS_exit_group) cleanups_exit_if_running(thread);
        *result = call->number == SYS_munmap || call->number == SYS_futex ? 0 : -EPERM;
        return true;
    }
    if (call->number != SYS_exit_group || thread->own_process) return false;
    recorder_lock();
    stop_if_another_ends(thread);
    ending.status = call->arguments[0];
    ending.sp = arch_sp(&thread->context);
    ending.thread = thread;
    cache_evict_threads();
    signals_set_mask(thread, ~(SignalSet)0); // none of the program's handlers may run now
    run_next(thread);
    recorder_unlock();
    call->replaced_registers = true;
    *result = 0;
    return true;
}
