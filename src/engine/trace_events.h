// Checks the events among a thread's records (trace/record.h), which the program may have
// overwritten, and acts on them.
#pragma once

#include "engine/batch_filler.h"

// Returns the end of the event at `start`, or NULL if that makes no sense. An exec ends the thread
// and sets `successor` to the reader that goes on with its slot, for the caller to start. An
// event that must wait for other threads is not taken: this then returns `start`.
const uint64_t *trace_event_take(BatchFiller *filler, const uint64_t *start, const uint64_t *end,
                                 ThreadReader **successor);
