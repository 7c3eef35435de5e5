// Keeps a thread that busy-waits from burning a processor of the host. It first yields, and then
// sleeps for a share of the time that it has waited, so that a short wait ends promptly.
//
// Many such loops end by themselves after some number of rounds. So between two sleeps the thread
// runs for a fixed share of the last one, and a loop is slowed by no more than a constant factor.
#pragma once

#include "recorder/core/thread.h"

// Counts a round and returns true, unless back_off_is_due() must be asked. It never blocks.
bool back_off_skips_round(BackOff *state);
// Counts a round, and returns whether back_off() is to follow it.
bool back_off_is_due(BackOff *state);
// Publishes the trace, which must end in an event, and yields or sleeps. It may take the lock.
void back_off(Thread *thread);
