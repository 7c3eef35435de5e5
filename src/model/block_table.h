// Every block that any process has defined, once each, in the forms that the models read.
// Adding takes a lock; a block may be read without one by whoever has been given its number.
#pragma once

#include "model/block.h"
#include "model/memory_access.h"
#include "trace/definition.h"
#include "trace/record.h"

#include <stddef.h>

enum { BLOCK_TABLE_MAX_BLOCKS = 1 << 24 };

typedef enum {
    FLOW_BRANCHES = 1 << 0,
    FLOW_CONDITIONAL = 1 << 1,
    FLOW_INDIRECT = 1 << 2,
    FLOW_RETURNS = 1 << 3,
    FLOW_MOVES_STACK = 1 << 4, // a call or a return
} FlowKind;

// What the branch unit needs to know of a block. Addresses are cut to 32 bits.
typedef struct {
    uint32_t start, end;
    // Blocks that end in the same branch share this. It is 0 for a return, or no branch.
    uint32_t branch_number;
    uint8_t kind;                        // FlowKind
    uint8_t instructions, loads, stores; // the static counts of one run
} BlockFlow;

// A block's definition, taken apart. The caller has checked that it is consistent.
typedef struct {
    BlockDefinition block; // with a mapping number of the whole run
    const AccessDefinition *accesses;
    const uint8_t *instruction_bytes, *code;
} ParsedBlock;

// Everything about a block. A pointer to the Block is a pointer to this.
typedef struct {
    Block block;
    const AccessDefinition *accesses;
    uint8_t access_count, record_words;
    bool is_regular;            // access_is_regular() holds for all its accesses
    uint32_t unfinished_number; // for a string instruction: its twin that counts as no instruction
    const MacroOp *_Atomic ops; // NULL until block_table_ops() decodes them
} BlockDetail;

typedef struct BlockTable {
    CpuModel model;
    BlockFlow *flows; // by Block.number, as is the next
    const Block **blocks;
    struct BlockIndex *index;
} BlockTable;

BlockTable *block_table_new(const CpuModel *model);
void block_table_free(BlockTable *table);

// These return NULL if the table is full.
const Block *block_table_add(BlockTable *table, const ParsedBlock *parsed);
// The block's first instructions, with no branch.
const Block *block_table_add_prefix(BlockTable *table, const Block *whole, unsigned instructions);

// The block decoded for the pipeline, which is done when someone first asks.
const MacroOp *block_table_ops(BlockTable *table, const Block *block);

static inline const BlockDetail *block_detail(const Block *block) {
    return (const BlockDetail *)block;
}

// An address space's block ids: id N is Block.number numbers[N - 1].
typedef struct {
    const uint32_t *numbers;
    uint32_t count;
} BlockIds;

// NULL if the word is not the header of a known block's record.
static inline const Block *block_of_header(const BlockTable *table, BlockIds ids, uint64_t header) {
    uint64_t index = record_block_id(header) - 1;
    if (index >= ids.count) return NULL;
    const Block *block = table->blocks[ids.numbers[index]];
    return block_detail(block)->record_words == record_words(header) ? block : NULL;
}

// Whether the block's last access is to the stack slot of a return address.
static inline bool block_has_return_slot(const Block *block) {
    return block_detail(block)->access_count &&
           (block->branch == BRANCH_CALL || block->branch == BRANCH_INDIRECT_CALL ||
            block->branch == BRANCH_RETURN);
}

// A regular access is always one MemoryAccess, and its BlockInstruction counts it unless it is a
// prefetch. How many lines any other one uses is known only when it runs.
static inline bool access_is_regular(const AccessDefinition *access, const CpuModel *model) {
    return access->form == FORM_PLAIN && access->size_bytes <= model->line_bytes;
}

// Valgrind's rules leave out prefetches, and take a non-temporal store as any other.
static inline bool access_is_left_out(const AccessDefinition *access, const CpuModel *model) {
    return access_is_prefetch(access) && model->rules != RULES_HARDWARE;
}

// For a regular access.
static inline bool access_bypasses_caches(const AccessDefinition *access, const CpuModel *model) {
    return access->hint == HINT_NON_TEMPORAL_STORE && model->rules == RULES_HARDWARE;
}

// Where an access starts, in one run of its block.
static inline uint64_t access_base(const AccessDefinition *access, const uint64_t *record) {
    return access->offset + (access->word ? record[access->word] : 0);
}

// The ACCESS_IS_ flags of an access, by the model's counting rules.
uint64_t access_flags(const AccessDefinition *access, const CpuModel *model);

// Only the hardware's rules count a read-modify-write twice.
static inline bool access_counts_as_store(uint64_t flags, const CpuModel *model) {
    return (flags & ACCESS_IS_STORE) ||
           ((flags & ACCESS_IS_MODIFY) && model->rules == RULES_HARDWARE);
}

// Adding the word of the record that holds its base completes a regular access.
static inline MemoryAccess access_without_base(const AccessDefinition *access,
                                               const CpuModel *model) {
    return access_make(access->offset, model->line_bytes - access->size_bytes,
                       access_flags(access, model));
}
