// Holds the findings of a simulated run against the timer samples of a native one.
//
// The clock cannot tell why code is slow, only how long it takes. And a sample lands a little after
// the instruction that caused it. So what is compared is all the time of a finding's *scope*, which
// is the same code in both profiles: its loops, or its lines with all that they call.
#pragma once

#include "analysis/explain/explain.h"
#include "model/config/cpu_model.h"

typedef enum { CLOCK_AGREES, CLOCK_LOWER, CLOCK_HIGHER, CLOCK_UNDECIDED } ClockVerdict;

// "agrees", "lower", "higher" or "undecided": how the clock compares with the estimate.
const char *clock_verdict_name(ClockVerdict verdict);

typedef struct {
    ClockVerdict verdict;
    uint64_t samples;
    double measured_s, estimated_s;
    double measured_share, estimated_share;
    double low_share, high_share; // the measured one's 95% interval
    char *text;                   // all that in sentences
} TimeCheck;

typedef struct {
    Profile *profile; // with one event, a timer
    double user_s, system_s;
} NativeRun;

typedef struct Verification {
    GArray *checks; // a TimeCheck for each finding
    uint64_t samples;
    bool has_kernel_samples; // else all shares are of the time in user mode
    double measured_user_s, measured_kernel_s, estimated_user_s, estimated_kernel_s;
    char *summary; // sentences on the run as a whole, and on where the estimate lacks most
} Verification;

// What the native run needs: whether it must have call paths, and about how long it will take.
bool verification_needs_paths(const Explanation *explanation);
double verification_expected_s(const Profile *simulated, const CpuModel *model);

Verification *verification_new(Profile *simulated, const Explanation *explanation,
                               const NativeRun *native, GError **error);
void verification_free(Verification *verification);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Verification, verification_free)

static inline const TimeCheck *verification_check(const Verification *verification, guint finding) {
    return &g_array_index(verification->checks, TimeCheck, finding);
}
