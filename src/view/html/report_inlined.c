#include "view/html/report_inlined.h"

#include "view/html/report_table.h"

enum { MAX_INLINED = 5000 };

// Whether a location is in a copy of an inlined function that lies in no other copy of the same.
static bool is_in_outermost_copy(const Profile *profile, uint32_t id) {
    const ProfileLocation *own = profile_location(profile, id), *outer = own;
    while (outer->inlined_at) {
        outer = profile_location(profile, outer->inlined_at);
        if (outer->inlined_at && outer->function == own->function) return false;
    }
    return own->inlined_at != 0;
}

// For each location, the cost of its instructions and of all that was inlined there.
static uint64_t *location_costs(const ReportData *report, uint32_t event) {
    const Profile *profile = report->profile;
    uint64_t *costs = g_new0(uint64_t, profile->locations.count);
    for (uint32_t id = 0; id < profile->sites.count; id++) {
        const ProfileSite *site = profile_site(profile, id);
        const ProfileInstruction *instruction = profile_instruction(profile, site->instruction);
        if (selection_has_thread(&report->all, site->thread) &&
            selection_has_function(&report->all, instruction->function))
            costs[instruction->location] += profile_cost(&profile->sites, id, event);
    }
    for (uint32_t id = profile->locations.count - 1; id; id--)
        costs[profile_location(profile, id)->inlined_at] += costs[id];
    return costs;
}

static json_t *function_json(ReportData *report, const void *item) {
    return json_pack("{so}", "function", report_function(report, GPOINTER_TO_UINT(item)));
}

GArray *report_add_inlined(ReportData *report) {
    const Profile *profile = report->profile;
    const uint32_t event_count = report->all.event_count;
    g_autoptr(GArray) rows = g_array_new(false, false, sizeof(TableRow));
    g_autoptr(GPtrArray) owned = g_ptr_array_new_with_free_func(g_free);
    g_autofree uint64_t **of_function = g_new0(uint64_t *, profile->functions.count);
    g_autofree uint64_t **of_location = g_new0(uint64_t *, profile->locations.count);
    for (uint32_t id = 1; id < profile->locations.count; id++) {
        const uint32_t function = profile_location(profile, id)->function;
        if (!function || !is_in_outermost_copy(profile, id)) continue;
        if (!of_function[function]) {
            of_function[function] = g_new0(uint64_t, event_count);
            g_ptr_array_add(owned, of_function[function]);
            TableRow row = {.item = GUINT_TO_POINTER(function), .self = of_function[function]};
            g_array_append_val(rows, row);
        }
        of_location[id] = of_function[function];
    }
    for (uint32_t event = 0; rows->len && event < event_count; event++) {
        g_autofree uint64_t *costs = location_costs(report, event);
        for (uint32_t id = 1; id < profile->locations.count; id++)
            if (of_location[id]) of_location[id][event] += costs[id];
    }
    const guint wanted = report_add_table(report, "inlined", rows, MAX_INLINED, function_json);
    GArray *ranking = g_array_sized_new(false, false, sizeof(uint32_t), wanted);
    for (guint i = 0; i < wanted; i++) {
        uint32_t function = GPOINTER_TO_UINT(g_array_index(rows, TableRow, i).item);
        g_array_append_val(ranking, function);
    }
    return ranking;
}
