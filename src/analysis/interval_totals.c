#include "analysis/interval_totals.h"

#include "analysis/time_ranges.h"
#include "analysis/time_shares.h"

// The selection's sites as a list for each function, which ends with UINT32_MAX. Taking one
// function at a time needs room for only that one's intervals.
typedef struct {
    uint32_t *first; // by function
    uint32_t *next;  // by site
} SiteLists;

static SiteLists list_sites(const Profile *profile, const Selection *selection) {
    SiteLists lists = {g_new(uint32_t, profile->functions.count),
                       g_new(uint32_t, profile->sites.count)};
    memset(lists.first, 0xff, profile->functions.count * sizeof *lists.first);
    for (uint32_t id = profile->sites.count; id-- > 0;) {
        const ProfileSite *site = profile_site(profile, id);
        const uint32_t function = profile_instruction(profile, site->instruction)->function;
        if (!selection_has_thread(selection, site->thread) ||
            !selection_has_function(selection, function))
            continue;
        lists.next[id] = lists.first[function];
        lists.first[function] = id;
    }
    return lists;
}

// `sums` is laid out as IntervalTotals.totals.
static void add_site(const Profile *profile, const Selection *selection, TimeShares *shares,
                     uint32_t site, uint64_t *sums) {
    IntervalSpan span = {0};
    for (uint32_t column = 0; column < selection->event_count; column++) {
        const uint64_t cost = profile_cost(&profile->sites, site, selection->events[column]);
        if (!cost) continue;
        if (!span.end) span = time_shares_go_to(shares, site);
        uint64_t by_interval[INTERVAL_LOG_MAX_INTERVALS];
        time_shares_divide(shares, selection->events[column], cost, by_interval);
        for (uint32_t i = span.first; i < span.end; i++)
            sums[i * selection->event_count + column] += by_interval[i];
    }
}

IntervalTotals *interval_totals_new(Profile *profile, const Selection *selection, GError **error) {
    const ProfileTimeline *timeline = time_axis_of(profile, error);
    if (!timeline || !profile_load(profile, PROFILE_SITES | PROFILE_INSTRUCTIONS, selection->events,
                                   selection->event_count, error))
        return NULL;
    const size_t cells = (size_t)timeline_interval_count(timeline) * selection->event_count;
    IntervalTotals *totals = g_malloc0(sizeof *totals + cells * sizeof(IntervalTotal));
    totals->timeline = timeline;
    totals->event_count = selection->event_count;
    for (uint32_t column = 0; column < selection->event_count; column++) {
        const uint32_t event = selection->events[column];
        const Origin origin = profile_event(profile, event)->origin;
        totals->origins[column] = time_shares_origin(timeline, event, origin);
    }
    g_autoptr(TimeShares) shares = time_shares_new(profile, TIMELINE_SITES);
    g_autofree uint64_t *sums = g_new0(uint64_t, cells);
    const SiteLists lists = list_sites(profile, selection);
    for (uint32_t function = 0; function < profile->functions.count; function++) {
        if (lists.first[function] == UINT32_MAX) continue;
        for (uint32_t site = lists.first[function]; site != UINT32_MAX; site = lists.next[site])
            add_site(profile, selection, shares, site, sums);
        for (size_t cell = 0; cell < cells; cell++) {
            IntervalTotal *total = &totals->totals[cell];
            total->total += sums[cell];
            if (sums[cell] > total->function_cost) {
                total->function = function;
                total->function_cost = sums[cell];
            }
            sums[cell] = 0;
        }
    }
    g_free(lists.first);
    g_free(lists.next);
    return totals;
}
