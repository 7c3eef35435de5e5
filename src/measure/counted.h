// Runs the program natively, on counters or with only the clock.
#pragma once

#include "measure/measure.h"

// For measure(), which has chosen the count source. Fills the measurement, and adds to its warnings
// and notes.
bool measure_counted(const MeasurePlan *plan, Measurement *measurement, GError **error);
