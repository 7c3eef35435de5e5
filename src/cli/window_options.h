// -D, --control, --timeout and --sample: which part of a run is counted.
#pragma once

#include "measure/measure.h"

extern const GOptionEntry window_options[];

bool window_options_were_given(void);
bool window_options_sample(void);

// Checks them, and enters them in a plan that has its target.
bool window_options_read(MeasurePlan *plan, GError **error);
