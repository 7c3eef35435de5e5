#include "recorder/linux/syscall_report.h"

#include "recorder/core/recorder.h"
#include "recorder/linux/file_kinds.h"
#include "recorder/linux/kernel_report.h"
#include "recorder/linux/sys.h"

#include <fcntl.h>
#include <linux/futex.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/uio.h>

// How a call names the bytes that it passes, whose number is its result. The argument of a VECTOR
// is followed by its length, and a MESSAGE is a struct msghdr.
typedef enum { NO_BYTES, BETWEEN_FILES, BUFFER, VECTOR, MESSAGE } BytesForm;

typedef struct {
    bool is_listed; // any other call is CALL_CHEAP
    uint8_t kind;   // CallKind
    uint8_t form;   // BytesForm
    uint8_t argument;
    uint8_t use, fate; // BufferUse, BytesFate
} CallFacts;

// clang-format off
#define CALL(name, kind) [SYS_##name] = {true, CALL_##kind}
#define PASSES(name, kind, form, argument, use, fate) \
    [SYS_##name] = {true, CALL_##kind, form, argument, BUFFER_##use, BYTES_##fate}

// Small results, such as a struct stat, are left out. They lie among the caller's other variables,
// so their page faults in any case.
static const CallFacts facts[SYSCALL_TABLE_SIZE] = {
    PASSES(read, FILE, BUFFER, 1, WRITTEN, COPIED),
    PASSES(pread64, FILE, BUFFER, 1, WRITTEN, COPIED),
    PASSES(readv, FILE, VECTOR, 1, WRITTEN, COPIED),
    PASSES(preadv, FILE, VECTOR, 1, WRITTEN, COPIED),
    PASSES(preadv2, FILE, VECTOR, 1, WRITTEN, COPIED),
    PASSES(recvfrom, FILE, BUFFER, 1, WRITTEN, COPIED),
    PASSES(recvmsg, FILE, MESSAGE, 1, WRITTEN, COPIED),
    PASSES(getrandom, FILE, BUFFER, 0, WRITTEN, RANDOM),
    PASSES(getdents64, FILE, BUFFER, 1, WRITTEN, LISTED),
    PASSES(write, FILE, BUFFER, 1, READ, COPIED),
    PASSES(writev, FILE, VECTOR, 1, READ, COPIED),
    PASSES(pwrite64, FILE, BUFFER, 1, READ, COPIED),
    PASSES(pwritev, FILE, VECTOR, 1, READ, COPIED),
    PASSES(pwritev2, FILE, VECTOR, 1, READ, COPIED),
    PASSES(sendto, SWITCH, BUFFER, 1, READ, COPIED),
    PASSES(sendmsg, SWITCH, MESSAGE, 1, READ, COPIED),
    PASSES(sendfile, FILE, BETWEEN_FILES, 0, UNUSED, COPIED),
    PASSES(splice, FILE, BETWEEN_FILES, 0, UNUSED, COPIED),
    PASSES(copy_file_range, FILE, BETWEEN_FILES, 0, UNUSED, COPIED),

    // The clocks are calls only where the vDSO is hidden. The last four are reported elsewhere.
    CALL(getpid, TRIVIAL), CALL(getppid, TRIVIAL), CALL(gettid, TRIVIAL), CALL(getuid, TRIVIAL),
    CALL(geteuid, TRIVIAL), CALL(getgid, TRIVIAL), CALL(getegid, TRIVIAL), CALL(getcpu, TRIVIAL),
    CALL(clock_gettime, TRIVIAL), CALL(gettimeofday, TRIVIAL),
    CALL(clone, TRIVIAL), CALL(clone3, TRIVIAL), CALL(exit, TRIVIAL), CALL(exit_group, TRIVIAL),

    CALL(close, FILE), CALL(fstat, FILE), CALL(fstatfs, FILE), CALL(ppoll, FILE),
    CALL(pselect6, FILE), CALL(epoll_pwait, FILE), CALL(epoll_ctl, FILE), CALL(getcwd, FILE),
    CALL(sched_yield, FILE), CALL(kill, FILE), CALL(tgkill, FILE),

    CALL(newfstatat, PATH), CALL(statx, PATH), CALL(statfs, PATH), CALL(faccessat, PATH),
    CALL(faccessat2, PATH), CALL(readlinkat, PATH), CALL(chdir, PATH), CALL(getxattr, PATH),
    CALL(lgetxattr, PATH), CALL(listxattr, PATH), CALL(llistxattr, PATH), CALL(execve, PATH),
    CALL(execveat, PATH),

    CALL(openat, OPEN), CALL(openat2, OPEN), CALL(fchmodat, OPEN), CALL(fchownat, OPEN),
    CALL(fchmod, OPEN), CALL(fchown, OPEN), CALL(utimensat, OPEN), CALL(ftruncate, OPEN),

    CALL(unlinkat, NAME), CALL(mkdirat, NAME), CALL(renameat, NAME), CALL(renameat2, NAME),
    CALL(linkat, NAME), CALL(symlinkat, NAME), CALL(mknodat, NAME),

    CALL(nanosleep, SWITCH), CALL(clock_nanosleep, SWITCH), CALL(rt_sigsuspend, SWITCH),
    CALL(wait4, SWITCH), CALL(waitid, SWITCH), CALL(connect, SWITCH), CALL(accept, SWITCH),
    CALL(accept4, SWITCH), CALL(fsync, SWITCH), CALL(fdatasync, SWITCH),

    // Making a pipe or a socket allocates about as much as making a mapping.
    CALL(mmap, MAPPING), CALL(munmap, MAPPING), CALL(mremap, MAPPING), CALL(mprotect, MAPPING),
    CALL(pkey_mprotect, MAPPING), CALL(brk, MAPPING), CALL(shmat, MAPPING), CALL(shmdt, MAPPING),
    CALL(mlock, MAPPING), CALL(mlock2, MAPPING), CALL(munlock, MAPPING), CALL(madvise, FILE),
    CALL(pipe2, MAPPING), CALL(socket, MAPPING), CALL(socketpair, MAPPING),

#if ARCH_HAS_LEGACY_SYSCALLS
    PASSES(getdents, FILE, BUFFER, 1, WRITTEN, LISTED),
    CALL(time, TRIVIAL), CALL(fork, TRIVIAL), CALL(vfork, TRIVIAL),
    CALL(poll, FILE), CALL(select, FILE), CALL(epoll_wait, FILE),
    CALL(stat, PATH), CALL(lstat, PATH), CALL(access, PATH), CALL(readlink, PATH),
    CALL(open, OPEN), CALL(chmod, OPEN), CALL(chown, OPEN),
    CALL(creat, NAME), CALL(unlink, NAME), CALL(mkdir, NAME), CALL(rmdir, NAME), CALL(rename, NAME),
    CALL(link, NAME), CALL(symlink, NAME),
    CALL(pause, SWITCH), CALL(pipe, MAPPING),
#endif
};
// clang-format on

// Whether a call on a pipe has slept depends on the scheduler, so all of them cost the same.
static void adjust_to_file(KernelCall *report, FileKind kind) {
    const bool writes = report->use == BUFFER_READ;
    if (kind == FILE_PIPE) report->kind = CALL_PIPE;
    if (kind == FILE_RANDOM && !writes) report->fate = BYTES_RANDOM;
    if (kind == FILE_SOCKET && writes) report->kind = CALL_SWITCH;
    if (kind == FILE_NULL && writes) *report = (KernelCall){.kind = CALL_CHEAP};
}

// ---- Files that grow

static CallFacts facts_of(const Syscall *call) {
    return (unsigned long)call->number < SYSCALL_TABLE_SIZE ? facts[call->number] : (CallFacts){0};
}

static uint32_t written_descriptor(const Syscall *call) {
    bool is_third = call->number == SYS_splice || call->number == SYS_copy_file_range;
    return (uint32_t)call->arguments[is_third ? 2 : 0];
}

static bool ask_for_size(uint32_t fd, uint64_t *size_bytes) {
    struct stat file;
    if (recorder.filtered || SYS(SYS_fstat, fd, &file) != 0) return false;
    *size_bytes = (uint64_t)file.st_size;
    return true;
}

static CallStart note_file_size(const Syscall *call) {
    const CallFacts known = facts_of(call);
    const uint32_t fd = written_descriptor(call);
    CallStart start = {0};
    if ((known.use == BUFFER_READ || known.form == BETWEEN_FILES) &&
        file_kind_of(call->thread, fd) == FILE_REGULAR)
        start.writes_file = ask_for_size(fd, &start.file_bytes);
    return start;
}

// A file can grow by more than was written: by a hole, or by what others append meanwhile.
static void report_growth(const Syscall *call, CallStart start, uint32_t written_bytes) {
    uint64_t size_bytes;
    if (!ask_for_size(written_descriptor(call), &size_bytes) || size_bytes <= start.file_bytes)
        return;
    kernel_report_call((KernelCall){
        .kind = CALL_FURTHER_BUFFER,
        .fate = BYTES_APPENDED,
        .size_bytes = (uint32_t)min_u64(size_bytes - start.file_bytes, written_bytes)});
}

// ---- The reports

// A wait that ends at once has failed with EAGAIN, and a wake returns how many it has woken.
static bool futex_has_switched(const Syscall *call, long result) {
    int operation = (int)call->arguments[1] & FUTEX_CMD_MASK;
    bool waits = operation == FUTEX_WAIT || operation == FUTEX_WAIT_BITSET;
    return waits ? result != -EAGAIN : result > 0;
}

// The result does not tell whether the file was new. One that is opened to be written afresh
// mostly is, and to empty an old one is as much work.
static bool open_creates(const Syscall *call) {
    uint64_t flags = call->number == SYS_openat ? call->arguments[2] : 0;
#if ARCH_HAS_LEGACY_SYSCALLS
    if (call->number == SYS_open) flags = call->arguments[1];
#endif
    return (flags & O_CREAT) && (flags & (O_EXCL | O_TRUNC));
}

static CallKind kind_of(const Syscall *call, const CallFacts *known, long result) {
    if (call->number == SYS_futex && futex_has_switched(call, result)) return CALL_SWITCH;
    if (!known->is_listed) return CALL_CHEAP;
    bool has_path = known->kind == CALL_OPEN || known->kind == CALL_NAME;
    if (sys_failed(result) && has_path) return CALL_PATH;
    return open_creates(call) ? CALL_NAME : known->kind;
}

// `report` has the size of all the buffers together.
static void report_vector(KernelCall report, GuestAddress vector, uint64_t length) {
    uint64_t left_bytes = report.size_bytes;
    for (struct iovec part; left_bytes && length-- && guest_read(&part, vector, sizeof part);
         vector += sizeof part) {
        report.address = (uint64_t)part.iov_base;
        report.size_bytes = (uint32_t)min_u64(part.iov_len, left_bytes);
        left_bytes -= report.size_bytes;
        kernel_report_call(report);
        report.kind = CALL_FURTHER_BUFFER;
    }
}

CallStart syscall_report_start(const Syscall *call) {
    if (!recorder.settings.reports_kernel) return (CallStart){0};
    bool ends_process =
        call->number == SYS_exit_group || (call->number == SYS_exit && thread_is_alone());
    if (!ends_process || call->thread->own_process)
        return call->thread->traces ? note_file_size(call) : (CallStart){0};
    recorder_lock();
    kernel_report_change((MemoryChange){.action = MEMORY_RELEASE});
    recorder_unlock();
    return (CallStart){0};
}

void syscall_report_result(const Syscall *call, CallStart start, long result) {
    if (!recorder.settings.reports_kernel || !call->thread->traces) return;
    // The call may have waited long, and its buffer is used only at its end.
    kernel_report_changes_seen(call->thread);
    const uint64_t *a = call->arguments;
    const CallFacts known = facts_of(call);
    KernelCall report = {.kind = kind_of(call, &known, result)};
    if (known.form != NO_BYTES && result > 0) {
        report.fate = known.fate;
        report.use = known.use;
        report.size_bytes = (uint32_t)min_u64((uint64_t)result, CALL_MAX_BYTES);
        if (known.use != BUFFER_UNUSED && known.fate == BYTES_COPIED)
            adjust_to_file(&report, file_kind_of(call->thread, (uint32_t)a[0]));
        if (start.writes_file) report_growth(call, start, report.size_bytes);
    }
    // With MSG_TRUNC, the result is the size of a packet that may not have fitted.
    if (call->number == SYS_recvfrom)
        report.size_bytes = (uint32_t)min_u64(report.size_bytes, a[2]);
    struct msghdr message;
    if (!report.size_bytes || known.form == BETWEEN_FILES) {
        kernel_report_call(report);
    } else if (known.form == BUFFER) {
        report.address = a[known.argument];
        kernel_report_call(report);
    } else if (known.form == VECTOR) {
        report_vector(report, a[known.argument], a[known.argument + 1]);
    } else if (guest_read(&message, a[known.argument], sizeof message)) {
        report_vector(report, (GuestAddress)message.msg_iov, message.msg_iovlen);
    }
}
