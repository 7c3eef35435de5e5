#include "model/timing/window_steps.h"

#include "model/cache/interpreter.h"

#include <glib.h>

uint32_t window_steps(const Block *block, const uint64_t *record, uint32_t line_bytes) {
    const BlockDetail *detail = block_detail(block);
    const AccessDefinition *access = detail->accesses;
    if (detail->is_regular || access->form != FORM_STRING) return block->instruction_count;
    uint64_t from = access_base(access, record), to = record[access->second_word];
    return (uint32_t)MIN(1 + (MAX(from, to) - MIN(from, to)) / line_bytes, STRING_PART_LINES);
}
