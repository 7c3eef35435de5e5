#include "recorder/tools/definedness/kernel_rules.h"

#include "recorder/linux/signals.h"
#include "recorder/linux/sys.h"

#include <poll.h>
#include <sched.h>
#include <sys/epoll.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/sysinfo.h>
#include <sys/time.h>
#include <sys/times.h>
#include <sys/utsname.h>
#include <time.h>

// clang-format off
#define FIXED(argument, type) {WRITES_ONE, argument, sizeof(type)}
#define IF_INTERRUPTED(argument, type) {WRITES_IF_INTERRUPTED, argument, sizeof(type)}
#define IF_CHILD(argument, type) {WRITES_IF_CHILD, argument, sizeof(type)}
#define RESULT(argument, element_bytes) {WRITES_RESULT, argument, element_bytes}
#define UP_TO_RESULT(argument) {WRITES_UP_TO_RESULT, argument, 1}
#define COUNTED(argument, type) {WRITES_COUNTED, argument, sizeof(type)}
#define SIZED(argument) {WRITES_SIZED, argument, 1}
#define PARTS(argument) {WRITES_PARTS, argument, 1}
#define MESSAGE(argument) {WRITES_MESSAGE, argument, 1}
#define MESSAGES(argument) {WRITES_MESSAGES, argument, 1}

// What the kernel only updates, such as a futex or the sets of select, must be defined already.
static const KernelRule rules[SYSCALL_TABLE_SIZE] = {
    [SYS_read] = {"fd buf count", {RESULT(1, 1)}},
    [SYS_pread64] = {"fd buf count offset", {RESULT(1, 1)}},
    [SYS_readv] = {"fd vector count", {PARTS(1)}},
    [SYS_preadv] = {"fd vector count offset", {PARTS(1)}},
    [SYS_preadv2] = {"fd vector count offset", {PARTS(1)}},
    [SYS_write] = {"fd buf count"},
    [SYS_pwrite64] = {"fd buf count offset"},
    [SYS_writev] = {"fd vector count"},
    [SYS_pwritev] = {"fd vector count offset"},
    [SYS_pwritev2] = {"fd vector count offset"},
    [SYS_openat] = {"dfd filename flags"},
    [SYS_openat2] = {"dfd filename how size"},
    [SYS_close] = {"fd"},
    [SYS_close_range] = {"first last flags"},
    [SYS_lseek] = {"fd offset whence"},
    [SYS_dup] = {"oldfd"},
    [SYS_dup3] = {"oldfd newfd flags"},
    [SYS_pipe2] = {"filedes flags", {FIXED(0, int[2])}},
    [SYS_sendfile] = {"out_fd in_fd offset count", {FIXED(2, off_t)}},
    [SYS_copy_file_range] = {"fd_in off_in fd_out off_out len flags", {FIXED(1, off_t), FIXED(3, off_t)}},
    [SYS_splice] = {"fd_in off_in fd_out off_out len flags", {FIXED(1, off_t), FIXED(3, off_t)}},
    [SYS_fsync] = {"fd"},
    [SYS_fdatasync] = {"fd"},
    [SYS_flock] = {"fd operation"},
    [SYS_fadvise64] = {"fd offset len advice"},
    [SYS_fallocate] = {"fd mode offset len"},
    [SYS_truncate] = {"path length"},
    [SYS_ftruncate] = {"fd length"},
    [SYS_fstat] = {"fd buf", {FIXED(1, struct stat)}},
    [SYS_newfstatat] = {"dfd file_name buf", {FIXED(2, struct stat)}},
    [SYS_statx] = {"dirfd filename flags mask buf", {FIXED(4, struct statx)}},
    [SYS_statfs] = {"path buf", {FIXED(1, struct statfs)}},
    [SYS_fstatfs] = {"fd buf", {FIXED(1, struct statfs)}},
    [SYS_getdents64] = {"fd dirp count", {RESULT(1, 1)}},
    [SYS_getcwd] = {"buf size", {RESULT(0, 1)}},
    [SYS_readlinkat] = {"dfd path buf bufsiz", {RESULT(2, 1)}},
    [SYS_getxattr] = {"path name value size", {UP_TO_RESULT(2)}},
    [SYS_lgetxattr] = {"path name value size", {UP_TO_RESULT(2)}},
    [SYS_fgetxattr] = {"fd name value size", {UP_TO_RESULT(2)}},
    [SYS_listxattr] = {"path list size", {UP_TO_RESULT(1)}},
    [SYS_llistxattr] = {"path list size", {UP_TO_RESULT(1)}},
    [SYS_flistxattr] = {"fd list size", {UP_TO_RESULT(1)}},
    [SYS_chdir] = {"path"},
    [SYS_fchdir] = {"fd"},
    [SYS_faccessat] = {"dfd pathname mode"},
    [SYS_faccessat2] = {"dfd pathname mode flags"},
    [SYS_mkdirat] = {"dfd pathname mode"},
    [SYS_unlinkat] = {"dfd pathname"},
    [SYS_renameat] = {"olddfd oldpath newdfd newpath"},
    [SYS_renameat2] = {"olddfd oldpath newdfd newpath flags"},
    [SYS_linkat] = {"olddfd oldpath newdfd newpath flags"},
    [SYS_symlinkat] = {"oldpath newdfd newpath"},
    [SYS_fchmod] = {"fildes mode"},
    [SYS_fchmodat] = {"dfd path mode"},
    [SYS_fchown] = {"fd owner group"},
    [SYS_fchownat] = {"dfd path owner group"},
    [SYS_utimensat] = {"dfd filename utimes flags"},
    [SYS_umask] = {"mask"},
    [SYS_memfd_create] = {"uname flags"},
    [SYS_inotify_add_watch] = {"fd path mask"},

    [SYS_mmap] = {"start length prot flags"},
    [SYS_munmap] = {"start length"},
    [SYS_mprotect] = {"addr len prot"},
    [SYS_mremap] = {"old_addr old_size new_size flags"},
    [SYS_madvise] = {"start length advice"},
    [SYS_msync] = {"start length flags"},
    [SYS_mlock] = {"addr len"},
    [SYS_munlock] = {"addr len"},
    [SYS_brk] = {"end_data_segment"},

    [SYS_socket] = {"domain type protocol"},
    [SYS_socketpair] = {"d type protocol sv", {FIXED(3, int[2])}},
    [SYS_bind] = {"sockfd my_addr addrlen"},
    [SYS_connect] = {"sockfd serv_addr addrlen"},
    [SYS_listen] = {"s backlog"},
    [SYS_shutdown] = {"s how"},
    [SYS_accept] = {"s addr addrlen", {SIZED(1)}},
    [SYS_accept4] = {"s addr addrlen flags", {SIZED(1)}},
    [SYS_getsockname] = {"s name namelen", {SIZED(1)}},
    [SYS_getpeername] = {"s name namelen", {SIZED(1)}},
    [SYS_getsockopt] = {"s level optname optval optlen", {SIZED(3)}},
    [SYS_setsockopt] = {"s level optname optval optlen"},
    [SYS_sendto] = {"s msg len flags"},
    [SYS_sendmsg] = {"s msg flags"},
    [SYS_sendmmsg] = {"s mmsg vlen flags", {RESULT(1, sizeof(struct mmsghdr))}},
    [SYS_recvfrom] = {"s buf len flags", {UP_TO_RESULT(1), SIZED(4)}},
    [SYS_recvmsg] = {"s msg flags", {MESSAGE(1)}},
    [SYS_recvmmsg] = {"s mmsg vlen flags", {MESSAGES(1), FIXED(4, struct timespec)}},

    [SYS_ppoll] = {"ufds nfds tsp", {COUNTED(0, struct pollfd), FIXED(2, struct timespec)}},
    [SYS_epoll_create1] = {"flags"},
    [SYS_epoll_ctl] = {"epfd op fd"},
    [SYS_epoll_pwait] = {"epfd events maxevents timeout", {RESULT(1, sizeof(struct epoll_event))}},
    [SYS_epoll_pwait2] = {"epfd events maxevents timeout", {RESULT(1, sizeof(struct epoll_event))}},
    [SYS_pselect6] = {"n readfds writefds exceptfds timeout", {FIXED(4, struct timespec)}},
    [SYS_eventfd2] = {"count flags"},
    [SYS_signalfd4] = {"fd sigmask sigsetsize flags"},
    [SYS_futex] = {"futex op"},
    [SYS_sched_yield] = {""},

    [SYS_clock_gettime] = {"clk_id tp", {FIXED(1, struct timespec)}},
    [SYS_clock_getres] = {"clk_id res", {FIXED(1, struct timespec)}},
    [SYS_gettimeofday] = {"tv tz", {FIXED(0, struct timeval), FIXED(1, struct timezone)}},
    [SYS_nanosleep] = {"req rem", {IF_INTERRUPTED(1, struct timespec)}},
    [SYS_clock_nanosleep] = {"clkid flags rqtp rmtp", {IF_INTERRUPTED(3, struct timespec)}},
    [SYS_getitimer] = {"which value", {FIXED(1, struct itimerval)}},
    [SYS_setitimer] = {"which value ovalue", {FIXED(2, struct itimerval)}},
    [SYS_timer_create] = {"clockid evp timerid", {FIXED(2, int)}},
    [SYS_timer_gettime] = {"timerid value", {FIXED(1, struct itimerspec)}},
    [SYS_timer_settime] = {"timerid flags value ovalue", {FIXED(3, struct itimerspec)}},
    [SYS_timerfd_create] = {"clockid flags"},
    [SYS_timerfd_gettime] = {"ufd otmr", {FIXED(1, struct itimerspec)}},
    [SYS_timerfd_settime] = {"ufd flags utmr otmr", {FIXED(3, struct itimerspec)}},
    [SYS_times] = {"buf", {FIXED(0, struct tms)}},

    [SYS_rt_sigaction] = {"signum act oldact sigsetsize", {FIXED(2, SignalAction)}},
    [SYS_rt_sigprocmask] = {"how set oldset sigsetsize", {FIXED(2, SignalSet)}},
    [SYS_rt_sigpending] = {"set sigsetsize", {FIXED(0, SignalSet)}},
    [SYS_rt_sigsuspend] = {"mask size"},
    [SYS_rt_sigtimedwait] = {"set info timeout sigsetsize", {FIXED(1, siginfo_t)}},
    [SYS_rt_sigreturn] = {""},
    [SYS_sigaltstack] = {"ss oss", {FIXED(1, stack_t)}},
    [SYS_kill] = {"pid signal"},
    [SYS_tkill] = {"tid sig"},
    [SYS_tgkill] = {"tgid tid sig"},

    [SYS_clone] = {"flags", {FIXED(2, pid_t), FIXED(ARCH_CLONE_TLS_ARGUMENT == 3 ? 4 : 3, pid_t)}},
    [SYS_execve] = {"filename argv envp"},
    [SYS_execveat] = {"dfd filename argv envp flags"},
    [SYS_exit] = {"status"},
    [SYS_exit_group] = {"status"},
    [SYS_wait4] = {"pid status options rusage", {IF_CHILD(1, int), IF_CHILD(3, struct rusage)}},
    [SYS_waitid] = {"which pid infop options ru", {FIXED(2, siginfo_t), FIXED(4, struct rusage)}},
    [SYS_set_tid_address] = {"tidptr"},
    [SYS_set_robust_list] = {"head len"},
    [SYS_rseq] = {""},
    [SYS_getpid] = {""},
    [SYS_getppid] = {""},
    [SYS_gettid] = {""},
    [SYS_getuid] = {""},
    [SYS_geteuid] = {""},
    [SYS_getgid] = {""},
    [SYS_getegid] = {""},
    [SYS_setsid] = {""},
    [SYS_setpgid] = {"pid pgid"},
    [SYS_getpgid] = {"pid"},
    [SYS_setuid] = {"uid"},
    [SYS_setgid] = {"gid"},
    [SYS_getresuid] = {"ruid euid suid", {FIXED(0, uid_t), FIXED(1, uid_t), FIXED(2, uid_t)}},
    [SYS_getresgid] = {"rgid egid sgid", {FIXED(0, gid_t), FIXED(1, gid_t), FIXED(2, gid_t)}},
    [SYS_getgroups] = {"size list", {RESULT(1, sizeof(gid_t))}},
    [SYS_getpriority] = {"which who"},
    [SYS_setpriority] = {"which who prio"},
    [SYS_getrlimit] = {"resource rlim", {FIXED(1, struct rlimit)}},
    [SYS_setrlimit] = {"resource rlim"},
    [SYS_prlimit64] = {"pid resource new_rlim old_rlim", {FIXED(3, struct rlimit)}},
    [SYS_getrusage] = {"who usage", {FIXED(1, struct rusage)}},
    [SYS_sched_getaffinity] = {"pid len mask", {RESULT(2, 1)}},
    [SYS_sched_setaffinity] = {"pid len mask"},
    [SYS_sched_getparam] = {"pid p", {FIXED(1, struct sched_param)}},
    [SYS_sched_getscheduler] = {"pid"},
    [SYS_getcpu] = {"cpu node", {FIXED(0, unsigned), FIXED(1, unsigned)}},
    [SYS_getrandom] = {"buf count flags", {RESULT(0, 1)}},
    [SYS_sysinfo] = {"info", {FIXED(0, struct sysinfo)}},
    [SYS_uname] = {"buf", {FIXED(0, struct utsname)}},
#if ARCH_HAS_LEGACY_SYSCALLS
    [SYS_open] = {"filename flags"},
    [SYS_creat] = {"pathname mode"},
    [SYS_access] = {"pathname mode"},
    [SYS_stat] = {"file_name buf", {FIXED(1, struct stat)}},
    [SYS_lstat] = {"file_name buf", {FIXED(1, struct stat)}},
    [SYS_readlink] = {"path buf bufsiz", {RESULT(1, 1)}},
    [SYS_getdents] = {"fd dirp count", {RESULT(1, 1)}},
    [SYS_mkdir] = {"pathname mode"},
    [SYS_rmdir] = {"pathname"},
    [SYS_unlink] = {"pathname"},
    [SYS_rename] = {"oldpath newpath"},
    [SYS_link] = {"oldpath newpath"},
    [SYS_symlink] = {"oldpath newpath"},
    [SYS_chmod] = {"path mode"},
    [SYS_chown] = {"path owner group"},
    [SYS_dup2] = {"oldfd newfd"},
    [SYS_pipe] = {"filedes", {FIXED(0, int[2])}},
    [SYS_poll] = {"ufds nfds timeout", {COUNTED(0, struct pollfd)}},
    [SYS_select] = {"n readfds writefds exceptfds timeout", {FIXED(4, struct timeval)}},
    [SYS_epoll_wait] = {"epfd events maxevents timeout", {RESULT(1, sizeof(struct epoll_event))}},
    [SYS_time] = {"t", {FIXED(0, time_t)}},
    [SYS_alarm] = {"seconds"},
    [SYS_pause] = {""},
    [SYS_fork] = {""},
    [SYS_vfork] = {""},
    [SYS_getpgrp] = {""},
#endif
};
// clang-format on

const KernelRule *kernel_rule_for(long number) {
    return (unsigned long)number < SYSCALL_TABLE_SIZE && rules[number].parameters ? &rules[number]
                                                                                  : NULL;
}
