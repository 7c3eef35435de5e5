#include "collect/attribution/key_counts.h"

#include "base/numbers.h"
#include "base/pages.h"

static void resize(KeyCounts *table, uint32_t capacity) {
    KeyCounts larger = {g_new0(KeyCount, capacity), capacity, 0};
    pages_want_huge_allocation(larger.entries, capacity * sizeof(KeyCount));
    KEY_COUNTS_FOREACH(entry, table) key_counts_add(&larger, entry->key, entry->count);
    g_free(table->entries);
    *table = larger;
}

void key_counts_grow(KeyCounts *table) {
    resize(table, MAX(64, table->capacity * 2));
}

void key_counts_add_group(KeyCounts *table, const KeyCount *group, size_t count) {
    while (count && table->used + count > table->capacity / 2) key_counts_grow(table);
    KeyCount *homes[KEY_COUNTS_GROUP], *entries = table->entries;
    const uint64_t mask = table->capacity - 1;
    for (size_t i = 0; i < count; i++) {
        homes[i] = &entries[key_counts_hash(group[i].key) & mask];
        __builtin_prefetch(homes[i]);
    }
    for (size_t i = 0; i < count; i++) {
        if (G_LIKELY(homes[i]->key == group[i].key && homes[i]->count))
            homes[i]->count += group[i].count;
        else
            key_counts_add(table, group[i].key, group[i].count);
    }
}

void key_counts_merge(KeyCounts *sum, const KeyCounts *part) {
    // Keys come in hash order, and would pile up in a smaller table.
    if (sum->capacity < part->capacity) resize(sum, part->capacity);
    KEY_COUNTS_FOREACH(entry, part) key_counts_add(sum, entry->key, entry->count);
}

void key_counts_clear(KeyCounts *table) {
    g_free(table->entries);
    *table = (KeyCounts){0};
}

uint64_t key_counts_get(const KeyCounts *table, uint64_t key) {
    if (!table->capacity) return 0;
    for (uint64_t at = key_counts_hash(key);; at++) {
        const KeyCount *entry = &table->entries[at & (table->capacity - 1)];
        if (entry->key == key || !entry->count) return entry->count;
    }
}

int key_count_compare(const void *left, const void *right) {
    uint64_t a = ((const KeyCount *)left)->key, b = ((const KeyCount *)right)->key;
    return COMPARE(a, b);
}

GArray *key_counts_sorted(const KeyCounts *table) {
    GArray *entries = g_array_sized_new(FALSE, FALSE, sizeof(KeyCount), table->used);
    KEY_COUNTS_FOREACH(entry, table) g_array_append_vals(entries, entry, 1);
    g_array_sort(entries, key_count_compare);
    return entries;
}
