// Counters found by a 64-bit key, for the hot loop. A zeroed KeyCounts is empty.
#pragma once

#include <glib.h>
#include <stdint.h>

typedef struct {
    uint64_t key;
    uint64_t count; // 0 in a free entry
} KeyCount;

typedef struct {
    KeyCount *entries;
    uint32_t capacity; // 0 or a power of two
    uint32_t used;
} KeyCounts;

void key_counts_grow(KeyCounts *table);
// Makes room for this many keys in all, which spares growing step by step.
void key_counts_reserve(KeyCounts *table, uint32_t count);
void key_counts_merge(KeyCounts *sum, const KeyCounts *part);
void key_counts_clear(KeyCounts *table);
uint64_t key_counts_get(const KeyCounts *table, uint64_t key);

static inline uint64_t key_counts_hash(uint64_t key) {
    return (key ^ key >> 29) * 0x9e3779b97f4a7c15 >> 32;
}

static inline void key_counts_add(KeyCounts *table, uint64_t key, uint64_t count) {
    if (G_UNLIKELY(table->used >= table->capacity / 2)) key_counts_grow(table);
    for (uint64_t at = key_counts_hash(key);; at++) {
        KeyCount *entry = &table->entries[at & (table->capacity - 1)];
        if (G_UNLIKELY(entry->key != key || !entry->count)) {
            if (entry->count) continue;
            entry->key = key;
            table->used += count != 0;
        }
        entry->count += count;
        return;
    }
}

// Adds up to KEY_COUNTS_GROUP. They are fetched together, since a large program's table is far
// larger than the cache.
enum { KEY_COUNTS_GROUP = 64 };
void key_counts_add_group(KeyCounts *table, const KeyCount *group, size_t count);

#define KEY_COUNTS_FOREACH(entry, table)                                                           \
    for (uint32_t index_ = 0; index_ < (table)->capacity; index_++)                                \
        for (const KeyCount *entry = &(table)->entries[index_]; entry && entry->count; entry = NULL)

// Its entries as an array of KeyCount, by rising key.
GArray *key_counts_sorted(const KeyCounts *table);
