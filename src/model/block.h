// A piece of straight-line code, as the models and the observers see it.
#pragma once

#include "isa/macro_op.h"
#include "model/event.h"
#include "trace/branch.h"

typedef struct {
    uint8_t size_bytes;
    // By the model's counting rules. Accesses whose number varies are attributed events instead.
    uint8_t loads, stores;
    bool is_uncounted; // by those rules it is a part of the next instruction
} BlockInstruction;

// Only a block's last instruction can be a branch. Blocks may overlap. Equal blocks of all
// processes are one Block, which never changes or moves during the run.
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

// Adds the static counts of `runs` runs of one instruction: those that follow from its code alone.
void block_instruction_counts(const Block *block, unsigned instruction, uint64_t runs,
                              SimCounts *counts);

// Writes a MacroOp for each instruction.
void block_decode(const Block *block, MacroOp ops[]);

// Divides the work of any number of runs among the block's instructions, with nothing left over.
void block_share_work(const Block *block, uint64_t centicycles, uint64_t shares[]);
