#include "profile/finish.h"

#include "profile/builder.h"

#include <string.h>

// The tree is walked depth first, with a loop since it can be far deeper than the stack.
void profile_keep_outermost(const Profile *profile, uint32_t *rows, uint32_t row_count) {
    uint32_t count = profile->paths.count;
    g_autofree uint32_t *first_child = g_new0(uint32_t, count);
    g_autofree uint32_t *next_sibling = g_new0(uint32_t, count);
    g_autofree bool *is_open = g_new0(bool, row_count); // a path above this one has the row
    for (uint32_t path = 1; path < count; path++) {
        next_sibling[path] = first_child[profile_path(profile, path)->parent];
        first_child[profile_path(profile, path)->parent] = path;
    }
    for (uint32_t path = first_child[0]; path;) {
        if (is_open[rows[path]]) rows[path] = 0;
        is_open[rows[path]] = true;
        if (first_child[path]) {
            path = first_child[path];
            continue;
        }
        // Leaves this path, and each one above of which it is the last descendant.
        for (; path && !next_sibling[path]; path = profile_path(profile, path)->parent)
            is_open[rows[path]] = false;
        is_open[rows[path]] = false;
        path = next_sibling[path];
    }
}

static uint32_t call_of_path(Profile *profile, const ProfilePath *path) {
    if (!path->parent) return 0;
    ProfileCall call = {path->thread, profile_path(profile, path->parent)->function, path->function,
                        path->instruction, path->count};
    return profile_add_call(profile, &call);
}

static uint32_t total_of_path(Profile *profile, const ProfilePath *path) {
    return profile_add_total(profile, &(ProfileTotal){path->thread, path->function});
}

// Fills `table`, which is the calls or the totals. Children have higher ids than their parents, so
// one pass downwards adds up the cost below each path.
static void derive_from_paths(Profile *profile, ProfileTable *table,
                              uint32_t (*row_of)(Profile *, const ProfilePath *)) {
    uint32_t count = profile->paths.count;
    g_autofree uint32_t *rows = g_new0(uint32_t, count);
    for (uint32_t path = 1; path < count; path++)
        rows[path] = row_of(profile, profile_path(profile, path));
    profile_keep_outermost(profile, rows, table->count);
    g_autofree uint64_t *below = g_new(uint64_t, count);
    for (uint32_t event = 0; event < profile->events.count; event++) {
        memset(below, 0, count * sizeof *below);
        for (uint32_t path = count - 1; path; path--) {
            uint64_t cost = below[path] + profile_cost(&profile->paths, path, event);
            below[profile_path(profile, path)->parent] += cost;
            if (rows[path]) profile_add_cost(table, rows[path], event, cost);
        }
    }
}

// Mutual recursion counts a cost more than once, and calls alone cannot tell how often. The best
// that can be done is to let no total exceed that of the whole profile.
static void add_to_total(Profile *profile, ProfileTotal key, const ProfileTable *from,
                         uint32_t id) {
    uint32_t total = profile_add_total(profile, &key);
    for (uint32_t event = 0; event < profile->events.count; event++) {
        uint64_t room =
            profile_event(profile, event)->total - profile_cost(&profile->totals, total, event);
        profile_add_cost(&profile->totals, total, event, MIN(room, profile_cost(from, id, event)));
    }
}

static void derive_totals_from_calls(Profile *profile) {
    for (uint32_t id = 0; id < profile->sites.count; id++) {
        const ProfileSite *site = profile_site(profile, id);
        uint32_t function = profile_instruction(profile, site->instruction)->function;
        add_to_total(profile, (ProfileTotal){site->thread, function}, &profile->sites, id);
    }
    for (uint32_t id = 1; id < profile->calls.count; id++) {
        const ProfileCall *call = profile_call(profile, id);
        if (call->caller != call->callee)
            add_to_total(profile, (ProfileTotal){call->thread, call->caller}, &profile->calls, id);
    }
}

void profile_finish(Profile *profile) {
    profile->has_paths = profile->paths.count > 1;
    profile->has_calls = profile->has_paths || profile->calls.count > 1;
    if (profile->has_paths && profile->calls.count == 1)
        derive_from_paths(profile, &profile->calls, call_of_path);
    if (profile->totals.count > 1 || !profile->has_calls) return;
    if (profile->has_paths)
        derive_from_paths(profile, &profile->totals, total_of_path);
    else
        derive_totals_from_calls(profile);
}
