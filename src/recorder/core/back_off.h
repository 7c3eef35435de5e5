// Keeps a thread that busy-waits from burning a processor of the host. It first yields, and then
// sleeps for a share of the time that it has waited, so that a short wait ends promptly.
//
// Many such loops end by themselves after some number of rounds. So between two sleeps the thread
// runs for a fixed share of the last one, and a loop is slowed by no more than a constant factor.
#pragma once

#include "recorder/core/ring.h"
#include "recorder/core/spin_state.h"

// Counts a round and returns true, unless back_off_is_due() must be asked. It never blocks.
bool back_off_skips_round(BackOff *state);
// Counts a round, and returns whether back_off() is to follow it.
bool back_off_is_due(BackOff *state);
// Publishes the ring, whose last record must be an event, and yields or sleeps. `is_gentle` is for
// a loop whose rounds take almost no time natively, so that it may be meant to run very many.
void back_off(BackOff *state, Ring *ring, bool is_gentle);
