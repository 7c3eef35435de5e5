// Prints what the recorder has to say under MISSCOPE_DEBUG (trace/log.h). A thread's lines keep
// their order, but their time is when the host read them, so those of two threads may be out of
// order.
#pragma once

#include "trace/arena.h"

#include <stddef.h>

// Takes the payload of an EVENT_LOG. Returns false if the program has overwritten it.
bool recorder_log_print(const void *payload, size_t size_bytes);

// Adds the recorders' statistics to the totals, at the end of a run.
void recorder_log_add_statistics(const ArenaHeader *header);
