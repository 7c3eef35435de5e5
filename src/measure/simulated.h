// Runs the program in the simulator, for counts or for a profile.
#pragma once

#include "measure/measure.h"

// For measure(), which has chosen the count source. Fills the measurement, and adds to its warnings
// and notes.
bool measure_simulated(const MeasurePlan *plan, Measurement *measurement, GError **error);
