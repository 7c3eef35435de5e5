#include "measure/measure.h"

#include "base/text.h"
#include "measure/counted.h"
#include "measure/measurement.h"
#include "measure/sampled.h"
#include "measure/simulated.h"
#include "profile/builder.h"
#include "profile/finish.h"
#include "symbols/jit_leftovers.h"
#include "symbols/runtimes.h"

static void describe_counts(const MeasurePlan *plan, Measurement *measurement) {
    Counts *counts = measurement->counts;
    counts->exit_status = measurement->exit_status;
    counts->scope = measurement->scope;
    counts->watched = plan->watched;
    counts->source_reason = measurement->source_reason;
    warnings_add_all(&counts->warnings, &measurement->warnings);
}

static char *describe_target(const MeasurePlan *plan) {
    if (!plan->target.argv) return g_strdup(plan->watched);
    g_autofree char *command = text_command_line(plan->target.argv);
    return plan->watched ? g_strconcat(plan->watched, ", during ", command, NULL)
                         : g_steal_pointer(&command);
}

static void finish_profile(const MeasurePlan *plan, Measurement *measurement) {
    Profile *profile = measurement->profile;
    g_autofree char *target = describe_target(plan);
    g_autoptr(GDateTime) now = g_date_time_new_now_utc();
    g_autofree char *time = g_date_time_format(now, "%FT%TZ");
    profile->command = profile_text(profile, target);
    profile->recorded_at = profile_text(profile, time);
    if (measurement->scope) profile_add_note(profile, "counted only within %s", measurement->scope);
    if (measurement->is_snapshot)
        profile_add_note(profile, "this is a snapshot; the program went on");
    if (measurement->signal)
        profile_add_note(profile, "the program was killed by signal %d", measurement->signal);
    if (plan->profile->advises_on_runtimes) runtimes_advise(profile, plan->profile->asks_runtimes);
    // Filling the profile has found warnings of its own, such as lost samples.
    warnings_add_all(&measurement->warnings, &profile->warnings);
    warnings_add_all(&profile->warnings, &measurement->warnings);
    profile_finish(profile);
}

Measurement *measure(const MeasurePlan *plan, GError **error) {
    g_autoptr(Measurement) measurement = measurement_new(plan, error);
    if (!measurement) return NULL;
    if (plan->profile && plan->profile->asks_runtimes &&
        !runtimes_ask_for_names(measurement->source == SOURCE_HARDWARE, error))
        return NULL;
    bool measured = measurement->source == SOURCE_SIMULATED
                        ? measure_simulated(plan, measurement, error)
                    : plan->profile ? measure_sampled(plan, measurement, error)
                                    : measure_counted(plan, measurement, error);
    jit_leftovers_remove();
    if (!measured) return NULL;
    if (measurement->profile) finish_profile(plan, measurement);
    if (measurement->counts) describe_counts(plan, measurement);
    return g_steal_pointer(&measurement);
}
