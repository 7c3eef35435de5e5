// Loops whose counts are known, in each architecture's assembly. The numbers given here hold
// on all. `iterations` is at least 1.
#pragma once

#include <stdint.h>

// Each iteration: 2 instructions, of which 1 is a branch that is taken.
void loop_empty(uint64_t iterations);

// Each iteration: 6 instructions and 4 branches (a call, a return, a jump and the loop's). All are
// taken, since some Arm cores count no others.
void loop_calls(uint64_t iterations);

// Each iteration has a branch on a pseudo-random bit.
void loop_coin(uint64_t iterations);

// Each iteration loads once from `zeros`, at a slot's number shifted left by `slot_bits`. It visits
// all of the `slot_mask + 1` slots, a power of two, in an order with no stride, and then again in
// the same order. Each load waits for the one before.
void loop_walk(uint64_t iterations, const void *zeros, uint64_t slot_mask, uint64_t slot_bits);

// Puts the address's line out of every cache.
void flush_cache_line(const void *address);
