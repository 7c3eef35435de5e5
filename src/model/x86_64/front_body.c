// The code for a block's touches, in the order made: for each instruction, the lines that it is the
// first to reach into, then its data.
#include "model/x86_64/assembler.h"

static void put_tick(FrontCode *code) {
    put_arithmetic(&code->hot, false, 0xc2, code->core->first.step); // add edx, step
}

static uint32_t cell_for(FrontCode *code, uint64_t key) {
    gpointer cell = g_hash_table_lookup(code->cell_numbers, GSIZE_TO_POINTER(key));
    if (!cell) {
        cell = GUINT_TO_POINTER(g_hash_table_size(code->cell_numbers) + 1);
        g_hash_table_insert(code->cell_numbers, GSIZE_TO_POINTER(key), cell);
    }
    return GPOINTER_TO_UINT(cell);
}

static void put_kernel_call(FrontCode *code, const uint8_t *kernel, MemoryAccess touch,
                            unsigned word, uint8_t instruction) {
    PUT(&code->rare, 0x48, 0xb8); // mov rax, touch
    put_64(&code->rare, touch);
    if (word) PUT(&code->rare, 0x48, 0x03, 0x46, (uint8_t)(8 * word)); // add rax, [rsi + 8 * word]
    PUT(&code->rare, 0xb1, instruction);                               // mov cl, instruction
    put_transfer(&code->rare, OPCODE_CALL, kernel);
}

static void put_cell_use(FrontCode *code, uint32_t cell, const uint8_t *kernel, uint64_t line,
                         uint8_t instruction) {
    PUT(&code->hot, 0x8b, 0x05); // mov eax, [cell]
    put_relative(&code->hot, &code->cells[cell]);
    PUT(&code->hot, 0x85, 0xc0); // test eax, eax
    put_conditional(&code->hot, IF_ZERO, code->rare);
    PUT(&code->hot, 0x89, 0x14, 0x83); // mov [rbx + 4 * rax], edx
    put_tick(code);
    PUT(&code->rare, 0x41, 0xb8); // mov r8d, cell
    put_32(&code->rare, cell);
    put_kernel_call(code, kernel, access_make(line, 0, ACCESS_IS_FETCH), 0, instruction);
    put_transfer(&code->rare, OPCODE_JUMP, code->hot);
}

// The line and the page of the fetch before are the most recent already.
void put_fetch(FrontCode *code, uint64_t line, uint64_t line_before, uint8_t instruction) {
    const FirstLevel *first = &code->core->first;
    uint64_t page = line >> first->page_shift;
    if (first->has_tlbs && page != line_before >> first->page_shift)
        put_cell_use(code, cell_for(code, 2 * page + 1), code->take_code_page, line, instruction);
    if (first->has_caches && line != line_before)
        put_cell_use(code, cell_for(code, 2 * (line >> first->line_shift)), code->take_code_line,
                     line, instruction);
}

// Leaves it in rax.
static void put_address(FrontCode *code, const AccessDefinition *access) {
    int64_t offset = (int64_t)access->offset;
    uint8_t displacement = (uint8_t)(8 * access->word);
    if (access->word && offset == (int32_t)offset) {
        PUT(&code->hot, 0x48, 0x8b, 0x46, displacement);            // mov rax, [rsi + displacement]
        if (offset) put_arithmetic(&code->hot, true, 0xc0, offset); // add rax, offset
        return;
    }
    PUT(&code->hot, 0x48, 0xb8); // mov rax, offset
    put_64(&code->hot, access->offset);
    if (access->word) PUT(&code->hot, 0x48, 0x03, 0x46, displacement); // add rax, [rsi + ...]
}

// Accesses that are taken together. If those in `checked` hit, all do, and the last of them is in
// the line that was used last.
enum { MAX_CHECKS = 3 };
typedef struct {
    const AccessDefinition *first, *end, *checked[MAX_CHECKS];
    unsigned check_count;
    unsigned alignment; // that the first checked address needs, for no access to straddle lines
} Group;

// Each check keeps its line's index in a register of its own: rcx, r8 or r9.
static const struct {
    uint8_t low_bits;
    bool extended;
} index_registers[MAX_CHECKS] = {{1, false}, {0, true}, {1, true}};

// One comparison finds both that the line is indexed and that the access ends within it.
static void put_check(FrontCode *code, const AccessDefinition *access, unsigned number) {
    uint8_t low = (uint8_t)(index_registers[number].low_bits << 3);
    bool extended = index_registers[number].extended;
    PUT(&code->hot, 0xc4, extended ? 0x62 : 0xe2, 0x10, 0xf7, 0xc0 | low); // bextr index, eax, r13d
    PUT(&code->hot, extended ? 0x4b : 0x49, 0x2b, 0x04, 0xc4 | low); // sub rax, [r12 + 8 * index]
    put_arithmetic(&code->hot, true, 0xf8, code->core->model->line_bytes - access->size_bytes);
    put_conditional(&code->hot, IF_ABOVE, code->rare);
}

static void put_stamps(FrontCode *code, unsigned number) {
    for (int page = 0; page <= code->core->first.has_tlbs; page++) {
        if (index_registers[number].extended) PUT(&code->hot, 0x42);
        // movzx eax, word [rbp + 4 * index + 2 * page]; mov [rbx + 4 * rax], edx
        PUT(&code->hot, 0x0f, 0xb7, 0x44, (uint8_t)(0x85 | index_registers[number].low_bits << 3),
            (uint8_t)(2 * page), 0x89, 0x14, 0x83);
    }
    put_tick(code);
}

static void put_group(FrontCode *code, const Group *group) {
    for (unsigned i = 0; i < group->check_count; i++) {
        put_address(code, group->checked[i]);
        if (i == 0 && group->alignment > 1) {
            PUT(&code->hot, 0xa8, (uint8_t)(group->alignment - 1)); // test al, alignment - 1
            put_conditional(&code->hot, IF_NOT_ZERO, code->rare);
        }
        put_check(code, group->checked[i], i);
    }
    for (unsigned i = 0; i < group->check_count; i++) put_stamps(code, i);
    for (const AccessDefinition *access = group->first; access < group->end; access++)
        put_kernel_call(code, code->take_data, access_without_base(access, code->core->model),
                        access->word, access->instruction);
    put_transfer(&code->rare, OPCODE_JUMP, code->hot);
}

// Tries to take [first, end) together. They must have one base, and lie within a line's length, so
// that they are in the lines of the lowest and the highest. The sample tells which are aligned.
static bool merge(const CpuModel *model, const uint64_t *sample, Group *group) {
    const AccessDefinition *last = group->end - 1, *lowest = last, *highest = last;
    unsigned largest = 1;
    bool all_alike = true;
    for (const AccessDefinition *access = group->first; access <= last; access++) {
        if (access->word != last->word) return false;
        if ((int64_t)(access->offset - lowest->offset) < 0) lowest = access;
        if ((int64_t)(access->offset - highest->offset) > 0) highest = access;
        all_alike &= access->offset == last->offset && access->size_bytes <= last->size_bytes;
        largest = MAX(largest, access->size_bytes);
    }
    group->check_count = 0;
    if (lowest != last) group->checked[group->check_count++] = lowest;
    if (highest != last) group->checked[group->check_count++] = highest;
    group->checked[group->check_count++] = last;
    group->alignment = all_alike ? 1 : largest;
    if (all_alike) return true;

    uint64_t aligned = group->checked[0]->offset;
    for (const AccessDefinition *access = group->first; access <= last; access++)
        if (access->offset - lowest->offset >= model->line_bytes ||
            (access->size_bytes & (access->size_bytes - 1)) ||
            (access->offset - aligned) % access->size_bytes)
            return false;
    return group->end - group->first > group->check_count &&
           (aligned + (last->word ? sample[last->word] : 0)) % largest == 0;
}

static void put_accesses(FrontCode *code, const AccessDefinition *access,
                         const AccessDefinition *end, const uint64_t *sample) {
    bool merges = optimisation_on(code->core->settings.disabled, OPTIMISATION_MERGED_ACCESSES);
    while (code->core->has_memory && access < end) {
        Group group = {.first = access, .end = access + 1};
        while (merges && group.end < end && group.end->word == access->word) group.end++;
        while (!merge(code->core->model, sample, &group)) group.end--;
        put_group(code, &group);
        access = group.end;
    }
}

// Streamed lines stay out of the reader's larger caches. The writer would else have to take each
// one back from there, which is five times slower where the two share no cache.
static void put_ring_prefetch(FrontCode *code, unsigned record_words) {
    enum { AHEAD_BYTES = 1024, HOST_LINE_BYTES = 64 };
    const DisabledSet disabled = code->core->settings.disabled;
    const bool streams = optimisation_on(disabled, OPTIMISATION_STREAMED_RING);
    if (!streams && !optimisation_on(disabled, OPTIMISATION_FETCHED_RING)) return;
    for (unsigned offset = 0; offset < 8 * record_words; offset += HOST_LINE_BYTES) {
        PUT(&code->hot, 0x0f, 0x18, streams ? 0x86 : 0x8e); // prefetchnta or t0 [rsi + ...]
        put_32(&code->hot, AHEAD_BYTES + offset);
    }
}

unsigned front_code_body(FrontCode *code, const Block *block, const uint64_t *sample) {
    const BlockDetail *detail = block_detail(block);
    const uint64_t line_bytes = code->core->model->line_bytes;
    const AccessDefinition *waiting = detail->accesses, *access = waiting;
    const AccessDefinition *last = access + detail->access_count;
    uint64_t line = block->address & -line_bytes, end = block->address;
    unsigned touches = 1U + detail->access_count;
    put_ring_prefetch(code, detail->record_words);
    for (uint8_t i = 0; i < block->instruction_count; i++) {
        for (end += block->instructions[i].size_bytes; end > line + line_bytes; touches++) {
            put_accesses(code, waiting, access, sample);
            waiting = access;
            put_fetch(code, line + line_bytes, line, i);
            line += line_bytes;
        }
        while (access < last && access->instruction == i) access++;
    }
    put_accesses(code, waiting, access, sample);
    if (code->core->settings.wants_return_slots && block_has_return_slot(block)) {
        put_address(code, last - 1);
        PUT(&code->hot, 0x49, 0x89, 0x07, 0x49, 0x83, 0xc7, 8); // mov [r15], rax; add r15, 8
    }
    PUT(&code->hot, 0xc7, 0x07); // mov dword [rdi], number
    put_32(&code->hot, block->number);
    put_arithmetic(&code->hot, true, 0xc7, sizeof(uint32_t));                  // add rdi
    put_arithmetic(&code->hot, true, 0xc6, 8 * (int64_t)detail->record_words); // add rsi
    return touches;
}
