// The last lines of Cachegrind's and Callgrind's logs,
// in Valgrind's layout and without its ==PID== prefix, for the scripts that read them.
#pragma once

#include "model/event.h"
#include "recorder/tools/valgrind/protocol.h"

#include <glib.h>

// `events` are those simulated, ending with SIM_NONE.
void valgrind_summary(GString *out, ValgrindTool tool, const SimEvent *events,
                      const SimCounts *counts);
