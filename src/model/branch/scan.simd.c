#include "model/branch/scan.h"

#include "model/vectors/lanes.h"

#include <glib.h>

static uint32_t slot_of(const Block *block) {
    if (block->branch == BRANCH_NONE) return 0;
    uint64_t end = block->address + block->size_bytes;
    return (end - block->instructions[block->instruction_count - 1].size_bytes) % SCAN_SLOTS;
}

NEVER_INLINE void meet_blocks(const BlockTable *table, CoreFlow *flows, const uint32_t *blocks,
                              size_t count) {
    for (const uint32_t *block = blocks; block < blocks + count; block++)
        if (!flows[*block].facts)
            flows[*block] = core_flow_new(table, *block, slot_of(table->blocks[*block]));
}

// Adds up at most MOST_SUMMED_RUNS blocks. Their sum shows whether the core has met them all.
static void count_slice(const BlockTable *table, CoreFlow *flows, const uint32_t *blocks,
                        size_t count, StaticCounts *totals) {
    RunCounts sum = {core_flows_sum(flows, blocks, count)};
    if (sum.blocks != count) {
        meet_blocks(table, flows, blocks, count);
        sum.packed = core_flows_sum(flows, blocks, count);
    }
    static_counts_add(totals, sum.packed, 1);
}

// `targets` is where each block went. Indirect branches are too few to fill vectors, so it lists
// only their positions, for complete_indirects().
ALWAYS_INLINE void list_vector(BranchLists *lists, BranchListCounts *listed, LaneRows flows,
                               Lanes targets, Lanes first_position) {
    const Lanes facts = flows.columns[FLOW_FACTS];
    const Lanes falls_through = (Lanes)(flows.columns[FLOW_END] == targets);
    const Lanes runs = (facts & RUN_BITS_OF_FACTS) | (first_position + lane_numbers()) |
                       (~falls_through & RUN_TAKEN);
    listed->conditionals = lanes_append(lists->conditionals, listed->conditionals, runs,
                                        lanes_with(facts, FLOW_CONDITIONAL));
    const LaneSet set = lanes_with(facts, FLOW_INDIRECT);
    lanes_store(lists->indirects + listed->indirects, first_position + lanes_members(set));
    listed->indirects += (size_t)__builtin_popcount(set);
}

// Lists and adds up whole vectors of blocks from `from` up to `to`, where a known block follows.
// Returns false, having done nothing, if the core has not met them all.
NEVER_INLINE bool take_slice(const CoreFlow *flows, const uint32_t *blocks, size_t from, size_t to,
                             BranchLists *lists) {
    BranchListCounts listed = lists->counts;
    RunCounts sum = {0};
    Lanes first_position = lanes_all((uint32_t)from);
    for (size_t i = from; i < to; i += LANES, first_position += LANES) {
        sum.packed += core_flows_sum(flows, blocks + i, LANES);
        const LaneRows rows = lanes_load_rows(flows, sizeof *flows, blocks + i);
        const Lanes targets = lanes_next(rows.columns[FLOW_START], flows[blocks[i + LANES]].start);
        list_vector(lists, &listed, rows, targets, first_position);
    }
    if (sum.blocks != to - from) return false;
    static_counts_add(&lists->statics, sum.packed, 1);
    lists->counts = listed;
    return true;
}

// Where the block at `position` went. The core has met the block after it, if there is one.
ALWAYS_INLINE uint32_t target_of(const CoreFlow *flows, const Batch *batch, size_t position) {
    if (UNLIKELY(position + 1 == batch->block_count)) return (uint32_t)batch->next_address;
    return flows[batch->blocks[position + 1]].start;
}

// The last vector's lanes from `to` on hold other blocks, which are blanked.
static void list_last_vector(const CoreFlow *flows, const Batch *batch, size_t from, size_t to,
                             BranchLists *lists) {
    LaneRows rows = lanes_load_rows(flows, sizeof *flows, batch->blocks + from);
    rows.columns[FLOW_FACTS] &= (Lanes)(lane_numbers() < (uint32_t)(to - from));
    const Lanes targets =
        lanes_blend(1U << (to - 1 - from), lanes_all(target_of(flows, batch, to - 1)),
                    lanes_next(rows.columns[FLOW_START], 0));
    list_vector(lists, &lists->counts, rows, targets, lanes_all((uint32_t)from));
}

static void complete_indirects(const CoreFlow *flows, const Batch *batch, BranchLists *lists) {
    for (size_t i = 0, count = lists->counts.indirects; i < count; i++) {
        const uint32_t position = lists->indirects[i];
        lists->indirects[i] = position | (flows[batch->blocks[position]].facts & RUN_BITS_OF_FACTS);
        lists->indirect_targets[i] = target_of(flows, batch, position);
    }
}

void IN_THIS_FORM(branches_scan)(const BlockTable *table, CoreFlow *flows, const Batch *batch,
                                 size_t from, size_t to, BranchLists *lists) {
    const uint32_t *blocks = batch->blocks;
    const size_t last_vector = from + (to - from - 1) / LANES * LANES;
    lists->counts = (BranchListCounts){0};
    for (size_t end; from < last_vector; from = end) {
        end = MIN(from + MOST_SUMMED_RUNS, last_vector);
        meet_blocks(table, flows, blocks + end, 1);
        while (!take_slice(flows, blocks, from, end, lists))
            meet_blocks(table, flows, blocks + from, end - from);
    }
    count_slice(table, flows, blocks + last_vector, to - last_vector, &lists->statics);
    if (to < batch->block_count) meet_blocks(table, flows, blocks + to, 1);
    list_last_vector(flows, batch, last_vector, to, lists);
    complete_indirects(flows, batch, lists);
}

void IN_THIS_FORM(blocks_count)(const BlockTable *table, CoreFlow *flows, const Batch *batch,
                                StaticCounts *totals) {
    for (size_t from = 0; from < batch->block_count; from += MOST_SUMMED_RUNS)
        count_slice(table, flows, batch->blocks + from,
                    MIN(batch->block_count - from, MOST_SUMMED_RUNS), totals);
}
