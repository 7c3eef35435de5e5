// Where counts come from: the rule behind --source, and the events of -e in the form that the
// chosen count source needs.
#pragma once

#include "collect/pmu/event.h"
#include "measure/event_request.h"

typedef enum { SOURCE_AUTO, SOURCE_HARDWARE, SOURCE_SIMULATED } CountSource;

// NULL stands for auto.
bool count_source_parse(const char *name, CountSource *source, GError **error);

// The same, but other options may settle it: `simulator` and `hardware` each name a given option
// that needs that count source, or are NULL. A conflict is an error.
bool count_source_settle(const char *name, const char *simulator, const char *hardware,
                         CountSource *source, GError **error);

// What `auto` takes for the events of -e, which have been tried; NULL if there is no -e. The
// caller frees the reason, which can follow "because".
CountSource count_source_choose(const GPtrArray *events, const CpuModel *model, char **reason);

// As event_requests_parse(), but an event that only counters have gets a reason, not an error.
GArray *count_source_simulated_events(const char *list, const CpuModel *model, GError **error);
