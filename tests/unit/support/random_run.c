// Where a RandomProgram goes, and which data it uses.
#include "random_program.h"

#include "model/cache/first_level.h"

// From half of a table's size to half as much again, where the order of its entries matters most.
static uint32_t about(RandomProgram *program, uint32_t entries) {
    return entries / 2 + 1 + random_below(program, entries);
}

// Where scans and strides start. Some run over the lines of others.
static uint64_t walk_start(RandomProgram *program) {
    return UINT64_C(0x100000000000) +
           random_below(program, (uint32_t)RANDOM_PICK(program, 1 << 16, 1 << 30)) / 64 * 64;
}

static void choose_walks(RandomProgram *program) {
    RandomPhase *phase = &program->phase;
    const int64_t line = program->model.line_bytes, longest = program->model.core.prefetch_bytes;
    uint32_t many = about(program, program->model.core.prefetch_streams);
    phase->scan_count = (uint32_t)RANDOM_PICK(program, 0, 0, 1, 3, many);
    phase->scan_one_in = (uint32_t)RANDOM_PICK(program, 2, 10);
    for (uint32_t i = 0; i < phase->scan_count; i++) {
        const int64_t steps[] = {24, line, line, line, 2 * line, 3 * line};
        int64_t step = steps[random_below(program, G_N_ELEMENTS(steps))];
        program->scans[i] =
            (RandomScan){walk_start(program), random_one_in(program, 3) ? -step : step};
    }
    const int64_t strides[] = {0, 0, 0, line - 8, line, 200, -5 * line, longest, -longest - 8};
    phase->stride_bytes = strides[random_below(program, G_N_ELEMENTS(strides))];
}

void random_run_new_phase(RandomProgram *program) {
    const CpuModel *model = &program->model;
    RandomPhase *phase = &program->phase;
    if (!phase->pages || random_one_in(program, 3)) {
        phase->base = RANDOM_PICK(program, 0, 0x400000, 0x5555551f0000, 0x7f0000400000);
        phase->page_stride =
            RANDOM_PICK(program, 4096, 4096, 4096, MIN(model->page_bytes, 16 << 20),
                        4096 * PAGE_HINTS, (uint64_t)model->line_bytes * LINE_INDEX_ENTRIES);
    }
    phase->pages = about(program, random_one_in(program, 3) ? 4 : MAX(model->dtlb.entries, 4));
    phase->lines_per_page = about(program, model->l1d.entries) / phase->pages / 2 + 1;
    phase->unaligned_one_in = (uint32_t)RANDOM_PICK(program, 2, 30, 1000);
    phase->far_one_in = (uint32_t)RANDOM_PICK(program, 2, 30, 1000, 1000);
    phase->leap_one_in = (uint32_t)RANDOM_PICK(program, 5, 50, 50, 2000);
    phase->first_block = random_below(program, program->block_count);
    phase->block_count = (uint32_t)RANDOM_PICK(program, 4, 50, program->block_count);
    phase->is_steady = random_one_in(program, 4);
    choose_walks(program);
}

// Over a few sets of a lower level, so that a short run fills those.
static uint64_t far_address(RandomProgram *program) {
    const CpuModel *model = &program->model;
    uint64_t level = random_below(program, 3);
    CpuTable table = level == 0 ? model->l2tlb : level == 1 ? model->l2 : model->llc;
    if (!table.entries) return 0;
    uint64_t unit = level == 0 ? model->page_bytes : model->line_bytes;
    uint64_t way = random_below(program, 2 * table.ways);
    return unit * (table.entries / table.ways * way + random_below(program, 4));
}

// Now and then a scan skips some lines, or goes back a few.
static uint64_t scan_address(RandomProgram *program) {
    RandomScan *scan = &program->scans[random_below(program, program->phase.scan_count)];
    int64_t steps = random_one_in(program, 40) ? (int64_t)random_below(program, 32) - 4 : 1;
    return scan->address += (uint64_t)(steps * scan->step_bytes);
}

static uint64_t stride_address(RandomProgram *program, RandomBlock *block) {
    if (!block->position || random_one_in(program, 50)) block->position = walk_start(program);
    return block->position += (uint64_t)program->phase.stride_bytes;
}

static uint64_t data_address(RandomProgram *program) {
    const RandomPhase *phase = &program->phase;
    const uint32_t line_bytes = program->model.line_bytes;
    uint64_t *recent = &program->recent[random_below(program, G_N_ELEMENTS(program->recent))];
    if (random_one_in(program, 3)) return *recent;
    if (phase->scan_count && random_one_in(program, phase->scan_one_in))
        return scan_address(program);
    uint64_t page = random_below(program, phase->pages);
    uint64_t line = page / 2 * 5 + random_below(program, phase->lines_per_page);
    uint64_t address = page * phase->page_stride + ~line % (4096 / line_bytes) * line_bytes;
    if (random_one_in(program, phase->far_one_in)) address = far_address(program);
    uint64_t offset = random_below(program, line_bytes);
    if (!random_one_in(program, phase->unaligned_one_in)) offset &= -RANDOM_PICK(program, 8, 16);
    return *recent = phase->base + address + offset;
}

enum { MARGIN_BYTES = 1 << 20 }; // keeps what is counted downwards from a base above 0

static void write_string(RandomProgram *program, const RandomBlock *block, uint64_t *record) {
    uint32_t line_bytes = program->model.line_bytes;
    uint32_t most_bytes = line_bytes * (random_one_in(program, 200) ? 800 : 3);
    uint64_t size_bytes = random_one_in(program, 8) ? 0 : random_below(program, most_bytes);
    // Long ones are taken in parts of 256 lines, the last of which may hold no whole element.
    if (random_one_in(program, 200)) size_bytes = 256 * line_bytes;
    size_bytes -= size_bytes % block->accesses[0].size_bytes;
    if (random_one_in(program, 3)) size_bytes = -size_bytes;
    for (unsigned word = 1; word <= 3; word += 2) {
        record[word] = data_address(program) + MARGIN_BYTES;
        record[word + 1] = record[word] + size_bytes;
    }
}

static void write_special(RandomProgram *program, const AccessDefinition *access,
                          uint64_t *record) {
    record[1] = data_address(program) + MARGIN_BYTES;
    record[2] = random_below(program, 2000) - UINT64_C(1000);
    // The processor ignores the bits above the operand.
    if (access->size_bytes < 8) record[2] ^= random_word(program) << 8 * access->size_bytes;
    uint64_t noise = RANDOM_PICK(program, 0, UINT64_MAX, UINT64_MAX, 0x8000000000000081);
    uint64_t flip = RANDOM_PICK(program, 0, UINT64_MAX);
    for (unsigned word = 3; word < 7; word++) record[word] = (random_word(program) & noise) ^ flip;
    for (unsigned word = 7; word < RECORD_MAX_WORDS; word++) {
        record[word] = random_below(program, 200) - UINT64_C(100);
        if (access->index_bytes == 4)
            record[word] = (uint32_t)record[word] | (random_below(program, 64) - UINT64_C(32))
                                                        << 32;
    }
}

static uint32_t choose_next(RandomProgram *program, RandomBlock *block) {
    uint32_t turn = block->period ? block->runs++ % block->period : random_below(program, 6);
    if (program->phase.is_steady) turn = 0;
    BranchKind kind = block->parsed.block.branch;
    if (kind == BRANCH_CALL || kind == BRANCH_INDIRECT_CALL)
        program->stack[++program->depth % RANDOM_STACK_DEPTH] = block->follower;
    switch (kind) {
    case BRANCH_NONE:
        return block->follower;
    case BRANCH_CONDITIONAL:
        return (turn % 20 < 2) == block->id % 2 ? block->targets[0] : block->follower;
    case BRANCH_JUMP:
    case BRANCH_CALL:
        return block->targets[0];
    case BRANCH_RETURN:
        return program->stack[program->depth-- % RANDOM_STACK_DEPTH];
    default:
        return block->targets[turn % RANDOM_MAX_TARGETS];
    }
}

const RandomBlock *random_run_block(RandomProgram *program, uint64_t *record) {
    RandomBlock *block = &program->blocks[program->next];
    const BlockDefinition *whole = &block->parsed.block;
    const RandomPhase *phase = &program->phase;
    record[0] = record_header(block->id, whole->record_words);
    if (block->accesses[0].form == FORM_STRING)
        write_string(program, block, record);
    else if (block->accesses[0].form != FORM_PLAIN)
        write_special(program, &block->accesses[0], record);
    else
        for (unsigned word = 1; word < whole->record_words; word++)
            record[word] = (word == 1 && phase->stride_bytes ? stride_address(program, block)
                                                             : data_address(program)) -
                           block->anchors[word];
    program->next = choose_next(program, block);
    if (random_one_in(program, phase->leap_one_in))
        program->next =
            (phase->first_block + random_below(program, phase->block_count)) % program->block_count;
    return block;
}

size_t random_run_huge_ranges(RandomProgram *program, AddressRange ranges[static 16]) {
    static const uint64_t areas[] = {0, 0x555555000000, 0x7f0000000000};
    size_t count = 0;
    for (size_t area = 0; area < G_N_ELEMENTS(areas); area++) {
        uint64_t end = areas[area];
        for (uint32_t left = random_below(program, 5); left; left--) {
            uint64_t start = end + RANDOM_PICK(program, 0, 1, 2, 8) * CPU_HUGE_PAGE_BYTES;
            end = start + RANDOM_PICK(program, 1, 1, 3, 40) * CPU_HUGE_PAGE_BYTES;
            ranges[count++] = (AddressRange){start, end};
        }
    }
    return count;
}
