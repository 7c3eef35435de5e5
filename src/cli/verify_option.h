// `explain --verify`.
//
//     g_auto(VerifyRequest) verify = {0};
//     verify_option_begin(&verify, &plan, error);
//     ... simulate the plan, and explain its profile ...
//     verify_option_finish(&verify, profile, explanation);
#pragma once

#include "analysis/explain/verification.h"
#include "base/input_replay.h"
#include "measure/measure.h"

extern const GOptionEntry verify_options[];

bool verify_option_was_given(void);

typedef struct {
    const MeasurePlan *plan; // NULL without the option, and then nothing here does anything
    InputReplay *input;
    const Measurement *simulated; // the caller sets this after the simulation
    Verification *result;
} VerifyRequest;

bool verify_option_begin(VerifyRequest *request, const MeasurePlan *plan, GError **error);

// Runs the program natively, and gives the explanation a verification that lasts as long as the
// request. If that fails, the findings are still worth showing, so the profile only gets a warning.
void verify_option_finish(VerifyRequest *request, Profile *profile, Explanation *explanation);

void verify_request_clear(VerifyRequest *request);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(VerifyRequest, verify_request_clear)
