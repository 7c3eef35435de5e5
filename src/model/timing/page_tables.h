// Which level of cache each page walk finds its page-table entry in.
//
// One line holds the entries of eight neighbouring pages. It stays in a cache until about as many
// other lines have come in as that cache holds. So it is enough to remember when each such line was
// last used, by clocks that count those lines. Walks thus evict nothing, and change no count.
#pragma once

#include "model/cache/outcomes.h"
#include "model/config/cpu_model.h"

typedef enum { ENTRY_IN_L2, ENTRY_IN_LLC, ENTRY_IN_MEMORY, ENTRY_PLACES } EntryPlace;

// How many lines have come into each cache.
typedef struct {
    uint32_t l2, llc;
} FillClocks;

typedef struct {
    uint32_t tag;
    FillClocks used;
} EntryLine;

typedef struct {
    unsigned page_shift;
    FillClocks now, capacities;
    EntryLine *lines;
    uint8_t *places; // by Miss of the last batch: an EntryPlace, if it needed a walk
} PageTables;

void page_tables_init(PageTables *tables, const CpuModel *model, Carver *carver);

// Takes every batch, since a window is too short to tell how long ago a line was used.
void page_tables_take_batch(PageTables *tables, const Batch *batch, const MissOutcomes *outcomes);
