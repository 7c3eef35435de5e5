#include "analysis/function_search.h"

#include "analysis/rows.h"
#include "analysis/typed_names.h"
#include "base/error.h"
#include "base/numbers.h"
#include "base/suggest.h"
#include "profile/shown_names.h"

static bool no_such_function(const Profile *profile, const char *name, GError **error) {
    g_autofree const char **names = g_new0(const char *, profile->functions.count);
    for (uint32_t id = 1; id < profile->functions.count; id++)
        names[id - 1] = profile_shown_name(profile, id);
    g_autofree char *near = suggest_names(name, names);
    return error_set(error, ERROR_BAD_INPUT, "the profile has no function '%s'%s", name,
                     *near ? near : "; `misscope report` lists those that ran");
}

// Adds to the marked functions that an instruction lies in. `last_site` keeps one that is inlined
// into itself from counting twice.
static void add_to_marked(const Profile *profile, uint32_t site, uint64_t cost, const bool *marked,
                          uint64_t *costs, uint32_t *last_site) {
    const ProfileInstruction *at =
        profile_instruction(profile, profile_site(profile, site)->instruction);
    for (const ProfileLocation *location = profile_location(profile, at->location);;
         location = profile_location(profile, location->inlined_at)) {
        uint32_t function = location->inlined_at ? location->function : at->function;
        if (marked[function] && last_site[function] != site) {
            costs[function] = MAX(costs[function], 1) + cost;
            last_site[function] = site;
        }
        if (!location->inlined_at) return;
    }
}

static int compare_costs(const void *a, const void *b, void *costs) {
    uint64_t first = ((uint64_t *)costs)[*(const uint32_t *)a];
    uint64_t second = ((uint64_t *)costs)[*(const uint32_t *)b];
    return COMPARE(second, first);
}

GArray *functions_named(Profile *profile, const Selection *selection, const char *name,
                        GError **error) {
    g_autofree bool *marked = g_new0(bool, profile->functions.count);
    if (!mark_named_functions(profile, selection->functions, name, marked)) {
        no_such_function(profile, name, error);
        return NULL;
    }
    if (!profile_load(profile, PROFILE_SITES | PROFILE_INSTRUCTIONS | PROFILE_LOCATIONS,
                      selection->events, 1, error))
        return NULL;
    g_autofree uint64_t *costs = g_new0(uint64_t, profile->functions.count); // plus 1 if found
    g_autofree uint32_t *last_site = g_new0(uint32_t, profile->functions.count);
    for (uint32_t id = 1; id < profile->sites.count; id++)
        if (selection_has_thread(selection, profile_site(profile, id)->thread))
            add_to_marked(profile, id, profile_cost(&profile->sites, id, selection->events[0]),
                          marked, costs, last_site);
    GArray *found = g_array_new(false, false, sizeof(uint32_t));
    for (uint32_t id = 0; id < profile->functions.count; id++)
        if (costs[id]) g_array_append_val(found, id);
    for (uint32_t id = 0; !found->len && id < profile->functions.count; id++)
        if (marked[id]) g_array_append_val(found, id);
    g_array_sort_with_data(found, compare_costs, costs);
    return found;
}

GArray *functions_hottest(Profile *profile, const Selection *selection, double min_percent,
                          GError **error) {
    g_autoptr(Rows) rows = rows_new(profile, selection, KEY_SYMBOL, error);
    if (!rows) return NULL;
    uint64_t total = profile_event(profile, selection->events[0])->total;
    GArray *functions = g_array_new(false, false, sizeof(uint32_t));
    for (const Row *row = rows->rows; row < rows->rows + rows->count && row->self[0]; row++)
        if (!functions->len || percent_of(row->self[0], total) >= min_percent)
            g_array_append_val(functions, row->function);
    return functions;
}
