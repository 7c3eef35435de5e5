#include "collect/attribution/key_counts.h"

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

void key_counts_reserve(KeyCounts *table, uint32_t count) {
    if (count > table->capacity / 2) resize(table, 2U << g_bit_storage(count));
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

// A radix sort, from the lowest digit up. It passes over the bits in which all keys agree.
GArray *key_counts_sorted(const KeyCounts *table) {
    enum { DIGIT_BITS = 8, DIGITS = 1 << DIGIT_BITS };
    KeyCount *from = g_new(KeyCount, table->used + 1), *to = g_new(KeyCount, table->used + 1);
    uint32_t count = 0;
    uint64_t differing = 0;
    KEY_COUNTS_FOREACH(entry, table) {
        from[count++] = *entry;
        differing |= entry->key ^ from[0].key;
    }
    while (differing) {
        int shift = __builtin_ctzll(differing);
        differing &= ~((uint64_t)(DIGITS - 1) << shift);
        uint32_t next[DIGITS + 1] = {0};
        for (uint32_t i = 0; i < count; i++) next[(from[i].key >> shift) % DIGITS + 1]++;
        for (int digit = 1; digit < DIGITS; digit++) next[digit] += next[digit - 1];
        for (uint32_t i = 0; i < count; i++) to[next[(from[i].key >> shift) % DIGITS]++] = from[i];
        KeyCount *sorted = to;
        to = from;
        from = sorted;
    }
    g_free(to);
    GArray *entries = g_array_append_vals(g_array_new(FALSE, FALSE, sizeof(KeyCount)), from, count);
    g_free(from);
    return entries;
}
