#include "collect/patterns/rebuilt_code.h"

#include "isa/x86_64/prefetch_code.h"

#include <string.h>

struct RebuiltCode {
    BlockTable *table;
    Sites *sites;
    const GArray *prefetched;
    GPtrArray *pieces;         // by the original's Block.number: a GArray, or NULL
    GPtrArray *sites_of_piece; // by the piece's: a site for each instruction
};

// A piece while it grows.
typedef struct {
    BlockDefinition block;
    BlockPiece piece;
    AccessDefinition accesses[BLOCK_MAX_ACCESSES];
    uint8_t sizes[BLOCK_MAX_INSTRUCTIONS], code[BLOCK_MAX_BYTES];
    uint32_t sites[BLOCK_MAX_INSTRUCTIONS];
} Draft;

static void free_pieces(void *pieces) {
    if (pieces) g_array_unref(pieces);
}

RebuiltCode *rebuilt_code_new(const CpuModel *model, Sites *sites, const GArray *prefetched) {
    RebuiltCode *code = g_new(RebuiltCode, 1);
    *code = (RebuiltCode){block_table_new(model), sites, prefetched,
                          g_ptr_array_new_with_free_func(free_pieces),
                          g_ptr_array_new_with_free_func(g_free)};
    return code;
}

void rebuilt_code_free(RebuiltCode *code) {
    block_table_free(code->table);
    g_ptr_array_unref(code->pieces);
    g_ptr_array_unref(code->sites_of_piece);
    g_free(code);
}

BlockTable *rebuilt_code_table(const RebuiltCode *code) {
    return code->table;
}

uint32_t rebuilt_code_site(const RebuiltCode *code, const Block *piece, unsigned instruction) {
    const uint32_t *sites = piece->number < code->sites_of_piece->len
                                ? code->sites_of_piece->pdata[piece->number]
                                : NULL;
    return sites ? sites[instruction] : 0;
}

static unsigned prefetches_before(const RebuiltCode *code, uint64_t address) {
    unsigned count = 0;
    for (guint i = 0; code->prefetched && i < code->prefetched->len; i++)
        count +=
            sites_row(code->sites, g_array_index(code->prefetched, uint32_t, i))->address < address;
    return count;
}

static void add_instruction(Draft *draft, const uint8_t *bytes, uint8_t size_bytes) {
    memcpy(draft->code + draft->block.size_bytes, bytes, size_bytes);
    draft->block.size_bytes += size_bytes;
    draft->sizes[draft->block.instruction_count++] = size_bytes;
}

// For the instruction that was added last.
static void add_access(Draft *draft, AccessDefinition access, bool gets_own_word) {
    access.instruction = draft->block.instruction_count - 1;
    if (gets_own_word) {
        access.offset = 0;
        access.word = draft->block.record_words++;
    }
    draft->accesses[draft->block.access_count++] = access;
}

static void add_prefetch(Draft *draft) {
    add_instruction(draft, x86_64_address_ahead_code, sizeof x86_64_address_ahead_code);
    add_instruction(draft, x86_64_prefetch_code, sizeof x86_64_prefetch_code);
    draft->piece.is_added[draft->block.access_count] = true;
    add_access(draft, (AccessDefinition){.size_bytes = 1, .hint = HINT_PREFETCH_L1}, true);
}

enum {
    ADDED_INSTRUCTIONS = 2,
    ADDED_BYTES = sizeof x86_64_address_ahead_code + sizeof x86_64_prefetch_code
};

// The draft then starts the next piece.
static void end_piece(RebuiltCode *code, Draft *draft, GArray *pieces) {
    const Block *block = draft->piece.block = block_table_add(
        code->table, &(ParsedBlock){draft->block, draft->accesses, draft->sizes, draft->code});
    g_assert(block); // an excerpt has far fewer blocks than a table holds
    g_array_append_val(pieces, draft->piece);
    if (block->number >= code->sites_of_piece->len) {
        g_ptr_array_set_size(code->sites_of_piece, (int)block->number + 1);
        code->sites_of_piece->pdata[block->number] =
            g_memdup2(draft->sites, block->instruction_count * sizeof *draft->sites);
    }
    *draft = (Draft){.block = {.address = block->address + block->size_bytes,
                               .mapping = block->mapping,
                               .record_words = 1}};
}

static GArray *rebuild(RebuiltCode *code, const Block *original) {
    const BlockDetail *detail = block_detail(original);
    GArray *pieces = g_array_new(FALSE, FALSE, sizeof(BlockPiece));
    const uint64_t moved_bytes = (uint64_t)ADDED_BYTES * prefetches_before(code, original->address);
    Draft draft = {.block = {.address = original->address + moved_bytes,
                             .mapping = original->mapping,
                             .record_words = detail->is_regular ? 1 : detail->record_words}};
    const AccessDefinition *access = detail->accesses, *end = access + detail->access_count;
    for (unsigned i = 0, offset = 0; i < original->instruction_count; i++) {
        const uint8_t size_bytes = original->instructions[i].size_bytes;
        const uint64_t address = original->address + offset;
        const AccessDefinition *own_end = access;
        while (own_end < end && own_end->instruction == i) own_end++;
        const bool is_prefetched =
            detail->is_regular && own_end > access &&
            prefetches_before(code, address + 1) > prefetches_before(code, address);
        if (detail->is_regular &&
            (draft.block.record_words + (own_end - access) + is_prefetched > RECORD_MAX_WORDS ||
             draft.block.instruction_count + is_prefetched * ADDED_INSTRUCTIONS >=
                 BLOCK_MAX_INSTRUCTIONS ||
             draft.block.size_bytes + size_bytes + is_prefetched * ADDED_BYTES > BLOCK_MAX_BYTES))
            end_piece(code, &draft, pieces);
        if (is_prefetched) add_prefetch(&draft);
        if (own_end > access)
            draft.sites[draft.block.instruction_count] = sites_find(code->sites, original, i);
        add_instruction(&draft, original->code + offset, size_bytes);
        for (; access < own_end; access++) add_access(&draft, *access, detail->is_regular);
        offset += size_bytes;
    }
    draft.block.branch = original->branch;
    end_piece(code, &draft, pieces);
    return pieces;
}

const GArray *rebuilt_code_pieces(RebuiltCode *code, const Block *original) {
    if (original->number >= code->pieces->len)
        g_ptr_array_set_size(code->pieces, (int)original->number + 1);
    void **pieces = &code->pieces->pdata[original->number];
    if (!*pieces) *pieces = rebuild(code, original);
    return *pieces;
}
