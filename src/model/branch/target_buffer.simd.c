// A slice of the batch goes through three loops, a *group* of blocks at a time, which is one vector
// of them. One settles the branches and adds up the static counts, one gives the branches their
// times, and one writes the lists. One loop for all would be a longer chain of steps than the host
// can overlap.
#include "model/branch/target_buffer.h"

#include "base/slow_assert.h"
#include "model/cache/lru_search.h"
#include "model/vectors/hash_lanes.h"

enum { MANY_ONE_IN = 32 }; // of the blocks; see BlockSlice

// Some blocks of a batch, few enough for one sum of their counts.
typedef struct {
    TargetBuffer *buffer;
    BranchLists *lists;
    const Batch *batch;
    SimCounts *totals;
    size_t first, count; // its blocks in the batch
    // Calls and returns were common in the last batch. If not, they are listed only for the groups
    // that have one. The host would mispredict that test if they are common. Likewise the other.
    bool has_many_stack_moves, has_many_indirects;
    size_t stamped; // how many of the blocks have been given their times in the buffer
    PackedCounts sum;
    // Each block's CoreFlow.facts as they were just after its run, its end, and where it went.
    _Alignas(HOST_LINE_BYTES) uint32_t facts[MOST_SUMMED_RUNS + VECTOR_MAX_LANES];
    uint32_t ends[MOST_SUMMED_RUNS], targets[MOST_SUMMED_RUNS];
} BlockSlice;

// ---- Changes to the buffer ----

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
ALWAYS_INLINE void enter_buffer(BlockSlice *slice, size_t index, uint32_t block, uint32_t target) {
    TargetBuffer *buffer = slice->buffer;
    size_t set =
        lru_set(&buffer->ways, buffer->aliases ? lottery_draw(&buffer->sets, buffer->ways.sets)
                                               : address_hash(buffer->flows[block].end));
    stamp(slice, index);
    uint32_t slot = (uint32_t)set + lru_oldest(&buffer->ways, set);
    BranchHandle *tag = &buffer->ways.tags[slot];
    if (*tag)
        target_buffer_set(buffer, *tag, buffer->flows[branch_handle_block(*tag)].end, FLOW_EXPECTS,
                          buffer->no_slot);
    *tag = branch_handle(buffer, block);
    target_buffer_set(buffer, *tag, target, FLOW_EXPECTS, slot);
}

// The branch went somewhere else than the target buffer says. Returns the facts of this run.
ALWAYS_INLINE uint32_t surprise(BlockSlice *slice, size_t index, uint32_t target) {
    const TargetBuffer *buffer = slice->buffer;
    const uint32_t block = slice->batch->blocks[slice->first + index];
    const CoreFlow *flow = &buffer->flows[block];
    const uint32_t facts = flow->facts, slot = facts >> RUN_SLOT_SHIFT;
    const bool can_miss = facts & (FLOW_CONDITIONAL | FLOW_INDIRECT);
    slice->totals->of[facts & FLOW_INDIRECT ? SIM_INDIRECT_MISSES : SIM_CONDITIONAL_MISSES] +=
        can_miss;
    mispredictions_note(&slice->lists->mispredicted, slice->first + index, can_miss);
    mispredictions_note(&slice->lists->redirected, slice->first + index, true);
    if (slot == buffer->no_slot) {
        enter_buffer(slice, index, block, target);
        return flow->facts;
    }
    const uint32_t predicted_by = (facts & FLOW_CONDITIONAL ? FLOW_VARYING_CONDITIONAL : 0U) |
                                  (facts & FLOW_INDIRECT ? FLOW_VARYING_INDIRECT : 0U);
    target_buffer_set(buffer, branch_handle(buffer, block), 0, predicted_by, slot);
    return flow->facts | RUN_JUST_VARIED;
}

// ---- One group ----

typedef struct {
    Lanes ends, expected, facts;
    Lanes targets; // where each block went
} Group;

// `after` is where the last lane's block went.
ALWAYS_INLINE Group load_group(const CoreFlow *flows, const uint32_t *blocks, uint32_t after) {
    const LaneRows rows = lanes_load_rows(flows, sizeof *flows, blocks);
    return (Group){rows.columns[FLOW_END], rows.columns[FLOW_EXPECTED], rows.columns[FLOW_FACTS],
                   lanes_next(rows.columns[FLOW_START], after)};
}

// The top bit of each lane says whether its branch surprises the target buffer.
ALWAYS_INLINE Lanes find_surprises(Group group) {
    return group.facts << __builtin_clz(FLOW_EXPECTS) & ~(Lanes)(group.expected == group.targets);
}

ALWAYS_INLINE void store_group(BlockSlice *slice, size_t index, Group group) {
    lanes_store(slice->facts + index, group.facts);
    lanes_store(slice->ends + index, group.ends);
    lanes_store(slice->targets + index, group.targets);
}

// Takes whole groups from `index` on, each of which another block must follow. Returns where it
// stopped, which is early if a group has a surprise, or leads to a block that the core has not met.
// The flow of such a block starts at 0.
NEVER_INLINE size_t take_usual_groups(BlockSlice *slice, size_t index, size_t end) {
    const CoreFlow *flows = slice->buffer->flows;
    const uint32_t *blocks = slice->batch->blocks + slice->first;
    PackedCounts sum = slice->sum;
    for (; index < end; index += LANES) {
        sum += core_flows_sum(flows, blocks + index, LANES);
        const Group group = load_group(flows, blocks + index, flows[blocks[index + LANES]].start);
        store_group(slice, index, group);
        if (UNLIKELY(lanes_with(find_surprises(group) | (Lanes)(group.targets == 0), TOP_BIT)))
            break;
    }
    slice->sum = sum;
    return index;
}

// Where the block at `position` went. The core has met the block after it, if there is one.
ALWAYS_INLINE uint32_t target_of(TargetBuffer *buffer, const Batch *batch, size_t position) {
    if (!UNLIKELY(position + 1 == batch->block_count))
        return buffer->flows[batch->blocks[position + 1]].start;
    const bool has_alias =
        buffer->aliases && buffer->flows[batch->blocks[position]].facts & FLOW_BRANCHES;
    const uint32_t address = (uint32_t)batch->next_address;
    return has_alias ? target_buffer_alias(buffer, address) : address;
}

// Takes any group, of `count` blocks, but does not add it to the slice's sum unless it has to meet
// some of them. The lanes past those blocks hold other ones, which are blanked.
NEVER_INLINE void settle_group(BlockSlice *slice, size_t index, size_t count) {
    TargetBuffer *buffer = slice->buffer;
    const CoreFlow *flows = buffer->flows;
    const size_t position = slice->first + index;
    const uint32_t *blocks = slice->batch->blocks + position;
    const Lanes is_inside = (Lanes)(lane_numbers() < (uint32_t)count);
    const Lanes is_last = (Lanes)(lane_numbers() == (uint32_t)count - 1);
    const size_t seen = MIN(count + 1, slice->batch->block_count - position);
    Group group = load_group(flows, blocks, 0);
    if (lanes_equal(group.facts | ~is_inside, (Lanes){0}) || !flows[blocks[seen - 1]].facts) {
        slice->sum -= core_flows_sum(flows, blocks, count);
        for (size_t i = 0; i < seen; i++)
            if (!flows[blocks[i]].facts) target_buffer_meet_block(buffer, blocks[i]);
        slice->sum += core_flows_sum(flows, blocks, count);
        group = load_group(flows, blocks, 0);
    }
    const uint32_t after = target_of(buffer, slice->batch, position + count - 1);
    group.targets = lanes_choose(is_last, TOP_BIT, lanes_all(after), group.targets);
    group.facts &= is_inside;
    store_group(slice, index, group);
    for (LaneSet left = lanes_with(find_surprises(group), TOP_BIT); left;) {
        const uint32_t lane = (uint32_t)__builtin_ctz(left);
        const uint32_t facts = surprise(slice, index + lane, group.targets[lane]);
        // The change may concern the later lanes too.
        const Group changed = load_group(flows, blocks, 0);
        const Lanes is_later = (Lanes)(lane_numbers() > lane) & is_inside;
        group.expected = changed.expected;
        group.facts = lanes_choose(is_later, TOP_BIT, changed.facts,
                                   lanes_blend(1U << lane, lanes_all(facts), group.facts));
        lanes_store(slice->facts + index, group.facts);
        left = lanes_with(find_surprises(group) & is_later, TOP_BIT);
    }
}

// ---- The lists ----

NEVER_INLINE void list_slice(BranchLists *lists, const BlockSlice *slice) {
    BranchListCounts listed = lists->counts;
    const LaneSet lists_all_stack_moves = slice->has_many_stack_moves,
                  lists_all_indirects = slice->has_many_indirects;
    Lanes positions = lane_numbers() + (uint32_t)slice->first;
    for (size_t i = 0, count = slice->count; i < count; i += LANES, positions += LANES) {
        const Lanes facts = lanes_load(slice->facts + i), ends = lanes_load(slice->ends + i),
                    targets = lanes_load(slice->targets + i);
        const Lanes hashes = hash_lanes(ends), falls_through = (Lanes)(targets == ends);
        const Lanes runs = (facts & RUN_BITS_OF_FACTS) | positions | (~falls_through & RUN_TAKEN);
        const LaneSet taken = lanes_with(~falls_through & facts, FLOW_BRANCHES);
        const LaneSet conditionals = lanes_with(facts, FLOW_VARYING_CONDITIONAL);
        lists->groups[listed.groups++] =
            (BranchGroup){(uint16_t)listed.taken, (uint16_t)taken, (uint16_t)conditionals};
        lanes_append(lists->conditional_hashes, listed.conditionals, hashes, conditionals);
        listed.conditionals =
            lanes_append(lists->conditionals, listed.conditionals, runs, conditionals);
        listed.taken =
            lanes_append(lists->path + PATH_KEPT, listed.taken, hashes + (targets - ends), taken);

        LaneSet set = lanes_with(facts, FLOW_VARYING_INDIRECT);
        if (set | lists_all_indirects)
            listed.indirects = lanes_append(lists->indirects, listed.indirects, runs, set);

        set = lanes_with(facts, FLOW_MOVES_STACK);
        if (set | lists_all_stack_moves) {
            lanes_append(lists->stack_addresses, listed.stack_moves,
                         lanes_choose(facts, FLOW_RETURNS, targets, ends), set);
            listed.stack_moves = lanes_append(lists->stack_moves, listed.stack_moves, runs, set);
        }
    }
    lists->counts = listed;
}

// ---- The whole pass ----

static void take_slice(BlockSlice *slice) {
    const CoreFlow *flows = slice->buffer->flows;
    const uint32_t *blocks = slice->batch->blocks + slice->first;
    const size_t followed = MIN(slice->count, slice->batch->block_count - slice->first - 1);
    const size_t end = followed / LANES * LANES;
    slice->stamped = 0;
    slice->sum = (PackedCounts){0};
    size_t index = 0;
    while ((index = take_usual_groups(slice, index, end)) < end) {
        settle_group(slice, index, LANES);
        index += LANES;
    }
    if (index < slice->count) {
        slice->sum += core_flows_sum(flows, blocks + index, slice->count - index);
        settle_group(slice, index, slice->count - index);
    }
    stamp(slice, slice->count);
    list_slice(slice->lists, slice);
    static_counts_add(&slice->lists->statics, slice->sum, 1);
}

// Indirect branches that vary are too few to fill vectors, so the groups list only their runs.
static void complete_indirects(TargetBuffer *buffer, const Batch *batch, size_t from,
                               BranchLists *lists) {
    for (size_t i = 0, count = lists->counts.indirects; i < count; i++) {
        const size_t position = lists->indirects[i] & RUN_POSITION_MASK;
        const BranchGroup group = lists->groups[(position - from) / LANES];
        const unsigned earlier_lanes = (1U << (position - from) % LANES) - 1;
        lists->indirect_ranks[i] =
            group.taken_before + (uint32_t)__builtin_popcount(group.taken & earlier_lanes);
        lists->indirect_hashes[i] = address_hash(buffer->flows[batch->blocks[position]].end);
        lists->indirect_targets[i] = target_of(buffer, batch, position);
    }
}

void IN_THIS_FORM(target_buffer_run)(TargetBuffer *buffer, const Batch *batch, size_t from,
                                     size_t to, BranchLists *lists, SimCounts *counts) {
    if (buffer->now >= LRU_LATE) {
        buffer->now = lru_rewind(&buffer->ways, buffer->step);
        buffer->rewind_count++;
    }
    BlockSlice slice = {.buffer = buffer, .lists = lists, .batch = batch, .totals = counts};
    const size_t many = lists->counts.groups * LANES / MANY_ONE_IN;
    slice.has_many_indirects = lists->counts.indirects > many;
    slice.has_many_stack_moves = lists->counts.stack_moves > many;
    lists->counts = (BranchListCounts){0};
    // Each group sees to it that the block after it is known.
    if (!buffer->flows[batch->blocks[from]].facts)
        target_buffer_meet_block(buffer, batch->blocks[from]);
    for (slice.first = from; slice.first < to; slice.first += MOST_SUMMED_RUNS) {
        slice.count = MIN(to - slice.first, MOST_SUMMED_RUNS);
        take_slice(&slice);
    }
    complete_indirects(buffer, batch, from, lists);
}
