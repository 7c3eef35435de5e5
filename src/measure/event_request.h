// The events that a user asks for with -e, in perf's spellings.
#pragma once

#include "model/event.h"

#include <glib.h>

typedef struct {
    char *name;              // as typed, modifier included: results are labelled with it
    SimEvent event;          // SIM_NONE for one of perf's events that no simulation has
    const char *unavailable; // why there will be no value, or NULL
} EventRequest;

// Parses a list such as "cpu-cycles:u,{branches,branch-misses}" into EventRequests, in order and
// each name once. NULL stands for every simulated event.
GArray *event_requests_parse(const char *list, const CpuModel *model, GError **error);

// What must be simulated to count them.
SimNeeds event_requests_needs(const GArray *requests);
