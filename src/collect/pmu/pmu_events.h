// The resolvers (event.h) for the events that PMUs define in /sys.
#pragma once

#include "collect/pmu/event.h"

// For HEAD/TERMS/, on every PMU that pmu_matches() takes `head` for.
bool pmu_terms_resolve(const char *head, const char *text, HardwareEvent *event, GError **error);

// For a bare name that PMUs list. It means the cores' event if they have one.
bool pmu_event_resolve(const char *name, HardwareEvent *event, GError **error);
