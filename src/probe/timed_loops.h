// The loops that the probe times, in each architecture's assembly. `iterations` is at least 1.
#pragma once

#include <stdint.h>

// Each iteration adds a register to another this often, which takes one cycle each time. A constant
// would not do: some cores add those while they rename registers.
#define LOOP_CHAIN_LENGTH 100
void loop_add_chain(uint64_t iterations);

// Each iteration follows one pointer. Returns where it stopped.
void *loop_chase(uint64_t iterations, void *start);

// Each iteration is a pass that increments `count` 32-bit integers, `stride_bytes` apart. An
// increment is 4 instructions on x86-64.
void loop_stride(uint64_t iterations, void *array, uint64_t count, uint64_t stride_bytes);

// Each iteration loads the next byte, and branches on whether the one from four iterations before
// was 0. So a misprediction does not also wait for a load. Each outcome has its own end of the
// loop: with a shared one, some layouts hash both into the same history.
void loop_pattern(uint64_t iterations, const uint8_t *bytes);

// The same passes as loop_stride(), but each access only loads. `count` is a multiple of 4, or is
// rounded down to one; it is at least 4.
void loop_stride_loads(uint64_t iterations, void *array, uint64_t count, uint64_t stride_bytes);

// Each iteration loads the word at `base` plus the next offset. In the first loop each address
// waits for the word before, which must be 0.
void loop_dependent_loads(uint64_t iterations, const uint32_t *offsets, const void *base);
void loop_independent_loads(uint64_t iterations, const uint32_t *offsets, const void *base);

// Each iteration starts to remove one line from every cache.
void loop_flush(uint64_t iterations, const void *first, uint64_t stride_bytes);
void wait_for_flushes(void);
