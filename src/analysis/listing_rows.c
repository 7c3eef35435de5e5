#include "analysis/listing_rows.h"

static void clear_row(void *row) {
    g_clear_pointer(&((ListingRow *)row)->targets, g_array_unref);
    g_clear_pointer(&((ListingRow *)row)->inlined_calls, g_array_unref);
}

GArray *listing_rows_new(void) {
    GArray *rows = g_array_new(false, false, sizeof(ListingRow));
    g_array_set_clear_func(rows, clear_row);
    return rows;
}

void listing_row_add_target(ListingRow *row, ListingTarget target) {
    if (!row->targets) row->targets = g_array_new(false, false, sizeof(ListingTarget));
    for (guint i = 0; i < row->targets->len; i++) {
        ListingTarget *known = &g_array_index(row->targets, ListingTarget, i);
        if (known->function != target.function || known->address != target.address) continue;
        known->count += target.count;
        known->cost += target.cost;
        return;
    }
    g_array_append_val(row->targets, target);
}

struct ListingStore {
    uint32_t event_count;
    GPtrArray *costs;
    GStringChunk *texts;
    SourceTexts sources;
};

ListingStore *listing_store_new(Profile *profile, uint32_t event_count) {
    ListingStore *store = g_new(ListingStore, 1);
    store->event_count = event_count;
    store->costs = g_ptr_array_new_with_free_func(g_free);
    store->texts = g_string_chunk_new(4096);
    source_texts_init(&store->sources, profile);
    return store;
}

void listing_store_free(ListingStore *store) {
    source_texts_clear(&store->sources);
    g_string_chunk_free(store->texts);
    g_ptr_array_unref(store->costs);
    g_free(store);
}

uint64_t *listing_store_blank_costs(ListingStore *store) {
    uint64_t *costs = g_new0(uint64_t, store->event_count);
    g_ptr_array_add(store->costs, costs);
    return costs;
}

ListingRow listing_store_blank_row(ListingStore *store, ListingKind kind) {
    return (ListingRow){kind, listing_store_blank_costs(store), .mnemonic = "", .operands = ""};
}

const char *listing_store_keep_text(ListingStore *store, const char *text) {
    return g_string_chunk_insert(store->texts, text);
}

const SourceText *listing_store_source(ListingStore *store, uint32_t file) {
    return source_texts_get(&store->sources, file);
}

void listing_store_add_costs(const ListingStore *store, uint64_t *sums, const uint64_t *costs) {
    for (uint32_t i = 0; i < store->event_count; i++) sums[i] += costs[i];
}

bool listing_store_has_costs(const ListingStore *store, const uint64_t *costs) {
    for (uint32_t i = 0; i < store->event_count; i++)
        if (costs[i]) return true;
    return false;
}
