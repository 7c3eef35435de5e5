#include "random_program.h"

#include <string.h>

// SplitMix64. GRand would take most of the tests' time.
uint64_t random_word(RandomProgram *program) {
    uint64_t word = program->random += UINT64_C(0x9e3779b97f4a7c15);
    word = (word ^ word >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    word = (word ^ word >> 27) * UINT64_C(0x94d049bb133111eb);
    return word ^ word >> 31;
}

static void add_instructions(RandomProgram *program, RandomBlock *block, unsigned count) {
    BlockDefinition *whole = &block->parsed.block;
    unsigned most_bytes = (unsigned)RANDOM_PICK(program, 4, 7, 15);
    most_bytes = MIN(most_bytes, BLOCK_MAX_BYTES / count);
    while (whole->instruction_count < count) {
        uint8_t size_bytes = (uint8_t)(1 + random_below(program, most_bytes));
        block->instruction_bytes[whole->instruction_count++] = size_bytes;
        whole->size_bytes = (uint16_t)(whole->size_bytes + size_bytes);
    }
}

// Runs of accesses near one base, as to a stack frame or the fields of a structure.
static void add_plain_accesses(RandomProgram *program, RandomBlock *block) {
    BlockDefinition *whole = &block->parsed.block;
    unsigned count = random_below(program, whole->instruction_count + 3U), word = 0, reach = 1;
    if (random_one_in(program, 100)) count = BLOCK_MAX_ACCESSES;
    whole->access_count = (uint8_t)MIN(count, BLOCK_MAX_ACCESSES);
    whole->record_words = (uint8_t)RANDOM_PICK(program, 1, 2, 2, 2, 3, 3, 4, RECORD_MAX_WORDS);
    block->anchors[0] = 0x600000; // globals
    for (unsigned i = 1; i < whole->record_words; i++)
        block->anchors[i] = RANDOM_PICK(program, 0, 0, -UINT64_C(24), 0x1234, 0x7f0012345678);
    for (unsigned i = 0; i < whole->access_count; i++) {
        if (i == 0 || random_one_in(program, 5)) {
            word = random_below(program, whole->record_words);
            reach = (unsigned)RANDOM_PICK(program, 1, 16, 32, 64, 64, 136);
        }
        uint64_t size_bytes = RANDOM_PICK(program, 1, 2, 4, 4, 8, 8, 8, 8, 16);
        if (random_one_in(program, 40)) size_bytes = RANDOM_PICK(program, 10, 10, 32, 32, 64, 576);
        uint64_t offset = random_below(program, reach);
        if (!random_one_in(program, 16)) offset -= offset % size_bytes;
        block->accesses[i] = (AccessDefinition){
            .offset = block->anchors[word] + offset,
            .size_bytes = (uint16_t)size_bytes,
            .instruction =
                (uint8_t)((i + 1) * (whole->instruction_count - 1U) / whole->access_count),
            .kind = (uint8_t)random_below(program, 3),
            .word = (uint8_t)word,
        };
    }
}

// Makes some of the accesses prefetches and non-temporal stores.
static void add_hints(RandomProgram *program, RandomBlock *block) {
    for (unsigned i = 0; i < block->parsed.block.access_count; i++) {
        AccessDefinition *access = &block->accesses[i];
        if (random_one_in(program, 2)) continue;
        access->hint = (uint8_t)(1 + random_below(program, HINT_COUNT - 1));
        access->kind = access_is_prefetch(access) ? ACCESS_LOAD : ACCESS_STORE;
        if (!access_is_prefetch(access)) continue;
        access->size_bytes = 1;
        if (random_one_in(program, 4))
            access->offset += RANDOM_PICK(program, UINT64_C(1) << USER_ADDRESS_BITS,
                                          UINT64_C(0xffff8) << 44, UINT64_C(0xdead) << 48);
    }
}

// Word 1 is the base; word 2 a string's end or a bit number; words 3 to 6 a mask; then indices.
static void add_special_accesses(RandomProgram *program, RandomBlock *block) {
    BlockDefinition *whole = &block->parsed.block;
    AccessDefinition *access = &block->accesses[0];
    whole->access_count = 1;
    whole->record_words = RECORD_MAX_WORDS;
    *access = (AccessDefinition){.word = 1, .second_word = 2, .mask_word = 3};
    access->form = (uint8_t)(FORM_STRING + random_below(program, FORM_COUNT - FORM_STRING));
    access->size_bytes = (uint16_t)(1 << random_below(program, 4));
    access->kind = (uint8_t)random_below(program, access->form == FORM_BIT_STRING ? 3 : 2);
    if (access->form == FORM_STRING && random_one_in(program, 2)) {
        block->accesses[whole->access_count++] = *access;
        block->accesses[1].word = 3;
        block->accesses[1].second_word = 4;
        access->kind = ACCESS_LOAD;
    }
    if (access->form < FORM_MASKED) return;
    access->lanes = (uint8_t)((16U << random_below(program, 3)) / access->size_bytes);
    if (access->lanes * access->size_bytes <= 32 && random_one_in(program, 2))
        access->mask_bytes = (uint8_t)access->size_bytes;
    if (access->form != FORM_GATHER) return;
    access->second_word = 7;
    access->index_bytes = (uint8_t)RANDOM_PICK(program, 4, 8);
    access->lanes = (uint8_t)MIN(access->lanes, 64 / access->index_bytes);
    access->scale = (uint8_t)(1 << random_below(program, 4));
}

static void choose_branch(RandomProgram *program, RandomBlock *block) {
    block->parsed.block.branch = (uint8_t)RANDOM_PICK(
        program, BRANCH_NONE, BRANCH_CONDITIONAL, BRANCH_CONDITIONAL, BRANCH_CONDITIONAL,
        BRANCH_CONDITIONAL, BRANCH_CONDITIONAL, BRANCH_JUMP, BRANCH_CALL, BRANCH_INDIRECT_JUMP,
        BRANCH_INDIRECT_CALL, BRANCH_RETURN, BRANCH_RETURN);
    block->period = (uint32_t)RANDOM_PICK(program, 0, 1, 1, 2, 3, 6, 20, 1000);
    for (int i = 0; i < RANDOM_MAX_TARGETS; i++) {
        uint32_t target = block->id + program->block_count - 12 + random_below(program, 24);
        block->targets[i] = target % program->block_count;
    }
}

// A jump into the middle of a block makes another that ends in the same place: mostly in the same
// branch, but in another if the code has been changed.
static void make_tail(RandomProgram *program, RandomBlock *block, RandomBlock *before) {
    BlockDefinition *whole = &block->parsed.block;
    const BlockDefinition *longer = &before->parsed.block;
    whole->instruction_count = 1;
    whole->size_bytes = block->instruction_bytes[0] =
        before->instruction_bytes[longer->instruction_count - 1];
    whole->address -= whole->size_bytes;
    if (!random_one_in(program, 4)) whole->branch = longer->branch;
    memcpy(block->targets, before->targets, sizeof block->targets);
    before->follower = block->follower;
}

static void make_block(RandomProgram *program, uint32_t index, uint64_t address,
                       bool has_addresses) {
    static const uint8_t code[BLOCK_MAX_BYTES];
    RandomBlock *block = &program->blocks[index];
    block->id = index + 1;
    block->follower = block->id % program->block_count;
    block->parsed = (ParsedBlock){
        {.address = address, .record_words = 1}, block->accesses, block->instruction_bytes, code};
    if (has_addresses && random_one_in(program, 40)) {
        add_instructions(program, block, 1);
        add_special_accesses(program, block);
        return;
    }
    choose_branch(program, block);
    const BlockDefinition *before = index ? &block[-1].parsed.block : NULL;
    if (before && before->address + before->size_bytes == address &&
        before->instruction_count > 1 && random_one_in(program, 10))
        make_tail(program, block, block - 1);
    else
        add_instructions(program, block,
                         random_one_in(program, 50) ? BLOCK_MAX_INSTRUCTIONS
                                                    : 1 + random_below(program, 9));
    if (has_addresses) add_plain_accesses(program, block);
    if (random_one_in(program, 5)) add_hints(program, block);
}

RandomProgram *random_program_new(const CpuModel *model, uint32_t seed, uint32_t block_count,
                                  bool has_addresses) {
    RandomProgram *program = g_new0(RandomProgram, 1);
    *program = (RandomProgram){.model = *model, .random = seed, .block_count = block_count};
    program->blocks = g_new0(RandomBlock, block_count);
    uint64_t address = 0x400000;
    for (uint32_t i = 0; i < block_count; i++) {
        // Functions start shortly before the end of a page, often in the same sets.
        if (random_one_in(program, 8)) {
            address = (address | 0xfff) + RANDOM_PICK(program, 0x1001, 0x1001, 0x2001, 0x3ff001);
            address -= random_below(program, 200);
        }
        if (i == block_count / 2) address += 0x7f0000000000;
        make_block(program, i, address, has_addresses);
        const BlockDefinition *made = &program->blocks[i].parsed.block;
        address = made->address + made->size_bytes;
    }
    random_run_new_phase(program);
    return program;
}

void random_program_free(RandomProgram *program) {
    g_free(program->blocks);
    g_free(program);
}
