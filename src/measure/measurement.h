// Private to measure/: what its backends share in filling a Measurement.
#pragma once

#include "measure/measure.h"

#define NEVER_ENABLED_WARNING                                                                      \
    "counting was never enabled: the run ended before the delay of -D, or before any `enable` "    \
    "command"

// One with no result yet, but with the plan's source settled. On counters it has its events.
Measurement *measurement_new(const MeasurePlan *plan, GError **error);

// Parses and tries a list of events for counters, in place of any that it had.
bool measurement_set_hardware_events(Measurement *measurement, const MeasurePlan *plan,
                                     const char *list, GError **error);

// The list with the events of the plan's `detail` added. The caller frees it.
char *measurement_detailed_events(const MeasurePlan *plan, const char *list);

// Each sentence is kept once.
G_GNUC_PRINTF(2, 3) void measurement_note(Measurement *measurement, const char *format, ...);

void measurement_note_timeout(Measurement *measurement, const MeasurePlan *plan);

// Takes note of how the run with this number (from 1) ended. Returns false if it ended otherwise
// than the first: it then did other work, and must be left out of the mean.
bool measurement_end_run(Measurement *measurement, const MeasurePlan *plan, unsigned run,
                         int exit_status, int signal);

// The same for a native run, which may also have left processes behind, and whose events the kernel
// may have refused or restricted.
bool measurement_end_native_run(Measurement *measurement, const MeasurePlan *plan, unsigned run,
                                const TargetResult *result);
