#include "collect/attribution/stall_shares.h"

double *stall_shares(const Profile *profile) {
    const int all = profile_find_event(profile, "cycles");
    const int caches = profile_find_event(profile, "cache-cycles");
    const int tlbs = profile_find_event(profile, "tlb-cycles");
    const int misses = profile_find_event(profile, "L1-dcache-load-misses");
    if (all < 0 || caches < 0 || tlbs < 0 || misses < 0) return NULL;
    // Until round_cycles(), that event is in hundredths.
    const double total = (double)MAX(profile_event(profile, (uint32_t)all)->total, 1) / 100;
    double *shares = g_new0(double, profile->instructions.count);
    for (uint32_t id = 1; id < profile->sites.count; id++)
        shares[profile_site(profile, id)->instruction] +=
            (double)(profile_cost(&profile->sites, id, (uint32_t)caches) +
                     profile_cost(&profile->sites, id, (uint32_t)tlbs) +
                     profile_cost(&profile->sites, id, (uint32_t)misses)) /
            total;
    return shares;
}
