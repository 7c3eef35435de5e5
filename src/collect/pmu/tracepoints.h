// The kernel's tracepoints by name, from tracefs.
#pragma once

#include "collect/pmu/event.h"

// The names "subsystem:event" that match a glob pattern. If tracefs cannot be read there are none,
// and `unavailable` and `remedy` get the reason.
GStrv tracepoints_matching(const char *pattern, const char **unavailable, const char **remedy);

// Their resolver (event.h).
bool tracepoint_resolve(const char *name, HardwareEvent *event);
