// flags: -Wl,-rpath,$ORIGIN
// Every spelling of /proc/self describes the program. With those flags ld.so asks too, before it
// has set a thread pointer.
#include "check.h"

#include <limits.h>
#include <sys/prctl.h>
#include <sys/stat.h>

static char self[PATH_MAX];

static void check_link(int directory, const char *path) {
    char target[PATH_MAX] = "";
    struct stat expected, found;
    CHECK(readlinkat(directory, path, target, sizeof target) == (ssize_t)strlen(self));
    CHECK(!strcmp(target, self) && !stat(self, &expected));
    CHECK(!fstatat(directory, path, &found, 0) && found.st_ino == expected.st_ino);
    CHECK(!fstatat(directory, path, &found, AT_SYMLINK_NOFOLLOW) && S_ISLNK(found.st_mode));
    int fd = openat(directory, path, O_RDONLY);
    CHECK(!fstat(fd, &found) && found.st_ino == expected.st_ino && !close(fd));
    struct statx extended;
    CHECK(!statx(directory, path, 0, STATX_INO, &extended) && extended.stx_ino == expected.st_ino);
}

static void *check_spellings(void *unused) {
    char path[64];
    check_link(AT_FDCWD, "/proc/self/exe");
    check_link(AT_FDCWD, "/proc/thread-self/exe");
    snprintf(path, sizeof path, "/proc/%d/exe", getpid());
    check_link(AT_FDCWD, path);
    snprintf(path, sizeof path, "/proc/self/task/%d/exe", gettid());
    check_link(AT_FDCWD, path);
    check_link(open("/proc/self", O_RDONLY | O_DIRECTORY), "exe");
    return unused;
}

static void check_spellings_in_child(void) {
    check_spellings(NULL);
}

int main(int argc, char **argv) {
    static char text[1 << 18];
    char name[16] = "", cut[8] = "-------";
    CHECK(argc == 1 && realpath(argv[0], self));
    CHECK(!prctl(PR_GET_NAME, name) && !strncmp(name, basename(self), 15));
    read_file("/proc/self/comm", text, sizeof text);
    CHECK(!strncmp(text, name, 15));
    CHECK(read_file("/proc/self/cmdline", text, sizeof text) == strlen(argv[0]) + 1);
    CHECK(readlink("/proc/self/exe", cut, 3) == 3 && !memcmp(cut, self, 3) && cut[3] == '-');
    read_file("/proc/self/status", text, sizeof text);
    CHECK(strstr(text, "Threads:\t1\n") && strstr(text, "TracerPid:\t0\n"));

    CHECK(!chdir("/"));
    check_spellings(NULL);
    join_thread(start_thread(check_spellings, NULL));
    CHECK(in_child(check_spellings_in_child) == 0);
    return pass();
}
