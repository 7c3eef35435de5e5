// mlockall, applied to the program's own mappings. The kernel would also lock the recorder's, which
// are far more than any limit allows, and mostly never touched.
#include "recorder/linux/memory.h"

#include "recorder/linux/sys.h"
#include "recorder/recorder.h"
#include "recorder/regions.h"
#include "recorder/thread.h"

#include <sys/mman.h>

// The flags of the last mlockall, and its caller: a child of fork inherits no locks.
static struct { int pid, flags; } locking;

// The stack has room below it that is not mapped yet. It passes its lock on to what it grows by.
static GuestAddress lowest_mapped_page(const Region *stack) {
    GuestAddress low = stack->start, high = stack->end - PAGE_BYTES;
    while (low < high) {
        GuestAddress middle = round_down(low + (high - low) / 2, PAGE_BYTES);
        if (SYS(SYS_msync, middle, stack->end - middle, MS_ASYNC) == 0)
            high = middle;
        else
            low = middle + PAGE_BYTES;
    }
    return low;
}

// Only the first step can meet the limit. As in mlockall, pages that cannot be read in are no
// error.
static long lock_range(GuestAddress start, GuestAddress end, int flags) {
    long result = SYS(SYS_mlock2, start, end - start, MLOCK_ONFAULT);
    if (result == 0 && !(flags & MCL_ONFAULT)) SYS(SYS_mlock, start, end - start);
    return result;
}

static long lock_program(int flags) {
    for (const Region *region = regions_next(0); region; region = regions_next(region->end)) {
        if (region->flags & (REGION_RECORDER | REGION_LENT)) continue;
        GuestAddress start =
            region->flags & REGION_STACK ? lowest_mapped_page(region) : region->start;
        long result = lock_range(start, region->end, flags);
        if (result == 0) continue;
        SYS(SYS_munlockall);
        return result;
    }
    return 0;
}

long memory_mlockall(Syscall *call) {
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

long memory_munlockall(Syscall *call) {
    locking.flags = 0;
    return syscall_pass(call);
}

bool memory_lock_new(GuestAddress start, GuestAddress end) {
    return !(locking.flags & MCL_FUTURE) || locking.pid != thread_current()->pid ||
           lock_range(start, end, locking.flags) == 0;
}
