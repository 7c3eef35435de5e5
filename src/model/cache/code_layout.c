#include "model/cache/code_layout.h"

#include "base/pages.h"
#include "model/block_capacity.h"
#include "model/block_table.h"

#include <glib.h>

// A *place* is a line's number above an offset in that line. An instruction belongs to the line in
// which it starts, so the offset of the one after it may be past the line's end.
enum { PLACE_OFFSET_BITS = 8, PLACE_OFFSET_MASK = (1 << PLACE_OFFSET_BITS) - 1 };
_Static_assert(CODE_LAYOUT_MAX_LINES == 1 << (32 - PLACE_OFFSET_BITS), "a place has 32 bits");

struct CodeLayout {
    uint32_t line_bytes, line_count;
    GHashTable *places; // by real address
    GArray *lines;      // of the instructions of each block that has been asked for
    size_t *ends;       // by Block.number: where its part of `lines` ends, or 0
};

CodeLayout *code_layout_new(uint32_t line_bytes) {
    CodeLayout *layout = g_new(CodeLayout, 1);
    *layout = (CodeLayout){
        .line_bytes = line_bytes,
        .places = g_hash_table_new(NULL, NULL),
        .lines = g_array_new(FALSE, FALSE, sizeof(uint32_t)),
        .ends = pages_new(block_capacity() * sizeof *layout->ends),
    };
    return layout;
}

void code_layout_free(CodeLayout *layout) {
    if (!layout) return;
    g_hash_table_unref(layout->places);
    g_array_unref(layout->lines);
    pages_free(layout->ends, block_capacity() * sizeof *layout->ends);
    g_free(layout);
}

static bool find_place(const CodeLayout *layout, uint64_t address, uint32_t *place) {
    gpointer value;
    if (!g_hash_table_lookup_extended(layout->places, GSIZE_TO_POINTER(address), NULL, &value))
        return false;
    *place = GPOINTER_TO_UINT(value);
    return true;
}

static void set_place(CodeLayout *layout, uint64_t address, uint32_t place) {
    g_hash_table_insert(layout->places, GSIZE_TO_POINTER(address), GUINT_TO_POINTER(place));
}

static uint32_t place_instruction(CodeLayout *layout, uint64_t address) {
    uint32_t place = 0;
    bool is_known = find_place(layout, address, &place);
    uint32_t offset = place & PLACE_OFFSET_MASK;
    if (is_known && offset < layout->line_bytes) return place;
    place = layout->line_count++ << PLACE_OFFSET_BITS | offset % layout->line_bytes;
    set_place(layout, address, place);
    return place;
}

// What follows a jump or a return is as likely to be another function as not.
static bool can_run_on(const Block *block, unsigned instruction) {
    return instruction + 1 < block->instruction_count ||
           (block->branch != BRANCH_JUMP && block->branch != BRANCH_INDIRECT_JUMP &&
            block->branch != BRANCH_RETURN);
}

static void place_block(CodeLayout *layout, const Block *block) {
    uint64_t address = block->address;
    for (unsigned i = 0; i < block->instruction_count; i++) {
        uint32_t place = place_instruction(layout, address), line = place >> PLACE_OFFSET_BITS;
        g_array_append_val(layout->lines, line);
        address += block->instructions[i].size_bytes;
        if (can_run_on(block, i) && !find_place(layout, address, &(uint32_t){0}))
            set_place(layout, address, place + block->instructions[i].size_bytes);
    }
    layout->ends[block->number] = layout->lines->len;
}

const uint32_t *code_layout_lines(CodeLayout *layout, const Block *block) {
    if (!layout->ends[block->number]) place_block(layout, block);
    return &g_array_index(layout->lines, uint32_t,
                          layout->ends[block->number] - block->instruction_count);
}
