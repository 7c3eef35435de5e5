#include "base/orphans.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

struct Orphans {
    GHashTable *earlier_children; // such as the `tee` of a shell's 2> >(tee log)
    struct rusage usage;          // of the orphans that have been reaped
};

static void add_usage(struct rusage *sum, const struct rusage *part) {
    timeradd(&sum->ru_utime, &part->ru_utime, &sum->ru_utime);
    timeradd(&sum->ru_stime, &part->ru_stime, &sum->ru_stime);
    sum->ru_maxrss = MAX(sum->ru_maxrss, part->ru_maxrss);
}

void orphans_add_usage(const Orphans *orphans, struct rusage *usage) {
    add_usage(usage, &orphans->usage);
}

static bool has_children(void) {
    return waitid(P_ALL, 0, &(siginfo_t){0}, WEXITED | WNOHANG | WNOWAIT) == 0;
}

// In /proc/PID/stat, the state and then the parent follow the name, which may hold anything.
static bool is_our_child(const char *pid) {
    g_autofree char *path = g_strconcat("/proc/", pid, "/stat", NULL), *fields = NULL;
    if (!g_ascii_isdigit(*pid) || !g_file_get_contents(path, &fields, NULL, NULL)) return false;
    const char *name_end = strrchr(fields, ')');
    return name_end && strtol(name_end + strlen(") S"), NULL, 10) == getpid();
}

static GHashTable *list_children(void) {
    GHashTable *children = g_hash_table_new(NULL, NULL);
    g_autoptr(GDir) processes = has_children() ? g_dir_open("/proc", 0, NULL) : NULL;
    for (const char *name; processes && (name = g_dir_read_name(processes));)
        if (is_our_child(name)) g_hash_table_add(children, GINT_TO_POINTER(strtol(name, NULL, 10)));
    return children;
}

Orphans *orphans_adopt(void) {
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    return g_memdup2(&(Orphans){.earlier_children = list_children()}, sizeof(Orphans));
}

void orphans_free(Orphans *orphans) {
    prctl(PR_SET_CHILD_SUBREAPER, 0);
    g_hash_table_unref(orphans->earlier_children);
    g_free(orphans);
}

void orphans_reap(Orphans *orphans, pid_t command) {
    for (;;) {
        siginfo_t ended = {0};
        waitid(P_ALL, 0, &ended, WEXITED | WNOHANG | WNOWAIT);
        if (!ended.si_pid || ended.si_pid == command) return;
        struct rusage usage = {0};
        wait4(ended.si_pid, NULL, 0, &usage);
        if (!g_hash_table_remove(orphans->earlier_children, GINT_TO_POINTER(ended.si_pid)))
            add_usage(&orphans->usage, &usage);
    }
}

static bool any_is_running(Orphans *orphans) {
    orphans_reap(orphans, 0);
    guint earlier_count = g_hash_table_size(orphans->earlier_children);
    if (!earlier_count) return has_children();
    g_autoptr(GHashTable) children = list_children();
    return g_hash_table_size(children) > earlier_count;
}

OrphansState orphans_await(Orphans *orphans) {
    if (!any_is_running(orphans)) return ORPHANS_NONE;
    sigset_t child_ended;
    sigemptyset(&child_ended);
    sigaddset(&child_ended, SIGCHLD);
    gint64 deadline_us = g_get_monotonic_time() + ORPHAN_GRACE_MS * G_TIME_SPAN_MILLISECOND;
    for (gint64 left_us; (left_us = deadline_us - g_get_monotonic_time()) > 0;) {
        sigtimedwait(&child_ended, NULL, &(struct timespec){.tv_nsec = left_us * 1000});
        if (!any_is_running(orphans)) return ORPHANS_ENDED;
    }
    return ORPHANS_RUNNING;
}
