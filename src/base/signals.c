#include "base/signals.h"

#include <stddef.h>

const int passed_signals[] = {SIGINT, SIGQUIT, SIGTERM, SIGHUP, SIGUSR1, SIGUSR2};

sigset_t signals_awaited(void) {
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGCHLD);
    for (size_t i = 0; i < PASSED_SIGNAL_COUNT; i++) sigaddset(&set, passed_signals[i]);
    return set;
}

SavedSignals signals_hold(const sigset_t *set) {
    SavedSignals saved;
    pthread_sigmask(SIG_BLOCK, set, &saved.mask);
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, &saved.child_action);
    return saved;
}

void signals_restore(const SavedSignals *saved) {
    sigaction(SIGCHLD, &saved->child_action, NULL);
    pthread_sigmask(SIG_SETMASK, &saved->mask, NULL);
}

static void do_nothing(int signal) {
    (void)signal;
}

// The signal gets a handler and is not ignored, because exec resets a handler to the default,
// whereas an ignored signal would stay ignored in the program.
void signals_survive_file_size_limit(void) {
    struct sigaction old;
    sigaction(SIGXFSZ, NULL, &old);
    if (old.sa_handler == SIG_DFL)
        sigaction(SIGXFSZ, &(struct sigaction){.sa_handler = do_nothing, .sa_flags = SA_RESTART},
                  NULL);
}
