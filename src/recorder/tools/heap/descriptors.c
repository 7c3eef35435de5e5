#include "recorder/tools/heap/descriptors.h"

#include "recorder/linux/sys.h"
#include "recorder/tools/common/reserve.h"
#include "recorder/tools/heap/descriptor_names.h"
#include "recorder/tools/heap/faults.h"
#include "recorder/tools/heap/heap_lock.h"
#include "recorder/tools/heap/messages.h"
#include "recorder/tools/heap/state.h"

#include <fcntl.h>
#include <limits.h>
#include <linux/close_range.h>
#include <string.h>
#include <sys/socket.h>

// The first is the kernel's default for the highest limit that a process may be given. Inherited
// descriptors are sought below the second, and below any that the program has opened.
enum { MAX_DESCRIPTORS = 1 << 20, USUAL_LIMIT = 1024, KEPT_NAME_BYTES = 248 };

typedef struct {
    StackId opened_at, closed_at; // the first is 0 if it was inherited, the second if it is open
    char last_name[KEPT_NAME_BYTES];
} Descriptor;

static Descriptor *descriptors;
static int limit = USUAL_LIMIT; // above all that have been opened

enum { USES_FIRST = 1 << 0, OPENS = 1 << 1 };

// The calls whose first argument is a descriptor, and those whose result is a new one.
static const uint8_t roles[SYSCALL_TABLE_SIZE] = {
    [SYS_openat] = OPENS | USES_FIRST,
    [SYS_openat2] = OPENS | USES_FIRST,
    [SYS_open_by_handle_at] = OPENS,
    [SYS_socket] = OPENS,
    [SYS_accept] = OPENS | USES_FIRST,
    [SYS_accept4] = OPENS | USES_FIRST,
    [SYS_dup] = OPENS,
    [SYS_dup3] = OPENS,
    [SYS_eventfd2] = OPENS,
    [SYS_epoll_create1] = OPENS,
    [SYS_inotify_init1] = OPENS,
    [SYS_fanotify_init] = OPENS,
    [SYS_timerfd_create] = OPENS,
    [SYS_signalfd4] = OPENS,
    [SYS_memfd_create] = OPENS,
    [SYS_mq_open] = OPENS,
    [SYS_perf_event_open] = OPENS,
    [SYS_userfaultfd] = OPENS,
    [SYS_pidfd_open] = OPENS,
    [SYS_pidfd_getfd] = OPENS,
    [SYS_io_uring_setup] = OPENS,
    [SYS_read] = USES_FIRST,
    [SYS_write] = USES_FIRST,
    [SYS_pread64] = USES_FIRST,
    [SYS_pwrite64] = USES_FIRST,
    [SYS_readv] = USES_FIRST,
    [SYS_writev] = USES_FIRST,
    [SYS_preadv] = USES_FIRST,
    [SYS_pwritev] = USES_FIRST,
    [SYS_getdents64] = USES_FIRST,
    [SYS_fstat] = USES_FIRST,
    [SYS_newfstatat] = USES_FIRST,
    [SYS_statx] = USES_FIRST,
    [SYS_lseek] = USES_FIRST,
    [SYS_fsync] = USES_FIRST,
    [SYS_fdatasync] = USES_FIRST,
    [SYS_ftruncate] = USES_FIRST,
    [SYS_fchdir] = USES_FIRST,
    [SYS_fchmod] = USES_FIRST,
    [SYS_fchown] = USES_FIRST,
    [SYS_flock] = USES_FIRST,
    [SYS_ioctl] = USES_FIRST,
    [SYS_mkdirat] = USES_FIRST,
    [SYS_unlinkat] = USES_FIRST,
    [SYS_bind] = USES_FIRST,
    [SYS_connect] = USES_FIRST,
    [SYS_listen] = USES_FIRST,
    [SYS_shutdown] = USES_FIRST,
    [SYS_sendto] = USES_FIRST,
    [SYS_recvfrom] = USES_FIRST,
    [SYS_sendmsg] = USES_FIRST,
    [SYS_recvmsg] = USES_FIRST,
    [SYS_setsockopt] = USES_FIRST,
    [SYS_getsockopt] = USES_FIRST,
    [SYS_getsockname] = USES_FIRST,
    [SYS_getpeername] = USES_FIRST,
    [SYS_epoll_ctl] = USES_FIRST,
#if ARCH_HAS_LEGACY_SYSCALLS
    [SYS_open] = OPENS,
    [SYS_creat] = OPENS,
    [SYS_dup2] = OPENS,
    [SYS_eventfd] = OPENS,
    [SYS_epoll_create] = OPENS,
    [SYS_inotify_init] = OPENS,
    [SYS_signalfd] = OPENS,
#endif
};

void descriptors_init(void) {
    if (heap_settings.memcheck.tracking)
        descriptors = reserve(MAX_DESCRIPTORS * sizeof *descriptors);
}

// The child of a vfork has descriptors of its own, but not a table of its own here.
static bool is_followed(const Thread *thread) {
    return descriptors && !thread->own_process && !recorder.filtered;
}

static Descriptor *entry_of(int fd) {
    return fd >= 0 && fd < MAX_DESCRIPTORS ? &descriptors[fd] : NULL;
}

static bool is_open(const Thread *thread, int fd) {
    for (int i = 0; i < PARKED_COUNT && files_are_parked(&thread->parked); i++)
        if (fd == thread->parked.fds[i]) return false;
    return SYS(SYS_fcntl, fd, F_GETFD) >= 0;
}

static void note_open(const Thread *thread, int fd) {
    if (!entry_of(fd)) return;
    *entry_of(fd) = (Descriptor){.opened_at = request_stack(thread)};
    if (fd >= limit) limit = fd + 1;
}

// Returns false if it is not open.
static bool note_close(const Thread *thread, int fd) {
    Descriptor *entry = entry_of(fd);
    if (!entry || !is_open(thread, fd)) return false;
    if (entry->closed_at) entry->opened_at = 0; // a call that is not known here has opened it
    entry->closed_at = request_stack(thread);
    descriptor_name(fd, entry->last_name, sizeof entry->last_name);
    return true;
}

// A close is noted before it is made, since another thread may get the same number at once.
bool descriptors_before_call(const Syscall *call) {
    bool closes_range =
        call->number == SYS_close_range && !(call->arguments[2] & CLOSE_RANGE_CLOEXEC);
    if ((call->number != SYS_close && !closes_range) || !is_followed(call->thread)) return false;
    heap_lock();
    bool was_closed = !closes_range && note_close(call->thread, (int)call->arguments[0]);
    for (unsigned fd = (unsigned)call->arguments[0];
         closes_range && fd <= (unsigned)call->arguments[1] && fd < (unsigned)limit; fd++)
        note_close(call->thread, (int)fd);
    heap_unlock();
    return was_closed;
}

static void note_pair(const Thread *thread, GuestAddress address) {
    int fds[2];
    if (!guest_read(fds, address, sizeof fds)) return;
    note_open(thread, fds[0]);
    note_open(thread, fds[1]);
}

static void note_received(const Thread *thread, GuestAddress address) {
    struct msghdr message;
    struct cmsghdr part;
    if (!guest_read(&message, address, sizeof message)) return;
    GuestAddress at = (GuestAddress)message.msg_control, end = at + message.msg_controllen;
    for (; at + sizeof part <= end && guest_read(&part, at, sizeof part) &&
           part.cmsg_len >= sizeof part && part.cmsg_len <= end - at;
         at += CMSG_ALIGN(part.cmsg_len)) {
        if (part.cmsg_level != SOL_SOCKET || part.cmsg_type != SCM_RIGHTS) continue;
        int fd;
        for (size_t offset = sizeof part; offset + sizeof fd <= part.cmsg_len; offset += sizeof fd)
            if (guest_read(&fd, at + offset, sizeof fd)) note_open(thread, fd);
    }
}

static void note_success(const Syscall *call, int result) {
    const uint64_t *a = call->arguments;
    bool copies =
        call->number == SYS_fcntl && ((int)a[1] == F_DUPFD || (int)a[1] == F_DUPFD_CLOEXEC);
    if (copies || (roles[call->number] & OPENS)) note_open(call->thread, result);
    if (call->number == SYS_pipe2) note_pair(call->thread, a[0]);
#if ARCH_HAS_LEGACY_SYSCALLS
    if (call->number == SYS_pipe) note_pair(call->thread, a[0]);
#endif
    if (call->number == SYS_socketpair) note_pair(call->thread, a[3]);
    if (call->number == SYS_recvmsg) note_received(call->thread, a[1]);
}

// As in Valgrind, a program may ask with F_GETFD whether a descriptor is open, and may close those
// that it never had.
static void report_misuse(const Syscall *call) {
    static const Descriptor unknown;
    Thread *thread = call->thread;
    int fd = (int)call->arguments[0];
    const Descriptor *entry = entry_of(fd) ?: &unknown;
    bool closes_twice = call->number == SYS_close && entry->closed_at;
    bool uses = call->number == SYS_close   ? fd < 0
                : call->number == SYS_fcntl ? (int)call->arguments[1] != F_GETFD
                                            : roles[call->number] & USES_FIRST;
    if ((!closes_twice && !uses) || heap_thread(thread)->muted || is_open(thread, fd)) return;
    HeapFault fault = {(uint64_t)fd,
                       .kind = closes_twice ? FAULT_DOUBLE_CLOSE : FAULT_BAD_DESCRIPTOR};
    StackId stacks[FAULT_STACK_COUNT] = {request_stack(thread), entry->opened_at, entry->closed_at};
    messages_fault_with_text(thread, &fault, entry->last_name, stacks);
}

void descriptors_after_call(const Syscall *call, long result, bool was_closed) {
    if (!is_followed(call->thread) || was_closed || (uint64_t)call->number >= SYSCALL_TABLE_SIZE ||
        (result < 0 && result != -EBADF))
        return;
    heap_lock();
    if (result == -EBADF)
        report_misuse(call);
    else
        note_success(call, (int)result);
    heap_unlock();
}

static StackId opened_at(int fd) {
    return descriptors[fd].closed_at ? 0 : descriptors[fd].opened_at;
}

void descriptors_report(Thread *thread) {
    DescriptorTracking tracking = heap_settings.memcheck.tracking;
    if (!is_followed(thread) || tracking == TRACK_BAD_FDS) return;
    HeapDescriptorCounts counts = {0};
    int end = 0;
    for (int fd = 0; fd < limit; fd++) {
        if (!is_open(thread, fd)) continue;
        counts.open++;
        counts.inherited += !opened_at(fd);
        end = fd + 1;
    }
    messages_send(thread, (HeapMessage){HEAP_SAYS_DESCRIPTORS, .descriptors = counts}, NULL, 0);
    for (int fd = end; fd--;) {
        if (!is_open(thread, fd) || (!opened_at(fd) && tracking != TRACK_ALL_FDS)) continue;
        char name[PATH_MAX];
        HeapFault fault = {(uint64_t)fd, .kind = FAULT_OPEN_DESCRIPTOR};
        strncpy(fault.parameter, descriptor_name(fd, name, sizeof name),
                sizeof fault.parameter - 1);
        messages_fault_with_text(thread, &fault, name, (StackId[FAULT_STACK_COUNT]){opened_at(fd)});
    }
}
