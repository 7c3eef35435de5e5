// The parts of the neutral layout: the lottery, and where instructions and variables lie.
#include "naive.h"

uint32_t naive_hash(uint64_t value) {
    uint32_t product = (uint32_t)(value * 0x9e3779b1);
    return product ^ product >> 15;
}

uint32_t naive_draw(uint32_t *draws, uint64_t count) {
    ++*draws;
    return (uint32_t)(naive_hash(naive_hash(*draws)) * count / (UINT64_C(1) << 32));
}

typedef struct {
    uint64_t address; // the key
    uint64_t line, offset;
} CodePlace;

static CodePlace *add_place(NaiveCore *core, CodePlace place) {
    CodePlace *copy = g_memdup2(&place, sizeof place);
    g_hash_table_insert(core->code_places, &copy->address, copy);
    return copy;
}

uint64_t naive_neutral_line(NaiveCore *core, uint64_t address, unsigned size_bytes,
                            bool can_run_on) {
    const uint64_t line_bytes = core->model.line_bytes, end = address + size_bytes;
    CodePlace *place = g_hash_table_lookup(core->code_places, &address);
    if (!place) {
        place = add_place(core, (CodePlace){address, .line = core->code_line_count++});
    } else if (place->offset >= line_bytes) {
        place->line = core->code_line_count++;
        place->offset -= line_bytes;
    }
    if (can_run_on && !g_hash_table_contains(core->code_places, &end))
        add_place(core,
                  (CodePlace){end, .line = place->line, .offset = place->offset + size_bytes});
    return 0x7ff000000000 + place->line * line_bytes;
}

// The first ordinary access from a word, or NULL if it has none or points to a return address.
static const AccessDefinition *access_of_word(const ParsedBlock *block, unsigned completed,
                                              unsigned word) {
    const BlockDefinition *whole = &block->block;
    const AccessDefinition *end = block->accesses + whole->access_count;
    bool moves_stack = whole->branch == BRANCH_CALL || whole->branch == BRANCH_INDIRECT_CALL ||
                       whole->branch == BRANCH_RETURN;
    for (const AccessDefinition *access = block->accesses; access < end; access++) {
        if (moves_stack && completed == whole->instruction_count && end[-1].word == word) break;
        if (access->word == word && access->instruction < completed && access->form == FORM_PLAIN)
            return access;
    }
    return NULL;
}

static void note_named_variables(NaiveCore *core, const ParsedBlock *block, unsigned completed) {
    for (unsigned i = 0; i < block->block.access_count; i++) {
        const AccessDefinition *access = &block->accesses[i];
        if (!access->word && access->instruction < completed && access->form == FORM_PLAIN)
            naive_kernel_note_variable(core->kernel, core->find_variable(access->offset));
    }
}

void naive_lower_record(NaiveCore *core, const ParsedBlock *block, unsigned completed,
                        uint64_t *record) {
    if (core->model.layout != LAYOUT_NEUTRAL || !core->find_variable) return;
    gpointer key = GSIZE_TO_POINTER((uintptr_t)block << 8 | completed);
    bool is_first_run = !g_hash_table_contains(core->bound_variables, key);
    if (is_first_run)
        g_hash_table_insert(core->bound_variables, key, g_new0(AddressRange, RECORD_MAX_WORDS));
    if (is_first_run && core->kernel) note_named_variables(core, block, completed);
    AddressRange *variables = g_hash_table_lookup(core->bound_variables, key);
    for (unsigned word = 1; word < block->block.record_words; word++) {
        const AccessDefinition *access = access_of_word(block, completed, word);
        if (!access) continue;
        uint64_t address = record[word] + access->offset;
        if (is_first_run) variables[word] = core->find_variable(address);
        AddressRange variable = variables[word];
        if (is_first_run && core->kernel) naive_kernel_note_variable(core->kernel, variable);
        if (variable.end - variable.start < 4096 || address < variable.start ||
            address >= variable.end)
            continue;
        record[word] -= variable.start % core->model.line_bytes;
        core->lowered_words++;
    }
}
