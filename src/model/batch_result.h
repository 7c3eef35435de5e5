// What the simulation tells its observers: which blocks one thread ran, and what they missed.
//
// An instruction's counts have three parts: its static counts (block_instruction_counts) times the
// runs of its blocks, its share of their work (block_share_work), and its attributed events. Summed
// over every batch, they equal the run's totals exactly.
#pragma once

#include "model/block.h"

// Something that one run of one instruction added: a miss, the cycles that it cost, the second line
// of an access, or the accesses and iterations of a string or gather instruction.
typedef struct {
    uint16_t position; // in BatchResult.blocks
    uint8_t instruction;
    uint8_t event; // a primary SimEvent
    uint32_t count;
} AttributedEvent;

typedef struct {
    const Block *const *table; // by Block.number; valid for the whole run
    const uint32_t *blocks;    // Block.number of each block run, in order
    uint32_t block_count;
    // Where the last block went. The others went to the start of the next one.
    uint64_t next_address;
    // For each block that ends in a call or a return, in order: the address of the stack slot with
    // the return address. Present if an observer asks for it.
    const uint64_t *return_slots;
    const AttributedEvent *events; // in no order
    uint32_t event_count;
    const uint32_t *work; // of each block run, in hundredths of a cycle; zeros without NEED_TIMING
} BatchResult;
