// Finds out whether a native command has left processes behind, whose work is then missing from its
// time and its counts.
//
//     g_autoptr(Orphans) orphans = orphans_adopt();   // before the command starts
//     ... at each SIGCHLD: orphans_reap(orphans, command) ...
//     ... when the command has been reaped: orphans_await(orphans) ...
//
// Meanwhile this process is a subreaper: a descendant whose parent ends becomes its child. The
// children that it had before are left alone. SIGCHLD must be blocked.
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <sys/resource.h>
#include <sys/types.h>

// Many commands end a moment before their helpers: a script kills its server and does not wait, and
// Python's resource tracker exits when it sees that Python has. This is enough on a loaded machine.
enum { ORPHAN_GRACE_MS = 500 };

#define ORPHANS_WARNING                                                                            \
    "some processes were still running when the command ended; they go on, and are not counted "   \
    "to their end; have the command wait for them"

typedef struct Orphans Orphans;

Orphans *orphans_adopt(void);
void orphans_free(Orphans *orphans);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Orphans, orphans_free)

// Reaps those that have ended, as init would.
void orphans_reap(Orphans *orphans, pid_t command);

// Adds those that have been reaped to the command's usage: their times, and the largest peak.
void orphans_add_usage(const Orphans *orphans, struct rusage *usage);

typedef enum {
    ORPHANS_NONE,
    ORPHANS_ENDED, // within the grace, so the run has lasted until now
    ORPHANS_RUNNING,
} OrphansState;

// Waits for all to end, but no longer than the grace.
OrphansState orphans_await(Orphans *orphans);
