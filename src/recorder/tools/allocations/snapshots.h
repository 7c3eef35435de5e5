// The heap over time, as a bounded number of snapshots. The run's length is not known, so they are
// taken at every change at first. Whenever there are as many as allowed, the half that tell least
// are dropped, and the smallest gap that is left is the least for new ones. That is Massif's
// policy, so its options mean the same here. All of this needs the accounts' lock.
#pragma once

#include "recorder/tools/allocations/state.h"

typedef struct {
    SnapshotFacts facts;
    SiteHolding *holdings; // of a detailed one
    size_t holding_count;
} Snapshot;

extern Snapshot snapshots[MAX_SNAPSHOTS]; // by time
extern unsigned snapshot_count;

void snapshots_init(void);
void snapshots_clear(void);

bool snapshots_are_due(uint64_t time);
// Whether more time lies between these two than between snapshots.
bool snapshots_would_miss(uint64_t earlier, uint64_t later);

// Takes one, with what the sites hold now. A peak is always detailed, and the one before is no
// longer a peak.
void snapshots_take(SnapshotFacts facts);
