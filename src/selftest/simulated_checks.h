// The selftest of the simulator. The trials run in a second misscope, under the recorder, each in a
// region of its own.
#pragma once

#include "selftest/checks.h"

// Adds a check for each expectation of each trial, by simulating `command`, which must call
// simulated_checks_run_trials().
bool simulated_checks_run(CheckList *list, char **command, GError **error);
bool simulated_checks_run_trials(GError **error);
