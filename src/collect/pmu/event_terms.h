// Events that are written with terms: pmu/term=value,.../ and name/period=N/.
#pragma once

#include "collect/pmu/event.h"

// Applies terms such as "event=0x3c,edge,name=busy" to the event and one of its encodings.
bool event_terms_apply(const char *terms, HardwareEvent *event, EventEncoding *encoding,
                       GError **error);

// The resolvers of event_names.h for PMUs. `head` is for pmu_matches().
bool pmu_terms_resolve(const char *head, const char *terms, HardwareEvent *event, GError **error);

// A name that PMUs list in /sys. It means the cores' event if they have one.
bool pmu_event_resolve(const char *name, HardwareEvent *event, GError **error);
