#include "model/timing/timing.h"

#include <glib.h>
#include <string.h>

// A part of a batch over which no cost changes.
typedef struct {
    Timing *timing;
    const Batch *batch;
    const MissOutcomes *outcomes;
    const Mispredictions *redirected;
    TimingAttribution *attribution;
    SimCounts *counts;
    BatchCursor from, to;
} BatchPart;

void timing_init(Timing *timing, BlockTable *blocks, CoreFlow *flows, Carver *carver) {
    *timing = (Timing){.blocks = blocks};
    cost_table_init(&timing->costs, &blocks->model, flows, carver);
    residency_init(&timing->residency, &blocks->model, carver);
    timing->earlier_blocks =
        carve(carver, 2 * (size_t)WARMING_BLOCKS, sizeof *timing->earlier_blocks);
}

void timing_clear(Timing *timing) {
    pipeline_free(timing->pipeline);
}

// ---- What one thing costs ----

typedef struct {
    uint32_t cache, tlb; // in hundredths of a cycle
    uint32_t fetch;      // both together for a fetch, and else 0
    uint32_t chained;    // 0 or 1
} MissCost;

// The cost of the Miss at `index`, if it had the outcome of the one at `outcome_index`.
static inline MissCost usual_cost(const CostTable *costs, const Batch *batch,
                                  const MissOutcomes *outcomes, size_t index,
                                  size_t outcome_index) {
    const uint32_t owner = batch->misses[index].owner;
    const OutcomeKinds *kinds = cost_table_kinds(costs, outcomes, outcome_index);
    const CostSite *site = cost_table_site(costs, batch->blocks[owner_position(owner)],
                                           owner_instruction(owner), kinds->is_fetch);
    const uint32_t cache = site->costs[kinds->cache] >> COST_FLAG_BITS,
                   tlb = site->costs[kinds->tlb] >> COST_FLAG_BITS;
    _Static_assert(COST_IS_CHAINED == true, "one `and` tests both");
    return (MissCost){cache, tlb, (cache + tlb) & -(uint32_t)kinds->is_fetch,
                      site->costs[kinds->cache] & kinds->may_be_chained};
}

// An access across two lines that counts as one costs as much as the dearer line. So a Miss with
// MISS_SAME_ACCESS adds only what it costs beyond the one before.
static G_GNUC_NO_INLINE MissCost second_line_cost(const BatchPart *part, size_t index) {
    const CostTable *costs = &part->timing->costs;
    MissCost own = usual_cost(costs, part->batch, part->outcomes, index, index);
    MissCost first = usual_cost(costs, part->batch, part->outcomes, index, index - 1);
    const uint32_t cache = own.cache - MIN(own.cache, first.cache),
                   tlb = own.tlb - MIN(own.tlb, first.tlb);
    return (MissCost){cache, tlb, own.fetch ? cache + tlb : 0,
                      own.chained && !(part->outcomes->of[index - 1] & MISSED_L1)};
}

// The work of the iterations or the lines that a Miss with MISS_ONLY_COUNTS stands for.
static G_GNUC_NO_INLINE uint64_t counted_work(const BatchPart *part, const Miss *miss) {
    const BlockTable *table = part->timing->blocks;
    const CpuModel *model = &table->model;
    const uint64_t count = miss->access;
    if (miss_counted_event(miss) == SIM_INSTRUCTIONS) return count * model->costs.instruction;
    if (miss_counted_event(miss) == SIM_SPIN_INSTRUCTIONS) return 0;
    const Block *block = table->blocks[part->batch->blocks[owner_position(miss->owner)]];
    bool is_timed_string = model->core.window && block_detail(block)->accesses->form == FORM_STRING;
    return is_timed_string ? count * model->intervals.string_line : 0;
}

// One of the two is 0.
typedef struct {
    uint32_t branch, fetch; // in hundredths of a cycle
} RedirectionCost;

static inline RedirectionCost redirection_cost(const BatchPart *part, size_t position) {
    const CostTable *costs = &part->timing->costs;
    const uint32_t block = part->batch->blocks[position], cost = cost_table_branch(costs, block);
    const bool is_mispredicted = branch_delay_kind(&costs->flows[block]) == DELAY_BRANCH;
    return (RedirectionCost){is_mispredicted * cost, !is_mispredicted * cost};
}

// The bits of one word of the redirections that belong to the part.
static uint64_t redirected_bits(const BatchPart *part, size_t word) {
    uint64_t bits = part->redirected->words[word];
    if (word == part->from.block / 64) bits &= UINT64_MAX << part->from.block % 64;
    if (word == part->to.block / 64) bits &= ~(UINT64_MAX << part->to.block % 64);
    return bits;
}

static uint64_t whole_cycles(uint64_t *carried, uint64_t hundredths) {
    hundredths += *carried;
    *carried = hundredths % 100;
    return hundredths / 100;
}

// ---- Counting a part, where only totals are wanted ----

// It takes every Miss as a usual one, and then corrects for the others.
static G_GNUC_NO_INLINE void add_up_misses(const BatchPart *part) {
    const CostTable *costs = &part->timing->costs;
    const Batch *batch = part->batch;
    const MissOutcomes *outcomes = part->outcomes;
    uint64_t cache = 0, tlb = 0, fetch = 0, chained = 0, *of = part->counts->of;
    for (size_t i = part->from.miss, end = part->to.miss; i < end; i++) {
        MissCost cost = usual_cost(costs, batch, outcomes, i, i);
        cache += cost.cache;
        tlb += cost.tlb;
        fetch += cost.fetch;
        chained += cost.chained;
    }
    for (size_t u = 0; u < outcomes->unusual_count && outcomes->unusual[u] < part->to.miss; u++) {
        size_t i = outcomes->unusual[u];
        const Miss *miss = &batch->misses[i];
        if (i < part->from.miss) continue;
        if (miss->flags & MISS_ONLY_COUNTS) of[SIM_WORK_CYCLES] += counted_work(part, miss);
        if (!(miss->flags & MISS_SAME_ACCESS)) continue;
        MissCost added = usual_cost(costs, batch, outcomes, i, i);
        MissCost due = second_line_cost(part, i);
        cache -= added.cache - due.cache;
        tlb -= added.tlb - due.tlb;
        fetch -= added.fetch - due.fetch;
        chained -= added.chained - due.chained;
    }
    of[SIM_CACHE_CYCLES] += whole_cycles(&part->timing->carried.cache, cache);
    of[SIM_TLB_CYCLES] += whole_cycles(&part->timing->carried.tlb, tlb);
    of[SIM_FETCH_CYCLES] += whole_cycles(&part->timing->carried.fetch, fetch);
    of[SIM_CHAINED_MISSES] += chained;
}

static void add_up_work(const BatchPart *part) {
    uint64_t work = 0;
#pragma GCC unroll 4
    for (size_t i = part->from.block; i < part->to.block; i++)
        work += cost_table_work(&part->timing->costs, part->batch->blocks[i]);
    part->counts->of[SIM_WORK_CYCLES] += work;
}

static G_GNUC_NO_INLINE void add_up(const BatchPart *part) {
    const uint32_t from = part->from.block, to = part->to.block;
    add_up_misses(part);
    uint64_t branch = 0, fetch = 0, *of = part->counts->of;
    for (size_t word = from / 64; word * 64 < to; word++)
        for (uint64_t bits = redirected_bits(part, word); bits; bits &= bits - 1) {
            RedirectionCost cost =
                redirection_cost(part, 64 * word + (size_t)__builtin_ctzll(bits));
            branch += cost.branch;
            fetch += cost.fetch;
        }
    of[SIM_BRANCH_CYCLES] += whole_cycles(&part->timing->carried.branch, branch);
    of[SIM_CACHE_CYCLES] += whole_cycles(&part->timing->carried.cache, fetch);
    of[SIM_FETCH_CYCLES] += whole_cycles(&part->timing->carried.fetch, fetch);
}

// ---- Counting a part, and attributing it to instructions ----

// One kind of delay within a part. Each event gets the whole cycles that it adds to the sum, so no
// division has to wait for the remainder of the one before.
typedef struct {
    uint64_t hundredths; // with those that were carried into the part
    uint64_t cycles;     // that have been attributed
} DelaySum;

// Returns the whole cycles that this adds.
static inline uint64_t delay_sum_add(DelaySum *sum, uint32_t hundredths) {
    const uint64_t before = sum->cycles;
    sum->hundredths += hundredths;
    sum->cycles = sum->hundredths / 100;
    return sum->cycles - before;
}

static uint64_t delay_sum_finish(DelaySum sum, uint64_t *carried) {
    *carried = sum.hundredths % 100;
    return sum.cycles;
}

// How far the attribution of a part has come.
typedef struct {
    AttributedEvent *next_event;
    size_t next_miss;
    DelaySum branch, cache, tlb, fetch;
    uint64_t chained;
} Attributed;

// The event is written in any case, and kept only if it has a count.
static inline void attribute(Attributed *so_far, uint32_t owner, SimEvent event, uint64_t count) {
    *so_far->next_event = event_of_owner(owner, event, count);
    so_far->next_event += count != 0;
}

// Attributes the next misses that come before the block at `end`.
static void attribute_misses(const BatchPart *part, Attributed *shared, size_t end) {
    Attributed so_far = *shared; // a copy, which the stores of events cannot change
    const CostTable *costs = &part->timing->costs;
    const Batch *batch = part->batch;
    const MissOutcomes *outcomes = part->outcomes;
    for (const size_t last = part->to.miss; so_far.next_miss < last; so_far.next_miss++) {
        const size_t index = so_far.next_miss;
        const Miss *miss = &batch->misses[index];
        const uint32_t owner = miss->owner;
        if (owner_position(owner) >= end) break;
        if (G_UNLIKELY(miss->flags & MISS_ONLY_COUNTS)) {
            const uint64_t work = counted_work(part, miss);
            part->counts->of[SIM_WORK_CYCLES] += work;
            attribute(&so_far, owner, SIM_WORK_CYCLES, work);
            continue;
        }
        const MissCost cost = G_UNLIKELY(miss->flags & MISS_SAME_ACCESS)
                                  ? second_line_cost(part, index)
                                  : usual_cost(costs, batch, outcomes, index, index);
        attribute(&so_far, owner, SIM_CACHE_CYCLES, delay_sum_add(&so_far.cache, cost.cache));
        attribute(&so_far, owner, SIM_TLB_CYCLES, delay_sum_add(&so_far.tlb, cost.tlb));
        // A fetch is never chained, so one event serves for both.
        attribute(&so_far, owner, cost.chained ? SIM_CHAINED_MISSES : SIM_FETCH_CYCLES,
                  cost.chained + delay_sum_add(&so_far.fetch, cost.fetch));
        so_far.chained += cost.chained;
    }
    *shared = so_far;
}

static void attribute_redirection(const BatchPart *part, Attributed *so_far, uint32_t position) {
    const CoreFlow *flow = &part->timing->costs.flows[part->batch->blocks[position]];
    const uint32_t owner = owner_make(position, flow->counts.instructions - 1U);
    const RedirectionCost cost = redirection_cost(part, position);
    attribute(so_far, owner, SIM_BRANCH_CYCLES, delay_sum_add(&so_far->branch, cost.branch));
    if (!cost.fetch) return;
    // This shares its sums with the misses, so it must take its turn among them.
    attribute_misses(part, so_far, position + 1);
    attribute(so_far, owner, SIM_CACHE_CYCLES, delay_sum_add(&so_far->cache, cost.fetch));
    attribute(so_far, owner, SIM_FETCH_CYCLES, delay_sum_add(&so_far->fetch, cost.fetch));
}

// It adds exactly what add_up() does.
static G_GNUC_NO_INLINE void attribute_part(const BatchPart *part) {
    Timing *timing = part->timing;
    const uint32_t *blocks = part->batch->blocks, from = part->from.block, to = part->to.block;
    uint32_t *work = part->attribution->work;
#pragma GCC unroll 4
    for (size_t i = from; i < to; i++) work[i] = cost_table_work(&timing->costs, blocks[i]);
    Attributed so_far = {.next_event = part->attribution->next_event,
                         .next_miss = part->from.miss,
                         .branch.hundredths = timing->carried.branch,
                         .cache.hundredths = timing->carried.cache,
                         .tlb.hundredths = timing->carried.tlb,
                         .fetch.hundredths = timing->carried.fetch};
    for (size_t word = from / 64; word * 64 < to; word++)
        for (uint64_t bits = redirected_bits(part, word); bits; bits &= bits - 1)
            attribute_redirection(part, &so_far,
                                  64 * (uint32_t)word + (uint32_t)__builtin_ctzll(bits));
    attribute_misses(part, &so_far, to);
    part->attribution->next_event = so_far.next_event;
    uint64_t *of = part->counts->of;
    of[SIM_BRANCH_CYCLES] += delay_sum_finish(so_far.branch, &timing->carried.branch);
    of[SIM_CACHE_CYCLES] += delay_sum_finish(so_far.cache, &timing->carried.cache);
    of[SIM_TLB_CYCLES] += delay_sum_finish(so_far.tlb, &timing->carried.tlb);
    of[SIM_FETCH_CYCLES] += delay_sum_finish(so_far.fetch, &timing->carried.fetch);
    of[SIM_CHAINED_MISSES] += so_far.chained;
}

static void count_part(const BatchPart *part) {
    if (part->attribution)
        attribute_part(part);
    else
        add_up(part);
}

// ---- Timing the windows ----

// The first miss from `low` on that is not before the block at `position`. It is a binary search
// with no branch.
static uint32_t first_miss_from(const Batch *batch, uint32_t low, uint32_t position) {
    for (uint32_t count = batch->miss_count - low; count;) {
        uint32_t half = count / 2;
        bool is_before = owner_position(batch->misses[low + half].owner) < position;
        low += is_before * (count - half);
        count = half;
    }
    return low;
}

// Shows the pipeline the blocks between the last window and the one that starts at `part->to`.
static void warm_pipeline(const BatchPart *part) {
    Timing *timing = part->timing;
    const uint32_t own = MIN(part->to.block - part->from.block, WARMING_BLOCKS);
    const uint32_t earlier = MIN(timing->earlier_count, WARMING_BLOCKS - own);
    pipeline_warm(timing->pipeline, timing->earlier_blocks + timing->earlier_count - earlier,
                  earlier);
    pipeline_warm(timing->pipeline, part->batch->blocks + part->to.block - own, own);
    timing->earlier_count = 0;
}

// Keeps the last blocks of a part that has no window, since the next batch may start with one.
static void keep_earlier_blocks(const BatchPart *part) {
    Timing *timing = part->timing;
    uint32_t *kept = timing->earlier_blocks;
    const uint32_t own = MIN(part->to.block - part->from.block, WARMING_BLOCKS);
    if (timing->earlier_count + own > 2 * WARMING_BLOCKS) {
        const uint32_t needed = WARMING_BLOCKS - own;
        memmove(kept, kept + timing->earlier_count - needed, needed * sizeof *kept);
        timing->earlier_count = needed;
    }
    memcpy(kept + timing->earlier_count, part->batch->blocks + part->to.block - own,
           own * sizeof *kept);
    timing->earlier_count += own;
}

// Extends the part to the start of a window.
static void begin_window(BatchPart *part, uint32_t position) {
    Timing *timing = part->timing;
    part->to.block = position;
    part->to.miss = first_miss_from(part->batch, part->from.miss, position);
    residency_pass(&timing->residency, part->batch, part->outcomes, part->from.miss, part->to.miss);
    if (!timing->pipeline)
        timing->pipeline = pipeline_new(timing->blocks, &timing->costs, &timing->residency);
    warm_pipeline(part);
    pipeline_begin_window(timing->pipeline);
    timing->is_in_window = true;
}

void timing_take_batch(Timing *timing, const SimulatedBatch *simulated, uint64_t work,
                       TimingAttribution *attribution, SimCounts *counts) {
    const Batch *batch = simulated->batch;
    BatchPart part = {.timing = timing,
                      .batch = batch,
                      .outcomes = simulated->outcomes,
                      .redirected = simulated->redirected,
                      .attribution = attribution,
                      .counts = counts};
    const bool has_pipeline = timing->blocks->model.core.window;
    for (uint32_t next = 0; timing->is_in_window || next < batch->window_count;) {
        if (!timing->is_in_window) begin_window(&part, batch->window_starts[next++]);
        if (!pipeline_run(timing->pipeline, simulated, &part.to)) break;
        // A window's own blocks are counted at the old costs, as they must be if it spans batches.
        add_up_work(&part);
        count_part(&part);
        pipeline_end_window(timing->pipeline, part.to.block);
        timing->is_in_window = false;
        part.from = part.to;
    }
    part.to = (BatchCursor){batch->block_count, batch->miss_count, batch->window_word_count};
    if (part.from.block) // a window has ended, and changed the costs
        add_up_work(&part);
    else
        counts->of[SIM_WORK_CYCLES] += work;
    count_part(&part);
    if (has_pipeline && !timing->is_in_window) {
        residency_pass(&timing->residency, batch, part.outcomes, part.from.miss, part.to.miss);
        keep_earlier_blocks(&part);
    }
    residency_end_batch(&timing->residency, batch);
}
