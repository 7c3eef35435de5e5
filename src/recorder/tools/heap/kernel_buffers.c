#include "recorder/tools/heap/kernel_buffers.h"

#include "recorder/core/recorder.h"
#include "recorder/linux/sys.h"
#include "recorder/tools/heap/faults.h"
#include "recorder/tools/heap/mappings.h"
#include "recorder/tools/heap/marks.h"

#include <limits.h>
#include <poll.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/uio.h>

// The argument of an ARRAY or a VECTOR is followed by its count. A MESSAGE is a struct msghdr.
typedef enum { NO_BUFFER, FIXED, ARRAY, VECTOR, MESSAGE, PATH } BufferForm;

enum { READ, WRITTEN };

typedef struct {
    const char *name; // as in Memcheck's reports
    uint8_t form, argument;
    bool is_written;
    uint16_t element_bytes;
} KernelBuffer;

static const KernelBuffer buffers[SYSCALL_TABLE_SIZE][2] = {
    [SYS_read] = {{"read(buf)", ARRAY, 1, WRITTEN, 1}},
    [SYS_pread64] = {{"pread64(buf)", ARRAY, 1, WRITTEN, 1}},
    [SYS_recvfrom] = {{"socketcall.recvfrom(buf)", ARRAY, 1, WRITTEN, 1}},
    [SYS_getdents64] = {{"getdents64(dirp)", ARRAY, 1, WRITTEN, 1}},
    [SYS_getcwd] = {{"getcwd(buf)", ARRAY, 0, WRITTEN, 1}},
    [SYS_getrandom] = {{"getrandom(buf)", ARRAY, 0, WRITTEN, 1}},
    [SYS_write] = {{"write(buf)", ARRAY, 1, READ, 1}},
    [SYS_pwrite64] = {{"pwrite64(buf)", ARRAY, 1, READ, 1}},
    [SYS_sendto] = {{"socketcall.sendto(msg)", ARRAY, 1, READ, 1}},
    [SYS_setsockopt] = {{"socketcall.setsockopt(optval)", ARRAY, 3, READ, 1}},
    [SYS_sendmsg] = {{"sendmsg(msg.msg_iov[...])", MESSAGE, 1, READ, 1}},
    [SYS_recvmsg] = {{"recvmsg(msg.msg_iov[...])", MESSAGE, 1, WRITTEN, 1}},
    [SYS_readv] = {{"readv(vector[...])", VECTOR, 1, WRITTEN, 1}},
    [SYS_preadv] = {{"preadv(vector[...])", VECTOR, 1, WRITTEN, 1}},
    [SYS_preadv2] = {{"preadv2(vector[...])", VECTOR, 1, WRITTEN, 1}},
    [SYS_writev] = {{"writev(vector[...])", VECTOR, 1, READ, 1}},
    [SYS_pwritev] = {{"pwritev(vector[...])", VECTOR, 1, READ, 1}},
    [SYS_pwritev2] = {{"pwritev2(vector[...])", VECTOR, 1, READ, 1}},
    [SYS_ppoll] = {{"ppoll(ufds.revents)", ARRAY, 0, WRITTEN, sizeof(struct pollfd)}},
    [SYS_epoll_pwait] = {{"epoll_pwait(events)", ARRAY, 1, WRITTEN, sizeof(struct epoll_event)}},
    [SYS_pipe2] = {{"pipe2(filedes)", FIXED, 0, WRITTEN, sizeof(int[2])}},
    [SYS_socketpair] = {{"socketcall.socketpair(sv)", FIXED, 3, WRITTEN, sizeof(int[2])}},
    [SYS_chdir] = {{"chdir(path)", PATH, 0, READ, 1}},
    [SYS_truncate] = {{"truncate(path)", PATH, 0, READ, 1}},
    [SYS_execve] = {{"execve(filename)", PATH, 0, READ, 1}},
    [SYS_openat] = {{"openat(filename)", PATH, 1, READ, 1}},
    [SYS_faccessat] = {{"faccessat(pathname)", PATH, 1, READ, 1}},
    [SYS_faccessat2] = {{"faccessat2(pathname)", PATH, 1, READ, 1}},
    [SYS_mkdirat] = {{"mkdirat(pathname)", PATH, 1, READ, 1}},
    [SYS_unlinkat] = {{"unlinkat(pathname)", PATH, 1, READ, 1}},
    [SYS_statx] = {{"statx(filename)", PATH, 1, READ, 1},
                   {"statx(buf)", FIXED, 4, WRITTEN, sizeof(struct statx)}},
    [SYS_renameat] = {{"renameat(oldpath)", PATH, 1, READ, 1},
                      {"renameat(newpath)", PATH, 3, READ, 1}},
    [SYS_renameat2] = {{"renameat2(oldpath)", PATH, 1, READ, 1},
                       {"renameat2(newpath)", PATH, 3, READ, 1}},
    [SYS_linkat] = {{"linkat(oldpath)", PATH, 1, READ, 1}, {"linkat(newpath)", PATH, 3, READ, 1}},
    [SYS_readlinkat] = {{"readlinkat(path)", PATH, 1, READ, 1},
                        {"readlinkat(buf)", ARRAY, 2, WRITTEN, 1}},
    [SYS_fstat] = {{"fstat(buf)", FIXED, 1, WRITTEN, sizeof(struct stat)}},
    [SYS_newfstatat] = {{"fstatat(file_name)", PATH, 1, READ, 1},
                        {"fstatat(buf)", FIXED, 2, WRITTEN, sizeof(struct stat)}},
#if ARCH_HAS_LEGACY_SYSCALLS
    [SYS_poll] = {{"poll(ufds.revents)", ARRAY, 0, WRITTEN, sizeof(struct pollfd)}},
    [SYS_epoll_wait] = {{"epoll_wait(events)", ARRAY, 1, WRITTEN, sizeof(struct epoll_event)}},
    [SYS_pipe] = {{"pipe(filedes)", FIXED, 0, WRITTEN, sizeof(int[2])}},
    [SYS_open] = {{"open(filename)", PATH, 0, READ, 1}},
    [SYS_creat] = {{"creat(pathname)", PATH, 0, READ, 1}},
    [SYS_access] = {{"access(pathname)", PATH, 0, READ, 1}},
    [SYS_mkdir] = {{"mkdir(pathname)", PATH, 0, READ, 1}},
    [SYS_rmdir] = {{"rmdir(pathname)", PATH, 0, READ, 1}},
    [SYS_unlink] = {{"unlink(pathname)", PATH, 0, READ, 1}},
    [SYS_chmod] = {{"chmod(path)", PATH, 0, READ, 1}},
    [SYS_rename] = {{"rename(oldpath)", PATH, 0, READ, 1}, {"rename(newpath)", PATH, 1, READ, 1}},
    [SYS_link] = {{"link(oldpath)", PATH, 0, READ, 1}, {"link(newpath)", PATH, 1, READ, 1}},
    [SYS_symlink] = {{"symlink(oldpath)", PATH, 0, READ, 1},
                     {"symlink(newpath)", PATH, 1, READ, 1}},
    [SYS_readlink] = {{"readlink(path)", PATH, 0, READ, 1},
                      {"readlink(buf)", ARRAY, 1, WRITTEN, 1}},
    [SYS_stat] = {{"stat(file_name)", PATH, 0, READ, 1},
                  {"stat(buf)", FIXED, 1, WRITTEN, sizeof(struct stat)}},
    [SYS_lstat] = {{"lstat(file_name)", PATH, 0, READ, 1},
                   {"lstat(buf)", FIXED, 1, WRITTEN, sizeof(struct stat)}},
#endif
};

typedef struct {
    Thread *thread;
    const KernelBuffer *buffer;
    KernelRangeVisitor *visit;
} BufferWalk;

static void visit_range(const BufferWalk *walk, GuestAddress start, uint64_t size_bytes) {
    const KernelBuffer *buffer = walk->buffer;
    walk->visit(walk->thread, &(KernelRange){buffer->name, start, size_bytes, buffer->is_written,
                                             buffer->form == PATH});
}

static void visit_vector(const BufferWalk *walk, GuestAddress parts, uint64_t count) {
    struct iovec part;
    if (count > UIO_MAXIOV) return; // the kernel refuses
    visit_range(walk, parts, count * sizeof part);
    for (uint64_t i = 0; i < count && guest_read(&part, parts + i * sizeof part, sizeof part); i++)
        visit_range(walk, (GuestAddress)part.iov_base, part.iov_len);
}

static void visit_message(const BufferWalk *walk, GuestAddress header) {
    struct msghdr message;
    if (guest_read(&message, header, sizeof message))
        visit_vector(walk, (GuestAddress)message.msg_iov, message.msg_iovlen);
}

void kernel_buffers_visit(const Syscall *call, KernelRangeVisitor *visit) {
    if ((unsigned long)call->number >= SYSCALL_TABLE_SIZE) return;
    for (size_t i = 0; i < COUNT_OF(buffers[0]); i++) {
        const KernelBuffer *buffer = &buffers[call->number][i];
        const BufferWalk walk = {call->thread, buffer, visit};
        const uint64_t *at = call->arguments + buffer->argument;
        // Counts of anything but bytes are ints, whose registers may hold more. So is the size of a
        // socket's option.
        bool is_int = buffer->element_bytes > 1 || call->number == SYS_setsockopt;
        uint64_t count = buffer->form == FIXED ? 1 : is_int ? (uint32_t)at[1] : at[1];
        if (buffer->form == FIXED || buffer->form == ARRAY)
            visit_range(&walk, at[0], count * buffer->element_bytes);
        if (buffer->form == VECTOR) visit_vector(&walk, at[0], count);
        if (buffer->form == MESSAGE) visit_message(&walk, at[0]);
        if (buffer->form == PATH) visit_range(&walk, at[0], PATH_MAX);
    }
}

// `room` is how much of the range may be accessed.
static void check_room(Thread *thread, const KernelRange *range, uint64_t room) {
    char path[PATH_MAX];
    if (room >= range->size_bytes ||
        (range->is_path && (!guest_read(path, range->start, room) || memchr(path, 0, room))))
        return;
    uint64_t excess_bytes = range->is_path ? 1 : range->size_bytes - room;
    faults_bad_access(thread, &(BadAccess){range->start + room, excess_bytes, range->is_written,
                                           BY_KERNEL, range->name});
}

static void check_allowed(Thread *thread, const KernelRange *range) {
    check_room(thread, range, marks_room(range->start, range->size_bytes));
}

static void check_mapped(Thread *thread, const KernelRange *range) {
    check_room(thread, range, mappings_room(range->start, range->size_bytes));
}

void kernel_buffers_check(const Syscall *call) {
    kernel_buffers_visit(call, check_allowed);
}

// Rust's library calls statx with null pointers to learn whether the kernel has it.
void kernel_buffers_check_mapped(const Syscall *call) {
    if (call->number == SYS_statx) return;
    recorder_lock();
    kernel_buffers_visit(call, check_mapped);
    recorder_unlock();
}
