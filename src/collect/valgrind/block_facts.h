// What Callgrind's options make of each block that one thread runs, worked out when it first does.
#pragma once

#include "collect/common/code_map.h"
#include "collect/valgrind/valgrind_mode.h"

enum {
    FACT_DUMPS_BEFORE = 1 << 0, // these three only at a function's entry
    FACT_DUMPS_AFTER = 1 << 1,
    FACT_ZEROES_BEFORE = 1 << 2,
    FACT_IS_ENTRY = 1 << 3,
    FACT_IS_SKIPPED = 1 << 4,
    FACT_BINDS_LAZILY =
        1 << 5, // in the loader, which ends with a jump to the function it has found
};

typedef struct {
    FunctionId function; // 0 until it is known
    uint16_t loads, stores;
    uint8_t instructions, branch, flags;
} BlockFacts;

typedef struct {
    const ValgrindMode *mode;
    CodeMap *code;
    GArray *facts; // by Block.number
} BlockFactsTable;

BlockFactsTable block_facts_new(const ValgrindMode *mode, CodeMap *code);
void block_facts_clear(BlockFactsTable *table);

BlockFacts block_facts_find(BlockFactsTable *table, const Block *block);

static inline BlockFacts block_facts_at(BlockFactsTable *table, const BatchResult *batch,
                                        uint32_t position) {
    const uint32_t number = batch->blocks[position];
    if (number < table->facts->len && g_array_index(table->facts, BlockFacts, number).function)
        return g_array_index(table->facts, BlockFacts, number);
    return block_facts_find(table, batch->table[number]);
}

// The caller frees it.
char *block_facts_function_name(const BlockFactsTable *table, FunctionId function);
