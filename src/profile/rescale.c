#include "profile/rescale.h"

#include "profile/builder.h"
#include "profile/timeline.h"

#include <math.h>

static void set_cost(ProfileTable *table, uint32_t id, uint32_t event, uint64_t cost) {
    const uint64_t old = profile_cost(table, id, event);
    if (cost != old) profile_add_cost(table, id, event, cost - old);
}

// Each row passes on what rounding has taken from it.
static void rescale_parts(ProfileTable *table, uint32_t event, uint64_t from, uint64_t to) {
    unsigned __int128 carried = 0;
    for (uint32_t id = 0; id < table->count; id++) {
        carried += (unsigned __int128)profile_cost(table, id, event) * to;
        set_cost(table, id, event, (uint64_t)(carried / from));
        carried %= from;
    }
}

// These rows overlap, and are rounded up.
static void rescale_inclusive(ProfileTable *table, uint32_t event, uint64_t from, uint64_t to) {
    for (uint32_t id = 0; id < table->count; id++) {
        const unsigned __int128 product = (unsigned __int128)profile_cost(table, id, event) * to;
        set_cost(table, id, event, (uint64_t)((product + from - 1) / from));
    }
}

void profile_rescale_event(Profile *profile, uint32_t event, uint64_t total) {
    ProfileEvent *row = profile_table_row(&profile->events, event);
    if (!row->total) return;
    rescale_parts(&profile->sites, event, row->total, total);
    rescale_parts(&profile->paths, event, row->total, total);
    rescale_inclusive(&profile->calls, event, row->total, total);
    rescale_inclusive(&profile->totals, event, row->total, total);
    if (profile->timeline)
        timeline_scale_column(profile->timeline, event, (double)total / (double)row->total);
    row->total = total;
}

static void scale(uint64_t *count, double factor) {
    *count = (uint64_t)llround((double)*count * factor);
}

#define FOR_EACH_ROW(Type, row, table)                                                             \
    for (Type * (row) = (Type *)(void *)(table).rows, *end = (row) + (table).count; (row) < end;   \
         (row)++)

void profile_rescale_counts(Profile *profile, double factor) {
    if (profile->timeline) timeline_scale_column(profile->timeline, TIMELINE_COUNT_COLUMN, factor);
    FOR_EACH_ROW(ProfilePath, path, profile->paths) scale(&path->count, factor);
    FOR_EACH_ROW(ProfileCall, call, profile->calls) scale(&call->count, factor);
    FOR_EACH_ROW(ProfileBranch, branch, profile->branches) {
        scale(&branch->taken, factor);
        scale(&branch->not_taken, factor);
    }
    FOR_EACH_ROW(ProfilePattern, pattern, profile->patterns) scale(&pattern->huge_walks, factor);
    FOR_EACH_ROW(ProfileLineUse, use, profile->line_uses) {
        scale(&use->costs.misses, factor);
        scale(&use->costs.true_misses, factor);
        scale(&use->costs.stall_cycles, factor);
    }
}
