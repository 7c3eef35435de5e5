// Private to measure/: the three ways to fill a Measurement, whose source has been chosen. Each
// adds to its warnings and notes, and measure() copies those into the counts and the profile.
#pragma once

#include "measure/measure.h"

// In simulated.c.
bool measure_simulated(const MeasurePlan *plan, Measurement *measurement, GError **error);

// In counted.c: a native run, on counters or with only the clock.
bool measure_counted(const MeasurePlan *plan, Measurement *measurement, GError **error);

// In sampled.c.
bool measure_sampled(const MeasurePlan *plan, Measurement *measurement, GError **error);
