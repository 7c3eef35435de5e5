#include "model/timing/page_tables.h"

#include <glib.h>
#include <string.h>

enum {
    ENTRIES_IN_LINE_SHIFT = 3,
    // The table is direct-mapped, and covers 2 GiB of small pages. More entries than that would
    // fill 4 MiB of cache, and compete there with 512 times as much data.
    LINE_BITS = 16,
};

void page_tables_init(PageTables *tables, const CpuModel *model, Carver *carver) {
    *tables = (PageTables){
        .page_shift = (unsigned)__builtin_ctz(model->page_bytes),
        .capacities = {model->l2.entries, model->llc_share ? model->llc_share : model->llc.entries},
        .lines = carve(carver, 1 << LINE_BITS, sizeof *tables->lines),
    };
    tables->places = carve(carver, BATCH_MAX_MISSES, sizeof *tables->places);
}

static EntryPlace walk(PageTables *tables, const Miss *miss) {
    const bool is_huge = miss->flags & MISS_HUGE_PAGE;
    const unsigned page_shift = is_huge ? __builtin_ctz(CPU_HUGE_PAGE_BYTES) : tables->page_shift;
    const uint64_t number = access_address(miss->access) >> page_shift >> ENTRIES_IN_LINE_SHIFT;
    const uint32_t tag = 2 * (uint32_t)(number >> LINE_BITS) + is_huge + 1;
    EntryLine *line = &tables->lines[number % (1 << LINE_BITS)];
    // The first walk to a line mostly follows a page fault, in which the kernel has just used it.
    const bool is_new = !line->tag, is_same = line->tag == tag;
    const bool in_l2 =
        is_new || (is_same && tables->now.l2 - line->used.l2 < tables->capacities.l2);
    const bool in_llc =
        in_l2 || (is_same && tables->now.llc - line->used.llc < tables->capacities.llc);
    tables->now.l2 += !in_l2;
    tables->now.llc += !in_llc;
    *line = (EntryLine){tag, tables->now};
    return in_l2 ? ENTRY_IN_L2 : in_llc ? ENTRY_IN_LLC : ENTRY_IN_MEMORY;
}

// The pass takes the outcomes of eight misses at once, as the bytes of a word.
#define EACH_BYTE UINT64_C(0x0101010101010101)

// 1 in each byte that has this flag.
static inline uint64_t bytes_with(uint64_t word, unsigned flag) {
    return word / flag & EACH_BYTE;
}

static inline uint32_t sum_of_bytes(uint64_t word) {
    return (uint32_t)(word * EACH_BYTE >> 56);
}

void page_tables_take_batch(PageTables *tables, const Batch *batch, const MissOutcomes *outcomes) {
    _Static_assert(PREFETCHED_FROM_LLC == 1 && PREFETCHED_FROM_BEYOND_SHARE == 2 &&
                       PREFETCHED_FROM_MEMORY == 3,
                   "the higher bit says that the line did not come from this core's last level");
    for (size_t first = 0; first < batch->miss_count; first += sizeof(uint64_t)) {
        uint64_t missed, prefetched;
        memcpy(&missed, outcomes->of + first, sizeof missed);
        memcpy(&prefetched, outcomes->prefetched + first, sizeof prefetched);
        if (batch->miss_count - first < sizeof prefetched)
            prefetched &= ~(UINT64_MAX << 8 * (batch->miss_count - first));
        uint64_t to_llc = bytes_with(missed, BEYOND_SHARE) | bytes_with(prefetched, 2);
        uint64_t to_l2 = bytes_with(missed, MISSED_L2) | bytes_with(prefetched, 1) | to_llc;
        for (uint64_t walks = bytes_with(missed, MISSED_L2_TLB); walks; walks &= walks - 1) {
            const uint64_t before = (walks & -walks) - 1;
            tables->now.l2 += sum_of_bytes(to_l2 & before);
            tables->now.llc += sum_of_bytes(to_llc & before);
            to_l2 &= ~before;
            to_llc &= ~before;
            const size_t index = first + (size_t)__builtin_ctzll(walks) / 8;
            tables->places[index] = (uint8_t)walk(tables, &batch->misses[index]);
        }
        tables->now.l2 += sum_of_bytes(to_l2);
        tables->now.llc += sum_of_bytes(to_llc);
    }
}
