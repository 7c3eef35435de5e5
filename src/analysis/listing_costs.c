#include "analysis/listing_costs.h"

#include "base/numbers.h"

typedef struct {
    ListingStore *store;
    Profile *profile;
    const Selection *selection;
    const ListingStep *steps;
    uint32_t step_count;
    GArray *rows;
    uint32_t *row_of_instruction; // plus 1
    // The events that rates come from: executions, then one or two kinds of miss.
    uint32_t rate_events[3], rate_event_count;
} CostGatherer;

static ListingRow *row_of(const CostGatherer *gatherer, uint32_t instruction) {
    uint32_t row = gatherer->row_of_instruction[instruction];
    return row ? listing_row(gatherer->rows, row - 1) : NULL;
}

// Samples land near a branch, not on it, so only counted events give rates.
static bool add_rate_event(CostGatherer *gatherer, const char *name) {
    int event = selection_find_event(gatherer->profile, name);
    if (event < 0 || profile_event(gatherer->profile, (uint32_t)event)->samples) return false;
    gatherer->rate_events[gatherer->rate_event_count++] = (uint32_t)event;
    return true;
}

static void find_rate_events(CostGatherer *gatherer) {
    if (!add_rate_event(gatherer, "instructions") || add_rate_event(gatherer, "branch-misses"))
        return;
    if (!add_rate_event(gatherer, "conditional-branch-misses") ||
        !add_rate_event(gatherer, "indirect-branch-misses"))
        gatherer->rate_event_count = 1;
}

// The instructions around those of an inlined function tell where its code ends.
static void add_outside_rows(CostGatherer *gatherer) {
    const Profile *profile = gatherer->profile;
    g_autofree bool *is_host = g_new0(bool, profile->functions.count);
    for (guint i = 0; i < gatherer->rows->len; i++)
        is_host[listing_row(gatherer->rows, i)->host] = true;
    ListingRow row = listing_store_blank_row(gatherer->store, LISTING_INSTRUCTION);
    row.is_outside = true;
    for (uint32_t id = 0; id < profile->instructions.count; id++) {
        const ProfileInstruction *instruction = profile_instruction(profile, id);
        if (!is_host[instruction->function] || gatherer->row_of_instruction[id]) continue;
        row.host = instruction->function;
        row.address = instruction->address;
        g_array_append_val(gatherer->rows, row);
    }
}

static void add_instructions(CostGatherer *gatherer) {
    const Profile *profile = gatherer->profile;
    uint32_t listed = gatherer->steps[0].function;
    bool may_be_inlined = !profile_function(profile, listed)->address;
    for (uint32_t id = 0; id < profile->instructions.count; id++) {
        const ProfileInstruction *instruction = profile_instruction(profile, id);
        ListingPlace place;
        if ((instruction->function != listed && !may_be_inlined) ||
            !listing_place(profile, gatherer->steps, gatherer->step_count, instruction, &place))
            continue;
        ListingRow row = listing_store_blank_row(gatherer->store, LISTING_INSTRUCTION);
        row.host = instruction->function;
        row.address = instruction->address;
        row.location = instruction->location;
        row.file = profile_location(profile, place.location)->file;
        row.line = profile_location(profile, place.location)->line;
        row.inlined = place.inlined;
        row.inlined_call = place.inlined_call;
        row.knows_executed = gatherer->rate_event_count > 0;
        row.knows_missed = gatherer->rate_event_count > 1;
        g_array_append_val(gatherer->rows, row);
        gatherer->row_of_instruction[id] = gatherer->rows->len;
    }
    if (may_be_inlined || gatherer->step_count > 1) add_outside_rows(gatherer);
}

static void add_sites(CostGatherer *gatherer) {
    const ProfileTable *sites = &gatherer->profile->sites;
    const Selection *selection = gatherer->selection;
    for (uint32_t id = 0; id < sites->count; id++) {
        const ProfileSite *site = profile_site(gatherer->profile, id);
        ListingRow *row = row_of(gatherer, site->instruction);
        if (!row) continue;
        for (uint32_t i = 0; i < gatherer->rate_event_count; i++) {
            uint64_t count = profile_cost(sites, id, gatherer->rate_events[i]);
            if (i == 0)
                row->executed += count;
            else
                row->missed += count;
        }
        if (!selection_has_thread(selection, site->thread)) continue;
        for (uint32_t i = 0; i < selection->event_count; i++)
            row->costs[i] += profile_cost(sites, id, selection->events[i]);
    }
}

static void add_branches(CostGatherer *gatherer) {
    const Profile *profile = gatherer->profile;
    bool sees_not_taken = false, sees_misses = false, has_events = gatherer->rate_event_count;
    for (uint32_t id = 1; id < profile->branches.count; id++) {
        const ProfileBranch *branch = profile_branch(profile, id);
        sees_not_taken |= branch->not_taken != 0;
        sees_misses |= branch->missed != 0;
        ListingRow *row = row_of(gatherer, branch->instruction);
        if (!row) continue;
        row->taken += branch->taken;
        if (!has_events) row->executed += branch->taken + branch->not_taken;
        if (!row->knows_missed) row->missed += branch->missed;
        const ProfileInstruction *to = profile_instruction(profile, branch->target);
        if (branch->target && branch->taken)
            listing_row_add_target(
                row, (ListingTarget){to->function, to->address, -1, branch->taken, 0});
    }
    for (guint i = 0; i < gatherer->rows->len; i++) {
        ListingRow *row = listing_row(gatherer->rows, i);
        row->knows_taken = profile->branches.count > 1 && (has_events || sees_not_taken);
        row->knows_missed |= sees_misses;
    }
}

// If the branch rows have given the row this target already, the call adds only its cost.
static void add_call(ListingRow *row, ListingTarget call) {
    for (guint i = 0; row->taken && row->targets && i < row->targets->len; i++) {
        ListingTarget *known = &g_array_index(row->targets, ListingTarget, i);
        if (known->function != call.function && row->targets->len > 1) continue;
        known->cost += call.cost;
        return;
    }
    listing_row_add_target(row, call);
}

static void add_calls(CostGatherer *gatherer) {
    const Profile *profile = gatherer->profile;
    for (uint32_t id = 1; id < profile->calls.count; id++) {
        const ProfileCall *call = profile_call(profile, id);
        ListingRow *row = call->instruction ? row_of(gatherer, call->instruction) : NULL;
        if (!row || !selection_has_thread(gatherer->selection, call->thread)) continue;
        uint64_t cost = profile_cost(&profile->calls, id, gatherer->selection->events[0]);
        add_call(row, (ListingTarget){call->callee, 0, -1, call->count, cost});
    }
}

static int compare_addresses(const void *first, const void *second) {
    const ListingRow *a = first, *b = second;
    return a->host != b->host ? COMPARE(a->host, b->host) : COMPARE(a->address, b->address);
}

static bool gather(CostGatherer *gatherer, GError **error) {
    Profile *profile = gatherer->profile;
    const Selection *selection = gatherer->selection;
    find_rate_events(gatherer);
    g_autoptr(GArray) events = g_array_new(false, false, sizeof(uint32_t));
    g_array_append_vals(events, selection->events, selection->event_count);
    g_array_append_vals(events, gatherer->rate_events, gatherer->rate_event_count);
    ProfileParts parts = PROFILE_INSTRUCTIONS | PROFILE_LOCATIONS | PROFILE_BRANCHES;
    if (!profile_load(profile, PROFILE_SITES, (uint32_t *)events->data, events->len, error) ||
        !profile_load(profile, parts | PROFILE_CALLS, selection->events, 1, error))
        return false;
    gatherer->row_of_instruction = g_new0(uint32_t, profile->instructions.count);
    add_instructions(gatherer);
    add_sites(gatherer);
    add_branches(gatherer);
    add_calls(gatherer);
    g_free(gatherer->row_of_instruction);
    g_array_sort(gatherer->rows, compare_addresses);
    return true;
}

GArray *listing_costs_gather(ListingStore *store, Profile *profile, const Selection *selection,
                             const ListingStep *steps, uint32_t step_count, GError **error) {
    g_autoptr(GArray) rows = listing_rows_new();
    CostGatherer gatherer = {store, profile, selection, steps, step_count, .rows = rows};
    return gather(&gatherer, error) ? g_steal_pointer(&rows) : NULL;
}
