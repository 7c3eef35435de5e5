// How one instruction accesses memory, as the simulator's samples show it.
#pragma once

#include "analysis/explain/spots.h"

// A pattern's counts as the facts that the rules speak of. Shares are of its first-level misses.
typedef struct {
    bool is_known; // else all below is 0
    bool has_stride;
    double stride_bytes;
    double line_use; // bytes used of bytes fetched
    double conflicts, chained, nearby;
    double repeats;        // the share of its lines that were fetched at least twice before
    bool knows_returns;    // it has come back to its lines often enough to tell the next field
    bool returns_for_more; // when it comes back to a line, it mostly uses other bytes
    double reuse_bytes;    // fetched between two uses of one of its lines
} AccessHabit;

AccessHabit habit_of(const Spots *spots, const Spot *spot);
bool wastes_lines(const AccessHabit *habit);
