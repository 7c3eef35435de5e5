#include "recorder/tools/allocations/snapshots.h"

#include "recorder/tools/allocations/sites.h"
#include "recorder/tools/common/reserve.h"

#include <string.h>

// Each element owns room for the holdings of every site, which goes with it when it moves.
Snapshot snapshots[MAX_SNAPSHOTS];
unsigned snapshot_count;

static uint64_t least_gap, due_at;
static unsigned plain_count; // since the last detailed one

void snapshots_init(void) {
    const size_t count = allocation_settings.max_snapshots;
    SiteHolding *room = count ? reserve(count * MAX_SITES * sizeof *room) : NULL;
    for (size_t i = 0; i < count; i++) snapshots[i].holdings = room + i * MAX_SITES;
}

void snapshots_clear(void) {
    least_gap = due_at = snapshot_count = plain_count = 0;
}

bool snapshots_are_due(uint64_t time) {
    return allocation_settings.max_snapshots && time >= due_at;
}

bool snapshots_would_miss(uint64_t earlier, uint64_t later) {
    return snapshot_count && later - earlier > least_gap &&
           snapshots[snapshot_count - 1].facts.time < earlier;
}

static uint64_t time_between(unsigned earlier, unsigned later) {
    return snapshots[later].facts.time - snapshots[earlier].facts.time;
}

static bool must_stay(unsigned index) {
    return index == 0 || index == snapshot_count - 1 || snapshots[index].facts.is_peak;
}

// Drops the one whose neighbours are closest to each other.
static void drop_one(void) {
    unsigned chosen = 0;
    for (unsigned i = 0; i < snapshot_count; i++)
        if (!must_stay(i) &&
            (!chosen || time_between(i - 1, i + 1) < time_between(chosen - 1, chosen + 1)))
            chosen = i;
    const Snapshot dropped = snapshots[chosen];
    snapshot_count--;
    memmove(&snapshots[chosen], &snapshots[chosen + 1], (snapshot_count - chosen) * sizeof dropped);
    snapshots[snapshot_count] = dropped;
    SnapshotFacts *next = &snapshots[chosen].facts;
    next->highest_bytes = max_u64(next->highest_bytes, dropped.facts.highest_bytes);
}

// A gap between two that must stay would never grow, so it sets no pace.
static void thin_out(void) {
    for (unsigned i = 0; i < allocation_settings.max_snapshots / 2; i++) drop_one();
    least_gap = UINT64_MAX;
    for (unsigned i = 1; i < snapshot_count; i++)
        if (!must_stay(i - 1) || !must_stay(i))
            least_gap = min_u64(least_gap, time_between(i - 1, i));
}

void snapshots_take(SnapshotFacts facts) {
    facts.is_detailed = facts.is_peak || plain_count + 1 == allocation_settings.detailed_every;
    plain_count = facts.is_detailed ? 0 : plain_count + 1;
    for (unsigned i = 0; facts.is_peak && i < snapshot_count; i++) snapshots[i].facts.is_peak = 0;
    Snapshot *snapshot = &snapshots[snapshot_count++];
    snapshot->facts = facts;
    snapshot->holding_count = 0;
    for (SiteId id = 1; facts.is_detailed && id < site_limit; id++)
        if (sites[id].counts.live.bytes)
            snapshot->holdings[snapshot->holding_count++] =
                (SiteHolding){id, sites[id].counts.live.bytes};
    if (snapshot_count == allocation_settings.max_snapshots) thin_out();
    due_at = facts.time + least_gap;
}
