// Sampling that goes on while its profile is looked at. measure() does the same up to the target's
// end, and fills the profile once.
//
//     g_autoptr(LiveSampling) live = live_sampling_start(&plan, error);
//     while (!live_sampling_step(live, 50))
//         if (...) live_sampling_fill(live, profile, 4);
#pragma once

#include "measure/measure.h"

// For measure(), which has chosen the count source. Fills the measurement, and adds to its warnings
// and notes.
bool measure_sampled(const MeasurePlan *plan, Measurement *measurement, GError **error);

typedef struct LiveSampling LiveSampling;

// The plan must demand counters and ask for a profile, and must outlive the result.
LiveSampling *live_sampling_start(const MeasurePlan *plan, GError **error);
void live_sampling_free(LiveSampling *live);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(LiveSampling, live_sampling_free)

// Waits for samples, and takes them in. True once the target has ended.
bool live_sampling_step(LiveSampling *live, int timeout_ms);

// Whether misscope has been sent a signal such as Ctrl-C.
bool live_sampling_was_interrupted(const LiveSampling *live);

// Replaces the profile's costs, notes and warnings. Always the same profile. The next call will
// show the samples that come from now on, and those that the last `fills_kept` calls added.
void live_sampling_fill(LiveSampling *live, Profile *profile, unsigned fills_kept);
