// What `record` and `top` share when they sample: their options.
#pragma once

#include "collect/pmu/sampling/settings.h"

extern const GOptionEntry sample_options[]; // -F, --strict-freq, -c, -m

// One of them that was given, or NULL.
const char *sample_options_given(void);

// Sets the rate and the size of the buffers.
bool sample_options_read(SampleSettings *settings, GError **error);

// A value of --call-graph.
bool sample_options_read_call_paths(const char *text, SampleSettings *settings, GError **error);
