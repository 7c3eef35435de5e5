// Programs that restrict their own system calls to what they need natively. Each then loses 40
// bytes and reads past a block.
#include "cases.h"

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <signal.h>
#include <stddef.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

// Any other call kills. The list ends with -1.
static void allow_only(const int *numbers) {
    struct sock_filter rules[32] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr))};
    unsigned short count = 1;
    for (; *numbers >= 0; numbers++) {
        rules[count++] = (struct sock_filter)BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, *numbers, 0, 1);
        rules[count++] = (struct sock_filter)BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW);
    }
    rules[count++] = (struct sock_filter)BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS);
    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) ||
        syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, &(struct sock_fprog){count, rules}))
        abort();
}

static void warm_up(void) {
    free(OPAQUE(malloc(1))); // glibc's malloc makes its calls at the first
}

static __attribute__((noinline)) void work(void) {
    for (int size = 1; size < 3000; size += 7) free(OPAQUE(calloc(1, size)));
    char *block = OPAQUE(malloc(20));
    OPAQUE(*(volatile char *)(block + 20));
    free(block);
    OPAQUE(malloc(40));
    OPAQUE(memset(OPAQUE((char[512]){0}), 0, 512)); // no stale pointer stays on the stack
}

static void *ends(void *unused) {
    return unused;
}

static void *spins(void *started) {
    for (;;) *(volatile int *)started = 1;
}

CASE(strict) {
    warm_up();
    if (prctl(PR_SET_SECCOMP, SECCOMP_MODE_STRICT)) abort();
    work();
    syscall(SYS_exit, 0);
}

// At the exit, glibc's clean-up would unmap the stack of the thread that has ended.
CASE(only_exit) {
    pthread_t thread;
    warm_up();
    pthread_create(&thread, NULL, ends, NULL);
    pthread_join(thread, NULL);
    allow_only((int[]){SYS_exit_group, -1});
    work();
}

CASE(running_thread) {
    static volatile int started;
    pthread_t thread;
    warm_up();
    pthread_create(&thread, NULL, spins, (void *)&started);
    while (!started) {
    }
    allow_only((int[]){SYS_exit_group, -1});
    work();
}

CASE(terminated) {
    pid_t self = getpid();
    warm_up();
    allow_only((int[]){SYS_kill, -1});
    work();
    kill(self, SIGTERM);
}
