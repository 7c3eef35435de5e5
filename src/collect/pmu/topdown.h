// The first level of the top-down method: what became of the slots in which a core could have
// started an operation. Each vendor counts that with other events.
//
//     g_autoptr(Topdown) topdown = topdown_new(all_cpus, error);
//     ... count topdown_events(topdown) as if -e had named them, giving `counts` ...
//     g_autoptr(GArray) breakdowns = topdown_breakdowns(topdown, counts);
#pragma once

#include "profile/counts.h"

typedef struct Topdown Topdown;

// Fails, with the reason as the error's message, if no core here has such events. `all_cpus` says
// that every CPU will be watched (-a), which older Intel cores with SMT need. Nothing is opened, so
// the kernel may still refuse the events.
Topdown *topdown_new(bool all_cpus, GError **error);
void topdown_free(Topdown *topdown);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Topdown, topdown_free)

// A list for hardware_events_parse(). Other events may follow it.
const char *topdown_events(const Topdown *topdown);

// A TopdownBreakdown for each kind of core on which all the events have a value and something ran.
// It may be empty; the events' Counts then have the reasons.
GArray *topdown_breakdowns(const Topdown *topdown, const Counts *counts);
