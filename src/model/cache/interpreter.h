// Runs any block through the first level, one access at a time, by reading its definition.
//
// It takes what compiled code does not: blocks that are not hot, those that a signal cut short, and
// those with irregular accesses. It also defines what compiled code must do.
#pragma once

#include "model/block_table.h"
#include "model/cache/first_level_lookup.h"

// A string instruction is taken in parts, of at most this many lines of each operand.
enum { STRING_PART_LINES = 256 };

typedef struct {
    const CpuModel *model;
    FirstLevel *first;
    const FirstLevelLookups *lookups;
    uint64_t string_lines_done; // of a string instruction that is taken in parts; 0 at first
} BlockInterpreter;

// Adds one run of the block to a batch that is not full. Returns false if that was only a part of a
// long string instruction, and the same record must be given again.
bool interpreter_take_block(BlockInterpreter *interpreter, const Block *block,
                            const uint64_t *record, Batch *batch);
