#include "measure/parts.h"

#include "base/text.h"
#include "collect/attribution/attribution.h"
#include "collect/regions/regions.h"
#include "profile/finish.h"
#include "profile/judging_terms.h"

typedef struct {
    const Collection *collection;
    PartProfiles profiles;
    GPtrArray *parts;
    GHashTable *uses; // a part's name -> the last number that a namesake got
} PartMaker;

static void part_free(void *data) {
    g_autofree MeasuredPart *part = data;
    g_free(part->name);
    g_free(part->failure);
    g_clear_pointer(&part->profile, profile_free);
}

// The second part of one name is "NAME #2", as in an imported history.
static char *unique_name(PartMaker *maker, const char *given) {
    g_autofree char *plain = text_printable(*given ? given : "(unnamed)");
    guint number = GPOINTER_TO_UINT(g_hash_table_lookup(maker->uses, plain));
    char *name = g_strdup(plain);
    while (g_hash_table_contains(maker->uses, name)) {
        g_free(name);
        name = g_strdup_printf("%s #%u", plain, ++number);
    }
    g_hash_table_insert(maker->uses, g_strdup(plain), GUINT_TO_POINTER(number));
    g_hash_table_insert(maker->uses, g_strdup(name), GUINT_TO_POINTER(1));
    return name;
}

// It takes the costs by block out of the region.
static Profile *make_profile(const PartMaker *maker, ProgramRegion *region) {
    Profile *profile = maker->profiles.new_profile(maker->profiles.data);
    attribution_fill_part(maker->collection->attribution, &region->costs, profile,
                          maker->profiles.events);
    profile_finish(profile);
    return profile;
}

static void add_parts(PartMaker *maker, const GPtrArray *regions, bool is_of_harness) {
    for (guint i = 0; regions && i < regions->len; i++) {
        ProgramRegion *region = regions->pdata[i];
        if (!region->outer_entries && !region->failure) continue;
        bool is_outside_functions =
            maker->collection->functions && !region->costs.thread.counts.of[SIM_INSTRUCTIONS];
        if (is_outside_functions && !region->failure) continue;
        MeasuredPart *part = g_new(MeasuredPart, 1);
        *part = (MeasuredPart){
            .name = unique_name(maker, region->name),
            .failure = region->failure ? text_printable(region->failure) : NULL,
            .is_left_open = region->left_open != 0,
            .entries = region->outer_entries,
            .counts = region->costs.thread.counts,
            .is_of_harness = is_of_harness,
            .first_entries = region->first_entries,
            .in_first_entries = region->in_first_entries,
            .own_instructions = region->own_instructions,
        };
        if (maker->profiles.new_profile && !part->failure)
            part->profile = make_profile(maker, region);
        g_ptr_array_add(maker->parts, part);
    }
}

static guint count_of(const GPtrArray *regions) {
    return regions ? regions->len : 0;
}

GPtrArray *parts_of_run(const Collection *collection, PartProfiles profiles, Warnings *warnings) {
    g_autoptr(GHashTable) uses = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    PartMaker maker = {collection, profiles, g_ptr_array_new_with_free_func(part_free), uses};
    if (collection->found.has_too_many_parts ||
        count_of(collection->found.benchmarks) + count_of(collection->found_regions) >
            MEASURE_MAX_PARTS) {
        warnings_add_incomplete(warnings,
                                "it has more than %s parts; split it into several benchmarks, or "
                                "set 'parts = no' to judge only its total",
                                text_thousands(MEASURE_MAX_PARTS).text);
        return maker.parts;
    }
    add_parts(&maker, collection->found.benchmarks, true);
    add_parts(&maker, collection->found_regions, false);
    return maker.parts;
}

// Whole cycles would be too coarse for a loop of a few, so the estimate keeps its hundredths.
static double value_per_entry(SimCounts counts, uint64_t entries, const CpuModel *model,
                              SimEvent event) {
    enum { SCALE = 100 };
    if (entries <= 1) return (double)sim_counts_value(&counts, model, event);
    for (int primary = 0; primary < SIM_PRIMARY_COUNT; primary++) counts.of[primary] *= SCALE;
    double value = (double)sim_counts_value(&counts, model, event) / (SCALE * (double)entries);
    return value < LEAST_PER_ENTRY ? 0 : value;
}

double part_value(const MeasuredPart *part, const CpuModel *model, SimEvent event) {
    return value_per_entry(part->counts, part->entries, model, event);
}

double part_first_value(const MeasuredPart *part, const CpuModel *model, SimEvent event) {
    return value_per_entry(part->in_first_entries, part->first_entries, model, event);
}
