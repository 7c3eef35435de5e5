// What the simulation tells its observers: which blocks one thread ran, and what they missed.
//
// An instruction's counts are its static counts (block_instruction_counts) times the runs of its
// blocks, plus its share of their work (block_share_work), plus its charges. Summed over every
// batch, they equal the run's totals exactly.
#pragma once

#include "isa/macro_op.h"
#include "model/event.h"
#include "trace/branch.h"

typedef struct {
    uint8_t size_bytes;
    uint8_t loads, stores; // by the model's counting rules; those that vary come as charges
    bool is_uncounted;     // by those rules it is a part of the next instruction
} BlockInstruction;

// Straight-line code; only its last instruction can be a branch. Blocks may overlap. Equal blocks
// of all processes are one Block, which never changes or moves during the run.
typedef struct {
    uint64_t address;
    uint32_t number;  // dense, from 0
    uint32_t mapping; // the number of the SimMapping that held the code
    uint16_t size_bytes;
    uint8_t instruction_count;
    uint8_t branch;  // BranchKind
    bool unfinished; // a part of a string instruction's work, which counts as no instruction
    const BlockInstruction *instructions;
    const uint8_t *code;
} Block;

// Adds what `runs` runs of one instruction of the block count, before any charge.
void block_instruction_counts(const Block *block, unsigned instruction, uint64_t runs,
                              SimCounts *counts);

void block_decode(const Block *block, MacroOp ops[]);

// Divides the work of any number of runs among the block's instructions, with nothing left over.
void block_share_work(const Block *block, uint64_t centicycles, uint64_t shares[]);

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
