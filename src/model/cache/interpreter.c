#include "model/cache/interpreter.h"

#include <glib.h>

enum {
    NO_LINE = 1, // no line starts here
    // Over a TiB means that one end was overwritten, and would take hours to walk.
    STRING_MAX_BYTES_SHIFT = 40,

    // An access can miss each of its lines, and be counted as a load and as a store.
    MOST_ACCESS_MISSES = ACCESS_MAX_BYTES / CPU_MIN_LINE_BYTES + 1 + 2,
    // A line of code can miss the TLB and the cache apart. Under the neutral layout, each
    // instruction can be in another.
    MOST_FETCH_MISSES = 2 * BLOCK_MAX_INSTRUCTIONS,
};
_Static_assert(BLOCK_MAX_ACCESSES *MOST_ACCESS_MISSES + MOST_FETCH_MISSES < BATCH_SPARE_MISSES &&
                   4 * STRING_PART_LINES < BATCH_SPARE_MISSES,
               "a batch that is not full has room for any block");

// One run of one block.
typedef struct {
    BlockInterpreter *interpreter;
    Batch *batch;
    const uint64_t *record;
    uint64_t line_bytes;
    uint32_t owner; // the instruction that is being taken
} RunningBlock;

// `flags` tells whether it is a fetch, since a damaged address can set any bit of `access`.
static void look_up(RunningBlock *run, MemoryAccess access, uint64_t flags) {
    FirstLevel *first = run->interpreter->first;
    const FirstLevelLookups *lookups = run->interpreter->lookups;
    if (flags != ACCESS_IS_FETCH) {
        if (first_level_is_used(first)) lookups->data(first, access, run->owner, NO_CELL);
        return;
    }
    if (first->has_tlbs) lookups->code_page(first, access, run->owner, NO_CELL);
    if (!first->has_caches) return;
    (first->code_layout ? lookups->neutral_code_line : lookups->code_line)(first, access,
                                                                           run->owner, NO_CELL);
}

// Flags the misses of an access that is not regular, which start at `first_miss`.
static void mark_irregular(RunningBlock *run, uint32_t first_miss) {
    for (uint32_t i = first_miss; i < run->batch->miss_count; i++)
        run->batch->misses[i].flags |= MISS_IRREGULAR;
}

static void add_count(RunningBlock *run, SimEvent event, uint64_t count) {
    if (!count) return;
    run->batch->misses[run->batch->miss_count++] = miss_that_only_counts(run->owner, event, count);
}

static void count_accesses(RunningBlock *run, uint64_t flags, uint64_t count) {
    if (!(flags & ACCESS_IS_STORE)) add_count(run, SIM_LOADS, count);
    if (access_counts_as_store(flags, run->interpreter->model)) add_count(run, SIM_STORES, count);
}

static uint64_t line_of(const RunningBlock *run, uint64_t address) {
    return address & -run->line_bytes;
}

// Looks up each line of the range, except `*last_line`, which has just been. Returns how many.
static uint64_t look_up_lines(RunningBlock *run, uint64_t start, uint64_t size_bytes,
                              uint64_t flags, uint64_t *last_line) {
    uint64_t count = 0;
    for (uint64_t line = line_of(run, start); size_bytes && line < start + size_bytes;
         line += run->line_bytes) {
        if (line == *last_line) continue;
        look_up(run, access_make(line, 0, flags), flags);
        *last_line = line;
        count++;
    }
    return count;
}

// Returns a bit for each lane that the mask lets through.
static uint64_t live_lanes(const RunningBlock *run, const AccessDefinition *access) {
    if (!access->lanes) return 0;
    const uint64_t *mask = run->record + access->mask_word;
    if (!access->mask_bytes) return mask[0] & UINT64_MAX >> (64 - access->lanes);
    uint64_t live = 0;
    for (unsigned lane = 0; lane < access->lanes; lane++) {
        uint8_t top_byte = ((const uint8_t *)mask)[(lane + 1) * access->mask_bytes - 1];
        live |= (uint64_t)(top_byte >> 7) << lane;
    }
    return live;
}

static uint64_t gather_offset(const RunningBlock *run, const AccessDefinition *access,
                              unsigned lane) {
    const uint64_t *indices = run->record + access->second_word;
    uint64_t index = access->index_bytes == 8
                         ? indices[lane]
                         : (uint64_t)(int32_t)(indices[lane / 2] >> 32 * (lane % 2));
    return index * access->scale;
}

// The offset of the element that holds the bit. The number of the bit is signed, and as wide as an
// element.
static uint64_t bit_string_offset(const RunningBlock *run, const AccessDefinition *access) {
    unsigned unused_bits = 64 - 8U * access->size_bytes;
    int64_t bit = (int64_t)(run->record[access->second_word] << unused_bits) >> unused_bits;
    return (uint64_t)(bit >> 3) & -(uint64_t)access->size_bytes;
}

// Neighbouring live lanes are taken together. Returns how many lines they use.
static uint64_t look_up_live_lanes(RunningBlock *run, uint64_t base, uint64_t lane_bytes,
                                   uint64_t live, uint64_t flags) {
    uint64_t last_line = NO_LINE, lines = 0;
    while (live) {
        // Adding the lowest bit carries through the lowest group of neighbours, and clears it.
        uint64_t rest = live & (live + (live & -live));
        lines += look_up_lines(run, base + lane_bytes * (unsigned)__builtin_ctzll(live),
                               lane_bytes * (unsigned)__builtin_popcountll(live ^ rest), flags,
                               &last_line);
        live = rest;
    }
    return lines;
}

static void take_irregular(RunningBlock *run, const AccessDefinition *access) {
    const CpuModel *model = run->interpreter->model;
    uint64_t flags = access_flags(access, model), base = access_base(access, run->record);
    uint64_t live = live_lanes(run, access), lines = 0;
    uint64_t elements = access->form >= FORM_MASKED ? (unsigned)__builtin_popcountll(live) : 1;
    const uint32_t first_miss = run->batch->miss_count;
    if (access->form == FORM_BIT_STRING) base += bit_string_offset(run, access);
    if (access->form == FORM_MASKED) {
        lines = look_up_live_lanes(run, base, access->size_bytes, live, flags);
    } else if (access->form == FORM_GATHER) {
        for (; live; live &= live - 1) {
            uint64_t offset = gather_offset(run, access, (unsigned)__builtin_ctzll(live));
            lines +=
                look_up_lines(run, base + offset, access->size_bytes, flags, &(uint64_t){NO_LINE});
        }
    } else {
        lines =
            look_up_lines(run, base, elements * access->size_bytes, flags, &(uint64_t){NO_LINE});
    }
    mark_irregular(run, first_miss);
    count_accesses(run, flags, model->rules == RULES_HARDWARE ? lines : elements);
}

static void take_regular(RunningBlock *run, const AccessDefinition *access) {
    const CpuModel *model = run->interpreter->model;
    const FirstLevelLookups *lookups = run->interpreter->lookups;
    FirstLevel *first = run->interpreter->first;
    if (!first_level_is_used(first) || access_is_left_out(access, model)) return;
    const uint64_t base = access->word ? run->record[access->word] : 0;
    if (access_is_prefetch(access))
        lookups->prefetch(first, base + access->offset, run->owner, access->hint);
    else
        (access_bypasses_caches(access, model) ? lookups->non_temporal_store : lookups->data)(
            first, access_without_base(access, model) + base, run->owner, NO_CELL);
}

static void take_access(RunningBlock *run, const AccessDefinition *access) {
    if (access_is_regular(access, run->interpreter->model))
        take_regular(run, access);
    else
        take_irregular(run, access);
}

// The lines of one operand of a string instruction, in the order that it reaches them.
typedef struct {
    uint64_t first_line, step, lines, elements;
} StringWalk;

static StringWalk string_walk(RunningBlock *run, const AccessDefinition *access) {
    uint64_t from = access_base(access, run->record), to = run->record[access->second_word];
    if (from == to) return (StringWalk){0};
    if (MAX(from, to) > ACCESS_ADDRESS_MASK ||
        (MAX(from, to) - MIN(from, to)) >> STRING_MAX_BYTES_SHIFT) {
        run->interpreter->first->damaged = true;
        return (StringWalk){0};
    }
    bool up = to > from;
    uint64_t low = up ? from : to + access->size_bytes, size_bytes = up ? to - from : from - to;
    uint64_t low_line = line_of(run, low), high_line = line_of(run, low + size_bytes - 1);
    return (StringWalk){
        .first_line = up ? low_line : high_line,
        .step = up ? run->line_bytes : -run->line_bytes,
        .lines = (high_line - low_line) / run->line_bytes + 1,
        .elements = size_bytes / access->size_bytes,
    };
}

// At least one element is kept for the last part, whose static count may stand for it.
static uint64_t elements_before_last_part(const StringWalk *walk, uint64_t elements) {
    return MIN(elements, walk->elements - 1);
}

// The operands advance together, a line of each at a time. Returns whether they are done.
static bool take_string(RunningBlock *run, const BlockDetail *detail) {
    BlockInterpreter *interpreter = run->interpreter;
    g_assert(detail->access_count <= 2);
    StringWalk walks[2] = {0};
    uint64_t flags[2] = {0};
    for (unsigned i = 0; i < detail->access_count; i++) {
        walks[i] = string_walk(run, &detail->accesses[i]);
        flags[i] = access_flags(&detail->accesses[i], interpreter->model);
    }
    uint64_t all = MAX(walks[0].lines, walks[1].lines), from = interpreter->string_lines_done;
    uint64_t to = MIN(all, from + STRING_PART_LINES);
    const uint32_t first_miss = run->batch->miss_count;
    for (uint64_t line = from; line < to; line++)
        for (int i = 0; i < 2; i++)
            if (line < walks[i].lines)
                look_up(run, access_make(walks[i].first_line + line * walks[i].step, 0, flags[i]),
                        flags[i]);
    mark_irregular(run, first_miss);
    bool done = to == all;
    interpreter->string_lines_done = done ? 0 : to;
    if (interpreter->model->rules == RULES_HARDWARE) {
        for (int i = 0; i < 2; i++)
            count_accesses(run, flags[i], MIN(to, walks[i].lines) - MIN(from, walks[i].lines));
        return done;
    }
    // Elements are counted a part at a time, so that no attributed event's count overflows.
    uint64_t per_line = run->line_bytes / detail->accesses[0].size_bytes;
    uint64_t elements =
        (done ? walks[0].elements : elements_before_last_part(&walks[0], to * per_line)) -
        elements_before_last_part(&walks[0], from * per_line);
    for (unsigned i = 0; i < detail->access_count; i++) count_accesses(run, flags[i], elements);
    // Cachegrind runs the instruction once for each element, and one that stores once more, to find
    // that its count is zero. The block's static count is that extra run, or else the last element.
    bool stores = (flags[0] | flags[1]) & ACCESS_IS_STORE;
    bool last_is_static = done && elements && !detail->block.unfinished && !stores;
    add_count(run, SIM_INSTRUCTIONS, elements - last_is_static);
    return done;
}

bool interpreter_take_block(BlockInterpreter *interpreter, const Block *block,
                            const uint64_t *record, Batch *batch) {
    const BlockDetail *detail = block_detail(block);
    g_assert(!batch_is_full(batch));
    RunningBlock run = {interpreter, batch, record, interpreter->model->line_bytes, 0};
    first_level_begin(interpreter->first, batch);
    const AccessDefinition *access = detail->accesses, *end = access + detail->access_count;
    uint64_t address = block->address, last_line = NO_LINE;
    CodeLayout *layout = interpreter->first->code_layout;
    const uint32_t *neutral_lines = layout ? code_layout_lines(layout, block) : NULL;
    bool done = true;
    for (unsigned i = 0; i < block->instruction_count; i++) {
        run.owner = owner_make(batch->block_count, i);
        if (neutral_lines) address = code_layout_address(neutral_lines[i], run.line_bytes);
        look_up_lines(&run, address, neutral_lines ? 1 : block->instructions[i].size_bytes,
                      ACCESS_IS_FETCH, &last_line);
        address += block->instructions[i].size_bytes;
        if (access < end && access->form == FORM_STRING) {
            done = take_string(&run, detail);
            break;
        }
        for (; access < end && access->instruction == i; access++) take_access(&run, access);
    }
    if (block_has_return_slot(block))
        batch->return_slots[batch->return_slot_count++] = access_base(end - 1, record);
    batch->blocks[batch->block_count++] = done ? block->number : detail->unfinished_number;
    return done;
}
