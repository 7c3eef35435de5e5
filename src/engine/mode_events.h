// The L1 stage's part in a run that switches modes (trace/mode.h). A function that returns false
// has found an event that makes no sense.
#pragma once

#include "engine/batch_filler.h"

bool mode_event_take(BatchFiller *filler, const EventHeader *header, const void *payload);
bool mode_event_take_calls(BatchFiller *filler, const void *payload, size_t size_bytes);

// Answers ASK_TO_FIND_PAGES.
void mode_event_find_pages(BatchFiller *filler);
