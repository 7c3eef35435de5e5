#include "analysis/listing.h"

#include "analysis/listing_code.h"
#include "analysis/listing_costs.h"
#include "analysis/listing_source.h"
#include "base/numbers.h"

static int compare_targets(const void *first, const void *second) {
    const ListingTarget *a = first, *b = second;
    if (a->count != b->count) return COMPARE(b->count, a->count);
    return COMPARE(b->cost, a->cost);
}

static int compare_inlined_calls(const void *first, const void *second) {
    const ListingInlinedCall *a = first, *b = second;
    return COMPARE(b->costs[0], a->costs[0]);
}

static void sort_targets(GArray *rows) {
    for (guint i = 0; i < rows->len; i++) {
        const ListingRow *row = listing_row(rows, i);
        if (row->targets) g_array_sort(row->targets, compare_targets);
        if (row->inlined_calls) g_array_sort(row->inlined_calls, compare_inlined_calls);
    }
}

static int compare_hosts(const void *first, const void *second) {
    const ListingHost *a = first, *b = second;
    return COMPARE(b->cost, a->cost);
}

static void find_hosts(Listing *listing, const GArray *measured) {
    GArray *hosts = listing->hosts;
    for (guint i = 0; i < measured->len; i++) {
        const ListingRow *row = listing_row(measured, i);
        if (row->host == listing->function) continue;
        if (!hosts->len || g_array_index(hosts, ListingHost, hosts->len - 1).function != row->host)
            g_array_append_vals(hosts, &(ListingHost){row->host, 0}, 1);
        g_array_index(hosts, ListingHost, hosts->len - 1).cost += row->costs[0];
    }
    g_array_sort(hosts, compare_hosts);
}

Listing *listing_new(Profile *profile, const Selection *selection, uint32_t function, Syntax syntax,
                     GError **error) {
    return listing_new_within(profile, selection, &(ListingStep){.function = function}, 1, syntax,
                              error);
}

Listing *listing_new_within(Profile *profile, const Selection *selection, const ListingStep *steps,
                            uint32_t step_count, Syntax syntax, GError **error) {
    uint32_t function = steps[step_count - 1].function;
    g_autoptr(Listing) listing = g_new(Listing, 1);
    *listing = (Listing){
        .function = function,
        .hosts = g_array_new(false, false, sizeof(ListingHost)),
        .event_count = selection->event_count,
        .totals = g_new0(uint64_t, selection->event_count),
        .notes = g_ptr_array_new_with_free_func(g_free),
        .store = listing_store_new(profile, selection->event_count),
    };
    g_autoptr(GArray) measured =
        listing_costs_gather(listing->store, profile, selection, steps, step_count, error);
    if (!measured) return NULL;
    for (guint i = 0; i < measured->len; i++)
        listing_store_add_costs(listing->store, listing->totals, listing_row(measured, i)->costs);
    find_hosts(listing, measured);
    listing->source =
        listing_source_new(listing->store, profile, function, measured, listing->notes);
    listing->code = listing_code_new(listing->store, profile, listing->hosts->len > 0, measured,
                                     syntax, listing->notes, error);
    if (!listing->code) return NULL;
    sort_targets(listing->source);
    sort_targets(listing->code);
    return g_steal_pointer(&listing);
}

void listing_free(Listing *listing) {
    if (!listing) return;
    g_clear_pointer(&listing->source, g_array_unref);
    g_clear_pointer(&listing->code, g_array_unref);
    g_array_unref(listing->hosts);
    listing_store_free(listing->store);
    g_ptr_array_unref(listing->notes);
    g_free(listing->totals);
    g_free(listing);
}
