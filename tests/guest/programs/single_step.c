// single_step PROGRAM...: counts the instructions of a program, its threads and its children with
// ptrace, prints the count last, and exits as the program did. Like the recorder, it refuses rseq
// and fixes the address layout. A REP string counts once, and an instruction that faults not at
// all.
#include "../cases/check.h"

#include <sys/personality.h>
#include <sys/ptrace.h>
#include <sys/user.h>

enum { UNAVAILABLE = 77, SYSCALL_OPCODE = 0x050f, MAX_TASKS = 16 };

typedef struct {
    pid_t tid;
    unsigned long long previous_pc;
} SteppedTask;

static unsigned long long count;

static pid_t start_traced(char **argv) {
    pid_t child = fork();
    if (child) return child;
    if (personality(ADDR_NO_RANDOMIZE) < 0 || ptrace(PTRACE_TRACEME, 0, 0, 0)) _exit(UNAVAILABLE);
    execv(argv[0], argv);
    _exit(127);
}

static unsigned long code_at(pid_t child, unsigned long long pc) {
    return (unsigned long)ptrace(PTRACE_PEEKTEXT, child, pc, 0);
}

// String instructions stop at each iteration, and gathers (VEX or EVEX) at each page fault.
static int stops_part_way(unsigned long code) {
    while ((code & 0xf0) == 0x40 || memchr("\xf2\xf3\x64\x65\x66\x67", code & 0xff, 6)) code >>= 8;
    return (code & 0xff) == 0xc4 || (code & 0xff) == 0x62 || (code & 0xfc) == 0xa4 ||
           ((code & 0xff) >= 0xaa && (code & 0xff) <= 0xaf);
}

static SteppedTask *task_of(pid_t tid) {
    static SteppedTask tasks[MAX_TASKS];
    int at = 0;
    while (tasks[at].tid && tasks[at].tid != tid) CHECK(++at < MAX_TASKS);
    tasks[at].tid = tid;
    return &tasks[at];
}

// The task has stopped before an instruction, which is counted now.
static void count_next_instruction(SteppedTask *task) {
    struct user_regs_struct r;
    CHECK(!ptrace(PTRACE_GETREGS, task->tid, 0, &r));
    count += r.rip != task->previous_pc || !stops_part_way(code_at(task->tid, r.rip));
    task->previous_pc = r.rip;
    if (r.rax == SYS_rseq && (code_at(task->tid, r.rip) & 0xffff) == SYSCALL_OPCODE) {
        r.rax = 9999; // no such call
        CHECK(!ptrace(PTRACE_SETREGS, task->tid, 0, &r));
    }
}

// Returns the signal to deliver to the task as it goes on, or 0.
static int take_stop(SteppedTask *task, int status) {
    int signal = WSTOPSIG(status);
    if (status >> 16) return 0;                   // in the middle of a fork or clone
    if (signal == SIGTRAP || signal == SIGSTOP) { // after a step, or at the start of a new task
        count_next_instruction(task);
        return 0;
    }
    CHECK(signal == SIGSEGV || signal == SIGCHLD);
    count -= signal == SIGSEGV; // that instruction did not finish
    return signal;
}

int main(int argc, char **argv) {
    CHECK(argc > 1);
    pid_t first = start_traced(argv + 1);
    int status, first_status = 0;
    for (pid_t tid; (tid = waitpid(-1, &status, __WALL)) > 0;) {
        if (tid == first) first_status = status;
        if (!WIFSTOPPED(status)) continue;
        if (!count)
            CHECK(!ptrace(PTRACE_SETOPTIONS, tid, 0, PTRACE_O_TRACEFORK | PTRACE_O_TRACECLONE));
        CHECK(!ptrace(PTRACE_SINGLESTEP, tid, 0, take_stop(task_of(tid), status)));
    }
    printf("%llu\n", count);
    return WIFEXITED(first_status) ? WEXITSTATUS(first_status) : 128 + WTERMSIG(first_status);
}
