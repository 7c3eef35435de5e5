#include "model/branch/scan.h"

#include "model/vectors/lanes.h"

// A flow's kinds and counts are bytes, and one addition of words adds four of them at once. A kind
// is 0 or 1, so its byte holds the sum of 255 vectors. Counts are larger, and need 16 bits each:
// the even bytes are also added on their own, and what the whole sum has beyond those is the odd
// ones.
enum { MOST_SUMMED_VECTORS = UINT8_MAX, EVEN_BYTES = 0x00ff00ff };

typedef struct {
    Lanes kinds, counts, even_counts;
    size_t conditionals, indirects; // that have been listed
} ScanTotals;

ALWAYS_INLINE void flush_sums(ScanTotals *totals, SimCounts *counts) {
    static const SimEvent kinds[] = {SIM_BRANCHES, SIM_CONDITIONALS, SIM_INDIRECTS, SIM_RETURNS};
#pragma GCC unroll 4
    for (unsigned kind = 0; kind < FLOW_COUNTED_KINDS; kind++)
        counts->of[kinds[kind]] += lanes_sum(totals->kinds >> 8 * kind & UINT8_MAX);
    counts->of[SIM_INSTRUCTIONS] += lanes_sum(totals->even_counts & UINT16_MAX);
    counts->of[SIM_LOADS] += lanes_sum((totals->counts - totals->even_counts) >> 8 & UINT16_MAX);
    counts->of[SIM_STORES] += lanes_sum(totals->even_counts >> 16);
    totals->kinds = totals->counts = totals->even_counts = (Lanes){0};
}

static uint32_t slot_of(const Block *block) {
    if (block->branch == BRANCH_NONE) return 0;
    uint64_t end = block->address + block->size_bytes;
    return (end - block->instructions[block->instruction_count - 1].size_bytes) % SCAN_SLOTS;
}

NEVER_INLINE void meet_block(const BlockTable *table, CoreFlow *flows, uint32_t block) {
    const BlockFlow *shared = &table->flows[block];
    flows[block] = core_flow_new(shared, slot_of(table->blocks[block]));
    for (size_t i = 0; i < FLOW_COUNTED_KINDS; i++) flows[block].kinds[i] = shared->kind >> i & 1;
}

NEVER_INLINE void meet_blocks(const BlockTable *table, CoreFlow *flows, const uint32_t *blocks,
                              size_t count) {
    for (size_t i = 0; i < count; i++)
        if (!flows[blocks[i]].facts) meet_block(table, flows, blocks[i]);
}

// `targets` is where each block went.
ALWAYS_INLINE void take_vector(ScanTotals *totals, BranchLists *lists, LaneRows flows,
                               Lanes targets, Lanes positions) {
    Lanes counts = flows.columns[FLOW_COUNTS], facts = flows.columns[FLOW_FACTS];
    totals->kinds += flows.columns[FLOW_KINDS];
    totals->counts += counts;
    totals->even_counts += counts & EVEN_BYTES;
    if (!lists) return;
    Lanes falls_through =
        (Lanes)(flows.columns[FLOW_START] + (counts >> FLOW_SIZE_SHIFT) == targets);
    Lanes runs = (facts & RUN_BITS_OF_FACTS) | positions | (~falls_through & RUN_TAKEN);
    totals->conditionals = lanes_append(lists->conditionals.runs, totals->conditionals, runs,
                                        lanes_with(facts, FLOW_CONDITIONAL));
    LaneSet set = lanes_with(facts, FLOW_INDIRECT);
    if (!set) return;
    lanes_append(lists->indirect_targets, totals->indirects, targets, set);
    totals->indirects = lanes_append(lists->indirects.runs, totals->indirects, runs, set);
}

// Takes whole vectors of blocks from `i` up to `end`, where another block must follow. Returns
// where it stopped. That is early if a vector has a block that the core has not met, or leads to
// one.
ALWAYS_INLINE size_t take_known(ScanTotals *shared, BranchLists *lists, const CoreFlow *flows,
                                const uint32_t *blocks, size_t i, size_t end) {
    ScanTotals totals = *shared;
    for (Lanes positions = lane_numbers() + (uint32_t)i; i + LANES <= end;
         i += LANES, positions += LANES) {
        LaneRows rows = lanes_load_rows(flows, blocks + i);
        const CoreFlow *next = &flows[blocks[i + LANES]];
        if (UNLIKELY(lanes_equal(rows.columns[FLOW_FACTS], (Lanes){0}) || !next->facts)) break;
        take_vector(&totals, lists, rows, lanes_next(rows.columns[FLOW_START], next->start),
                    positions);
    }
    *shared = totals;
    return i;
}

void IN_THIS_FORM(branches_scan)(const BlockTable *table, CoreFlow *flows, const Batch *batch,
                                 BranchLists *lists, SimCounts *counts) {
    const uint32_t *blocks = batch->blocks;
    const size_t last = batch->block_count - 1;
    ScanTotals totals = {0};
    size_t i = 0;
    while (i + LANES <= last) {
        meet_blocks(table, flows, blocks + i, LANES + 1);
        size_t end = i + (size_t)MOST_SUMMED_VECTORS * LANES;
        if (end > last) end = last;
        // Two copies of the loop, so that neither tests `lists`.
        i = lists ? take_known(&totals, lists, flows, blocks, i, end)
                  : take_known(&totals, NULL, flows, blocks, i, end);
        flush_sums(&totals, counts);
    }
    meet_blocks(table, flows, blocks + i, last + 1 - i);
    // The last vector's lanes past the batch's end hold old blocks, which are blanked.
    LaneRows rows = lanes_load_rows(flows, blocks + i);
    Lanes positions = lane_numbers() + (uint32_t)i;
    for (size_t column = FLOW_KINDS; column < FLOW_WORDS; column++)
        rows.columns[column] &= (Lanes)(positions <= (uint32_t)last);
    Lanes targets = lanes_blend(1U << (last - i), lanes_all((uint32_t)batch->next_address),
                                lanes_next(rows.columns[FLOW_START], 0));
    take_vector(&totals, lists, rows, targets, positions);
    if (lists)
        lists->counts =
            (BranchListCounts){.conditionals = totals.conditionals, .indirects = totals.indirects};
    flush_sums(&totals, counts);
}
