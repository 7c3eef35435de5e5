// Samples events on the running machine, into the same stream that a perf.data file is read into.
//
//     g_autoptr(Sampler) sampler = sampler_new(events, &settings, &target_options, error);
//     sampler_start(sampler, error);
//     while (!sampler_step(sampler, 100)) ...
//     sampler_fill(sampler, profile);
#pragma once

#include "collect/pmu/sampling/settings.h"
#include "profile/profile.h"

typedef struct Sampler Sampler;

// `events` are HardwareEvents that were negotiated. All three must outlive the sampler.
Sampler *sampler_new(const GPtrArray *events, const SampleSettings *settings,
                     const TargetOptions *options, GError **error);
void sampler_free(Sampler *sampler);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Sampler, sampler_free)

bool sampler_start(Sampler *sampler, GError **error);

// Waits for records, and takes them in. True when the target has ended, and then all are in.
// It follows the target's window, but leaves it to the caller to answer a `snapshot`.
bool sampler_step(Sampler *sampler, int timeout_ms);

// Replaces the profile's costs and notes with those so far. Always the same profile.
void sampler_fill(Sampler *sampler, Profile *profile);

// For a sliding window: later fills have only the samples of the last `intervals_kept` intervals
// that this has ended, and those since.
void sampler_end_interval(Sampler *sampler, unsigned intervals_kept);

const Target *sampler_target(const Sampler *sampler);
