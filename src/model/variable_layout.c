#include "model/variable_layout.h"

#include "base/pages.h"
#include "model/block_capacity.h"

#include <glib.h>
#include <string.h>

struct VariableLayout {
    VariableFinder finder;
    uint32_t line_bytes;
    const BoundWord **bindings; // by Block.number; NULL until the block's first run
    GPtrArray *lists;           // owns those that are not empty
};

VariableLayout *variable_layout_new(VariableFinder finder, uint32_t line_bytes) {
    VariableLayout *layout = g_new(VariableLayout, 1);
    *layout =
        (VariableLayout){finder, line_bytes, pages_new(block_capacity() * sizeof(BoundWord *)),
                         g_ptr_array_new_with_free_func(g_free)};
    return layout;
}

void variable_layout_free(VariableLayout *layout) {
    if (!layout) return;
    pages_free((void *)layout->bindings, block_capacity() * sizeof(BoundWord *));
    g_ptr_array_unref(layout->lists);
    g_free(layout);
}

static const BoundWord *bind_words(VariableLayout *layout, const Block *block,
                                   const uint64_t *record) {
    static const BoundWord none[1];
    const BlockDetail *detail = block_detail(block);
    const AccessDefinition *end = detail->accesses + detail->access_count;
    // A bit for each word that is settled. Observers follow calls by the real stack pointer, even
    // where a stack lies in a variable.
    unsigned settled = 1U | (block_has_return_slot(block) ? 1U << end[-1].word : 0);
    BoundWord words[RECORD_MAX_WORDS] = {0};
    size_t count = 0;
    for (const AccessDefinition *access = detail->accesses; access < end; access++) {
        if (access->form != FORM_PLAIN) continue;
        if (!access->word) layout->finder.find(layout->finder.self, block, access->offset);
        if (settled >> access->word & 1) continue;
        settled |= 1U << access->word;
        AddressRange variable =
            layout->finder.find(layout->finder.self, block, access_base(access, record));
        uint64_t size_bytes = MIN(variable.end - variable.start, INT32_MAX);
        uint8_t slide_bytes = (uint8_t)(variable.start % layout->line_bytes);
        if (size_bytes >= VARIABLE_LEAST_BYTES && slide_bytes)
            words[count++] = (BoundWord){variable.start - access->offset, (uint32_t)size_bytes,
                                         access->word, slide_bytes};
    }
    if (!count) return none;
    BoundWord *list = g_memdup2(words, (count + 1) * sizeof *words);
    g_ptr_array_add(layout->lists, list);
    return list;
}

const BoundWord *variable_layout_bindings(VariableLayout *layout, const Block *block,
                                          const uint64_t *record) {
    const BoundWord **known = &layout->bindings[block->number];
    if (!*known) *known = bind_words(layout, block, record);
    return *known;
}

const uint64_t *variable_layout_apply(VariableLayout *layout, const Block *block,
                                      const uint64_t *record, uint64_t copy[RECORD_MAX_WORDS]) {
    const BoundWord *bound = variable_layout_bindings(layout, block, record);
    if (!bound->word) return record;
    memcpy(copy, record, block_detail(block)->record_words * sizeof *record);
    for (; bound->word; bound++)
        if (copy[bound->word] - bound->low < bound->size_bytes)
            copy[bound->word] -= bound->slide_bytes;
    return copy;
}
