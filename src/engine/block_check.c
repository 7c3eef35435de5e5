#include "engine/block_check.h"

#include <glib.h>

enum { MAX_VECTOR_ACCESS_BYTES = 128 }; // all lanes together; twice what AVX-512 needs

static bool fits_record(const BlockDefinition *block, unsigned word, unsigned size_bytes) {
    return word >= 1 && 8 * word + size_bytes <= 8U * block->record_words;
}

// `powers_of_two` has a bit for each value that is allowed.
static bool is_one_of(unsigned value, unsigned powers_of_two) {
    return (value & powers_of_two) && !(value & (value - 1));
}

static bool hint_is_valid(const AccessDefinition *access) {
    if (access->hint == HINT_NONE) return true;
    if (access->hint >= HINT_COUNT || access->form != FORM_PLAIN) return false;
    return access_is_prefetch(access) ? access->kind == ACCESS_LOAD && access->size_bytes == 1
                                      : access->kind == ACCESS_STORE;
}

static bool access_is_valid(const BlockDefinition *block, const AccessDefinition *access) {
    if (access->instruction >= block->instruction_count || access->kind > ACCESS_MODIFY ||
        access->word >= block->record_words || !access->size_bytes ||
        access->size_bytes > ACCESS_MAX_BYTES || access->form >= FORM_COUNT ||
        !hint_is_valid(access))
        return false;
    if (access->form == FORM_PLAIN) return !access->lanes;
    // The other forms stand alone in their block. A string copy has two such accesses.
    if (block->instruction_count != 1 || block->access_count > 2) return false;
    if (access->form == FORM_STRING || access->form == FORM_BIT_STRING)
        return !access->lanes && is_one_of(access->size_bytes, 1 | 2 | 4 | 8) &&
               fits_record(block, access->second_word, 8);
    if (access->form == FORM_GATHER &&
        (!is_one_of(access->index_bytes, 4 | 8) ||
         !fits_record(block, access->second_word, (unsigned)access->lanes * access->index_bytes)))
        return false;
    return access->lanes <= ACCESS_MAX_LANES &&
           access->lanes * access->size_bytes <= MAX_VECTOR_ACCESS_BYTES &&
           fits_record(block, access->mask_word,
                       MAX(1U, (unsigned)access->lanes * access->mask_bytes));
}

bool block_is_valid(const ParsedBlock *parsed) {
    const BlockDefinition *block = &parsed->block;
    if (!block->instruction_count || block->instruction_count > BLOCK_MAX_INSTRUCTIONS ||
        block->access_count > BLOCK_MAX_ACCESSES || block->branch >= BRANCH_KIND_COUNT ||
        !block->record_words || block->record_words > RECORD_MAX_WORDS ||
        block->request_prefix_count >= block->instruction_count ||
        block->size_bytes > BLOCK_MAX_BYTES || block->address > ACCESS_ADDRESS_MASK)
        return false;
    unsigned size_bytes = 0;
    for (unsigned i = 0; i < block->instruction_count; i++)
        size_bytes += parsed->instruction_bytes[i];
    for (unsigned i = 0; i < block->access_count; i++) {
        const AccessDefinition *access = &parsed->accesses[i];
        if (!access_is_valid(block, access) ||
            (i && access->instruction < access[-1].instruction) ||
            (access->form == FORM_STRING) != (parsed->accesses[0].form == FORM_STRING))
            return false;
    }
    return size_bytes == block->size_bytes;
}
