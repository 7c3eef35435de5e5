#include "recorder/tools/heap/ending.h"

#include "recorder/core/hooks.h"
#include "recorder/linux/sys.h"
#include "recorder/tools/heap/allocators.h"
#include "recorder/tools/heap/descriptors.h"
#include "recorder/tools/heap/faults.h"
#include "recorder/tools/heap/filter.h"
#include "recorder/tools/heap/heap_lock.h"
#include "recorder/tools/heap/leak_scan.h"
#include "recorder/tools/heap/mappings.h"
#include "recorder/tools/heap/messages.h"
#include "recorder/tools/heap/state.h"

#include <linux/futex.h>
#include <string.h>

// The libraries export the first two for checkers to call, in this order.
enum { CLEANUP_COUNT = 2, EXIT_FUNCTION = CLEANUP_COUNT };
static const char *const names[] = {"_ZN9__gnu_cxx9__freeresEv", "__libc_freeres", "exit"};

// Where a clean-up returns to. No code can be there.
enum { CLEANUP_DONE = 1 };

static GuestAddress cleanups[CLEANUP_COUNT];
static _Atomic bool exit_was_called;

// Under the recorder's lock.
static struct {
    Thread *thread; // that is ending the process, or NULL
    bool is_cleaning, others_have_stopped;
    unsigned sleep_count; // how often its clean-ups have slept or yielded
    long exit_call;       // SYS_exit or SYS_exit_group
    uint64_t status, registers[ARCH_REGISTER_COUNT]; // at its system call
    GuestAddress sp;
} ending;

// The frames of exit() have gaps, in which the pointers of functions that have returned would show.
static void enter_exit(Thread *thread, const void *unused) {
    static const uint8_t zeros[512];
    (void)unused;
    exit_was_called = true;
    guest_write(arch_sp(&thread->context) - sizeof zeros, zeros, sizeof zeros);
    arch_clear_dead_registers(&thread->context);
}

void ending_hook(const Module *module) {
    ElfSymbol found[COUNT_OF(names)];
    elf_view_find(&module->view, NAME_TABLE(names), found);
    const bool is_skipped[CLEANUP_COUNT] = {heap_settings.memcheck.skips_cxx_cleanup,
                                            heap_settings.memcheck.skips_c_cleanup};
    for (size_t i = 0; i < CLEANUP_COUNT; i++)
        if (found[i].address && !cleanups[i] && !is_skipped[i])
            cleanups[i] = module->bias + found[i].address;
    if (found[EXIT_FUNCTION].address && module->kind != MODULE_PLAIN)
        hooks_add(module->bias + found[EXIT_FUNCTION].address, (Hook){enter_exit, NULL});
}

void ending_remove(AddressRange range) {
    for (size_t i = 0; i < CLEANUP_COUNT; i++)
        if (cleanups[i] >= range.start && cleanups[i] < range.end) cleanups[i] = 0;
}

void ending_cancel(void) {
    ending.thread = NULL;
    ending.is_cleaning = false;
}

// A stopped thread's registers stay as they are, for the leak scan.
void ending_stop_if_another_ends(const Thread *thread) {
    if (!ending.thread || ending.thread == thread || thread->own_process) return;
    recorder_unlock();
    for (uint32_t never = 0;;)
        if (filter_allows(NEEDS_FUTEX)) SYS(SYS_futex, &never, FUTEX_WAIT_PRIVATE, 0);
}

static void begin_ending(Thread *thread) {
    ending_stop_if_another_ends(thread);
    ending.thread = thread;
    ending.others_have_stopped = leak_scan_stop_threads();
}

static bool has_other_threads(const Thread *thread) {
    for (const Thread *other = thread_first(); other; other = other->next)
        if (other != thread && !heap_thread(other)->has_exited) return true;
    return false;
}

static void report_peaks(Thread *thread) {
    for (StackId id = stacks_first_own(); id < stacks_end(); id++) {
        const HeapStack *stack = stacks_get(id);
        HeapHolding holding = {totals_held_at_peak(stack),
                               .kind = stack->is_mapping ? HELD_MAPPED_AT_PEAK : HELD_AT_PEAK};
        if (holding.amount.bytes) messages_holding(thread, id, holding);
    }
}

// Returns the exit status that the host asks for, or 0. `signal` is 0 at an exit.
static uint32_t report(Thread *thread, int signal) {
    const HeapSettings *settings = &heap_settings;
    heap_lock();
    descriptors_report(thread);
    if (ending.others_have_stopped && !settings->skips_last_search)
        leak_scan(thread, signal ? SCAN_AT_DEATH : SCAN_AT_EXIT);
    if (!settings->is_memcheck) report_peaks(thread);
    HeapAnswer answer = messages_end(
        thread, (HeapEnd){block_totals.usage, mapping_totals.usage, mappings_taken_bytes(),
                          (uint8_t)signal, allocators_coverage(), !allocators_tell_families(),
                          .was_searched = ending.others_have_stopped});
    heap_unlock();
    return answer.exit_status;
}

// It exits with the system call that the program used, since a filter may allow only that one.
static _Noreturn void report_and_exit(Thread *thread) {
    memcpy(thread->context.registers, ending.registers, sizeof ending.registers);
    uint32_t status = report(thread, 0);
    thread_close(thread);
    for (;;) SYS(ending.exit_call, status ? status : ending.status);
}

static void run_next_cleanup(Thread *thread) {
    Context *context = &thread->context;
    // A stopped thread may hold a spin lock of an allocator that runs its own code.
    bool is_safe = ending.others_have_stopped &&
                   (allocators_coverage() == COVERAGE_WHOLE || !has_other_threads(thread));
    for (size_t i = 0; is_safe && i < CLEANUP_COUNT; i++) {
        GuestAddress free_top = ending.sp - ARCH_RED_ZONE_BYTES;
        if (!cleanups[i] || !arch_call_function(context, cleanups[i], free_top, CLEANUP_DONE))
            continue;
        cleanups[i] = 0;
        return;
    }
    report_and_exit(thread);
}

void ending_before_entry(Thread *thread) {
    ending_stop_if_another_ends(thread);
    // NOLINTNEXTLINE(clang-analyzer-core.NullDereference): the thread is never null
    if (ending.thread == thread && thread->context.pc == CLEANUP_DONE) run_next_cleanup(thread);
}

static void exit_process(Syscall *call) {
    Thread *thread = call->thread;
    begin_ending(thread);
    ending.exit_call = recorder.filtered ? call->number : SYS_exit_group;
    ending.status = call->arguments[0];
    ending.is_cleaning = true;
    memcpy(ending.registers, thread->context.registers, sizeof ending.registers);
    ending.sp = arch_sp(&thread->context);
    // None of the program's handlers may run now, not even for a fault.
    if (!recorder.filtered) signals_set_mask(thread, ~(SignalSet)0);
    // After _exit, the program need not have kept its streams' buffers.
    heap_thread(thread)->muted += !exit_was_called;
    run_next_cleanup(thread);
    call->replaced_registers = true;
}

// Whether a clean-up seems to wait for a lock of a stopped thread.
static bool is_stuck(const Syscall *call) {
    enum { MOST_SLEEPS = 100 };
    int operation = (int)call->arguments[1] & FUTEX_CMD_MASK;
    if (call->number == SYS_futex) return operation == FUTEX_WAIT || operation == FUTEX_WAIT_BITSET;
    return (call->number == SYS_sched_yield || call->number == SYS_nanosleep ||
            call->number == SYS_clock_nanosleep) &&
           ++ending.sleep_count > MOST_SLEEPS;
}

// The program would not have made a clean-up's calls. So after _exit, which must not flush streams,
// and under a filter, which might kill, they do not reach the kernel.
static bool pretends_call(const Syscall *call, long *result) {
    if (exit_was_called && !recorder.filtered) return false;
    const uint64_t *a = call->arguments;
    // The memory stays mapped, but the leak scan must not take it for a root.
    if (call->number == SYS_munmap) address_map_change(a[0], a[0] + a[1], MAPPING_READ, 0);
    *result = call->number == SYS_munmap || call->number == SYS_futex ? 0 : -EPERM;
    return true;
}

bool ending_takes_syscall(Syscall *call, long *result) {
    Thread *thread = call->thread;
    bool exits = call->number == SYS_exit_group || call->number == SYS_exit;
    // A thread that only borrows its parent's memory has nothing to report.
    if (thread->own_process || (!exits && !ending.is_cleaning)) return false;
    recorder_lock();
    bool is_taken = false;
    if (ending.thread == thread) {
        if (exits || is_stuck(call)) report_and_exit(thread);
        is_taken = pretends_call(call, result);
    } else if (call->number == SYS_exit_group || (exits && !has_other_threads(thread))) {
        exit_process(call);
        is_taken = true;
    } else if (exits) {
        mappings_set_stack_end(thread, arch_sp(&thread->context));
        heap_thread(thread)->has_exited = true;
    }
    recorder_unlock();
    return is_taken;
}

// The first two real-time signals are the thread library's.
static bool ends_without_fault(int signal) {
    enum { FIRST_FREE_REAL_TIME = 34 };
    return signal_kills_by_default(signal) || signal >= FIRST_FREE_REAL_TIME;
}

bool ending_outlasts_signal(int signal) {
    return ends_without_fault(signal) && filter_allows(NEEDS_RAISE | NEEDS_SIGRETURN);
}

void ending_before_death(Thread *thread, const siginfo_t *info) {
    if (thread->own_process) return;
    recorder_lock();
    // The program had ended well, and a crash of a clean-up does not change that.
    if (ending.thread == thread) report_and_exit(thread);
    begin_ending(thread);
    heap_lock();
    if (info->si_signo == SIGABRT || !ends_without_fault(info->si_signo))
        faults_crash(thread, info);
    heap_unlock();
    report(thread, info->si_signo);
    recorder_unlock();
}
