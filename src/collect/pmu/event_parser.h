// Reads the events of -e. docs/counters.md has the spellings.
#pragma once

#include "collect/pmu/event.h"

// The HardwareEvents of a list such as "cycles:u,{branches,branch-misses},cpu/event=0x3c/k", in
// order and each name once. A name that nothing knows is an error; one that this machine cannot
// count is not.
GPtrArray *hardware_events_parse(const char *list, GError **error);
