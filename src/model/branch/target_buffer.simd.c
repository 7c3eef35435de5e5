// A slice of the batch goes through three loops, a vector of blocks at a time: one settles the
// branches, one adds up the static counts, and one writes the lists. They are apart because a load
// that follows a store to a computed address may have to wait for that address.
#include "model/branch/target_buffer.h"

#include "base/address_hash.h"
#include "base/slow_assert.h"
#include "model/cache/lru_search.h"

// A slice's columns stay in the host's first-level cache from one loop to the next.
enum { SLICE_BLOCKS = 512, SLICE_ROOM = SLICE_BLOCKS + 2 * LANES };

enum { MANY_ONE_IN = 32 }; // of the blocks; see BlockSlice

// All of a slice's blocks are known, so in its columns that bit says that the branch varies.
enum { FLOW_VARIES = FLOW_KNOWN };

typedef struct {
    TargetBuffer *buffer;
    BranchLists *lists;
    const Batch *batch;
    SimCounts *totals;
    size_t first, count; // its blocks in the batch
    // A kind of branch that was rare in the last batch is listed only for the vectors that have
    // one. The host would mispredict that test for a common kind.
    bool has_many_indirects, has_many_stack_moves;
    size_t stamped; // how many of them have been given their times in the buffer
    // The words of each block's CoreFlow. `starts` has one more, which is where the last block
    // went.
    _Alignas(HOST_LINE_BYTES) uint32_t starts[SLICE_ROOM];
    uint32_t counts[SLICE_ROOM], facts[SLICE_ROOM];
    uint32_t ends[SLICE_ROOM]; // only with aliases; else they follow from the starts
} BlockSlice;

// Makes the branches before `end` the most recent of the target buffer, in turn. Only an eviction
// reads the times, so this is put off until one comes or the slice ends.
ALWAYS_INLINE void stamp(BlockSlice *slice, size_t end) {
    enum { AT_ONCE = 8 };
    typedef uint16_t __attribute__((may_alias)) HalfWord;
    _Static_assert(RUN_SLOT_SHIFT == 16, "a slot is the upper half of the facts");
    TargetBuffer *buffer = slice->buffer;
    const HalfWord *slots = (const HalfWord *)slice->facts + 1;
    uint32_t now = buffer->now, step = buffer->step, *times = buffer->ways.times;
    size_t i = slice->stamped;
    for (; i + AT_ONCE <= end; i += AT_ONCE) {
#pragma GCC unroll 8
        for (size_t k = 0; k < AT_ONCE; k++, now += step) times[slots[2 * (i + k)]] = now;
    }
    // The host could not predict how many are left, so the surplus stores go to no slot.
#pragma GCC unroll 7
    for (size_t k = 0; k < AT_ONCE - 1; k++, now += step)
        times[choose(i + k < end, 1, slots[2 * (i + k)], buffer->no_slot)] = now;
    slow_assert(now < LRU_MISS);
    buffer->now = now;
    slice->stamped = end;
}

// The branch takes the place of the least recently run of its set.
ALWAYS_INLINE void enter_buffer(BlockSlice *slice, size_t index, uint32_t block,
                                uint32_t distance) {
    TargetBuffer *buffer = slice->buffer;
    size_t set = lru_set(&buffer->ways, buffer->aliases
                                            ? lottery_draw(&buffer->sets, buffer->ways.sets)
                                            : address_hash(core_flow_end(&buffer->flows[block])));
    stamp(slice, index);
    uint32_t slot = (uint32_t)set + lru_oldest(&buffer->ways, set);
    BranchHandle *tag = &buffer->ways.tags[slot];
    if (*tag) target_buffer_set(buffer, *tag, 0, buffer->no_slot);
    *tag = branch_handle(buffer, block);
    target_buffer_set(buffer, *tag, distance, slot);
}

// The branch went somewhere else than the target buffer says. Returns flags for its BranchRun.
ALWAYS_INLINE uint32_t surprise(BlockSlice *slice, size_t index, uint32_t block,
                                uint32_t distance) {
    const TargetBuffer *buffer = slice->buffer;
    const CoreFlow *flow = &buffer->flows[block];
    bool can_miss = flow->facts & (FLOW_CONDITIONAL | FLOW_INDIRECT);
    SimEvent event = flow->facts & FLOW_INDIRECT ? SIM_INDIRECT_MISSES : SIM_CONDITIONAL_MISSES;
    slice->totals->of[event] += can_miss;
    mispredictions_note(&slice->lists->mispredicted, slice->first + index, can_miss);
    mispredictions_note(&slice->lists->redirected, slice->first + index, true);
    if (!flow->distance) {
        enter_buffer(slice, index, block, distance);
        return 0;
    }
    target_buffer_set(buffer, branch_handle(buffer, block), DISTANCE_VARIES,
                      flow->facts >> RUN_SLOT_SHIFT);
    return RUN_JUST_VARIED;
}

// Takes one block that the vector loop cannot: the core has not met it or the next one, it is the
// slice's last, or its branch surprises.
NEVER_INLINE void settle(BlockSlice *slice, size_t index) {
    const Batch *batch = slice->batch;
    const uint32_t *block = &batch->blocks[slice->first + index];
    const CoreFlow *flows = slice->buffer->flows, *flow = &flows[*block];
    bool is_last = slice->first + index + 1 == batch->block_count;
    for (int i = 0; i < 2 - is_last; i++)
        if (UNLIKELY(!flows[block[i]].facts)) target_buffer_meet_block(slice->buffer, block[i]);
    uint32_t target = is_last ? (uint32_t)batch->next_address : flows[block[1]].start;
    uint32_t distance = target - core_flow_end(flow), flags = 0;
    if (flow->distance != distance && flow->distance != DISTANCE_VARIES)
        flags = surprise(slice, index, *block, distance);
    slice->starts[index] = flow->start;
    slice->starts[index + 1] = target;
    memcpy(&slice->counts[index], &flow->instructions, sizeof *slice->counts);
    slice->facts[index] =
        (flow->facts | flags) ^ (flow->distance == DISTANCE_VARIES ? 0U : FLOW_VARIES);
}

// Fills the slice's columns, and returns where it stopped: at a block that needs settling, or at
// the slice's last or past it. The flow of a block that the core has not met starts at 0, which
// stops the loop at the block before. Lanes past the batch's end hold old blocks, which do no harm.
ALWAYS_INLINE size_t load_flows(BlockSlice *slice, size_t index) {
    const CoreFlow *flows = slice->buffer->flows;
    const uint32_t *blocks = slice->batch->blocks + slice->first;
    for (const size_t last = slice->count - 1; index < last; index += LANES) {
        LaneRows rows = lanes_load_rows(flows, blocks + index);
        Lanes starts = rows.columns[FLOW_START], expected = rows.columns[FLOW_DISTANCE],
              counts = rows.columns[FLOW_COUNTS];
        Lanes targets = lanes_next(starts, flows[blocks[index + LANES]].start);
        LaneSet varies = lanes_equal(expected, lanes_all(DISTANCE_VARIES));
        lanes_store(slice->starts + index, starts);
        lanes_store(slice->counts + index, counts);
        lanes_store(slice->facts + index, lanes_blend(varies, rows.columns[FLOW_FACTS],
                                                      rows.columns[FLOW_FACTS] ^ FLOW_VARIES));
        LaneSet settled =
            varies | lanes_equal(expected, targets - starts - (counts >> FLOW_SIZE_SHIFT));
        LaneSet unsettled = (settled ^ ALL_LANES) | lanes_equal(targets, (Lanes){0});
        if (UNLIKELY(unsettled)) return index + (unsigned)__builtin_ctz(unsettled);
    }
    return index;
}

NEVER_INLINE void fill_slice(BlockSlice *slice) {
    for (size_t index = 0; index < slice->count; index++) {
        index = load_flows(slice, index);
        if (index >= slice->count) index = slice->count - 1;
        settle(slice, index);
    }
    lanes_store(slice->counts + slice->count, (Lanes){0});
    lanes_store(slice->facts + slice->count, (Lanes){0});
    stamp(slice, slice->count);
}

// Puts aliases in place of the slice's addresses.
NEVER_INLINE void use_aliases(BlockSlice *slice) {
    const BlockAliases *aliases = slice->buffer->block_aliases;
    const uint32_t *blocks = slice->batch->blocks + slice->first;
    const size_t count = slice->count;
#pragma GCC unroll 4
    for (size_t i = 0; i < count; i++) {
        BlockAliases own = aliases[blocks[i]];
        slice->starts[i] = own.start;
        slice->ends[i] = own.end;
    }
    if (slice->facts[count - 1] & FLOW_BRANCHES)
        slice->starts[count] = target_buffer_alias(slice->buffer, slice->starts[count]);
}

// Adds up the fields of a word without masking each. Sum K is of the words shifted right by K
// fields, so field K's own sum is that, less sum K + 1 shifted back. The sums wrap, but this is
// exact.
typedef struct {
    Lanes counts[4];                 // fields of a byte
    Lanes kinds[FLOW_COUNTED_KINDS]; // fields of a bit
} FieldSums;

ALWAYS_INLINE void add_slice(FieldSums *total, const BlockSlice *slice) {
    enum { COUNTED_KINDS_MASK = (1 << FLOW_COUNTED_KINDS) - 1 };
    FieldSums sums = *total;
    for (size_t i = 0; i < slice->count; i += LANES) {
#pragma GCC unroll 4
        for (unsigned field = 0; field < 4; field++) {
            sums.counts[field] += lanes_load(slice->counts + i) >> 8 * field;
            sums.kinds[field] += (lanes_load(slice->facts + i) & COUNTED_KINDS_MASK) >> field;
        }
    }
    *total = sums;
}

ALWAYS_INLINE void finish_sums(const FieldSums *sums, SimCounts *counts) {
    counts->of[SIM_INSTRUCTIONS] += lanes_sum(sums->counts[0] - (sums->counts[1] << 8));
    counts->of[SIM_LOADS] += lanes_sum(sums->counts[1] - (sums->counts[2] << 8));
    counts->of[SIM_STORES] += lanes_sum(sums->counts[2] - (sums->counts[3] << 8));
    counts->of[SIM_BRANCHES] += lanes_sum(sums->kinds[0] - 2 * sums->kinds[1]);
    counts->of[SIM_CONDITIONALS] += lanes_sum(sums->kinds[1] - 2 * sums->kinds[2]);
    counts->of[SIM_INDIRECTS] += lanes_sum(sums->kinds[2] - 2 * sums->kinds[3]);
    counts->of[SIM_RETURNS] += lanes_sum(sums->kinds[3]);
}

// address_hash() of each lane.
ALWAYS_INLINE Lanes hash_lanes(Lanes addresses) {
    Lanes mixed = addresses * ADDRESS_HASH_MULTIPLIER;
    return mixed ^ mixed >> ADDRESS_HASH_SHIFT;
}

// `ranks` count the taken branches before each lane.
ALWAYS_INLINE void list_varying(VaryingBranches *list, size_t *count, LaneSet set, Lanes runs,
                                Lanes hashes, Lanes ranks) {
    lanes_append(list->hashes, *count, hashes, set);
    lanes_append(list->ranks, *count, ranks, set);
    *count = lanes_append(list->runs, *count, runs, set);
}

ALWAYS_INLINE void list_branches(BranchLists *lists, const BlockSlice *slice, bool has_aliases) {
    BranchListCounts listed = lists->counts;
    const LaneSet lists_all_indirects = slice->has_many_indirects,
                  lists_all_stack_moves = slice->has_many_stack_moves;
    Lanes positions = lane_numbers() + (uint32_t)slice->first;
    for (size_t i = 0, count = slice->count; i < count; i += LANES, positions += LANES) {
        Lanes sizes = lanes_load(slice->counts + i) >> FLOW_SIZE_SHIFT;
        Lanes ends =
            has_aliases ? lanes_load(slice->ends + i) : lanes_load(slice->starts + i) + sizes;
        Lanes targets = lanes_load(slice->starts + i + 1), facts = lanes_load(slice->facts + i);
        LaneSet taken = lanes_with(facts, FLOW_BRANCHES) & ~lanes_equal(ends, targets);
        LaneSet varies = lanes_with(facts, FLOW_VARIES);
        Lanes runs = (facts & RUN_BITS_OF_FACTS) | positions;
        runs = lanes_blend(taken, runs | RUN_TAKEN, runs);
        Lanes hashes = hash_lanes(ends), ranks = lanes_rank(taken) + (uint32_t)listed.taken;

        lists->conditionals_before[listed.groups] = (uint16_t)listed.conditionals;
        lists->taken_before[listed.groups++] = (uint16_t)listed.taken;
        list_varying(&lists->conditionals, &listed.conditionals,
                     lanes_with(facts, FLOW_CONDITIONAL) & varies, runs, hashes, ranks);

        LaneSet set = lanes_with(facts, FLOW_INDIRECT) & varies;
        if (set | lists_all_indirects) {
            lanes_append(lists->indirect_targets, listed.indirects, targets, set);
            list_varying(&lists->indirects, &listed.indirects, set, runs, hashes, ranks);
        }

        set = lanes_with(facts, FLOW_MOVES_STACK);
        if (set | lists_all_stack_moves) {
            lanes_append(lists->stack_addresses, listed.stack_moves,
                         lanes_blend(lanes_with(facts, FLOW_RETURNS), targets, ends), set);
            listed.stack_moves = lanes_append(lists->stack_moves, listed.stack_moves, runs, set);
        }

        Lanes footprints = hash_lanes(hashes + targets - ends);
        listed.taken = lanes_append(lists->path + PATH_KEPT, listed.taken, footprints, taken);
    }
    lists->counts = listed;
}

// It has two copies of the loop, so that neither tests for aliases.
NEVER_INLINE void list_slice(BranchLists *lists, BlockSlice *slice) {
    if (!slice->buffer->aliases) {
        list_branches(lists, slice, false);
        return;
    }
    use_aliases(slice);
    list_branches(lists, slice, true);
}

void IN_THIS_FORM(target_buffer_run)(TargetBuffer *buffer, const Batch *batch, BranchLists *lists,
                                     SimCounts *counts) {
    if (buffer->now >= LRU_LATE) {
        buffer->now = lru_rewind(&buffer->ways, buffer->step);
        buffer->rewind_count++;
    }
    BlockSlice slice = {.buffer = buffer, .lists = lists, .batch = batch, .totals = counts};
    const size_t many = lists->counts.groups * LANES / MANY_ONE_IN;
    slice.has_many_indirects = lists->counts.indirects > many;
    slice.has_many_stack_moves = lists->counts.stack_moves > many;
    FieldSums sums = {0};
    lists->counts = (BranchListCounts){0};
    for (; slice.first < batch->block_count; slice.first += SLICE_BLOCKS) {
        size_t left = batch->block_count - slice.first;
        slice.count = left < SLICE_BLOCKS ? left : SLICE_BLOCKS;
        slice.stamped = 0;
        fill_slice(&slice);
        add_slice(&sums, &slice);
        list_slice(lists, &slice);
    }
    finish_sums(&sums, counts);
}
