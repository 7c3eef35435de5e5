#include "collect/attribution/cycle_rounding.h"

#include "profile/builder.h"

static void set_cost(ProfileTable *table, uint32_t id, uint32_t event, uint64_t cost) {
    profile_add_cost(table, id, event, cost - profile_cost(table, id, event));
}

static void round_row(ProfileTable *table, uint32_t id, uint32_t event, uint64_t *carried) {
    uint64_t hundredths = profile_cost(table, id, event), sum = hundredths + *carried;
    if (!hundredths) return;
    *carried = sum % 100;
    profile_add_cost(table, id, event, sum / 100 - hundredths);
}

static uint32_t function_of_site(const Profile *profile, uint32_t site) {
    return profile_instruction(profile, profile_site(profile, site)->instruction)->function;
}

// The ids of all sites, by function and then by id: a counting sort.
static uint32_t *sites_by_function(const Profile *profile) {
    g_autofree uint32_t *next = g_new0(uint32_t, profile->functions.count + 1);
    for (uint32_t id = 0; id < profile->sites.count; id++)
        next[function_of_site(profile, id) + 1]++;
    for (uint32_t function = 1; function < profile->functions.count; function++)
        next[function] += next[function - 1];
    uint32_t *order = g_new0(uint32_t, profile->sites.count);
    for (uint32_t id = 0; id < profile->sites.count; id++)
        order[next[function_of_site(profile, id)]++] = id;
    return order;
}

// Rows that must add up pass their hundredths on to the next. Sites do so function by function, so
// that no function is off by a whole cycle. Totals are rounded up, to be no less than their parts.
static void round_event(Profile *profile, uint32_t cycles, const uint32_t *site_order) {
    uint64_t whole = ((ProfileEvent *)profile_table_row(&profile->events, cycles))->total /= 100;
    uint64_t carried = 0;
    for (uint32_t i = 0; i < profile->sites.count; i++)
        round_row(&profile->sites, site_order[i], cycles, &carried);
    carried = 0;
    for (uint32_t id = 0; id < profile->paths.count; id++)
        round_row(&profile->paths, id, cycles, &carried);
    ProfileTable *inclusive[] = {&profile->calls, &profile->totals};
    for (size_t i = 0; i < G_N_ELEMENTS(inclusive); i++)
        for (uint32_t id = 0; id < inclusive[i]->count; id++)
            set_cost(inclusive[i], id, cycles,
                     MIN(whole, (profile_cost(inclusive[i], id, cycles) + 99) / 100));
}

void round_cycles(Profile *profile, const SimEvent *events) {
    g_autofree uint32_t *site_order = sites_by_function(profile);
    for (uint32_t event = 0; event < profile->events.count; event++)
        if (sim_event_has_fraction(events[event])) round_event(profile, event, site_order);
}
