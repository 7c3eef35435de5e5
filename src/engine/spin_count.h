// Counts the instructions of each EVENT_SPIN as `spin-instructions`.
//
// They are charged to the instruction before the event, which is the one that waits. If its batch
// has been sent, they are kept for the instruction that runs next. What is left when the thread
// ends is added only to its total, and that is all of them if blocks are not recorded.
#pragma once

#include "engine/batch_filler.h"

void spin_count_take(BatchFiller *filler, const void *payload);
// The batch is not full, and is about to get another block.
void spin_count_charge_next_block(BatchFiller *filler);
