// Takes any block, one access at a time: those that are not hot, those that a signal cut short, and
// those with irregular accesses, which count once for each line they touch.
#include "model/core_state.h"

#include <glib.h>
#include <string.h>

// The most lines of each operand of a string instruction that are taken in one go.
enum { STRING_PART_LINES = 256, NO_LINE = 1 };

typedef struct {
    Core *core;
    Batch *batch;
    const uint64_t *record;
    uint64_t line_bytes;
    uint32_t owner;

} Taker;

// `flags` tells the side, since a damaged address can set any bit of the touch.
static void add_touch(Taker *taker, MemoryAccess touch, uint64_t flags) {
    FirstLevel *first = &taker->core->first;
    const Kernels *kernels = taker->core->kernels;
    if (flags != ACCESS_IS_FETCH) {
        if (taker->core->has_memory) kernels->take_data(first, touch, taker->owner, NO_CELL);
        return;
    }
    if (first->has_tlbs) kernels->take_code_page(first, touch, taker->owner, NO_CELL);
    if (first->has_caches) kernels->take_code_line(first, touch, taker->owner, NO_CELL);
}

static void add_count(Taker *taker, SimEvent event, uint64_t count) {
    if (!count) return;
    taker->batch->misses[taker->batch->miss_count++] =
        (Miss){count, taker->owner, MISS_ONLY_COUNTS | (uint32_t)event << 8};
}

static void count_accesses(Taker *taker, uint64_t flags, uint64_t count) {
    if (!(flags & ACCESS_IS_STORE)) add_count(taker, SIM_LOADS, count);
    if (flags & (ACCESS_IS_STORE | ACCESS_IS_MODIFY)) add_count(taker, SIM_STORES, count);
}

static uint64_t line_of(const Taker *taker, uint64_t address) {
    return address & -taker->line_bytes;
}

// Touches the range's lines, but for one that is `*last_line`. Returns how many.
static uint64_t touch_lines(Taker *taker, uint64_t start, uint64_t size_bytes, uint64_t flags,
                            uint64_t *last_line) {
    uint64_t count = 0;
    for (uint64_t line = line_of(taker, start); size_bytes && line < start + size_bytes;
         line += taker->line_bytes) {
        if (line == *last_line) continue;
        add_touch(taker, access_make(line, 0, flags), flags);
        *last_line = line;
        count++;
    }
    return count;
}

static uint64_t base_of(Taker *taker, const AccessDefinition *access) {
    return access->offset + (access->word ? taker->record[access->word] : 0);
}

// A bit for each.
static uint64_t live_lanes(const Taker *taker, const AccessDefinition *access) {
    if (!access->lanes) return 0;
    const uint64_t *mask = taker->record + access->mask_word;
    if (!access->mask_bytes) return mask[0] & UINT64_MAX >> (64 - access->lanes);
    uint64_t live = 0;
    for (unsigned lane = 0; lane < access->lanes; lane++)
        live |= (uint64_t)(((const uint8_t *)mask)[(lane + 1) * access->mask_bytes - 1] >> 7)
                << lane;
    return live;
}

static uint64_t gather_offset(const Taker *taker, const AccessDefinition *access, unsigned lane) {
    const uint64_t *indices = taker->record + access->second_word;
    uint64_t index = access->index_bytes == 8
                         ? indices[lane]
                         : (uint64_t)(int32_t)(indices[lane / 2] >> 32 * (lane % 2));
    return index * access->scale;
}

static uint64_t bit_string_offset(const Taker *taker, const AccessDefinition *access) {
    unsigned unused_bits = 64 - 8U * access->size_bytes;
    int64_t bit = (int64_t)(taker->record[access->second_word] << unused_bits) >> unused_bits;
    return (uint64_t)(bit >> 3) & -(uint64_t)access->size_bytes;
}

// Neighbouring live lanes are taken together. Returns how many lines they touch.
static uint64_t touch_live_lanes(Taker *taker, uint64_t base, uint64_t lane_bytes, uint64_t live,
                                 uint64_t flags) {
    uint64_t last_line = NO_LINE, lines = 0;
    while (live) {
        uint64_t rest = live & (live + (live & -live));
        lines += touch_lines(taker, base + lane_bytes * (unsigned)__builtin_ctzll(live),
                             lane_bytes * (unsigned)__builtin_popcountll(live ^ rest), flags,
                             &last_line);
        live = rest;
    }
    return lines;
}

static void take_irregular(Taker *taker, const AccessDefinition *access) {
    const CpuModel *model = taker->core->model;
    uint64_t flags = access_flags(access, model), base = base_of(taker, access);
    uint64_t live = live_lanes(taker, access), lines = 0;
    uint64_t elements = access->form >= FORM_MASKED ? (unsigned)__builtin_popcountll(live) : 1;
    if (access->form == FORM_BIT_STRING) base += bit_string_offset(taker, access);
    if (access->form == FORM_MASKED) {
        lines = touch_live_lanes(taker, base, access->size_bytes, live, flags);
    } else if (access->form == FORM_GATHER) {
        for (; live; live &= live - 1) {
            uint64_t offset = gather_offset(taker, access, (unsigned)__builtin_ctzll(live));
            lines +=
                touch_lines(taker, base + offset, access->size_bytes, flags, &(uint64_t){NO_LINE});
        }
    } else {
        lines =
            touch_lines(taker, base, elements * access->size_bytes, flags, &(uint64_t){NO_LINE});
    }
    count_accesses(taker, flags, model->rules == RULES_HARDWARE ? lines : elements);
}

static void take_access(Taker *taker, const AccessDefinition *access) {
    const CpuModel *model = taker->core->model;
    if (access_is_regular(access, model))
        add_touch(taker,
                  access_without_base(access, model) +
                      (access->word ? taker->record[access->word] : 0),
                  ACCESS_IS_DATA);
    else
        take_irregular(taker, access);
}

// The lines of one operand of a string instruction, in the order that it reaches them.
typedef struct {
    uint64_t first_line, step, lines, elements;
} StringWalk;

static StringWalk string_walk(Taker *taker, const AccessDefinition *access) {
    uint64_t from = base_of(taker, access), to = taker->record[access->second_word];
    if (from == to) return (StringWalk){0};
    // Over a TiB means that one end was overwritten, and would take hours to walk.
    if (MAX(from, to) > ACCESS_ADDRESS_MASK || (MAX(from, to) - MIN(from, to)) >> 40) {
        taker->core->first.damaged = true;
        return (StringWalk){0};
    }
    bool up = to > from;
    uint64_t low = up ? from : to + access->size_bytes, size_bytes = up ? to - from : from - to;
    uint64_t low_line = line_of(taker, low), high_line = line_of(taker, low + size_bytes - 1);
    return (StringWalk){
        .first_line = up ? low_line : high_line,
        .step = up ? taker->line_bytes : -taker->line_bytes,
        .lines = (high_line - low_line) / taker->line_bytes + 1,
        .elements = size_bytes / access->size_bytes,
    };
}

// The operands advance together, a line of each at a time. Returns whether they are done.
static bool take_string(Taker *taker, const BlockDetail *detail) {
    Core *core = taker->core;
    StringWalk walks[2] = {0};
    uint64_t flags[2] = {0};
    for (unsigned i = 0; i < detail->access_count; i++) {
        walks[i] = string_walk(taker, &detail->accesses[i]);
        flags[i] = access_flags(&detail->accesses[i], core->model);
    }
    uint64_t all = MAX(walks[0].lines, walks[1].lines), from = core->string_lines_done;
    uint64_t to = MIN(all, from + STRING_PART_LINES);
    for (uint64_t line = from; line < to; line++)
        for (int i = 0; i < 2; i++)
            if (line < walks[i].lines)
                add_touch(taker,
                          access_make(walks[i].first_line + line * walks[i].step, 0, flags[i]),
                          flags[i]);
    bool done = to == all;
    core->string_lines_done = done ? 0 : to;
    if (core->model->rules == RULES_HARDWARE) {
        for (int i = 0; i < 2; i++)
            count_accesses(taker, flags[i], MIN(to, walks[i].lines) - MIN(from, walks[i].lines));
        return done;
    }
    // Cachegrind runs the instruction once for each element, and one that stores once more, to find
    // that its count is zero. Elements are counted a part at a time, so that no charge overflows.
    uint64_t per_line = taker->line_bytes / detail->accesses[0].size_bytes;
    uint64_t elements = (done ? walks[0].elements : MIN(to * per_line, walks[0].elements - 1)) -
                        (from ? MIN(from * per_line, walks[0].elements - 1) : 0);
    for (unsigned i = 0; i < detail->access_count; i++) count_accesses(taker, flags[i], elements);
    bool last_is_static =
        done && elements && !detail->block.unfinished && !((flags[0] | flags[1]) & ACCESS_IS_STORE);
    add_count(taker, SIM_INSTRUCTIONS, elements - last_is_static);
    return done;
}

bool core_take_block(Core *core, const Block *block, const uint64_t *record, Batch *batch) {
    const BlockDetail *detail = block_detail(block);
    Taker taker = {core, batch, record, core->model->line_bytes, 0};
    core->first.batch = batch;
    first_level_rewind_if_late(&core->first);
    const AccessDefinition *access = detail->accesses, *end = access + detail->access_count;
    uint64_t address = block->address, last_line = NO_LINE;
    bool done = true;
    for (unsigned i = 0; i < block->instruction_count; i++) {
        taker.owner = batch->block_count << OWNER_POSITION_SHIFT | i;
        touch_lines(&taker, address, block->instructions[i].size_bytes, ACCESS_IS_FETCH,
                    &last_line);
        address += block->instructions[i].size_bytes;
        if (access < end && access->form == FORM_STRING) {
            done = take_string(&taker, detail);
            break;
        }
        for (; access < end && access->instruction == i; access++) take_access(&taker, access);
    }
    if (block_has_return_slot(block))
        batch->return_slots[batch->return_slot_count++] = base_of(&taker, end - 1);
    batch->blocks[batch->block_count++] = done ? block->number : detail->unfinished_number;
    return done;
}
