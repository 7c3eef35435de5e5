#include "recorder/linux/memory_locks.h"

#include "recorder/core/address_map.h"
#include "recorder/core/recorder.h"
#include "recorder/core/thread.h"
#include "recorder/linux/kernel_report.h"
#include "recorder/linux/sys.h"

#include <sys/mman.h>

// The flags of the last mlockall, and its caller: a child of fork inherits no locks.
static struct { int pid, flags; } locking;

// The stack's entry includes room that is not mapped yet, and msync fails for a range with any of
// that. Only the mapped part needs the lock, since the stack passes it on to what it grows by.
static GuestAddress lowest_mapped_page(const Mapping *stack) {
    GuestAddress low = stack->start, high = stack->end - arch_page_bytes();
    while (low < high) {
        GuestAddress middle = round_down(low + (high - low) / 2, arch_page_bytes());
        if (SYS(SYS_msync, middle, stack->end - middle, MS_ASYNC) == 0)
            high = middle;
        else
            low = middle + arch_page_bytes();
    }
    return low;
}

// Where a mapping passes the end of its file. The range is locked already, so trying changes
// nothing.
static GuestAddress first_unreadable_page(GuestAddress low, GuestAddress high) {
    while (low < high) {
        GuestAddress middle = round_down(low + (high - low) / 2, arch_page_bytes());
        if (SYS(SYS_mlock, middle, arch_page_bytes()) == 0)
            low = middle + arch_page_bytes();
        else
            high = middle;
    }
    return low;
}

// The first call counts against the limit, and reads nothing in. The second reads the pages in, and
// as in mlockall, those that cannot be read are no error.
static long lock_range(GuestAddress start, GuestAddress end, int flags) {
    long result = SYS(SYS_mlock2, start, end - start, MLOCK_ONFAULT);
    if (result != 0 || (flags & MCL_ONFAULT)) return result;
    if (SYS(SYS_mlock, start, end - start) != 0) end = first_unreadable_page(start, end);
    kernel_report_range(MEMORY_POPULATE, start, end, AREA_WRITE);
    return 0;
}

long memory_locks_lock(Syscall *call) {
    const uint64_t *a = call->arguments;
    long result = syscall_pass(call);
    if (result != 0 || (call->number == SYS_mlock2 && (a[2] & MLOCK_ONFAULT))) return result;
    recorder_lock();
    kernel_report_range(MEMORY_POPULATE, round_down(a[0], arch_page_bytes()),
                        round_up(a[0] + a[1], arch_page_bytes()), AREA_WRITE);
    recorder_unlock();
    return 0;
}

static long lock_program(int flags) {
    for (const Mapping *mapping = address_map_next(0); mapping;
         mapping = address_map_next(mapping->end)) {
        if (mapping->flags & (MAPPING_RECORDER | MAPPING_LENT)) continue;
        GuestAddress start =
            mapping->flags & MAPPING_STACK ? lowest_mapped_page(mapping) : mapping->start;
        long result = lock_range(start, mapping->end, flags);
        if (result == 0) continue;
        SYS(SYS_munlockall);
        return result;
    }
    return 0;
}

long memory_locks_lock_all(Syscall *call) {
    int flags = (int)call->arguments[0];
    // The kernel checks the flags and the right to lock anything at all.
    if (!(flags & (MCL_CURRENT | MCL_FUTURE)) ||
        (flags & ~(MCL_CURRENT | MCL_FUTURE | MCL_ONFAULT)))
        return syscall_pass(call);
    long result = SYS(SYS_mlock, 0, 0);
    if (result == -EPERM) return result;
    recorder_lock();
    result = flags & MCL_CURRENT ? lock_program(flags) : 0;
    if (result == 0) {
        locking.pid = call->thread->pid;
        locking.flags = flags;
    }
    recorder_unlock();
    return result;
}

long memory_locks_unlock_all(Syscall *call) {
    locking.flags = 0;
    return syscall_pass(call);
}

bool memory_locks_add(GuestAddress start, GuestAddress end) {
    return !(locking.flags & MCL_FUTURE) || locking.pid != thread_current()->pid ||
           lock_range(start, end, locking.flags) == 0;
}
