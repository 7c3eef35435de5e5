// Runs a program that has been simulated once more, natively and with timer samples. That needs no
// hardware counters. The run's output is discarded, since the first run has shown it.
#pragma once

#include "measure/measure.h"

// Fails if the kernel would refuse the samples, or if the plan counts only a part of the program,
// which samples cannot follow. It is for finding out before the simulation.
bool second_run_check(const MeasurePlan *simulated, GError **error);

typedef struct {
    Profile *profile;
    int exit_status;
    double user_s, system_s;
} SecondRun;

// `expected_s` is about how long it will take, which decides the rate of the samples.
bool second_run_measure(const MeasurePlan *simulated, double expected_s, bool with_paths,
                        SecondRun *run, GError **error);

static inline void second_run_clear(SecondRun *run) {
    profile_free(run->profile);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(SecondRun, second_run_clear)
