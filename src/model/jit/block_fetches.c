#include "model/jit/block_fetches.h"

static void add_fetch(BlockFetches *fetches, uint64_t line, uint8_t instruction) {
    if (fetches->count && fetches->lines[fetches->count - 1] == line) return;
    fetches->lines[fetches->count] = line;
    fetches->instructions[fetches->count++] = instruction;
}

static uint64_t neutral_line(const JitTarget *target, const Block *block, unsigned instruction) {
    return code_layout_address(code_layout_lines(target->first->code_layout, block)[instruction],
                               target->blocks->model.line_bytes);
}

static uint64_t real_line(const JitTarget *target, uint64_t address) {
    return address & -(uint64_t)target->blocks->model.line_bytes;
}

BlockFetches block_fetches(const JitTarget *target, const Block *block) {
    BlockFetches fetches;
    fetches.count = 0;
    uint64_t address = block->address;
    for (uint8_t i = 0; i < block->instruction_count; i++) {
        if (target->first->code_layout) {
            add_fetch(&fetches, neutral_line(target, block, i), i);
            continue;
        }
        uint64_t line = real_line(target, address);
        address += block->instructions[i].size_bytes;
        for (; line < address; line += target->blocks->model.line_bytes)
            add_fetch(&fetches, line, i);
    }
    return fetches;
}

uint64_t block_first_line(const JitTarget *target, const Block *block) {
    return target->first->code_layout ? neutral_line(target, block, 0)
                                      : real_line(target, block->address);
}

uint64_t block_last_line(const JitTarget *target, const Block *block) {
    return target->first->code_layout ? neutral_line(target, block, block->instruction_count - 1U)
                                      : real_line(target, block->address + block->size_bytes - 1);
}

bool block_has_too_many_fetches(const JitTarget *target, const Block *block) {
    return target->first->code_layout && block_fetches(target, block).count > JIT_MAX_FETCHES;
}
