// Brings a shadow stack to the end of a batch whose call paths nobody wants.
//
// Nearly all calls of a batch return within it, and leave the stack as they found it. Their slots
// show that without a look at any block. So only these are followed: the returns from calls of
// earlier batches, and the calls that are still open at the end.
//
//     slot   0x9000                        ret           call
//            0x8f00   call  ret call  ret                      call  ret call
//            0x8e00      call ret                                            call
//                     \---- passed over ---/  ^            ^   \ passed /  ^   ^
#pragma once

#include "collect/attribution/counted_block.h"
#include "collect/attribution/shadow_stack.h"
#include "model/batch.h"

// A bit for each block of a batch that has a slot. Block N is bit 63 - N % 64 of word N / 64.
typedef struct {
    uint64_t words[BATCH_MAX_BLOCKS / 64];
} SlotBlocks;

// Whether the batch stays on one of the program's stacks, as far as its slots show. If not, it must
// be followed call by call, since a call that returns may have left a fiber somewhere else.
bool open_calls_suffice(const ShadowStack *stack, const uint64_t *slots, uint32_t slot_count);

// `states` has all the batch's blocks.
void open_calls_follow(ShadowStack *stack, const BatchResult *batch_result,
                       const CountedBlock *states, const SlotBlocks *slot_blocks);
