#include "collect/attribution/cycle_rounding.h"

#include "collect/attribution/key_counts.h"
#include "profile/builder.h"

static void set_cost(ProfileTable *table, uint32_t id, uint32_t event, uint64_t cost) {
    profile_add_cost(table, id, event, cost - profile_cost(table, id, event));
}

static uint64_t carry_hundredths(uint64_t hundredths, uint64_t *carried) {
    hundredths += *carried;
    *carried = hundredths % 100;
    return hundredths / 100;
}

// Rows that must add up pass their hundredths on to the next. Sites do so function by function, so
// that no function is off by a whole cycle. Totals are rounded up, to be no less than their parts.
void round_cycles(Profile *profile, uint32_t cycles) {
    uint64_t whole = ((ProfileEvent *)profile_table_row(&profile->events, cycles))->total /= 100;
    g_autoptr(GArray) order =
        g_array_sized_new(FALSE, FALSE, sizeof(KeyCount), profile->sites.count);
    for (uint32_t id = 0; id < profile->sites.count; id++) {
        KeyCount entry = {
            profile_instruction(profile, profile_site(profile, id)->instruction)->function, id};
        g_array_append_val(order, entry);
    }
    g_array_sort(order, key_count_compare);
    uint64_t carried = 0;
    for (guint i = 0; i < order->len; i++) {
        uint32_t id = (uint32_t)g_array_index(order, KeyCount, i).count;
        set_cost(&profile->sites, id, cycles,
                 carry_hundredths(profile_cost(&profile->sites, id, cycles), &carried));
    }
    carried = 0;
    for (uint32_t id = 0; id < profile->paths.count; id++)
        set_cost(&profile->paths, id, cycles,
                 carry_hundredths(profile_cost(&profile->paths, id, cycles), &carried));
    ProfileTable *inclusive[] = {&profile->calls, &profile->totals};
    for (size_t i = 0; i < G_N_ELEMENTS(inclusive); i++)
        for (uint32_t id = 0; id < inclusive[i]->count; id++)
            set_cost(inclusive[i], id, cycles,
                     MIN(whole, (profile_cost(inclusive[i], id, cycles) + 99) / 100));
}
