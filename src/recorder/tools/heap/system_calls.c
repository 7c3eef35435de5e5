#include "recorder/tools/heap/system_calls.h"

#include "recorder/linux/sys.h"
#include "recorder/tools/heap/accesses.h"
#include "recorder/tools/heap/blocks.h"
#include "recorder/tools/heap/client_blocks.h"
#include "recorder/tools/heap/descriptors.h"
#include "recorder/tools/heap/ending.h"
#include "recorder/tools/heap/filter.h"
#include "recorder/tools/heap/heap_lock.h"
#include "recorder/tools/heap/kernel_buffers.h"
#include "recorder/tools/heap/mappings.h"
#include "recorder/tools/heap/marks.h"
#include "recorder/tools/heap/messages.h"
#include "recorder/tools/heap/state.h"

#include <sys/mman.h>

// The kernel has given the range new contents or new rights.
static void forget_marks(AddressRange range) {
    if (!marks.exist_outside_heap || in_heap(range.start)) return;
    heap_lock();
    marks_allow(range.start, range.end - range.start);
    client_blocks_forget_freed(range.start, range.end - range.start);
    heap_unlock();
}

void system_calls_unmapping(AddressRange range) {
    mappings_remove(range);
    forget_marks(range);
}

// A mapping at a fixed address mostly replaces a part of one that is counted already.
static long map_and_note(Syscall *call) {
    const uint64_t *a = call->arguments;
    bool is_remap = call->number == SYS_mremap;
    recorder_lock();
    bool counts =
        is_remap ? mappings_hold(a[0]) : (a[3] & (MAP_ANONYMOUS | MAP_FIXED)) == MAP_ANONYMOUS;
    recorder_unlock();
    long result = tool_continue_syscall(call);
    if (sys_failed(result)) return result;
    GuestAddress start = (GuestAddress)result;
    AddressRange range = {start, start + round_up(a[1 + is_remap], arch_page_bytes())};
    recorder_lock();
    forget_marks(range);
    if (counts) mappings_add(call->thread, range, !is_remap && (a[3] & MAP_STACK));
    recorder_unlock();
    return result;
}

static long remap_with_marks(Syscall *call) {
    if (!marks.exist_outside_heap) return map_and_note(call);
    GuestAddress from = call->arguments[0];
    uint64_t kept_bytes = min_u64(call->arguments[1], call->arguments[2]);
    heap_lock();
    marks_pick_up(from, kept_bytes);
    heap_unlock();
    long result = map_and_note(call);
    recorder_lock();
    heap_lock();
    marks_put_down(from, sys_failed(result) ? 0 : (GuestAddress)result, kept_bytes);
    heap_unlock();
    recorder_unlock();
    return result;
}

static long move_break_and_note(Syscall *call) {
    long result = tool_continue_syscall(call);
    recorder_lock();
    mappings_note_break(call->thread, (GuestAddress)result);
    recorder_unlock();
    return result;
}

// As in Memcheck, memory that is given any rights may be accessed again.
static long protect_and_note(Syscall *call) {
    const uint64_t *a = call->arguments;
    long result = tool_continue_syscall(call);
    if (result != 0 || a[2] == PROT_NONE) return result;
    recorder_lock();
    forget_marks((AddressRange){a[0], a[0] + round_up(a[1], arch_page_bytes())});
    recorder_unlock();
    return result;
}

// A thread that borrows its parent's memory does not end its parent's program.
static long exec_and_tell(Syscall *call) {
    Thread *thread = call->thread;
    if (thread->own_process) return tool_continue_syscall(call);
    messages_send(thread, (HeapMessage){.kind = HEAP_SAYS_EXEC}, NULL, 0);
    long result = tool_continue_syscall(call);
    messages_send(thread, (HeapMessage){.kind = HEAP_SAYS_EXEC_FAILED}, NULL, 0);
    return result;
}

// Makes now the calls that a new filter would refuse later.
static void prepare_for_filter(const Thread *thread) {
    static bool catches_signals = true;
    recorder_lock();
    heap_lock();
    if (heap_checks_accesses() && !filter_allows(NEEDS_MPROTECT)) blocks_open_all();
    heap_unlock();
    if (!filter_allows(NEEDS_SIGRETURN)) accesses_widen(NO_QUICK_CHECKS);
    accesses_apply_widening();
    if (catches_signals && !ending_outlasts_signal(SIGTERM)) signals_install_defaults(thread);
    catches_signals = ending_outlasts_signal(SIGTERM);
    recorder_unlock();
    if (!filter_allows(NEEDS_FUTEX)) recorder_lock_without_futex();
}

static long make_call(Syscall *call) {
    switch (call->number) {
    case SYS_mmap:
        return map_and_note(call);
    case SYS_mremap:
        return remap_with_marks(call);
    case SYS_mprotect:
        return protect_and_note(call);
    case SYS_brk:
        return move_break_and_note(call);
    case SYS_mlockall: // it would fill all the reserved address space
        return 0;
    case SYS_execve:
    case SYS_execveat:
        return exec_and_tell(call);
    default:
        if (filter_note(call)) prepare_for_filter(call->thread);
        return tool_continue_syscall(call);
    }
}

long system_calls_wrap(Syscall *call) {
    long result = 0;
    if (heap_watcher) heap_watcher->kernel_is_called(call);
    if (ending_takes_syscall(call, &result)) return result;
    if (heap_checks_accesses()) kernel_buffers_check(call);
    bool was_closed = descriptors_before_call(call);
    result = make_call(call);
    descriptors_after_call(call, result, was_closed);
    // An exit comes back if a signal must be handled first.
    heap_thread(call->thread)->has_exited = false;
    if (result == -EFAULT && heap_settings.is_memcheck) kernel_buffers_check_mapped(call);
    return result;
}
