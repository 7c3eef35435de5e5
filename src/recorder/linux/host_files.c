#include "recorder/linux/host_files.h"

#include "recorder/core/recorder.h"
#include "recorder/core/thread.h"
#include "recorder/linux/sys.h"

#include <dirent.h>
#include <fcntl.h>
#include <linux/close_range.h>
#include <string.h>
#include <sys/file.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

// Both come from the arguments. The program could have changed a copy in the arena.
static const char *recorder_path;
static HostDescriptors host;

static _Atomic uint64_t last_table; // see ParkedFiles.table

typedef struct {
    char text[48];
} ProcPath;

static ProcPath path_of_host_fd(int fd) {
    ProcPath path;
    format_text(path.text, sizeof path.text, "/proc/%d/fd/%d", host.pid, fd);
    return path;
}

static bool is_arena(long fd) {
    uint64_t magic = 0;
    SYS(SYS_pread64, fd, &magic, sizeof magic, 0);
    return magic == ARENA_MAGIC;
}

// Returns -1 if it is out of reach. trace/arena.h says what the lock is for.
static long open_arena(void) {
    long fd = SYS(SYS_openat, AT_FDCWD, path_of_host_fd(host.arena_fd).text,
                  O_RDWR | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0) return -1;
    if (is_arena(fd) && SYS(SYS_flock, fd, LOCK_SH | LOCK_NB) == 0) return fd;
    SYS(SYS_close, fd);
    return -1;
}

// Closes `fd`, and returns a copy with a number that programs seldom reach; or 0. The number is no
// higher than the usual limit, because the kernel's table of descriptors has no holes.
static int move_high(long fd) {
    enum { USUAL_LIMIT = 1024, LOWEST = STDERR_FILENO + 1 };
    if (fd < 0) return 0;
    struct rlimit limit = {0};
    SYS(SYS_getrlimit, RLIMIT_NOFILE, &limit);
    long moved = -1;
    for (long from = (long)min_u64(limit.rlim_cur, USUAL_LIMIT) - 1; moved < 0 && from >= LOWEST;)
        moved = SYS(SYS_fcntl, fd, F_DUPFD_CLOEXEC, from--);
    SYS(SYS_close, fd);
    return moved < 0 ? 0 : (int)moved;
}

// Gives the files to every thread that shares the table of descriptors. One is of no use without
// the other, so it is closed.
static void set_parked(const Thread *thread, ParkedFiles files) {
    bool is_whole = files.fds[PARKED_ARENA] && files.fds[PARKED_RECORDER];
    for (int i = 0; i < PARKED_COUNT && !is_whole; i++) {
        if (files.fds[i]) SYS(SYS_close, files.fds[i]);
        files.fds[i] = 0;
    }
    files.table = thread->parked.table;
    for (Thread *other = thread_first(); other; other = other->next)
        if (other->parked.table == files.table) other->parked = files;
}

// Takes over `arena_fd`, which is -1 if the arena is out of reach.
static void park(Thread *thread, long arena_fd) {
    if (arena_fd < 0) return;
    ParkedFiles files = {.fds[PARKED_ARENA] = move_high(arena_fd)};
    thread_ask_host(thread, ASK_TO_SEAL_RECORDER);
    long fd =
        SYS(SYS_openat, AT_FDCWD, path_of_host_fd(host.recorder_fd).text, O_RDONLY | O_CLOEXEC);
    if (fd < 0) fd = SYS(SYS_openat, AT_FDCWD, recorder_path, O_RDONLY | O_CLOEXEC);
    files.fds[PARKED_RECORDER] = move_high(fd);
    set_parked(thread, files);
}

void host_files_park(Thread *thread) {
    // A system-call filter might punish the calls that parking needs.
    if (thread->ring.slot == NO_SLOT || recorder.filtered || !recorder_attached()) return;
    recorder_lock();
    if (!files_are_parked(&thread->parked)) park(thread, open_arena());
    recorder_unlock();
}

static void set_kept_at_exec(const RecorderLaunch *launch, bool is_kept) {
    SYS(SYS_fcntl, launch->arena_fd, F_SETFD, is_kept ? 0 : FD_CLOEXEC);
    if (launch->recorder_fd >= 0)
        SYS(SYS_fcntl, launch->recorder_fd, F_SETFD, is_kept ? 0 : FD_CLOEXEC);
}

void host_files_arrive(Thread *thread, const char *path, const RecorderLaunch *launch,
                       bool is_first) {
    recorder_path = path;
    host = launch->host;
    if (launch->recorder_fd >= 0) {
        set_kept_at_exec(launch, false);
        thread->parked = (ParkedFiles){.fds = {launch->arena_fd, launch->recorder_fd}};
    } else if (is_first &&
               SYS(SYS_faccessat, AT_FDCWD, path_of_host_fd(host.arena_fd).text, W_OK) != 0) {
        // The kernel hides the descriptors of a host that has been given capabilities, for one.
        park(thread, launch->arena_fd);
    } else {
        SYS(SYS_close, launch->arena_fd);
    }
}

void host_files_inherit(Thread *child, const Thread *parent, bool shares_table) {
    child->parked = parent->parked;
    if (!shares_table) child->parked.table = ++last_table;
}

void host_files_unshare(Thread *thread) {
    if (recorder.filtered && !files_are_parked(&thread->parked)) return;
    recorder_lock();
    thread->parked.table = ++last_table;
    recorder_unlock();
}

const char *host_files_hand_over(Thread *thread, RecorderLaunch *launch) {
    const int *fds = thread->parked.fds;
    // io_uring can close a descriptor unseen.
    bool is_parked = files_are_parked(&thread->parked) && is_arena(fds[PARKED_ARENA]);
    launch->host = host;
    launch->arena_fd = is_parked ? fds[PARKED_ARENA] : (int)open_arena();
    launch->recorder_fd = is_parked ? fds[PARKED_RECORDER] : -1;
    if (launch->arena_fd < 0) return NULL;
    set_kept_at_exec(launch, true);
    return recorder_path;
}

void host_files_take_back(const RecorderLaunch *launch) {
    if (launch->recorder_fd >= 0)
        set_kept_at_exec(launch, false);
    else
        SYS(SYS_close, launch->arena_fd);
}

static bool is_parked(const Thread *thread, uint64_t argument) {
    int fd = (int)argument;
    return fd &&
           (fd == thread->parked.fds[PARKED_ARENA] || fd == thread->parked.fds[PARKED_RECORDER]);
}

long host_files_use(Syscall *call) {
    return is_parked(call->thread, call->arguments[0]) ? -EBADF : syscall_pass(call);
}

long host_files_replace(Syscall *call) {
    Thread *thread = call->thread;
    if (is_parked(thread, call->arguments[0])) return -EBADF;
    if (is_parked(thread, call->arguments[1])) {
        recorder_lock();
        ParkedFiles files = thread->parked;
        for (int i = 0; i < PARKED_COUNT; i++)
            if (files.fds[i] == (int)call->arguments[1]) files.fds[i] = move_high(files.fds[i]);
        set_parked(thread, files);
        recorder_unlock();
    }
    return syscall_pass(call);
}

// Closes what lies below, between and above the parked descriptors.
static long close_around_parked(const Syscall *call) {
    const int *fds = call->thread->parked.fds;
    uint64_t first = (uint32_t)call->arguments[0], last = (uint32_t)call->arguments[1];
    // An empty range, for the kernel to check the flags and to act on CLOSE_RANGE_UNSHARE.
    long result = SYS_FOR_PROGRAM(SYS_close_range, UINT32_MAX, UINT32_MAX, call->arguments[2]);
    uint64_t a = (uint64_t)fds[PARKED_ARENA], b = (uint64_t)fds[PARKED_RECORDER];
    const uint64_t stops[] = {min_u64(a, b), max_u64(a, b), last + 1};
    for (size_t i = 0; result == 0 && i < COUNT_OF(stops); i++) {
        uint64_t end = min_u64(stops[i], last + 1);
        if (first < end) result = SYS(SYS_close_range, first, end - 1, 0);
        first = max_u64(first, stops[i] + 1);
    }
    return result;
}

long host_files_close_range(Syscall *call) {
    const uint64_t *a = call->arguments;
    bool is_harmless = !files_are_parked(&call->thread->parked) || (a[2] & CLOSE_RANGE_CLOEXEC) ||
                       (uint32_t)a[0] > (uint32_t)a[1];
    long result = is_harmless ? syscall_pass(call) : close_around_parked(call);
    if (result == 0 && (a[2] & CLOSE_RANGE_UNSHARE)) host_files_unshare(call->thread);
    return result;
}

// Whether this is the entry for a parked descriptor in a process's `fd` or `fdinfo` folder.
static bool lists_parked(const Thread *thread, uint64_t folder, const char *name) {
    enum { MAX_DIGITS = 9 }; // so that the number fits an int
    int fd = 0;
    for (size_t i = 0; name[i]; i++) {
        if (name[i] < '0' || name[i] > '9' || i == MAX_DIGITS) return false;
        fd = 10 * fd + (name[i] - '0');
    }
    if (!is_parked(thread, (uint64_t)fd)) return false;
    char link[32];
    format_text(link, sizeof link, "../fd/%d", fd);
    struct stat listed = {0}, parked = {0};
    return SYS(SYS_newfstatat, folder, link, &listed, 0) == 0 && SYS(SYS_fstat, fd, &parked) == 0 &&
           listed.st_dev == parked.st_dev && listed.st_ino == parked.st_ino;
}

// Takes such entries out of what getdents64 wrote, and returns the size of the rest.
static long drop_parked_entries(const Syscall *call, long size_bytes) {
    GuestAddress start = call->arguments[1], to = start;
    struct dirent64 entry;
    for (GuestAddress at = start; at < start + (uint64_t)size_bytes; at += entry.d_reclen) {
        // Only FUSE has longer names than an entry can hold, and it has no such folders.
        if (!guest_read(&entry, at, offsetof(struct dirent64, d_name)) || !entry.d_reclen ||
            entry.d_reclen > sizeof entry || !guest_read(&entry, at, entry.d_reclen))
            return size_bytes;
        if (lists_parked(call->thread, call->arguments[0], entry.d_name)) continue;
        if (to != at) guest_write(to, &entry, entry.d_reclen);
        to += entry.d_reclen;
    }
    return (long)(to - start);
}

long host_files_list(Syscall *call) {
    for (;;) {
        long size_bytes = syscall_pass(call);
        if (size_bytes <= 0 || !files_are_parked(&call->thread->parked)) return size_bytes;
        // A size of 0 would end the listing.
        if ((size_bytes = drop_parked_entries(call, size_bytes))) return size_bytes;
    }
}
