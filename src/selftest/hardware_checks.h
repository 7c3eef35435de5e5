// The selftest of the hardware counters. One event is counted at a time, so that none has to share
// a counter.
#pragma once

#include "selftest/checks.h"

// Adds a check for each expectation of each trial. The caller must be pinned to the list's CPU.
// `substitutes` maps an event's name to the name of the event to count instead.
bool hardware_checks_run(CheckList *list, GHashTable *substitutes, GError **error);
