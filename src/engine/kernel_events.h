// Acts on the events of trace/kernel_event.h, in the L1 stage.
#pragma once

#include "engine/batch_filler.h"

// These return false if the event makes no sense. Where it must wait for other threads
// (memory_order.h), they set `is_held` in the filler instead of acting on it.
bool kernel_event_take_call(BatchFiller *filler, const void *payload);
bool kernel_event_take_change(BatchFiller *filler, const void *payload);
bool kernel_event_take_seen(BatchFiller *filler, uint64_t number);

// Attributes an exec that has succeeded to the program that made it.
void kernel_event_take_exec(BatchFiller *filler);
