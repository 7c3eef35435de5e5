#include "model/timing/residency.h"

#include <glib.h>
#include <string.h>

enum {
    ENTRIES_IN_LINE_SHIFT = 3,
    // The table is direct-mapped, and covers 2 GiB of small pages. More entries than that would
    // fill 4 MiB of cache, and compete there with 512 times as much data.
    ENTRY_LINE_BITS = 16,
    // Lines that share a time look younger than they are. Few do, while they all fit the cache.
    MOST_LINE_BITS = 21,
    TICKS_IN_HALF_LIFE = 32,
    FRACTION_BITS = 32,
    TYPICAL_BLOCK_CYCLES = 4, // until a window has told
};

// The pace of a thread is a mean over about 30 windows, and its rate of fills over about 10.
#define KEPT_PACE 0.97F
#define KEPT_FILLS 0.9F

static void set_pace(Residency *residency, float block_cycles) {
    const double ticks = (double)block_cycles * TICKS_IN_HALF_LIFE / residency->half_life;
    residency->block_time = (uint64_t)(ticks * (double)(UINT64_C(1) << FRACTION_BITS));
}

void residency_init(Residency *residency, const CpuModel *model, Carver *carver) {
    *residency = (Residency){
        .line_shift = (unsigned)__builtin_ctz(model->line_bytes),
        .page_shift = (unsigned)__builtin_ctz(model->page_bytes),
        .capacities = {model->l2.entries, model->llc_share ? model->llc_share : model->llc.entries},
        .entry_lines = carve(carver, 1 << ENTRY_LINE_BITS, sizeof *residency->entry_lines),
        .half_life = model->llc_half_life,
    };
    if (!residency->half_life) return;
    const unsigned line_bits = MIN(g_bit_storage(4UL * model->llc.entries - 1), MOST_LINE_BITS);
    residency->line_mask = (1U << line_bits) - 1;
    residency->last_uses = carve(carver, (size_t)1 << line_bits, sizeof *residency->last_uses);
    set_pace(residency, TYPICAL_BLOCK_CYCLES);
}

static inline uint64_t time_at(const Residency *residency, uint32_t position) {
    return residency->batch_time + position * residency->block_time;
}

static inline Ticks ticks_of(const Residency *residency, const Miss *miss) {
    return (Ticks)(time_at(residency, owner_position(miss->owner)) >> FRACTION_BITS);
}

// The count of a Miss with MISS_ONLY_COUNTS passes for an address, which does no harm.
static inline Ticks *last_use_of(const Residency *residency, const Miss *miss) {
    return &residency->last_uses[miss->access >> residency->line_shift & residency->line_mask];
}

static bool is_lost(Residency *residency, Ticks since_use) {
    const float age = MAX((float)since_use - residency->stay_in_l2, 0);
    residency->lost_share += age * age / (age * age + TICKS_IN_HALF_LIFE * TICKS_IN_HALF_LIFE);
    if (residency->lost_share < 1) return false;
    residency->lost_share--;
    return true;
}

static EntryPlace walk(Residency *residency, const Miss *miss, bool is_timed) {
    const bool is_huge = miss->flags & MISS_HUGE_PAGE;
    const unsigned shift = is_huge ? __builtin_ctz(CPU_HUGE_PAGE_BYTES) : residency->page_shift;
    const uint64_t number = access_address(miss->access) >> shift >> ENTRIES_IN_LINE_SHIFT;
    const uint32_t tag = 2 * (uint32_t)(number >> ENTRY_LINE_BITS) + is_huge + 1;
    EntryLine *line = &residency->entry_lines[number % (1 << ENTRY_LINE_BITS)];
    FillClocks *fills = &residency->fills;
    const Ticks now = ticks_of(residency, miss);
    // The first walk to a line mostly follows a page fault, in which the kernel has just used it.
    const bool is_new = !line->tag, is_same = line->tag == tag;
    const bool in_l2 = is_new || (is_same && fills->l2 - line->used.l2 < residency->capacities.l2);
    const bool in_llc =
        in_l2 || (is_same && fills->llc - line->used.llc < residency->capacities.llc);
    EntryPlace place = in_l2 ? ENTRY_IN_L2 : in_llc ? ENTRY_IN_LLC : ENTRY_IN_MEMORY;
    if (is_timed && place == ENTRY_IN_LLC && is_lost(residency, (Ticks)(now - line->used_at)))
        place = ENTRY_IN_MEMORY;
    fills->l2 += !in_l2;
    fills->llc += !in_llc;
    *line = (EntryLine){tag, *fills, now};
    return place;
}

// These take the outcomes of up to eight misses at once, as the bytes of a word.
#define EACH_BYTE UINT64_C(0x0101010101010101)

// 1 in each byte that has this flag.
static inline uint64_t bytes_with(uint64_t word, unsigned flag) {
    return word / flag & EACH_BYTE;
}

static inline uint64_t fills_llc(uint64_t outcomes, uint64_t prefetched) {
    _Static_assert(PREFETCHED_FROM_LLC == 1 && PREFETCHED_FROM_BEYOND_SHARE == 2 &&
                       PREFETCHED_FROM_MEMORY == 3,
                   "the higher bit says that the line did not come from this core's last level");
    return bytes_with(outcomes, BEYOND_SHARE) | bytes_with(prefetched, 2);
}

static inline uint64_t fills_l2(uint64_t outcomes, uint64_t prefetched) {
    return bytes_with(outcomes, MISSED_L2) | bytes_with(prefetched, 1) | bytes_with(prefetched, 2);
}

static inline void add_fills(FillClocks *fills, uint64_t outcomes, uint64_t prefetched) {
    // Multiplying by EACH_BYTE adds a word's bytes up in its top byte.
    fills->l2 += (uint32_t)(fills_l2(outcomes, prefetched) * EACH_BYTE >> 56);
    fills->llc += (uint32_t)(fills_llc(outcomes, prefetched) * EACH_BYTE >> 56);
}

void residency_pass(Residency *residency, const Batch *batch, const MissOutcomes *outcomes,
                    size_t from, size_t to) {
    for (size_t first = from; first < to; first += sizeof(uint64_t)) {
        uint64_t missed, prefetched;
        memcpy(&missed, outcomes->of + first, sizeof missed);
        memcpy(&prefetched, outcomes->prefetched + first, sizeof prefetched);
        uint64_t left = to - first < sizeof left ? ~(UINT64_MAX << 8 * (to - first)) : UINT64_MAX;
        for (uint64_t walks = bytes_with(missed & left, MISSED_L2_TLB); walks; walks &= walks - 1) {
            const uint64_t before = left & ((walks & -walks) - 1);
            add_fills(&residency->fills, missed & before, prefetched & before);
            left &= ~before;
            walk(residency, &batch->misses[first + (size_t)__builtin_ctzll(walks) / 8], false);
        }
        add_fills(&residency->fills, missed & left, prefetched & left);
    }
    if (!residency->half_life) return;
    const Residency own = *residency; // which can stay in registers
    for (const Miss *miss = batch->misses + from; miss < batch->misses + to; miss++)
        *last_use_of(&own, miss) = ticks_of(&own, miss);
}

MissResidency residency_take(Residency *residency, const Miss *miss, unsigned outcome,
                             unsigned prefetched) {
    MissResidency result = {.entry = outcome & MISSED_L2_TLB ? walk(residency, miss, true)
                                                             : ENTRY_IN_L2};
    add_fills(&residency->fills, outcome, prefetched);
    if (!residency->half_life) return result;
    Ticks *last_use = last_use_of(residency, miss), now = ticks_of(residency, miss);
    const bool is_from_memory =
        outcome & MISSED_LLC || (prefetched & PREFETCH_SOURCE_MASK) == PREFETCHED_FROM_MEMORY;
    if (fills_l2(outcome, prefetched) && !is_from_memory)
        result.is_lost = is_lost(residency, (Ticks)(now - *last_use));
    *last_use = now;
    return result;
}

void residency_end_window(Residency *residency, uint32_t position, float cycles, uint32_t blocks) {
    if (!residency->half_life) return;
    const uint64_t now = time_at(residency, position);
    residency->recent.cycles = KEPT_PACE * residency->recent.cycles + cycles;
    residency->recent.blocks = KEPT_PACE * residency->recent.blocks + (float)blocks;
    set_pace(residency, residency->recent.cycles / MAX(residency->recent.blocks, 1));
    residency->batch_time = now - position * residency->block_time;

    const float ticks = (float)(now - residency->last_window_time) / (UINT64_C(1) << FRACTION_BITS);
    const float fills = (float)(residency->fills.l2 - residency->last_window_fills);
    residency->recent.ticks = KEPT_FILLS * residency->recent.ticks + ticks;
    residency->recent.fills = KEPT_FILLS * residency->recent.fills + fills;
    residency->stay_in_l2 =
        (float)residency->capacities.l2 * residency->recent.ticks / MAX(residency->recent.fills, 1);
    residency->last_window_time = now;
    residency->last_window_fills = residency->fills.l2;
}

void residency_end_batch(Residency *residency, const Batch *batch) {
    residency->batch_time = time_at(residency, batch->block_count);
}
