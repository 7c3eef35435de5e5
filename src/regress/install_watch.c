#include "regress/install_watch.h"

#include "base/numbers.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>

typedef struct {
    GPtrArray *paths; // outside the workspace
    bool is_suspected;
} WatchedBenchmark;

struct InstallWatch {
    char *inside; // the workspace's real path, with a slash at the end
    struct timespec began;
    WatchedBenchmark *benchmarks;
    guint benchmark_count;
};

InstallWatch *install_watch_new(const Workspace *workspace, guint benchmark_count) {
    g_autofree char *real = realpath(workspace_folder(workspace), NULL);
    InstallWatch *watch = g_new(InstallWatch, 1);
    *watch =
        (InstallWatch){.inside = g_strconcat(real ? real : workspace_folder(workspace), "/", NULL),
                       .benchmarks = g_new0(WatchedBenchmark, benchmark_count),
                       .benchmark_count = benchmark_count};
    // Files get their times from this clock, which is up to a tick behind the exact one.
    clock_gettime(CLOCK_REALTIME_COARSE, &watch->began);
    for (guint i = 0; i < benchmark_count; i++)
        watch->benchmarks[i].paths = g_ptr_array_new_with_free_func(g_free);
    return watch;
}

void install_watch_free(InstallWatch *watch) {
    for (guint i = 0; i < watch->benchmark_count; i++)
        g_ptr_array_unref(watch->benchmarks[i].paths);
    g_free(watch->benchmarks);
    g_free(watch->inside);
    g_free(watch);
}

// Git keeps a worktree's state in the user's repository, and it moves with the worktree.
void install_watch_add_files(InstallWatch *watch, guint benchmark, char *const *paths) {
    for (; *paths; paths++) {
        g_autofree char *as_folder = g_strconcat(*paths, "/", NULL);
        if (!g_str_has_prefix(as_folder, watch->inside) && !strstr(as_folder, "/.git/"))
            g_ptr_array_add(watch->benchmarks[benchmark].paths, g_strdup(*paths));
    }
}

void install_watch_suspect(InstallWatch *watch, guint benchmark) {
    watch->benchmarks[benchmark].is_suspected = true;
}

// An installer can set the time of modification, but not that of the last change. A folder such as
// /tmp, in which anyone may write, changes for reasons of its own.
static bool has_changed(const InstallWatch *watch, const char *path) {
    struct stat status;
    if (lstat(path, &status) != 0) return true;
    int by_seconds = COMPARE(status.st_ctim.tv_sec, watch->began.tv_sec);
    return !(S_ISDIR(status.st_mode) && status.st_mode & S_ISVTX) &&
           (by_seconds ? by_seconds > 0 : status.st_ctim.tv_nsec >= watch->began.tv_nsec);
}

bool install_watch_is_affected(const InstallWatch *watch, guint benchmark) {
    const WatchedBenchmark *watched = &watch->benchmarks[benchmark];
    for (guint i = 0; !watched->is_suspected && i < watched->paths->len; i++)
        if (has_changed(watch, watched->paths->pdata[i])) return true;
    return watched->is_suspected;
}
