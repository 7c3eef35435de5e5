// The counting rules: which bytes an instruction uses, and what that counts as.
#include "naive.h"

#include <string.h>

NaiveCore naive_core_new(const CpuModel *model) {
    return (NaiveCore){.model = *model,
                       .memory = naive_memory_new(model),
                       .predictor = naive_predictor_new(model),
                       .bound_variables = g_hash_table_new_full(NULL, NULL, NULL, g_free),
                       .code_places =
                           g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, g_free)};
}

void naive_core_clear(NaiveCore *core) {
    naive_memory_free(core->memory);
    g_clear_pointer(&core->kernel, naive_kernel_free);
    naive_predictor_free(core->predictor);
    g_hash_table_unref(core->code_places);
    g_hash_table_unref(core->bound_variables);
}

static void count(NaiveCore *core, SimEvent event, uint64_t times) {
    core->totals.counts[event] += times;
    core->totals.address_sums[event] += times * core->instruction;
}

void naive_core_use_kernel(NaiveCore *core, NaiveKernel *kernel) {
    core->kernel = kernel;
    naive_memory_follow(core->memory, kernel);
}

void naive_core_access_page(NaiveCore *core, uint64_t address, bool writes) {
    if (!core->kernel) return;
    count(core, SIM_PAGE_FAULTS, naive_kernel_access(core->kernel, address, writes));
    naive_memory_flush_tlbs(core->memory, naive_kernel_take_stale(core->kernel));
}

void naive_core_use_bytes(NaiveCore *core, uint64_t start, uint64_t size_bytes) {
    if (!core->kernel || core->model.layout != LAYOUT_NEUTRAL) return;
    const unsigned faults = naive_kernel_use_bytes(core->kernel, start, size_bytes);
    count(core, SIM_PAGE_FAULTS, faults);
    core->image_faults += faults;
}

static void access_data(NaiveCore *core, uint64_t address, bool writes) {
    const uint64_t line_bytes = core->model.line_bytes;
    naive_core_access_page(core, address, writes);
    naive_core_use_bytes(core, address - address % line_bytes, line_bytes);
}

static void count_each(NaiveCore *core, EventSet events) {
    for (SimEvent event = 0; events; event++, events /= 2) count(core, event, events % 2);
}

static void count_instructions(NaiveCore *core, uint64_t times) {
    count(core, SIM_INSTRUCTIONS, times);
    count(core, SIM_ITLB_LOADS, times);
}

static void count_accesses(NaiveCore *core, AccessKind kind, uint64_t lines, uint64_t elements) {
    bool hardware = core->model.rules == RULES_HARDWARE;
    uint64_t times = hardware ? lines : elements, loads = kind == ACCESS_STORE ? 0 : times;
    uint64_t stores = kind == ACCESS_STORE || (kind == ACCESS_MODIFY && hardware) ? times : 0;
    count(core, SIM_LOADS, loads);
    count(core, SIM_DTLB_LOADS, loads);
    count(core, SIM_STORES, stores);
    count(core, SIM_DTLB_STORES, stores);
}

// The lines that an operand uses, in order.
typedef struct {
    size_t count;
    uint64_t starts[4096];
} LineList;

static void add_byte(const NaiveCore *core, LineList *lines, uint64_t address) {
    uint64_t start = address & ~(uint64_t)(core->model.line_bytes - 1);
    if (lines->count && lines->starts[lines->count - 1] == start) return;
    g_assert(lines->count < G_N_ELEMENTS(lines->starts));
    lines->starts[lines->count++] = start;
}

static void add_bytes(const NaiveCore *core, LineList *lines, uint64_t start, uint64_t size_bytes) {
    for (uint64_t i = 0; i < size_bytes; i++) add_byte(core, lines, start + i);
}

static NaiveUse use_of(const AccessDefinition *access) {
    return access->kind == ACCESS_STORE ? NAIVE_STORE : NAIVE_LOAD;
}

// Counts the prefetches, and returns the other events.
static EventSet use_line(NaiveCore *core, NaiveUse use, uint64_t address, bool is_ordinary) {
    if (use != NAIVE_FETCH) access_data(core, address, use == NAIVE_STORE || core->is_modifying);
    NaiveOutcome outcome =
        naive_memory_use(core->memory, use, address, is_ordinary ? &core->identity : NULL);
    if (use == NAIVE_STORE || core->is_modifying) naive_memory_note_write(core->memory, address);
    count(core, SIM_PREFETCHES, outcome.prefetches);
    return outcome.events;
}

static void use_lines(NaiveCore *core, NaiveUse use, const LineList *lines) {
    for (size_t i = 0; i < lines->count; i++)
        count_each(core, use_line(core, use, lines->starts[i], false));
}

// An ordinary access is no longer than a line, so it has at most two.
static void use_ordinary(NaiveCore *core, NaiveUse use, uint64_t address, size_t line_count) {
    bool counts_once = core->model.rules == RULES_CACHEGRIND;
    EventSet so_far = 0;
    for (size_t i = 0; i < line_count; i++) {
        EventSet events = use_line(core, use, address + i * core->model.line_bytes, true);
        count_each(core, counts_once ? events & ~so_far : events);
        so_far |= events;
    }
}

static uint64_t base_of(const AccessDefinition *access, const uint64_t *record) {
    return access->word ? record[access->word] + access->offset : access->offset;
}

static int64_t signed_element(const uint64_t *words, unsigned index, unsigned size_bytes) {
    const uint8_t *bytes = (const uint8_t *)words + index * size_bytes;
    int64_t value = bytes[size_bytes - 1] < 128 ? 0 : -1;
    memcpy(&value, bytes, size_bytes);
    return value;
}

static bool is_live(const AccessDefinition *access, const uint64_t *record, unsigned lane) {
    if (!access->mask_bytes) return record[access->mask_word] >> lane & 1;
    return signed_element(record + access->mask_word, lane, access->mask_bytes) < 0;
}

static void run_lanes(NaiveCore *core, const AccessDefinition *access, const uint64_t *record) {
    uint64_t base = base_of(access, record), size = access->size_bytes, live = 0;
    LineList lines;
    lines.count = 0;
    for (unsigned lane = 0; lane < access->lanes; lane++) {
        if (!is_live(access, record, lane)) continue;
        if (access->form == FORM_GATHER) {
            int64_t index = signed_element(record + access->second_word, lane, access->index_bytes);
            add_bytes(core, &lines, base + (uint64_t)index * access->scale, size);
            use_lines(core, use_of(access), &lines);
            count_accesses(core, access->kind, lines.count, 1);
            lines.count = 0;
        } else {
            add_bytes(core, &lines, base + size * (access->form == FORM_MASKED ? lane : live),
                      size);
            live++;
        }
    }
    use_lines(core, use_of(access), &lines);
    count_accesses(core, access->kind, lines.count, live);
}

static void run_scalar(NaiveCore *core, const AccessDefinition *access, const uint64_t *record) {
    uint64_t start = base_of(access, record);
    const bool follows_hints = core->model.rules == RULES_HARDWARE;
    if (access_is_prefetch(access)) {
        if (follows_hints)
            count(core, SIM_PREFETCHES,
                  naive_memory_prefetch(core->memory, access->hint, start, &core->identity));
        return;
    }
    if (access->form == FORM_BIT_STRING) {
        int64_t bit = signed_element(record + access->second_word, 0, access->size_bytes);
        int64_t width = 8 * access->size_bytes, element = bit / width - (bit % width < 0);
        start += (uint64_t)element * access->size_bytes;
    }
    LineList lines;
    lines.count = 0;
    add_bytes(core, &lines, start, access->size_bytes);
    bool is_ordinary = access->form == FORM_PLAIN && access->size_bytes <= core->model.line_bytes;
    if (is_ordinary && follows_hints && access->hint == HINT_NON_TEMPORAL_STORE)
        for (size_t i = 0; i < lines.count; i++) {
            access_data(core, lines.starts[i], true);
            count_each(core, naive_memory_store_past_caches(core->memory, lines.starts[i]));
        }
    else if (is_ordinary)
        use_ordinary(core, use_of(access), start, lines.count);
    else
        use_lines(core, use_of(access), &lines);
    count_accesses(core, access->kind, lines.count, 1);
}

static void run_string(NaiveCore *core, const ParsedBlock *block, const uint64_t *record,
                       bool finishes) {
    LineList lines[2];
    lines[0].count = lines[1].count = 0;
    uint64_t elements = 0;
    bool stores = false;
    for (unsigned i = 0; i < block->block.access_count; i++) {
        const AccessDefinition *access = &block->accesses[i];
        uint64_t from = base_of(access, record), to = record[access->second_word];
        uint64_t size = access->size_bytes;
        for (uint64_t at = from; at < to; at++) add_byte(core, &lines[i], at);
        for (uint64_t at = from; at > to; at--) add_byte(core, &lines[i], at + size - 1);
        elements = (MAX(from, to) - MIN(from, to)) / size;
        stores |= access->kind == ACCESS_STORE;
        count_accesses(core, access->kind, lines[i].count, elements);
    }
    for (size_t line = 0; line < MAX(lines[0].count, lines[1].count); line++)
        for (unsigned i = 0; i < 2; i++)
            if (line < lines[i].count)
                count_each(core, use_line(core, use_of(&block->accesses[i]), lines[i].starts[line],
                                          false));
    if (core->model.rules == RULES_HARDWARE)
        count_instructions(core, finishes);
    else
        count_instructions(core, elements + (finishes && (stores || !elements)));
}

static void fetch(NaiveCore *core, const ParsedBlock *block, unsigned instruction) {
    unsigned size_bytes = block->instruction_bytes[instruction];
    BranchKind kind =
        instruction + 1 == block->block.instruction_count ? block->block.branch : BRANCH_NONE;
    bool can_run_on = kind != BRANCH_JUMP && kind != BRANCH_INDIRECT_JUMP && kind != BRANCH_RETURN;
    LineList lines;
    lines.count = 0;
    if (core->model.layout == LAYOUT_NEUTRAL)
        add_byte(core, &lines, naive_neutral_line(core, core->instruction, size_bytes, can_run_on));
    else
        add_bytes(core, &lines, core->instruction, size_bytes);
    use_lines(core, NAIVE_FETCH, &lines);
}

static void access_code_pages(NaiveCore *core, const ParsedBlock *block, unsigned instructions) {
    core->instruction = block->block.address;
    for (unsigned i = 0; i < instructions; core->instruction += block->instruction_bytes[i++]) {
        naive_core_access_page(core, core->instruction, false);
        naive_core_access_page(core, core->instruction + block->instruction_bytes[i] - 1, false);
        naive_core_use_bytes(core, core->instruction, block->instruction_bytes[i]);
    }
}

// With `completed` 0, the block is a string instruction that did not finish.
void naive_core_run_part(NaiveCore *core, const ParsedBlock *block, const uint64_t *real_record,
                         unsigned completed) {
    uint64_t record[RECORD_MAX_WORDS];
    memcpy(record, real_record, block->block.record_words * sizeof *record);
    naive_lower_record(core, block, completed, record);
    const AccessDefinition *access = block->accesses, *end = access + block->block.access_count;
    access_code_pages(core, block, MAX(completed, 1));
    core->instruction = block->block.address;
    naive_predictor_alias(core->predictor, core->instruction);
    for (unsigned i = 0; i < MAX(completed, 1); i++) {
        if (i) core->instruction += block->instruction_bytes[i - 1];
        core->identity = (NaiveInstruction){block->block.address, completed, i};
        fetch(core, block, i);
        if (access < end && access->form == FORM_STRING) {
            run_string(core, block, record, completed);
            return;
        }
        count_instructions(core, 1);
        for (; access < end && access->instruction == i; access++) {
            core->is_modifying = access->kind == ACCESS_MODIFY;
            (access->lanes ? run_lanes : run_scalar)(core, access, record);
            core->is_modifying = false;
        }
    }
}

void naive_core_run(NaiveCore *core, const ParsedBlock *block, const uint64_t *record,
                    uint64_t next_address) {
    static const struct {
        SimEvent runs, misses;
        bool has_slot;
    } kinds[] = {
        [BRANCH_CONDITIONAL] = {SIM_CONDITIONALS, SIM_CONDITIONAL_MISSES, false},
        [BRANCH_JUMP] = {SIM_NONE, SIM_NONE, false},
        [BRANCH_CALL] = {SIM_NONE, SIM_NONE, true},
        [BRANCH_INDIRECT_JUMP] = {SIM_INDIRECTS, SIM_INDIRECT_MISSES, false},
        [BRANCH_INDIRECT_CALL] = {SIM_INDIRECTS, SIM_INDIRECT_MISSES, true},
        [BRANCH_RETURN] = {SIM_RETURNS, SIM_RETURN_MISSES, true},
    };
    const BlockDefinition *whole = &block->block;
    naive_core_run_part(core, block, record, whole->instruction_count);
    NaiveBranch branch = {whole->branch, core->instruction, whole->address + whole->size_bytes,
                          next_address};
    if (branch.kind == BRANCH_NONE) return;
    count(core, SIM_BRANCHES, 1);
    if (kinds[branch.kind].runs != SIM_NONE) count(core, kinds[branch.kind].runs, 1);
    if (naive_predictor_misses(core->predictor, branch)) {
        count(core, kinds[branch.kind].misses, 1);
        count(core, SIM_BRANCH_MISSES, 1);
    }
    if (kinds[branch.kind].has_slot && whole->access_count)
        core->totals.return_slots = 3 * core->totals.return_slots +
                                    base_of(&block->accesses[whole->access_count - 1], record);
}
