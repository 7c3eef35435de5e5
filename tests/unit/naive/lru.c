#include "naive.h"

NaiveLru naive_lru_new(CpuTable shape) {
    if (!shape.entries) return (NaiveLru){0};
    return (NaiveLru){shape.entries / shape.ways, shape.ways,
                      .keys = g_new0(uint64_t, shape.entries)};
}

static bool use_by_lot(NaiveLru *table, uint64_t key) {
    uint32_t entries = table->sets * table->ways;
    for (uint32_t i = 0; i < entries; i++)
        if (table->keys[i] == key + 1) return true;
    table->keys[naive_draw(&table->draws, entries)] = key + 1;
    return false;
}

bool naive_lru_use(NaiveLru *table, uint64_t number, uint64_t key) {
    if (!table->sets) return false;
    if (table->replaces_by_lot) return use_by_lot(table, key);
    uint64_t *set = table->keys + number % table->sets * table->ways, moving = key + 1;
    for (uint32_t way = 0; way < table->ways && moving; way++) {
        uint64_t older = set[way];
        set[way] = moving;
        if (older == key + 1) return true;
        moving = older;
    }
    return false;
}

void naive_lru_remove(NaiveLru *table, uint64_t number, uint64_t key) {
    if (!table->sets) return;
    uint64_t *set = table->keys + number % table->sets * table->ways;
    uint32_t kept = 0;
    for (uint32_t way = 0; way < table->ways; way++)
        if (set[way] != key + 1) set[kept++] = set[way];
    if (kept < table->ways) set[kept] = 0;
}

bool naive_lru_holds(const NaiveLru *table, uint64_t number, uint64_t key) {
    if (!table->sets) return false;
    const uint64_t *set = table->keys + number % table->sets * table->ways;
    for (uint32_t way = 0; way < table->ways; way++)
        if (set[way] == key + 1) return true;
    return false;
}

void naive_lru_remove_if(NaiveLru *table, bool (*goes)(uint64_t key, const void *data),
                         const void *data) {
    for (size_t number = 0; number < table->sets; number++) {
        uint64_t *set = table->keys + number * table->ways;
        for (uint32_t way = 0, kept = 0; way < table->ways; way++) {
            uint64_t key = set[way];
            set[way] = 0;
            if (key && !goes(key - 1, data)) set[kept++] = key;
        }
    }
}
