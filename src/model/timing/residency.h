// Two things about the lower caches that change what a miss costs, but no count. A window is too
// short to tell either, so this follows all of a thread's misses.
//
// **Which level has a walk's page-table entry.** One line holds the entries of eight neighbouring
// pages. It stays in a cache until about as many other lines have come in as that cache holds. So
// it is enough to remember when each such line was last used, by clocks that count those lines.
//
// **Whether other cores have evicted a line from the last level.** That depends on how long ago it
// left L2, and hardly on how much this core uses: a quick loop over 3 MiB keeps its lines where a
// slow one over 1 MiB loses them. After a time t, the share that is lost is t^2 / (t^2 + h^2),
// where h is the model's half-life. Time is the number of blocks, at the mean cycles of those in
// windows.
#pragma once

#include "model/cache/outcomes.h"
#include "model/config/cpu_model.h"

typedef enum { ENTRY_IN_L2, ENTRY_IN_LLC, ENTRY_IN_MEMORY, ENTRY_PLACES } EntryPlace;

// How many lines have come into each cache.
typedef struct {
    uint32_t l2, llc;
} FillClocks;

// A time in *ticks*, of which a half-life has a few dozen. It wraps after thousands of those.
typedef uint16_t Ticks;

typedef struct {
    uint32_t tag;
    FillClocks used;
    Ticks used_at;
} EntryLine;

typedef struct {
    unsigned line_shift, page_shift;
    FillClocks fills, capacities;
    EntryLine *entry_lines;

    uint32_t half_life; // in cycles; if 0, other cores evict nothing
    Ticks *last_uses;   // by the low bits of a line's number
    uint32_t line_mask;
    // When the present batch began, and what a block adds. Both are ticks with 32 bits of fraction.
    uint64_t batch_time, block_time;
    float stay_in_l2; // the ticks for which a line does, after its last use
    float lost_share; // of a line, which is carried to the next so that no lot has to be drawn
    uint64_t last_window_time;
    uint32_t last_window_fills;
    // Sums over the recent windows, and over the times between them.
    struct {
        float cycles, blocks, ticks, fills;
    } recent;
} Residency;

void residency_init(Residency *residency, const CpuModel *model, Carver *carver);

// Every Miss goes through one of these two, in order. The first is for many that are not timed.
void residency_pass(Residency *residency, const Batch *batch, const MissOutcomes *outcomes,
                    size_t from, size_t to);

typedef struct {
    EntryPlace entry; // if it needed a walk
    bool is_lost;     // its line was counted as in the last level, but has to come from memory
} MissResidency;

MissResidency residency_take(Residency *residency, const Miss *miss, unsigned outcome,
                             unsigned prefetched);

// A window has ended before the block at `position`, and took these cycles for these blocks.
void residency_end_window(Residency *residency, uint32_t position, float cycles, uint32_t blocks);

void residency_end_batch(Residency *residency, const Batch *batch);
