// Tells a stream what was there before the recording, of which the kernel sends no records.
#pragma once

#include "format/perf/stream.h"

// The architecture and the kernel's modules.
void running_add_machine(PerfStream *stream);

// The threads and mappings of these processes (pid_t), or for NULL of all that can be seen.
void running_add_processes(PerfStream *stream, const GArray *processes, bool with_data);

// As text for people, or NULL. The caller frees it.
char *running_processor_name(void);
