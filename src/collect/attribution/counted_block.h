// What a ThreadCounter keeps of each block, so that its loops need not look at the Block.
#pragma once

#include "collect/common/code_map.h"

// All zero until the thread first runs the block.
typedef struct {
    uint64_t exits; // runs in the low half; in the high half, those that did not go straight on
    uint64_t work;
    uint32_t start; // the low half of the address
    uint16_t size_bytes;
    uint8_t branch;
    bool has_slot : 1; // it ends in a call or a return
    bool is_entry : 1;
    bool is_unpacked : 1; // it has too many accesses, which `packed` leaves out
    FunctionId function;
    FunctionId continues_in; // a segment goes on if the next block is in this function
    uint64_t packed;         // its static counts, at thread_counter.c's PACKED_ shifts
} CountedBlock;

static inline SimCounts static_counts(const Block *block, uint64_t runs) {
    SimCounts counts = {0};
    for (unsigned i = 0; i < block->instruction_count; i++)
        block_instruction_counts(block, i, runs, &counts);
    return counts;
}
