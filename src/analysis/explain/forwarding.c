#include "analysis/explain/forwarding.h"

#include "analysis/explain/limits.h"
#include "analysis/explain/locations.h"

static char *describe_store(const Spots *spots, const ProfileLimit *limit, const Finding *finding) {
    const FindingLocation store = location_of_instruction(spots->profile, limit->store);
    if (!limit->store) return g_strdup("");
    if (store.line && store.file == finding->location.file)
        return g_strdup_printf(" on line %u", store.line);
    g_autofree char *location = location_describe(spots->profile, store);
    return g_strconcat(" in ", location, NULL);
}

static void advise(const ProfileLimit *limit, Finding *finding) {
    const int64_t start = (int64_t)limit->store_offset, end = start + limit->store_bytes;
    if (start <= 0 && end >= limit->access_bytes)
        add_sentence(finding->advice, "The store is masked. Store the whole vector, or keep the "
                                      "value in a variable and do not read it back.");
    else if (limit->store_bytes >= limit->access_bytes)
        add_sentence(
            finding->advice,
            "The load straddles two stores. Keep what was stored in a variable, and shift "
            "it into place there. Or write everything first, and read it in a later pass.");
    else
        add_sentence(finding->advice,
                     "Write and read at the same width. Build the value in a variable and store it "
                     "whole, or read the parts one by one. If a structure is filled and then "
                     "copied, fill it where it is to stay.");
}

static void describe(const Spots *spots, const Suspect *suspect, Finding *finding) {
    const ProfileLimit *limit = suspect->lead->limit;
    g_autofree char *store = describe_store(spots, limit, finding);
    add_sentence(finding->evidence,
                 "A load of %.0f bytes reads what a store of %.0f%s has just written, at offset "
                 "%.0f from the load.",
                 finding_number(finding, "load_bytes", limit->access_bytes),
                 finding_number(finding, "store_bytes", limit->store_bytes), store,
                 finding_number(finding, "store_offset", (double)(int64_t)limit->store_offset));
    finding_number(finding, "store_line",
                   location_of_instruction(spots->profile, limit->store).line);
    add_sentence(
        finding->evidence,
        "The store cannot forward that, so in %.0f%% of its runs the load waits until the "
        "store has reached the cache, and loses %.0f cycles.",
        100 * finding_number(finding, "failed_share",
                             ratio((double)limit->unforwarded, (double)limit->runs)),
        finding_number(finding, "cycles_each",
                       ratio((double)limit->forwarding_cost / 100, (double)limit->unforwarded)));
    advise(limit, finding);
}

static const SlowCause cause = {FINDING_STORE_FORWARDING, describe, GATHER_ALL};

void blame_failed_forwarding(Suspects *suspects, const FlowStep *step, double fit) {
    const Spot *spot = step->spot;
    if (spot->limit->forwarding_cost)
        suspects_blame(suspects, &cause, step,
                       fit * spot_scale_up(spot, spot->limit->forwarding_cost));
}
