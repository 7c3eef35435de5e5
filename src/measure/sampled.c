#include "measure/sampled.h"

#include "base/error.h"
#include "collect/pmu/sampling/sampler.h"
#include "measure/measurement.h"
#include "profile/builder.h"
#include <sys/wait.h>
#include <unistd.h>

enum {
    STEP_MS = 100,
    SNAPSHOT_POLL_MS = 5,
    FEW_SAMPLES = 100, // with fewer, a share of 10% can be off by more than half of itself
};

struct LiveSampling {
    Sampler *sampler;
    char *fallback_note;
    Measurement *measurement; // which has the events; NULL if it is the caller's
};

// Where the usual event is absent, the timer is sampled instead. Returns a note that says so, or
// NULL.
static char *fall_back_to_timer(const MeasurePlan *plan, Measurement *measurement) {
    const HardwareEvent *usual = measurement->hardware_events->pdata[0];
    if (plan->events || !usual->unavailable || usual->refused) return NULL;
    char *note = g_strdup_printf("cpu-clock is sampled in place of cycles: %s", usual->unavailable);
    measurement_set_hardware_events(measurement, plan, "cpu-clock", NULL);
    return note;
}

static bool start(LiveSampling *live, const MeasurePlan *plan, Measurement *measurement,
                  GError **error) {
    live->fallback_note = fall_back_to_timer(plan, measurement);
    live->sampler =
        sampler_new(measurement->hardware_events, &plan->profile->sampling, &plan->target, error);
    if (!live->sampler || !sampler_start(live->sampler, error)) return false;
    if (plan->on_sampling) plan->on_sampling();
    return true;
}

static void fill(LiveSampling *live, Profile *profile) {
    sampler_fill(live->sampler, profile);
    if (live->fallback_note) profile_add_note(profile, "%s", live->fallback_note);
}

LiveSampling *live_sampling_start(const MeasurePlan *plan, GError **error) {
    g_assert(plan->source == SOURCE_HARDWARE && plan->profile);
    g_autoptr(LiveSampling) live = g_new0(LiveSampling, 1);
    live->measurement = measurement_new(plan, error);
    return live->measurement && start(live, plan, live->measurement, error) ? g_steal_pointer(&live)
                                                                            : NULL;
}

void live_sampling_free(LiveSampling *live) {
    g_clear_pointer(&live->sampler, sampler_free);
    g_clear_pointer(&live->measurement, measurement_free);
    g_free(live->fallback_note);
    g_free(live);
}

bool live_sampling_step(LiveSampling *live, int timeout_ms) {
    return sampler_step(live->sampler, timeout_ms);
}

bool live_sampling_was_interrupted(const LiveSampling *live) {
    return target_result(sampler_target(live->sampler))->interrupted;
}

void live_sampling_fill(LiveSampling *live, Profile *profile, unsigned fills_kept) {
    fill(live, profile);
    sampler_end_interval(live->sampler, fills_kept);
}

// SPE's events all come from the samples of the first.
static void note_few_samples(Profile *profile, guint sampled_event_count) {
    for (uint32_t id = 0; id < MIN(profile->events.count, sampled_event_count); id++) {
        const ProfileEvent *event = profile_event(profile, id);
        if (event->samples >= FEW_SAMPLES || event->samples == MAX(event->total, 1)) continue;
        profile_add_note(
            profile,
            "%s has too few samples to trust (%u); run for longer or sample more often "
            "(-F, -c), or use --source simulated, whose counts are exact",
            event->name, (unsigned)event->samples);
    }
}

// Returns when the target has ended, or in a fork that is to write a snapshot, and says which.
static bool sample_to_end(LiveSampling *live, const MeasurePlan *plan) {
    Window *window = target_window(sampler_target(live->sampler));
    pid_t writer = 0;
    while (!live_sampling_step(live, writer ? SNAPSHOT_POLL_MS : STEP_MS)) {
        if (!window_wants_snapshot(window)) continue;
        if (!writer && plan->takes_snapshots && !(writer = fork())) return false;
        if (writer > 0 && !waitpid(writer, NULL, WNOHANG)) continue;
        writer = 0;
        window_acknowledge(window);
    }
    if (writer > 0) waitpid(writer, NULL, 0); // so that it cannot replace the final profile
    return true;
}

bool measure_sampled(const MeasurePlan *plan, Measurement *measurement, GError **error) {
    g_autoptr(LiveSampling) live = g_new0(LiveSampling, 1);
    if (!start(live, plan, measurement, error)) return false;
    measurement->is_snapshot = !sample_to_end(live, plan);
    const Target *target = sampler_target(live->sampler);
    // To free the sampler would end the program, so the fork does not.
    LiveSampling *kept = measurement->is_snapshot ? g_steal_pointer(&live) : live;
    if (!window_has_opened(target_window(target)))
        return error_set(error, ERROR_FAILED,
                         "there is nothing to profile, since " NEVER_ENABLED_WARNING);
    Profile *profile = measurement->profile = profile_new();
    fill(kept, profile);
    note_few_samples(profile, measurement->hardware_events->len);
    for (guint i = 0; i < profile->notes->len; i++)
        measurement_note(measurement, "%s", (char *)profile->notes->pdata[i]);
    if (!measurement->is_snapshot)
        measurement_end_native_run(measurement, plan, 1, target_result(target));
    return true;
}
