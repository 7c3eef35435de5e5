// The rule behind --source, and the events of -e as the chosen source wants them.
#pragma once

#include "collect/pmu/event.h"
#include "measure/event_request.h"

typedef enum { SOURCE_AUTO, SOURCE_HARDWARE, SOURCE_SIMULATED } Source;

// NULL stands for auto.
bool source_parse(const char *name, Source *source, GError **error);

// The same, where `simulator` and `hardware` are options that need the one or the other, or NULL.
bool source_settle(const char *name, const char *simulator, const char *hardware, Source *source,
                   GError **error);

// What `auto` takes for the events of -e, which have been probed; NULL if there is no -e. The
// caller frees the reason, which can follow "because".
Source source_choose(const GPtrArray *events, const CpuModel *model, char **reason);

// As event_requests_parse(), but an event that only counters have gets a reason, not an error.
GArray *source_simulated_events(const char *list, const CpuModel *model, GError **error);
