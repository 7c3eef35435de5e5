// While misscope runs a program, signals that are sent to misscope are meant for that program.
// These functions hold them back, so that they can be waited for and passed on.
#pragma once

#include <signal.h>

// The signals that are passed on.
enum { PASSED_SIGNAL_COUNT = 6 };
extern const int passed_signals[PASSED_SIGNAL_COUNT];

// Those, and SIGCHLD.
sigset_t signals_awaited(void);

typedef struct {
    sigset_t mask;
    struct sigaction child_action;
} SavedSignals;

// Blocks the set in this thread, and lets children be waited for even if SIGCHLD was ignored.
SavedSignals signals_hold(const sigset_t *set);

// Undoes that. A child calls it too, between fork() and exec.
void signals_restore(const SavedSignals *saved);

// Makes a write past `ulimit -f` fail with EFBIG, where SIGXFSZ would end misscope without a word.
// The programs that it starts get the signal as usual.
void signals_survive_file_size_limit(void);
