// Tells a sampled system what was there before the recording began, from /proc. The kernel sends
// records only of what changes.
#pragma once

#include "samples/system.h"

// The architecture and the kernel's modules.
void running_add_machine(SampledSystem *system);

// The threads and mappings of these processes (pid_t), or for NULL of all that can be seen.
void running_add_processes(SampledSystem *system, const GArray *processes, bool with_data);
