// confine WAY PROGRAM: confines itself in a way that no common tool offers, and runs the program.
#include "../cases/check.h"

#include <linux/filter.h>
#include <linux/landlock.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <stddef.h>
#include <sys/prctl.h>

enum { UNAVAILABLE = 77 };

// From then on only files under the current folder can be read or run.
static int use_landlock(void) {
    uint64_t rights = LANDLOCK_ACCESS_FS_EXECUTE | LANDLOCK_ACCESS_FS_READ_FILE;
    struct landlock_ruleset_attr handled = {.handled_access_fs = rights};
    struct landlock_path_beneath_attr here = {rights, open(".", O_PATH | O_CLOEXEC)};
    long rules = syscall(SYS_landlock_create_ruleset, &handled, sizeof handled, 0);
    return rules < 0 ||
           syscall(SYS_landlock_add_rule, rules, LANDLOCK_RULE_PATH_BENEATH, &here, 0) ||
           syscall(SYS_landlock_restrict_self, rules, 0);
}

static int refuse_call(unsigned number) {
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, number, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    return prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){COUNT(rules), rules});
}

static int enter_folder(void) {
    return (geteuid() && unshare(CLONE_NEWUSER)) || chroot(".");
}

int main(int argc, char **argv) {
    CHECK(argc == 3 && !prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0));
    const char *way = argv[1];
    if (!strcmp(way, "landlock") ? use_landlock() : enter_folder()) return UNAVAILABLE;
    if (!strcmp(way, "close-all")) {
        for (int fd = 0; fd < 1100; fd++) close(fd);
        syscall(SYS_close_range, 0, ~0U, 0);
    }
    if (!strcmp(way, "no-execveat") && refuse_call(SYS_execveat)) return UNAVAILABLE;
    if (!strcmp(way, "fexecve"))
        fexecve(open(argv[2], O_RDONLY | O_CLOEXEC), argv + 2, environ);
    else
        execv(argv[2], argv + 2);
    return 1;
}
