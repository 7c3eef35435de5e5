// What --sample=PERCENT means: the lengths of a sample's parts (trace/mode.h).
#pragma once

#include "trace/mode.h"

#include <glib.h>

#define SAMPLE_DEFAULT_PERCENT 5.0

// Reads a share such as "5", "2.5" or "5%".
bool sample_percent_parse(const char *text, double *percent, GError **error);

// A share of 0 or 100 gives no sample.
bool sample_plan_for(double percent, SamplePlan *plan, GError **error);
