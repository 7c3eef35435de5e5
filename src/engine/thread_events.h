// Acts on the events of trace/thread_event.h, in the L1 stage.
#pragma once

#include "engine/batch_filler.h"
#include "trace/thread_event.h"

// Makes the reader's thread the first of a group, unless its address space has one, or the run
// simulates nothing that cores share.
void thread_events_found_group(BatchFiller *filler);

// These return false if the event makes no sense. Where a slice must wait for earlier ones, this
// sets `is_held` in the filler instead of acting on it.
bool thread_event_take_sync(BatchFiller *filler, const void *payload);
bool thread_event_take_slice(BatchFiller *filler, const void *payload);
// `payload` is where it lies in the ring, after the records that led to the wait.
void thread_event_order_spin(BatchFiller *filler, const uint64_t *payload);
