// A translator that keeps descriptors, in order to follow an exec in a sandbox, must hide them. The
// program sees none, and may use every number, in any thread and after any exec.
#include "check.h"

#include <dirent.h>
#include <sched.h>
#include <sys/stat.h>

enum { LIMIT = 256, FIRST = 3 };

static int count_listed(const char *path) {
    int count = 0;
    DIR *folder = opendir(path);
    CHECK(folder);
    for (struct dirent *entry; (entry = readdir(folder));) count += *entry->d_name != '.';
    CHECK(!closedir(folder));
    return count;
}

static void check_none_is_open(void) {
    struct stat status;
    CHECK(count_listed("/proc/self/fd") == FIRST + 1);
    CHECK(count_listed("/proc/thread-self/fdinfo") == FIRST + 1);
    for (int fd = FIRST; fd < LIMIT; fd++) {
        CHECK_FAILS(fcntl(fd, F_GETFD), EBADF);
        CHECK_FAILS(syscall(SYS_fstat, fd, &status), EBADF);
        CHECK_FAILS(dup(fd), EBADF);
        CHECK_FAILS(dup2(fd, 0), EBADF);
        CHECK_FAILS(close(fd), EBADF);
    }
}

static void *take_high_numbers(void *unused) {
    for (int fd = LIMIT - 1; fd >= LIMIT - 20; fd--) CHECK(dup2(2, fd) == fd);
    return unused;
}

static void *use_own_table(void *unused) {
    CHECK(!unshare(CLONE_FILES));
    return take_high_numbers(unused);
}

static void check_files_with_such_names_are_listed(void) {
    char name[32];
    CHECK(!mkdir("fd", 0700));
    for (int fd = 0; fd < LIMIT; fd++) {
        snprintf(name, sizeof name, "fd/%d", fd);
        write_file(name, "", 0, 0600);
    }
    CHECK(count_listed("fd") == LIMIT);
}

int main(int argc, char **argv) {
    if (argc > 1) {
        check_none_is_open();
        return pass();
    }
    closefrom(FIRST);
    CHECK(!setrlimit(RLIMIT_NOFILE, &(struct rlimit){LIMIT, LIMIT}));
    CHECK(!chroot("/") || errno == EPERM);
    check_none_is_open();
    join_thread(start_thread(use_own_table, NULL));
    check_none_is_open();
    join_thread(start_thread(take_high_numbers, NULL));
    for (int fd = LIMIT - 20; fd < LIMIT; fd++) CHECK(fcntl(fd, F_GETFD) == 0);
    closefrom(FIRST);
    check_none_is_open();
    check_files_with_such_names_are_listed();
    execl("/proc/self/exe", argv[0], "again", NULL);
    return 1;
}
