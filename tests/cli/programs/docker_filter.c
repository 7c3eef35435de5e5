// docker_filter COMMAND...: runs it under the rules of Docker's default seccomp profile for a
// container without capabilities. Where versions of Docker differ, it takes the strictest.
// With -DONLY_CLONE3 it hides only that call, which makes libc start threads in another way.
#define _GNU_SOURCE
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <stddef.h>
#include <stdio.h>
#include <sys/personality.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

// clang-format off
static const unsigned forbidden[] = {
    // Only newer versions allow the first three, and only older ones the next three.
    SYS_ptrace, SYS_process_vm_readv, SYS_process_vm_writev,
    SYS_io_uring_setup, SYS_io_uring_enter, SYS_io_uring_register,
    SYS_acct, SYS_add_key, SYS_bpf, SYS_chroot, SYS_clock_settime, SYS_delete_module,
    SYS_fanotify_init, SYS_finit_module, SYS_fsconfig, SYS_fsmount, SYS_fsopen, SYS_fspick,
    SYS_get_mempolicy, SYS_init_module, SYS_ioperm, SYS_iopl, SYS_kcmp, SYS_kexec_file_load,
    SYS_kexec_load, SYS_keyctl, SYS_lookup_dcookie, SYS_mbind, SYS_migrate_pages, SYS_mount,
    SYS_mount_setattr, SYS_move_mount, SYS_move_pages, SYS_open_by_handle_at, SYS_open_tree,
    SYS_perf_event_open, SYS_pidfd_getfd, SYS_pivot_root, SYS_process_madvise, SYS_quotactl,
    SYS_reboot, SYS_request_key, SYS_set_mempolicy, SYS_setdomainname, SYS_sethostname, SYS_setns,
    SYS_settimeofday, SYS_swapoff, SYS_swapon, SYS_sysfs, SYS_syslog, SYS_umount2, SYS_unshare,
    SYS_uselib, SYS_userfaultfd, SYS_ustat, SYS_vhangup,
};
// clang-format on
// ADDR_NO_RANDOMIZE is not among them. The last only asks.
static const unsigned personalities[] = {PER_LINUX, PER_LINUX32, UNAME26, PER_LINUX32 | UNAME26,
                                         ~0U};
enum {
    NAMESPACES = CLONE_NEWNS | CLONE_NEWCGROUP | CLONE_NEWUTS | CLONE_NEWIPC | CLONE_NEWUSER |
                 CLONE_NEWPID | CLONE_NEWNET,
    PERSONALITY_COUNT = sizeof personalities / sizeof *personalities,
};

static struct sock_filter code[256], *end = code;

static void load(unsigned offset) {
    *end++ = (struct sock_filter)BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offset);
}

static void answer(unsigned error) {
    unsigned action = error ? SECCOMP_RET_ERRNO | error : SECCOMP_RET_ALLOW;
    *end++ = (struct sock_filter)BPF_STMT(BPF_RET | BPF_K, action);
}

static void unless_skip(unsigned short test, unsigned value, unsigned char steps) {
    *end++ = (struct sock_filter)BPF_JUMP(BPF_JMP | test | BPF_K, value, 0, steps);
}

static void answer_if(unsigned short test, unsigned value, unsigned error) {
    unless_skip(test, value, 1);
    answer(error);
}

int main(int argc, char **argv) {
    load(offsetof(struct seccomp_data, nr));
    answer_if(BPF_JEQ, SYS_clone3, ENOSYS);
#ifdef ONLY_CLONE3
    answer(0);
#endif
    for (size_t i = 0; i < sizeof forbidden / sizeof *forbidden; i++)
        answer_if(BPF_JEQ, forbidden[i], EPERM);
    answer_if(BPF_JGT, SYS_futex_waitv, ENOSYS); // newer than the profile

    unless_skip(BPF_JEQ, SYS_clone, 4);
    load(offsetof(struct seccomp_data, args[0]));
    answer_if(BPF_JSET, NAMESPACES, EPERM);
    answer(0);

    unless_skip(BPF_JEQ, SYS_personality, 2 + 2 * PERSONALITY_COUNT);
    load(offsetof(struct seccomp_data, args[0]));
    for (size_t i = 0; i < PERSONALITY_COUNT; i++) answer_if(BPF_JEQ, personalities[i], 0);
    answer(EPERM);

    answer(0);
    struct sock_fprog filter = {(unsigned short)(end - code), code};
    if (argc > 1 && prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
        prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) == 0)
        execvp(argv[1], argv + 1);
    perror("docker_filter");
    return 127;
}
