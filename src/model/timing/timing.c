#include "model/timing/timing.h"

#include "model/timing/pipeline.h"
#include "model/timing/schedule.h"

#include <glib.h>
#include <string.h>

// Hundredths of a cycle.
typedef struct {
    uint64_t branch, cache, tlb, fetch;
} Delays;

struct Timing {
    BlockTable *blocks;
    Prices prices;
    Schedule schedule;
    Pipeline *pipeline; // NULL until it is needed
    Delays carried;     // less than a cycle each, not yet charged
};

// A part of a batch over which no price changes.
typedef struct {
    Timing *timing;
    CoreScratch *scratch;
    const Batch *batch;
    SimCounts *counts;
    uint32_t from, to;           // blocks
    uint32_t from_miss, to_miss; // theirs
} Part;

Timing *timing_new(BlockTable *blocks, const CoreFlow *flows) {
    Timing *timing = g_new0(Timing, 1);
    timing->blocks = blocks;
    prices_init(&timing->prices, &blocks->model, flows);
    schedule_init(&timing->schedule, &blocks->model);
    return timing;
}

void timing_free(Timing *timing) {
    if (!timing) return;
    pipeline_free(timing->pipeline);
    prices_clear(&timing->prices);
    g_free(timing);
}

typedef struct {
    uint32_t cache, tlb;
    uint32_t chained; // 0 or 1
} MissPrice;

static inline MissPrice plain_price(const Prices *prices, const Batch *batch, const Miss *miss,
                                    unsigned outcome) {
    const Site *site = prices_site(prices, miss_site_key(prices, batch, miss));
    uint32_t cache = site->prices[prices->cache_kinds[outcome]];
    return (MissPrice){cache >> PRICE_FLAG_BITS,
                       site->prices[prices->tlb_kinds[outcome]] >> PRICE_FLAG_BITS,
                       cache / PRICE_CHAINED & (outcome >> KIND_SHIFT == 0)};
}

// An access across two lines that counts as one costs as much as the dearer line.
static G_GNUC_NO_INLINE MissPrice second_line_price(const Part *part, size_t index) {
    const Miss *miss = &part->batch->misses[index];
    const uint8_t *outcome = &part->scratch->outcomes[index];
    MissPrice own = plain_price(&part->timing->prices, part->batch, miss, outcome[0]);
    MissPrice first = plain_price(&part->timing->prices, part->batch, miss, outcome[-1]);
    return (MissPrice){own.cache - MIN(own.cache, first.cache), own.tlb - MIN(own.tlb, first.tlb),
                       own.chained && !(outcome[-1] & MISSED_L1)};
}

static inline uint32_t fetch_part(const Miss *miss, MissPrice price) {
    return (price.cache + price.tlb) * (uint32_t)(miss->access / ACCESS_IS_FETCH & 1);
}

// The work of the iterations or the lines that a Miss only counts.
static G_GNUC_NO_INLINE uint64_t counted_work(const Part *part, const Miss *miss) {
    const BlockTable *table = part->timing->blocks;
    const CpuModel *model = &table->model;
    if (miss->flags >> 8 == SIM_INSTRUCTIONS) return miss->access * model->costs.instruction;
    const Block *block = table->blocks[part->batch->blocks[miss->owner >> OWNER_POSITION_SHIFT]];
    bool is_timed_string = model->core.window && block_detail(block)->accesses->form == FORM_STRING;
    return is_timed_string ? miss->access * model->intervals.string_line : 0;
}

static uint32_t branch_price(const Part *part, size_t position) {
    const Prices *prices = &part->timing->prices;
    uint32_t key = branch_site_key(&prices->flows[part->batch->blocks[position]]);
    return prices_site(prices, key)->prices[PRICE_BRANCH] >> PRICE_FLAG_BITS;
}

// The bits of one word of CoreScratch.mispredicted that belong to the part.
static uint64_t mispredicted_bits(const Part *part, size_t word) {
    uint64_t bits = part->scratch->mispredicted[word];
    if (word == part->from / 64) bits &= UINT64_MAX << part->from % 64;
    if (word == part->to / 64) bits &= ~(UINT64_MAX << part->to % 64);
    return bits;
}

static uint64_t whole_cycles(uint64_t *carried, uint64_t hundredths) {
    hundredths += *carried;
    *carried = hundredths % 100;
    return hundredths / 100;
}

static G_GNUC_NO_INLINE void add_up_misses(const Part *part) {
    const Prices *prices = &part->timing->prices;
    const Batch *batch = part->batch;
    const CoreScratch *scratch = part->scratch;
    uint64_t cache = 0, tlb = 0, fetch = 0, chained = 0, *of = part->counts->of;
    for (size_t i = part->from_miss, end = part->to_miss; i < end; i++) {
        MissPrice price = plain_price(prices, batch, &batch->misses[i], scratch->outcomes[i]);
        cache += price.cache;
        tlb += price.tlb;
        fetch += fetch_part(&batch->misses[i], price);
        chained += price.chained;
    }
    for (size_t u = 0; u < scratch->unusual_count && scratch->unusual[u] < part->to_miss; u++) {
        size_t i = scratch->unusual[u];
        const Miss *miss = &batch->misses[i];
        if (i < part->from_miss) continue;
        if (miss->flags & MISS_ONLY_COUNTS) of[SIM_WORK_CYCLES] += counted_work(part, miss);
        if (!(miss->flags & MISS_SAME_ACCESS)) continue;
        MissPrice added = plain_price(prices, batch, miss, scratch->outcomes[i]);
        MissPrice due = second_line_price(part, i);
        cache -= added.cache - due.cache;
        tlb -= added.tlb - due.tlb;
        fetch -= fetch_part(miss, added) - fetch_part(miss, due);
        chained -= added.chained - due.chained;
    }
    of[SIM_CACHE_CYCLES] += whole_cycles(&part->timing->carried.cache, cache);
    of[SIM_TLB_CYCLES] += whole_cycles(&part->timing->carried.tlb, tlb);
    of[SIM_FETCH_CYCLES] += whole_cycles(&part->timing->carried.fetch, fetch);
    of[SIM_CHAINED_MISSES] += chained;
}

// Two blocks come with each load, and no sum waits for another.
static int64_t sum_extra_work(const int32_t *extra_work, const uint32_t *blocks, size_t count) {
    enum { STEP = 16 };
    int64_t sums[4] = {0};
    size_t i = 0;
    for (; i + STEP <= count; i += STEP) {
#pragma GCC unroll 8
        for (size_t k = 0; k < STEP; k += 2) {
            uint64_t pair;
            memcpy(&pair, blocks + i + k, sizeof pair);
            sums[k / 2 % 4] += extra_work[(uint32_t)pair] + extra_work[pair >> 32];
        }
    }
    for (; i < count; i++) sums[0] += extra_work[blocks[i]];
    return sums[0] + sums[1] + sums[2] + sums[3];
}

static void add_up(const Part *part) {
    part->counts->of[SIM_WORK_CYCLES] += (uint64_t)sum_extra_work(
        part->timing->prices.extra_work, part->batch->blocks + part->from, part->to - part->from);
    add_up_misses(part);
    uint64_t branch = 0;
    for (size_t word = part->from / 64; word * 64 < part->to; word++)
        for (uint64_t bits = mispredicted_bits(part, word); bits; bits &= bits - 1)
            branch += branch_price(part, 64 * word + (size_t)__builtin_ctzll(bits));
    part->counts->of[SIM_BRANCH_CYCLES] += whole_cycles(&part->timing->carried.branch, branch);
}

static inline void charge(const Part *part, uint32_t owner, SimEvent event, uint64_t count) {
    CoreScratch *scratch = part->scratch;
    part->counts->of[event] += count;
    scratch->timing_charges[scratch->timing_charge_count] = (AttributedEvent){
        (uint16_t)(owner >> OWNER_POSITION_SHIFT), (uint8_t)owner, (uint8_t)event, (uint32_t)count};
    scratch->timing_charge_count += count != 0;
}

// Charges the misses from `index` on, up to the block at `end`. Returns the first that is left.
static size_t itemise_misses(const Part *part, size_t index, size_t end) {
    Timing *timing = part->timing;
    for (; index < part->to_miss; index++) {
        const Miss *miss = &part->batch->misses[index];
        if (miss->owner >> OWNER_POSITION_SHIFT >= end) break;
        if (G_UNLIKELY(miss->flags & MISS_ONLY_COUNTS)) {
            charge(part, miss->owner, SIM_WORK_CYCLES, counted_work(part, miss));
            continue;
        }
        MissPrice price =
            G_UNLIKELY(miss->flags & MISS_SAME_ACCESS)
                ? second_line_price(part, index)
                : plain_price(&timing->prices, part->batch, miss, part->scratch->outcomes[index]);
        charge(part, miss->owner, SIM_CACHE_CYCLES,
               whole_cycles(&timing->carried.cache, price.cache));
        charge(part, miss->owner, SIM_TLB_CYCLES, whole_cycles(&timing->carried.tlb, price.tlb));
        if (miss->access & ACCESS_IS_FETCH)
            charge(part, miss->owner, SIM_FETCH_CYCLES,
                   whole_cycles(&timing->carried.fetch, fetch_part(miss, price)));
        else
            charge(part, miss->owner, SIM_CHAINED_MISSES, price.chained);
    }
    return index;
}

// Adds exactly what add_up() does.
static void itemise(const Part *part) {
    const Prices *prices = &part->timing->prices;
    const uint32_t *blocks = part->batch->blocks;
    int64_t work = 0;
    for (size_t i = part->from; i < part->to; i++) {
        int32_t extra = prices->extra_work[blocks[i]];
        part->scratch->work[i] =
            prices->flows[blocks[i]].instructions * prices->instruction + (uint32_t)extra;
        work += extra;
    }
    part->counts->of[SIM_WORK_CYCLES] += (uint64_t)work;
    size_t miss = part->from_miss;
    for (size_t word = part->from / 64; word * 64 < part->to; word++) {
        for (uint64_t bits = mispredicted_bits(part, word); bits; bits &= bits - 1) {
            uint32_t position = 64 * (uint32_t)word + (uint32_t)__builtin_ctzll(bits);
            miss = itemise_misses(part, miss, position + 1);
            unsigned last = prices->flows[blocks[position]].instructions - 1U;
            charge(part, position << OWNER_POSITION_SHIFT | last, SIM_BRANCH_CYCLES,
                   whole_cycles(&part->timing->carried.branch, branch_price(part, position)));
        }
    }
    itemise_misses(part, miss, part->to);
}

static uint32_t first_miss_from(const Batch *batch, uint32_t low, uint32_t position) {
    for (uint32_t count = batch->miss_count - low; count;) {
        uint32_t half = count / 2;
        bool is_before = batch->misses[low + half].owner >> OWNER_POSITION_SHIFT < position;
        low += is_before * (count - half);
        count = half;
    }
    return low;
}

static void note_last_miss(const Part *part) {
    Schedule *schedule = &part->timing->schedule;
    const Prices *prices = &part->timing->prices;
    const Miss *miss = &part->batch->misses[part->to_miss - 1];
    const Site *site = prices_site(prices, miss_site_key(prices, part->batch, miss));
    PriceKind kind = prices->cache_kinds[part->scratch->outcomes[part->to_miss - 1]];
    schedule->last_miss_was_guessed = kind && !(site->prices[kind] & PRICE_LEARNT);
    schedule->last_miss_block = part->batch->blocks[miss->owner >> OWNER_POSITION_SHIFT];
}

// Extends the part to the end of the schedule's step, which it returns, or of the batch.
static bool run_step(Part *part) {
    Timing *timing = part->timing;
    Schedule *schedule = &timing->schedule;
    if (schedule->phase == PHASE_TIMING) {
        Cursor cursor = {part->to, part->to_miss};
        bool is_full = pipeline_run(timing->pipeline, part->scratch, part->batch, &cursor);
        part->to = cursor.block;
        part->to_miss = cursor.miss;
        return is_full;
    }
    uint32_t from = part->to, from_miss = part->to_miss;
    part->to = MIN(from + schedule->blocks_left, part->batch->block_count);
    part->to_miss = first_miss_from(part->batch, from_miss, part->to);
    schedule_earn(schedule, part->to - from, part->to_miss - from_miss);
    if (part->to_miss > from_miss) note_last_miss(part);
    if (schedule->trains) pipeline_train(timing->pipeline, part->batch, from_miss, part->to_miss);
    return !schedule->blocks_left;
}

// Runs the schedule until a window is full, which it returns, or the batch ends.
static bool run_schedule(Part *part) {
    Timing *timing = part->timing;
    Schedule *schedule = &timing->schedule;
    while (part->to < part->batch->block_count && run_step(part)) {
        bool was_timing = schedule->phase == PHASE_TIMING;
        schedule_advance(schedule, &timing->prices, part->batch->blocks[part->to - 1]);
        if (was_timing) return true;
        if (schedule->trains && !timing->pipeline)
            timing->pipeline = pipeline_new(timing->blocks, &timing->prices);
        if (schedule->phase == PHASE_TIMING) pipeline_begin_window(timing->pipeline);
    }
    return false;
}

void timing_take_batch(Timing *timing, CoreScratch *scratch, const Batch *batch,
                       uint64_t instructions, bool itemises, SimCounts *counts) {
    counts->of[SIM_WORK_CYCLES] += instructions * timing->prices.instruction;
    scratch->timing_charge_count = 0;
    Part part = {timing, scratch, batch, counts, 0, 0, 0, 0};
    while (timing->blocks->model.core.window && run_schedule(&part)) {
        (itemises ? itemise : add_up)(&part);
        pipeline_end_window(timing->pipeline);
        part.from = part.to;
        part.from_miss = part.to_miss;
    }
    part.to = batch->block_count;
    part.to_miss = batch->miss_count;
    (itemises ? itemise : add_up)(&part);
}
