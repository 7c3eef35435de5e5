// mlockall, applied to the program's own mappings. The kernel would also lock the recorder's, which
// are far more than any limit allows, and mostly never touched.
#include "recorder/linux/memory.h"

#include "recorder/core/address_map.h"
#include "recorder/core/recorder.h"
#include "recorder/core/thread.h"
#include "recorder/linux/sys.h"

#include <sys/mman.h>

// The flags of the last mlockall, and its caller: a child of fork inherits no locks.
static struct { int pid, flags; } locking;

// The stack has room below it that is not mapped yet. It passes its lock on to what it grows by.
static GuestAddress lowest_mapped_page(const Mapping *stack) {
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
