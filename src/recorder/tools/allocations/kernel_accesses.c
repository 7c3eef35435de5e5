#include "recorder/tools/allocations/kernel_accesses.h"

#include "recorder/linux/sys.h"
#include "recorder/tools/allocations/access_map.h"

#include <limits.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/uio.h>

static void count_filled(const Syscall *call, GuestAddress start, uint64_t size_bytes) {
    access_map_count(call->thread, start, size_bytes, true);
}

// The kernel reads them all, or fills the first `filled_bytes`.
static void count_vector(const Syscall *call, GuestAddress parts, uint64_t count, bool writes,
                         uint64_t filled_bytes) {
    struct iovec part;
    if (count > UIO_MAXIOV) return; // the kernel refuses
    access_map_count(call->thread, parts, count * sizeof part, false);
    for (uint64_t i = 0; i < count && guest_read(&part, parts + i * sizeof part, sizeof part);
         i++) {
        const uint64_t size_bytes = writes ? min_u64(part.iov_len, filled_bytes) : part.iov_len;
        access_map_count(call->thread, (GuestAddress)part.iov_base, size_bytes, writes);
        filled_bytes -= size_bytes;
    }
}

static void count_message(const Syscall *call, uint64_t filled_bytes) {
    struct msghdr message;
    if (guest_read(&message, call->arguments[1], sizeof message))
        count_vector(call, (GuestAddress)message.msg_iov, message.msg_iovlen,
                     call->number == SYS_recvmsg, filled_bytes);
}

// DHAT leaves out the last letter and the end.
static void count_path(const Syscall *call, GuestAddress start) {
    char path[PATH_MAX];
    if (access_map_holds(start) && guest_read_string(path, start, sizeof path) && *path)
        access_map_count(call->thread, start, strlen(path) - 1, false);
}

void kernel_accesses_count(const Syscall *call, long result) {
    const uint64_t *argument = call->arguments, filled = sys_failed(result) ? 0 : (uint64_t)result;
    const uint64_t status_bytes = sys_failed(result) ? 0 : sizeof(struct stat);
    switch (call->number) {
    case SYS_write:
    case SYS_pwrite64:
    case SYS_sendto:
        return access_map_count(call->thread, argument[1], argument[2], false);
    case SYS_read:
    case SYS_pread64:
    case SYS_recvfrom:
    case SYS_getdents64:
        return count_filled(call, argument[1], filled);
    case SYS_getcwd:
    case SYS_getrandom:
        return count_filled(call, argument[0], filled);
    case SYS_writev:
    case SYS_pwritev:
    case SYS_pwritev2:
        return count_vector(call, argument[1], argument[2], false, 0);
    case SYS_readv:
    case SYS_preadv:
    case SYS_preadv2:
        return count_vector(call, argument[1], argument[2], true, filled);
    case SYS_sendmsg:
    case SYS_recvmsg:
        return count_message(call, filled);
    case SYS_epoll_pwait:
        return count_filled(call, argument[1], filled * sizeof(struct epoll_event));
    case SYS_fstat:
        return count_filled(call, argument[1], status_bytes);
    case SYS_newfstatat:
        count_filled(call, argument[2], status_bytes);
        return count_path(call, argument[1]);
    case SYS_readlinkat:
        count_filled(call, argument[2], filled);
        return count_path(call, argument[1]);
    case SYS_openat:
    case SYS_faccessat:
    case SYS_faccessat2:
    case SYS_mkdirat:
    case SYS_unlinkat:
    case SYS_statx:
        return count_path(call, argument[1]);
#if ARCH_HAS_LEGACY_SYSCALLS
    case SYS_epoll_wait:
        return count_filled(call, argument[1], filled * sizeof(struct epoll_event));
    case SYS_stat:
    case SYS_lstat:
        count_filled(call, argument[1], status_bytes);
        return count_path(call, argument[0]);
    case SYS_readlink:
        count_filled(call, argument[1], filled);
        return count_path(call, argument[0]);
    case SYS_open:
    case SYS_access:
    case SYS_mkdir:
    case SYS_rmdir:
    case SYS_unlink:
#endif
    case SYS_chdir:
        return count_path(call, argument[0]);
    default:
        return;
    }
}
