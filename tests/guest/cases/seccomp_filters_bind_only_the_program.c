// A filter that allows just what the program needs does not kill it for what a translator needs.
// The program's own calls stay bound, also those that a translator makes on its behalf.
#include "check.h"

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <stddef.h>
#include <sys/prctl.h>

#define ON_CALL(number, action)                                                                    \
    BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, number, 0, 1), BPF_STMT(BPF_RET | BPF_K, action)

static void install_filter(void) {
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        ON_CALL(SYS_exit_group, SECCOMP_RET_ALLOW),
        ON_CALL(SYS_clone, SECCOMP_RET_ALLOW),
        ON_CALL(SYS_brk, SECCOMP_RET_ALLOW),
        ON_CALL(SYS_wait4, SECCOMP_RET_ALLOW),
        ON_CALL(SYS_write, SECCOMP_RET_ALLOW),
        ON_CALL(SYS_mmap, SECCOMP_RET_ERRNO | EDOM),
        ON_CALL(SYS_mprotect, SECCOMP_RET_ERRNO | EDOM),
        ON_CALL(SYS_munmap, SECCOMP_RET_ERRNO | EDOM),
        ON_CALL(SYS_mremap, SECCOMP_RET_ERRNO | EDOM),
        ON_CALL(SYS_rt_sigaction, SECCOMP_RET_ERRNO | EDOM),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
    };
    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) ||
        prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){COUNT(rules), rules}))
        _exit(ENOSYS);
}

// More than a translator's buffer holds.
static void work(void) {
    for (volatile int i = 0; i < 1000000; i++) {
    }
}

static int work_for_ever(void *unused) {
    for (;;) work();
    return unused != NULL;
}

static void live_within_filter(void) {
    enum { THREAD = CLONE_VM | CLONE_FS | CLONE_FILES | CLONE_SIGHAND | CLONE_THREAD };
    unsigned char *pages = map_pages(16, READ_WRITE);
    install_filter();
    CHECK_FAILS(mmap(NULL, PAGE, READ_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), EDOM);
    CHECK_FAILS(mprotect(pages, PAGE, READ_EXECUTE), EDOM);
    CHECK_FAILS(munmap(pages, PAGE), EDOM);
    CHECK_FAILS(mremap(pages, PAGE, 2 * PAGE, MREMAP_MAYMOVE), EDOM);
    CHECK_FAILS(signal(SIGUSR1, SIG_IGN), EDOM);
    CHECK(sbrk(MIB) != (void *)-1);
    pid_t child = (pid_t)syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0);
    work();
    if (!child) _exit(7);
    CHECK(wait_for(child) == 7 && clone(work_for_ever, pages + 16 * PAGE, THREAD, NULL) > 0);
    work();
}

static void make_forbidden_call(void) {
    install_filter();
    sched_yield();
}

int main(void) {
    int status = in_child(live_within_filter);
    if (status == ENOSYS) return skip("seccomp");
    CHECK(status == 0 && in_child(make_forbidden_call) == -SIGSYS);
    return pass();
}
