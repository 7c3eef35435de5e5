// Runs loops whose counts are known, and checks what the counters and the simulator say of them.
// docs/internals/probe-method.md has the method.
#pragma once

#include "measure/count_source.h"
#include "selftest/checks.h"

typedef struct {
    CountSource count_source; // SOURCE_AUTO tests both
    int cpu;
    char **substitutes;   // each is "EVENT=OTHER", to count OTHER where a trial has EVENT; or NULL
    char **trial_command; // see simulated_checks_run()
} SelftestOptions;

// Leaves the caller pinned to the options' CPU. It is an error if nothing could be checked.
CheckList *selftest_run(const SelftestOptions *options, GError **error);
