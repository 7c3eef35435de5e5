#include "engine/snapshot.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

static void finish_in_copy(SimRun *run) {
    arena_read_as_copy();
    run->result->is_snapshot = true;
    run->was_outlived = true; // so a thread that is still at work does not count as killed
    run->ending = true;
    scheduler_release_in_child(run->scheduler);
    scheduler_finish(run->scheduler);
}

pid_t snapshot_fork(SimRun *run) {
    int still_reads[2]; // the copy closes its end when it has done
    if (pipe2(still_reads, O_CLOEXEC) != 0) return -1;
    scheduler_hold(run->scheduler);
    const pid_t copy = fork();
    const int fork_errno = errno;
    if (copy == 0) finish_in_copy(run);
    close(still_reads[1]);
    if (copy != 0) {
        TEMP_FAILURE_RETRY(read(still_reads[0], &(char){0}, 1));
        scheduler_release(run->scheduler);
    }
    close(still_reads[0]);
    errno = fork_errno;
    return copy;
}
