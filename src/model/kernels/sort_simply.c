// What sort_branches.c does, for a core with no target buffer: adds up the static counts, and lists
// every conditional and indirect branch for predict_simply.c.
#include "model/kernels/static_sums.h"
#include "model/target_buffer.h"

typedef struct {
    Sums sums;
    size_t conditionals, indirects;
} Progress;

static __attribute__((noinline)) void meet_blocks(Core *core, const uint32_t *blocks,
                                                  size_t count) {
    for (size_t i = 0; i < count; i++)
        if (!core->buffer.flows[blocks[i]].facts) target_buffer_meet_block(core, blocks[i]);
}

ALWAYS_INLINE void take_vector(Progress *progress, SortedBranches *sorted, LaneRows flows,
                               Lanes targets, Lanes positions) {
    Lanes counts = flows.columns[2], facts = flows.columns[3];
    sums_add(&progress->sums, counts, facts);
    if (!sorted) return;
    Lanes goes_on = (Lanes)(flows.columns[0] + (counts >> 24) == targets);
    Lanes places = (facts & -(uint32_t)PLACE_RETURNS) | positions | (~goes_on & PLACE_TAKEN);
    progress->conditionals = lanes_append(sorted->conditionals.places, progress->conditionals,
                                          places, lanes_with(facts, FLOW_CONDITIONAL));
    LaneSet set = lanes_with(facts, FLOW_INDIRECT);
    if (!set) return;
    lanes_append(sorted->indirect_targets, progress->indirects, targets, set);
    progress->indirects = lanes_append(sorted->indirects.places, progress->indirects, places, set);
}

// Takes whole vectors that end before `last`. Returns where it stopped, which is early at one that
// has or goes to a block that the core has not met.
ALWAYS_INLINE size_t take_known(Progress *shared, SortedBranches *sorted, const CoreFlow *flows,
                                const uint32_t *blocks, size_t i, size_t last) {
    Progress progress = *shared;
    for (Lanes positions = lane_numbers() + (uint32_t)i; i + LANES <= last;
         i += LANES, positions += LANES) {
        LaneRows rows = lanes_load_rows(flows, blocks + i);
        const CoreFlow *next = &flows[blocks[i + LANES]];
        if (UNLIKELY(lanes_with(rows.columns[3], FLOW_KNOWN) != ALL_LANES || !next->facts)) break;
        take_vector(&progress, sorted, rows, lanes_next(rows.columns[0], next->start), positions);
    }
    *shared = progress;
    return i;
}

void KERNEL(sort_simply)(Core *core, Scratch *scratch, const Stretch *stretch, SimCounts *counts) {
    const CoreFlow *flows = core->buffer.flows;
    const uint32_t *blocks = stretch->blocks;
    const size_t last = stretch->block_count - 1;
    SortedBranches *sorted = core->has_predictor ? &scratch->sorted : NULL;
    Progress progress = {0};
    size_t i = 0;
    while (i + LANES <= last) {
        meet_blocks(core, blocks + i, LANES + 1);
        i = sorted ? take_known(&progress, sorted, flows, blocks, i, last)
                   : take_known(&progress, NULL, flows, blocks, i, last);
    }
    meet_blocks(core, blocks + i, last + 1 - i);
    // Lanes past the stretch's end hold old blocks.
    LaneRows rows = lanes_load_rows(flows, blocks + i);
    Lanes positions = lane_numbers() + (uint32_t)i;
    for (size_t column = 2; column < 4; column++)
        rows.columns[column] &= (Lanes)(positions <= (uint32_t)last);
    Lanes targets = lanes_blend(1U << (last - i), lanes_all((uint32_t)stretch->next_address),
                                lanes_next(rows.columns[0], 0));
    take_vector(&progress, sorted, rows, targets, positions);
    scratch->sorted.counts =
        (ListCounts){.conditionals = progress.conditionals, .indirects = progress.indirects};
    sums_finish(&progress.sums, counts);
}
