#include "model/block.h"

#include "base/address_hash.h"
#include "trace/definition.h"

void block_instruction_counts(const Block *block, unsigned instruction, uint64_t runs,
                              SimCounts *counts) {
    if (!block->unfinished && !block->instructions[instruction].is_uncounted)
        counts->of[SIM_INSTRUCTIONS] += runs;
    counts->of[SIM_LOADS] += runs * block->instructions[instruction].loads;
    counts->of[SIM_STORES] += runs * block->instructions[instruction].stores;
    if (instruction + 1 != block->instruction_count || block->branch == BRANCH_NONE) return;
    counts->of[SIM_BRANCHES] += runs;
    if (block->branch == BRANCH_CONDITIONAL) counts->of[SIM_CONDITIONALS] += runs;
    if (branch_is_indirect(block->branch)) counts->of[SIM_INDIRECTS] += runs;
    if (block->branch == BRANCH_RETURN) counts->of[SIM_RETURNS] += runs;
}

typedef struct {
    uint64_t key;
    MacroOp op;
} CachedOp;

// Most instructions of a program are repeats of a few thousand short ones, and decoding takes long.
static MacroOp decode_with_cache(const uint8_t *code, size_t size_bytes, const MacroOp *before) {
    enum { CACHE_BITS = 12, MOST_BYTES = 7 };
    static _Thread_local CachedOp cache[1 << CACHE_BITS];
    if (size_bytes > MOST_BYTES) return macro_op_decode(code, size_bytes, before).op;
    // The result depends on the instruction before only through this flag.
    uint64_t key = 2 * size_bytes + (before && before->flags & OP_CAN_FUSE);
    for (size_t i = 0; i < size_bytes; i++) key |= (uint64_t)code[i] << 8 * (i + 1);
    const uint32_t hash = address_hash((uint32_t)(key >> 32)) + (uint32_t)key;
    CachedOp *entry = &cache[address_hash_index(hash, CACHE_BITS)];
    if (entry->key != key) entry->op = macro_op_decode(code, size_bytes, before).op;
    entry->key = key;
    return entry->op;
}

void block_decode(const Block *block, MacroOp ops[]) {
    for (unsigned i = 0, offset = 0; i < block->instruction_count; i++) {
        size_t size_bytes = block->instructions[i].size_bytes;
        ops[i] = decode_with_cache(block->code + offset, size_bytes, i ? &ops[i - 1] : NULL);
        offset += block->instructions[i].size_bytes;
    }
}

// Slow instructions get more weight, by their usual latency in cycles, and a load gets one more.
static void weigh_instructions(const Block *block, unsigned weights[]) {
    static const uint8_t slow[OP_KINDS] = {
        [OP_MULTIPLY] = 2,      [OP_DIVIDE] = 25,        [OP_CONVERT] = 4,
        [OP_WORD_MULTIPLY] = 4, [OP_FLOAT_ADD] = 3,      [OP_FLOAT_MULTIPLY] = 3,
        [OP_MULTIPLY_ADD] = 4,  [OP_SINGLE_DIVIDE] = 15, [OP_FLOAT_DIVIDE] = 20,
        [OP_SQUARE_ROOT] = 30,  [OP_GATHER] = 30,        [OP_TRANSCENDENTAL] = 150,
        [OP_LOCKED] = 50,       [OP_STRING] = 50,        [OP_FENCE] = 150,
        [OP_SYSCALL] = 255,
    };
    MacroOp ops[BLOCK_MAX_INSTRUCTIONS];
    block_decode(block, ops);
    for (unsigned i = 0; i < block->instruction_count; i++)
        weights[i] += slow[ops[i].kind] + (ops[i].flags & OP_LOADS ? 1U : 0U);
}

void block_share_work(const Block *block, uint64_t centicycles, uint64_t shares[]) {
    // Most blocks of a profile have run too little for their shares to show, and decoding is slow.
    enum { WORTH_DECODING_CYCLES = 10000 };
    unsigned weights[BLOCK_MAX_INSTRUCTIONS], weight_left = 0;
    for (unsigned i = 0; i < block->instruction_count; i++) weights[i] = 1;
    if (centicycles >= 100 * WORTH_DECODING_CYCLES) weigh_instructions(block, weights);
    for (unsigned i = 0; i < block->instruction_count; i++) weight_left += weights[i];
    for (unsigned i = 0; i < block->instruction_count; weight_left -= weights[i++]) {
        shares[i] = (uint64_t)((unsigned __int128)centicycles * weights[i] / weight_left);
        centicycles -= shares[i];
    }
}
