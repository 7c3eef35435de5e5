// A probe's results as JSON, which docs/json.md describes.
#pragma once

#include "probe/probe.h"

// `saved` is NULL, or the changes that were saved.
void probe_json(GString *out, const Probe *probe, const char *saved);
