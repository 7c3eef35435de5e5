// leave_child WAY: starts a child, and exits without waiting for it.
#include "../cases/check.h"

static volatile int *is_spinning;

static void *spin(void *unused) {
    for (;;) *is_spinning = 1;
    return unused;
}

static void wait_for_end_of_file(int ends[2]) {
    char byte;
    CHECK(!close(ends[1]) && read(ends[0], &byte, 1) == 0);
}

int main(int argc, char **argv) {
    int ends[2];
    CHECK(argc == 2 && !pipe(ends));
    const char *way = argv[1];
    is_spinning = mmap(NULL, PAGE, READ_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    pid_t child = fork();
    CHECK(child >= 0);
    if (!child) alarm(10); // a test that fails must not leave it running
    if (!strcmp(way, "exits-after")) {
        if (!child) wait_for_end_of_file(ends);
    } else if (!strcmp(way, "exits-before")) {
        child ? wait_for_end_of_file(ends) : (void)start_thread(spin, NULL);
    } else if (!strcmp(way, "stopped-at-birth")) {
        child ? (void)kill(child, SIGSTOP) : (void)pause();
        dprintf(1, "%d\n", child);
    } else if (!strcmp(way, "killed-at-birth")) {
        child ? (void)kill(child, SIGKILL) : (void)pause();
    } else if (child) {
        wait_for_end_of_file(ends);
        while (strstr(way, "busy") && !*is_spinning) usleep(1000);
        kill(child, strstr(way, "killed") ? SIGKILL : SIGTERM);
    } else {
        close(ends[1]);
        strstr(way, "busy") ? (void)spin(NULL) : (void)pause();
    }
    return 0;
}
