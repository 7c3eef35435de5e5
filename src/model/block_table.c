#include "model/block_table.h"

#include "base/numbers.h"
#include "base/pages.h"
#include "model/block_capacity.h"

#include <glib.h>
#include <string.h>

enum { STORE_CHUNK_BYTES = 1 << 20 };

// Blocks are chained by where they end, so one search finds both an equal block and a block with
// the same branch. A program may write any number of versions of its code to one place, so only the
// first with each extent and kind of branch is chained. The others are found by their contents.
typedef struct BlockIndex {
    GMutex lock;
    uint32_t count, branch_count;
    uint32_t *buckets, *next; // each link is a Block.number plus 1, or 0 at the end of a chain
    GHashTable *versions;     // hash_contents() -> a link, which `next` continues
    GPtrArray *chunks;        // of memory for store(), which never moves
    char *free_start, *free_end;
} BlockIndex;

// A chain is chosen by the address itself, so that neighbouring blocks use the same page of
// buckets. Few blocks are shorter than a bucket. Each 8 MiB starts at another bucket, so that
// blocks at the same place in their pages do not crowd into a few.
enum { BUCKETS = 1 << 21, BUCKET_BYTES = 4, WINDOW_STEP = 40503 };

BlockTable *block_table_new(const CpuModel *model) {
    BlockTable *table = g_new0(BlockTable, 1);
    table->model = *model;
    table->flows = pages_new(block_capacity() * sizeof(BlockFlow));
    pages_want_huge(table->flows, block_capacity() * sizeof(BlockFlow));
    table->blocks = pages_new(block_capacity() * sizeof(Block *));
    BlockIndex *index = table->index = g_new0(BlockIndex, 1);
    g_mutex_init(&index->lock);
    index->buckets = pages_new(BUCKETS * sizeof(uint32_t));
    index->next = pages_new(block_capacity() * sizeof(uint32_t));
    index->versions = g_hash_table_new(NULL, NULL);
    index->chunks = g_ptr_array_new_with_free_func(g_free);
    return table;
}

void block_table_free(BlockTable *table) {
    if (!table) return;
    pages_free(table->flows, block_capacity() * sizeof(BlockFlow));
    pages_free(table->blocks, block_capacity() * sizeof(Block *));
    pages_free(table->index->buckets, BUCKETS * sizeof(uint32_t));
    pages_free(table->index->next, block_capacity() * sizeof(uint32_t));
    g_hash_table_unref(table->index->versions);
    g_ptr_array_unref(table->index->chunks);
    g_mutex_clear(&table->index->lock);
    g_free(table->index);
    g_free(table);
}

uint64_t access_flags(const AccessDefinition *access, const CpuModel *model) {
    if (access->kind == ACCESS_STORE ||
        (access->kind == ACCESS_MODIFY && model->rules == RULES_CALLGRIND))
        return ACCESS_IS_DATA | ACCESS_IS_STORE;
    return ACCESS_IS_DATA | (access->kind == ACCESS_MODIFY ? ACCESS_IS_MODIFY : 0);
}

// Returns a lasting copy, aligned to a word. The caller holds the lock.
static void *store(BlockIndex *index, const void *data, size_t size_bytes) {
    g_assert(size_bytes <= STORE_CHUNK_BYTES);
    size_t rounded = (size_bytes + 7) & ~(size_t)7;
    if (!index->free_start || rounded > (size_t)(index->free_end - index->free_start)) {
        index->free_start = g_malloc(STORE_CHUNK_BYTES);
        index->free_end = index->free_start + STORE_CHUNK_BYTES;
        g_ptr_array_add(index->chunks, index->free_start);
    }
    index->free_start += rounded;
    return memcpy(index->free_start - rounded, data, size_bytes);
}

static bool is_same(const BlockDetail *known, const ParsedBlock *parsed, bool unfinished) {
    const Block *block = &known->block;
    const BlockDefinition *wanted = &parsed->block;
    return block->address == wanted->address && block->mapping == wanted->mapping &&
           block->branch == wanted->branch && block->unfinished == unfinished &&
           known->record_words == wanted->record_words &&
           known->access_count == wanted->access_count &&
           memcmp(block->code, parsed->code, wanted->size_bytes) == 0 &&
           memcmp(known->accesses, parsed->accesses,
                  wanted->access_count * sizeof(AccessDefinition)) == 0;
}

// To Valgrind a client request is one instruction. It always ends a block.
static void join_request(const ParsedBlock *parsed, BlockInstruction *instructions) {
    const BlockDefinition *block = &parsed->block;
    for (unsigned i = 1; i <= block->request_prefix_count; i++)
        instructions[block->instruction_count - 1 - i].is_uncounted = true;
}

static BlockDetail *store_block(BlockTable *table, const ParsedBlock *parsed, bool unfinished) {
    const BlockDefinition *definition = &parsed->block;
    g_assert(definition->instruction_count <= BLOCK_MAX_INSTRUCTIONS);
    g_assert(definition->access_count <= BLOCK_MAX_ACCESSES);
    g_assert(definition->size_bytes <= BLOCK_MAX_BYTES);
    BlockInstruction instructions[BLOCK_MAX_INSTRUCTIONS];
    for (unsigned i = 0; i < definition->instruction_count; i++)
        instructions[i] = (BlockInstruction){.size_bytes = parsed->instruction_bytes[i]};
    if (table->model.rules != RULES_HARDWARE) join_request(parsed, instructions);
    bool is_regular = true;
    for (unsigned i = 0; i < definition->access_count; i++) {
        const AccessDefinition *access = &parsed->accesses[i];
        if (!access_is_regular(access, &table->model)) {
            is_regular = false;
            continue;
        }
        if (access_is_prefetch(access)) continue;
        uint64_t flags = access_flags(access, &table->model);
        if (!(flags & ACCESS_IS_STORE)) instructions[access->instruction].loads++;
        if (access_counts_as_store(flags, &table->model))
            instructions[access->instruction].stores++;
    }
    BlockIndex *index = table->index;
    BlockDetail *detail = store(index, &(BlockDetail){0}, sizeof(BlockDetail));
    detail->block = (Block){
        .address = definition->address,
        .number = index->count,
        .mapping = definition->mapping,
        .size_bytes = definition->size_bytes,
        .instruction_count = definition->instruction_count,
        .branch = definition->branch,
        .unfinished = unfinished,
    };
    detail->block.instructions =
        store(index, instructions, definition->instruction_count * sizeof *instructions);
    detail->block.code = store(index, parsed->code, definition->size_bytes);
    detail->accesses =
        store(index, parsed->accesses, definition->access_count * sizeof(AccessDefinition));
    detail->access_count = definition->access_count;
    detail->record_words = definition->record_words;
    detail->is_regular = is_regular;
    return detail;
}

static BlockFlow flow_of(const Block *block, uint32_t branch_number) {
    static const uint8_t kinds[BRANCH_KIND_COUNT] = {
        [BRANCH_CONDITIONAL] = FLOW_BRANCHES | FLOW_CONDITIONAL,
        [BRANCH_JUMP] = FLOW_BRANCHES,
        [BRANCH_CALL] = FLOW_BRANCHES | FLOW_MOVES_STACK,
        [BRANCH_INDIRECT_JUMP] = FLOW_BRANCHES | FLOW_INDIRECT,
        [BRANCH_INDIRECT_CALL] = FLOW_BRANCHES | FLOW_INDIRECT | FLOW_MOVES_STACK,
        [BRANCH_RETURN] = FLOW_BRANCHES | FLOW_RETURNS | FLOW_MOVES_STACK,
    };
    SimCounts counts = {0};
    for (unsigned i = 0; i < block->instruction_count; i++)
        block_instruction_counts(block, i, 1, &counts);
    return (BlockFlow){
        .start = (uint32_t)block->address,
        .end = (uint32_t)block->address + block->size_bytes,
        .branch_number = branch_number,
        .kind = kinds[block->branch],
        .instructions = (uint8_t)counts.of[SIM_INSTRUCTIONS],
        .loads = (uint8_t)counts.of[SIM_LOADS],
        .stores = (uint8_t)counts.of[SIM_STORES],
    };
}

static void *hash_contents(const ParsedBlock *parsed) {
    uint64_t hash =
        (parsed->block.address * HASH_MULTIPLIER + parsed->block.mapping) * HASH_MULTIPLIER;
    for (unsigned i = 0; i < parsed->block.size_bytes; i++)
        hash = ((hash ^ hash >> 32) + parsed->code[i]) * HASH_MULTIPLIER;
    return GUINT_TO_POINTER((guint)(hash >> 32));
}

// The caller holds the lock.
static const Block *add(BlockTable *table, const ParsedBlock *parsed, bool unfinished) {
    BlockIndex *index = table->index;
    const BlockDefinition *definition = &parsed->block;
    uint64_t end = definition->address + definition->size_bytes;
    uint64_t position = end / BUCKET_BYTES;
    uint32_t *bucket = &index->buckets[(position + position / BUCKETS * WINDOW_STEP) % BUCKETS];
    uint32_t branch_number = 0;
    bool is_version = false;
    for (uint32_t link = *bucket; link; link = index->next[link - 1]) {
        const Block *known = table->blocks[link - 1];
        if (known->address + known->size_bytes != end) continue;
        if (is_same(block_detail(known), parsed, unfinished)) return known;
        if (known->branch != definition->branch) continue;
        branch_number = table->flows[known->number].branch_number;
        is_version |= known->address == definition->address;
    }
    void *hash = is_version ? hash_contents(parsed) : NULL;
    for (uint32_t link = is_version ? GPOINTER_TO_UINT(g_hash_table_lookup(index->versions, hash))
                                    : 0;
         link; link = index->next[link - 1]) {
        const Block *known = table->blocks[link - 1];
        if (known->size_bytes == definition->size_bytes &&
            is_same(block_detail(known), parsed, unfinished))
            return known;
    }
    uint32_t unfinished_number = 0;
    if (!unfinished && definition->access_count && parsed->accesses[0].form == FORM_STRING) {
        const Block *twin = add(table, parsed, true);
        if (!twin) return NULL;
        unfinished_number = twin->number;
    }
    if (index->count == block_capacity()) return NULL;
    if (!branch_number && definition->branch != BRANCH_NONE && definition->branch != BRANCH_RETURN)
        branch_number = ++index->branch_count;

    BlockDetail *detail = store_block(table, parsed, unfinished);
    uint32_t number = index->count++;
    detail->unfinished_number = unfinished ? number : unfinished_number;
    table->blocks[number] = &detail->block;
    table->flows[number] = flow_of(&detail->block, branch_number);

    if (is_version) {
        index->next[number] = GPOINTER_TO_UINT(g_hash_table_lookup(index->versions, hash));
        g_hash_table_insert(index->versions, hash, GUINT_TO_POINTER(number + 1));
    } else {
        index->next[number] = *bucket;
        *bucket = number + 1;
    }
    return &detail->block;
}

const Block *block_table_add(BlockTable *table, const ParsedBlock *parsed) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&table->index->lock);
    return add(table, parsed, false);
}

const Block *block_table_add_prefix(BlockTable *table, const Block *whole, unsigned instructions) {
    const BlockDetail *detail = block_detail(whole);
    g_assert(instructions <= whole->instruction_count);
    uint8_t instruction_bytes[BLOCK_MAX_INSTRUCTIONS];
    ParsedBlock parsed = {
        .block = {.address = whole->address,
                  .mapping = whole->mapping,
                  .instruction_count = (uint8_t)instructions,
                  .record_words = detail->record_words},
        .accesses = detail->accesses,
        .instruction_bytes = instruction_bytes,
        .code = whole->code,
    };
    for (unsigned i = 0; i < instructions; i++) {
        instruction_bytes[i] = whole->instructions[i].size_bytes;
        parsed.block.size_bytes = (uint16_t)(parsed.block.size_bytes + instruction_bytes[i]);
    }
    while (parsed.block.access_count < detail->access_count &&
           detail->accesses[parsed.block.access_count].instruction < instructions)
        parsed.block.access_count++;
    return block_table_add(table, &parsed);
}

const MacroOp *block_table_ops(BlockTable *table, const Block *block) {
    BlockDetail *detail = (BlockDetail *)block;
    const MacroOp *known = detail->ops;
    if (known) return known;
    MacroOp ops[BLOCK_MAX_INSTRUCTIONS];
    block_decode(block, ops); // outside the lock; two threads may both do it, harmlessly
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&table->index->lock);
    known = store(table->index, ops, block->instruction_count * sizeof *ops);
    detail->ops = known;
    return known;
}
