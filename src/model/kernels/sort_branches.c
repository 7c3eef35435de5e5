// Adds up the static counts, runs the target buffer and lists the branches that it does not settle.
//
// A slice of the batch goes through three loops, a vector of blocks at a time. They are apart
// because a load that follows a store to a computed address may have to wait for that address.
#include "model/kernels/vectors.h"
#include "model/target_buffer.h"

enum { SLICE_BLOCKS = 512 };

// In place of FLOW_KNOWN, which all of a slice's blocks have.
enum { FLOW_VARIES = FLOW_KNOWN };

typedef struct {
    Core *core;
    CoreScratch *scratch;
    const Batch *batch;
    SimCounts *totals;
    size_t first, count; // in the batch
    size_t stamped;
    // These are by position in the slice, and as in a CoreFlow.
    _Alignas(64) uint32_t starts[SLICE_BLOCKS + 2 * LANES];
    uint32_t counts[SLICE_BLOCKS + 2 * LANES], facts[SLICE_BLOCKS + 2 * LANES];
} Slice;

// Makes the branches before `end` the most recent of the target buffer, in turn.
ALWAYS_INLINE void stamp(Slice *slice, size_t end) {
    typedef uint16_t __attribute__((may_alias)) Half;
    _Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__ && PLACE_SLOT_SHIFT == 16, "a half");
    TargetBuffer *buffer = &slice->core->buffer;
    const Half *slots = (const Half *)slice->facts + 1;
    uint32_t now = buffer->now, step = buffer->step, *times = buffer->ways.times;
    size_t i = slice->stamped;
    for (; i + 8 <= end; i += 8) {
#pragma GCC unroll 8
        for (size_t k = 0; k < 8; k++, now += step) times[slots[2 * (i + k)]] = now;
    }
#pragma GCC unroll 7
    for (size_t k = 0; k < 7; k++, now += step)
        times[choose(i + k < end, 1, slots[2 * (i + k)], buffer->no_slot)] = now;
    buffer->now = now;
    slice->stamped = end;
}

// The branch takes the place of the least recently run of its set.
ALWAYS_INLINE void enter_buffer(Slice *slice, size_t index, uint32_t block, uint32_t distance) {
    const TargetBuffer *buffer = &slice->core->buffer;
    const CoreFlow *flow = &buffer->flows[block];
    size_t set = lru_set(&buffer->ways, address_hash(flow->start + flow->size_bytes));
    stamp(slice, index);
    uint32_t slot = (uint32_t)set + lru_oldest(&buffer->ways, set);
    BranchHandle *tag = &buffer->ways.tags[slot];
    if (*tag) target_buffer_set(buffer, *tag, 0, buffer->no_slot);
    *tag = branch_handle(buffer, block);
    target_buffer_set(buffer, *tag, distance, slot);
}

// The branch went somewhere else than the target buffer says. Returns flags for its place.
ALWAYS_INLINE uint32_t surprise(Slice *slice, size_t index, uint32_t block, uint32_t distance) {
    const TargetBuffer *buffer = &slice->core->buffer;
    const CoreFlow *flow = &buffer->flows[block];
    bool can_miss = flow->facts & (FLOW_CONDITIONAL | FLOW_INDIRECT);
    slice->totals->of[SIM_CONDITIONAL_MISSES + !!(flow->facts & FLOW_INDIRECT)] += can_miss;
    note_mispredicted(slice->scratch, slice->first + index, can_miss);
    if (!flow->distance) {
        enter_buffer(slice, index, block, distance);
        return 0;
    }
    target_buffer_set(buffer, branch_handle(buffer, block), DISTANCE_VARIES,
                      flow->facts >> PLACE_SLOT_SHIFT);
    return PLACE_JUST_VARIED;
}

// Takes a block that is new, is last, goes to a new one, or surprises.
static __attribute__((noinline)) void settle(Slice *slice, size_t index) {
    const Batch *batch = slice->batch;
    const uint32_t *block = &batch->blocks[slice->first + index];
    const CoreFlow *flows = slice->core->buffer.flows, *flow = &flows[*block];
    bool is_last = slice->first + index + 1 == batch->block_count;
    for (int i = 0; i < 2 - is_last; i++)
        if (UNLIKELY(!flows[block[i]].facts)) target_buffer_meet_block(slice->core, block[i]);
    uint32_t target = is_last ? (uint32_t)batch->next_address : flows[block[1]].start;
    uint32_t distance = target - flow->start - flow->size_bytes, flags = 0;
    if (flow->distance != distance && flow->distance != DISTANCE_VARIES)
        flags = surprise(slice, index, *block, distance);
    slice->starts[index] = flow->start;
    slice->starts[index + 1] = target;
    memcpy(&slice->counts[index], &flow->instructions, sizeof *slice->counts);
    slice->facts[index] =
        (flow->facts | flags) ^ (flow->distance == DISTANCE_VARIES ? 0U : FLOW_VARIES);
}

// Fills the slice's columns, and returns where it stopped: at a block that needs settling, or at
// the slice's last or past it. A block that the core has not met starts at 0, which also shows as
// its predecessor's target. Lanes past the batch's end hold old blocks, which do no harm.
ALWAYS_INLINE size_t load_flows(Slice *slice, size_t index) {
    const CoreFlow *flows = slice->core->buffer.flows;
    const uint32_t *blocks = slice->batch->blocks + slice->first;
    for (const size_t last = slice->count - 1; index < last; index += LANES) {
        LaneRows rows = lanes_load_rows(flows, blocks + index);
        Lanes starts = rows.columns[0], expected = rows.columns[1], counts = rows.columns[2];
        Lanes targets = lanes_next(starts, flows[blocks[index + LANES]].start);
        LaneSet varies = lanes_equal(expected, lanes_all(DISTANCE_VARIES));
        lanes_store(slice->starts + index, starts);
        lanes_store(slice->counts + index, counts);
        lanes_store(slice->facts + index,
                    lanes_blend(varies, rows.columns[3], rows.columns[3] ^ FLOW_VARIES));
        LaneSet settled = varies | lanes_equal(expected, targets - starts - (counts >> 24));
        LaneSet unsettled = (settled ^ ALL_LANES) | lanes_equal(targets, (Lanes){0});
        if (UNLIKELY(unsettled)) return index + (unsigned)__builtin_ctz(unsettled);
    }
    return index;
}

static __attribute__((noinline)) void fill_slice(Slice *slice) {
    for (size_t index = 0; index < slice->count; index++) {
        index = load_flows(slice, index);
        if (index >= slice->count) index = slice->count - 1;
        settle(slice, index);
    }
    lanes_store(slice->counts + slice->count, (Lanes){0});
    lanes_store(slice->facts + slice->count, (Lanes){0});
    stamp(slice, slice->count);
}

// Sums of words shifted right by a field at a time. They wrap, but their differences are exact.
typedef struct {
    Lanes counts[4], kinds[4];
} Sums;

ALWAYS_INLINE void add_slice(Sums *total, const Slice *slice) {
    Sums sums = *total;
    for (size_t i = 0; i < slice->count; i += LANES) {
#pragma GCC unroll 4
        for (unsigned field = 0; field < 4; field++) {
            sums.counts[field] += lanes_load(slice->counts + i) >> 8 * field;
            sums.kinds[field] += (lanes_load(slice->facts + i) & 15) >> field;
        }
    }
    *total = sums;
}

ALWAYS_INLINE void finish_sums(const Sums *sums, SimCounts *counts) {
    counts->of[SIM_INSTRUCTIONS] += lanes_sum(sums->counts[0] - (sums->counts[1] << 8));
    counts->of[SIM_LOADS] += lanes_sum(sums->counts[1] - (sums->counts[2] << 8));
    counts->of[SIM_STORES] += lanes_sum(sums->counts[2] - (sums->counts[3] << 8));
    counts->of[SIM_BRANCHES] += lanes_sum(sums->kinds[0] - 2 * sums->kinds[1]);
    counts->of[SIM_CONDITIONALS] += lanes_sum(sums->kinds[1] - 2 * sums->kinds[2]);
    counts->of[SIM_INDIRECTS] += lanes_sum(sums->kinds[2] - 2 * sums->kinds[3]);
    counts->of[SIM_RETURNS] += lanes_sum(sums->kinds[3]);
}

ALWAYS_INLINE Lanes hash_lanes(Lanes addresses) {
    Lanes mixed = addresses * ADDRESS_HASH_MULTIPLIER;
    return mixed ^ mixed >> ADDRESS_HASH_SHIFT;
}

// `ranks` count the taken branches before each lane.
ALWAYS_INLINE void list_varying(VaryingBranches *list, size_t *count, LaneSet set, Lanes places,
                                Lanes hashes, Lanes ranks) {
    lanes_append(list->hashes, *count, hashes, set);
    lanes_append(list->ranks, *count, ranks, set);
    *count = lanes_append(list->places, *count, places, set);
}

static __attribute__((noinline)) void list_slice(SortedBranches *sorted, const Slice *slice) {
    ListCounts listed = sorted->counts;
    Lanes positions = lane_numbers() + (uint32_t)slice->first;
    for (size_t i = 0, count = slice->count; i < count; i += LANES, positions += LANES) {
        Lanes ends = lanes_load(slice->starts + i) + (lanes_load(slice->counts + i) >> 24);
        Lanes targets = lanes_load(slice->starts + i + 1), facts = lanes_load(slice->facts + i);
        LaneSet taken = lanes_with(facts, FLOW_BRANCHES) & ~lanes_equal(ends, targets);
        LaneSet varies = lanes_with(facts, FLOW_VARIES);
        Lanes places = (facts & -(uint32_t)PLACE_RETURNS) | positions;
        places = lanes_blend(taken, places | PLACE_TAKEN, places);
        Lanes hashes = hash_lanes(ends), ranks = lanes_rank(taken) + (uint32_t)listed.taken;

        sorted->conditionals_before[listed.groups] = (uint16_t)listed.conditionals;
        sorted->taken_before[listed.groups++] = (uint16_t)listed.taken;
        list_varying(&sorted->conditionals, &listed.conditionals,
                     lanes_with(facts, FLOW_CONDITIONAL) & varies, places, hashes, ranks);

        LaneSet set = lanes_with(facts, FLOW_INDIRECT) & varies;
        lanes_append(sorted->indirect_targets, listed.indirects, targets, set);
        list_varying(&sorted->indirects, &listed.indirects, set, places, hashes, ranks);

        set = lanes_with(facts, FLOW_MOVES_STACK);
        lanes_append(sorted->stack_addresses, listed.stack_moves,
                     lanes_blend(lanes_with(facts, FLOW_RETURNS), targets, ends), set);
        listed.stack_moves = lanes_append(sorted->stack_moves, listed.stack_moves, places, set);

        listed.taken = lanes_append(sorted->path + CPU_MAX_HISTORY + 1, listed.taken,
                                    hash_lanes(hashes + targets - ends), taken);
    }
    sorted->counts = listed;
}

void KERNEL(sort_branches)(Core *core, CoreScratch *scratch, const Batch *batch,
                           SimCounts *counts) {
    TargetBuffer *buffer = &core->buffer;
    if (buffer->now >= LRU_LATE) buffer->now = lru_rewind(&buffer->ways, buffer->step);
    Slice slice = {.core = core, .scratch = scratch, .batch = batch, .totals = counts};
    Sums sums = {0};
    scratch->sorted.counts = (ListCounts){0};
    for (; slice.first < batch->block_count; slice.first += SLICE_BLOCKS) {
        size_t left = batch->block_count - slice.first;
        slice.count = left < SLICE_BLOCKS ? left : SLICE_BLOCKS;
        slice.stamped = 0;
        fill_slice(&slice);
        add_slice(&sums, &slice);
        list_slice(&scratch->sorted, &slice);
    }
    finish_sums(&sums, counts);
}
