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

static void sort_targets(GArray *rows) {
    for (guint i = 0; i < rows->len; i++)
        if (listing_row(rows, i)->targets)
            g_array_sort(listing_row(rows, i)->targets, compare_targets);
}

Listing *listing_new(Profile *profile, const Selection *selection, uint32_t function, Syntax syntax,
                     GError **error) {
    g_autoptr(Listing) listing = g_new(Listing, 1);
    *listing = (Listing){
        .function = function,
        .event_count = selection->event_count,
        .totals = g_new0(uint64_t, selection->event_count),
        .notes = g_ptr_array_new_with_free_func(g_free),
        .store = listing_store_new(profile, selection->event_count),
    };
    g_autoptr(GArray) measured =
        listing_costs_gather(listing->store, profile, selection, function, error);
    if (!measured) return NULL;
    for (guint i = 0; i < measured->len; i++)
        listing_store_add_costs(listing->store, listing->totals, listing_row(measured, i)->costs);
    listing->source =
        listing_source_new(listing->store, profile, function, measured, listing->notes);
    listing->code = listing_code_new(listing->store, profile, function, measured, syntax,
                                     listing->notes, error);
    if (!listing->code) return NULL;
    sort_targets(listing->source);
    sort_targets(listing->code);
    return g_steal_pointer(&listing);
}

void listing_free(Listing *listing) {
    if (!listing) return;
    g_clear_pointer(&listing->source, g_array_unref);
    g_clear_pointer(&listing->code, g_array_unref);
    listing_store_free(listing->store);
    g_ptr_array_unref(listing->notes);
    g_free(listing->totals);
    g_free(listing);
}
