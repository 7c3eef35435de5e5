// The lines of code that a block fetches, under either layout, as the JIT needs to know them.
#pragma once

#include "model/jit/code_writer.h"

// The most that the real layout can give. A block with more is left to the interpreter.
enum { JIT_MAX_FETCHES = BLOCK_MAX_BYTES / CPU_MIN_LINE_BYTES + 2 };

// In order. An instruction that stays in the line of the one before it makes no fetch.
typedef struct {
    unsigned count;
    uint64_t lines[BLOCK_MAX_INSTRUCTIONS]; // their addresses
    uint8_t instructions[BLOCK_MAX_INSTRUCTIONS];
} BlockFetches;

// Under the neutral layout these give the block its place, so it must have run or be the next to.
BlockFetches block_fetches(const JitTarget *target, const Block *block);
uint64_t block_first_line(const JitTarget *target, const Block *block);
uint64_t block_last_line(const JitTarget *target, const Block *block);
bool block_has_too_many_fetches(const JitTarget *target, const Block *block);
