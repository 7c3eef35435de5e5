// What sort_branches.c does, for a core with no target buffer: adds up the static counts, and lists
// every conditional and indirect branch for predict_simply.c.
#include "model/kernels/vectors.h"
#include "model/target_buffer.h"

// Each lane adds up a CoreFlow's bytes in fields of its own, which hold this many vectors.
enum { MOST_SUMMED_VECTORS = 255, EVEN_BYTES = 0x00ff00ff };

typedef struct {
    Lanes kinds, counts, even_counts;
    size_t conditionals, indirects;
} Progress;

ALWAYS_INLINE void empty_sums(Progress *progress, SimCounts *counts) {
    static const SimEvent kinds[] = {SIM_BRANCHES, SIM_CONDITIONALS, SIM_INDIRECTS, SIM_RETURNS};
#pragma GCC unroll 4
    for (unsigned kind = 0; kind < 4; kind++)
        counts->of[kinds[kind]] += lanes_sum(progress->kinds >> 8 * kind & UINT8_MAX);
    counts->of[SIM_INSTRUCTIONS] += lanes_sum(progress->even_counts & UINT16_MAX);
    counts->of[SIM_LOADS] +=
        lanes_sum((progress->counts - progress->even_counts) >> 8 & UINT16_MAX);
    counts->of[SIM_STORES] += lanes_sum(progress->even_counts >> 16);
    progress->kinds = progress->counts = progress->even_counts = (Lanes){0};
}

static __attribute__((noinline)) void meet_blocks(Core *core, const uint32_t *blocks,
                                                  size_t count) {
    for (size_t i = 0; i < count; i++)
        if (!core->buffer.flows[blocks[i]].facts) target_buffer_meet_block(core, blocks[i]);
}

ALWAYS_INLINE void take_vector(Progress *progress, SortedBranches *sorted, LaneRows flows,
                               Lanes targets, Lanes positions) {
    Lanes counts = flows.columns[2], facts = flows.columns[3];
    progress->kinds += flows.columns[1];
    progress->counts += counts;
    progress->even_counts += counts & EVEN_BYTES;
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

// Takes whole vectors up to `end`, where a block must follow. Returns where it stopped, which is
// early at one that has or goes to a block that the core has not met.
ALWAYS_INLINE size_t take_known(Progress *shared, SortedBranches *sorted, const CoreFlow *flows,
                                const uint32_t *blocks, size_t i, size_t end) {
    Progress progress = *shared;
    for (Lanes positions = lane_numbers() + (uint32_t)i; i + LANES <= end;
         i += LANES, positions += LANES) {
        LaneRows rows = lanes_load_rows(flows, blocks + i);
        const CoreFlow *next = &flows[blocks[i + LANES]];
        if (UNLIKELY(lanes_equal(rows.columns[3], (Lanes){0}) || !next->facts)) break;
        take_vector(&progress, sorted, rows, lanes_next(rows.columns[0], next->start), positions);
    }
    *shared = progress;
    return i;
}

void KERNEL(sort_simply)(Core *core, CoreScratch *scratch, const Batch *batch, SimCounts *counts) {
    const CoreFlow *flows = core->buffer.flows;
    const uint32_t *blocks = batch->blocks;
    const size_t last = batch->block_count - 1;
    SortedBranches *sorted = core->has_predictor ? &scratch->sorted : NULL;
    Progress progress = {0};
    size_t i = 0;
    while (i + LANES <= last) {
        meet_blocks(core, blocks + i, LANES + 1);
        size_t end = i + (size_t)MOST_SUMMED_VECTORS * LANES;
        if (end > last) end = last;
        i = sorted ? take_known(&progress, sorted, flows, blocks, i, end)
                   : take_known(&progress, NULL, flows, blocks, i, end);
        empty_sums(&progress, counts);
    }
    meet_blocks(core, blocks + i, last + 1 - i);
    // Lanes past the batch's end hold old blocks.
    LaneRows rows = lanes_load_rows(flows, blocks + i);
    Lanes positions = lane_numbers() + (uint32_t)i;
    for (size_t column = 1; column < 4; column++)
        rows.columns[column] &= (Lanes)(positions <= (uint32_t)last);
    Lanes targets = lanes_blend(1U << (last - i), lanes_all((uint32_t)batch->next_address),
                                lanes_next(rows.columns[0], 0));
    take_vector(&progress, sorted, rows, targets, positions);
    scratch->sorted.counts =
        (ListCounts){.conditionals = progress.conditionals, .indirects = progress.indirects};
    empty_sums(&progress, counts);
}
