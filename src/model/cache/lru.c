#include "model/cache/lru.h"

#include "base/numbers.h"

#include <glib.h>
#include <stdlib.h>

void lru_init_view(Lru *table, CpuTable shape, uint64_t *tags, uint32_t *times, Carver *carver) {
    g_assert(shape.ways <= CPU_MAX_WAYS);
    uint32_t ways = shape.ways, sets = shape.entries ? shape.entries / ways : 0, step = 1;
    uint32_t *way_keys = carve(carver, ways + LRU_PADDING, sizeof *way_keys);
    if (carver_only_measures(carver)) return;
    for (uint32_t way = 0; way < ways + LRU_PADDING; way++)
        way_keys[way] = way < ways ? way : UINT32_MAX;
    while (step < ways) step *= 2;
    *table = (Lru){tags, times, way_keys, ways, sets, step - 1, !(sets & (sets - 1))};
}

void lru_init(Lru *table, CpuTable shape, Carver *carver) {
    uint64_t *tags = carve(carver, shape.entries + LRU_PADDING, sizeof *tags);
    uint32_t *times = carve(carver, shape.entries + LRU_PADDING, sizeof *times);
    lru_init_view(table, shape, tags, times, carver);
}

static int compare_keys(const void *left, const void *right) {
    uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    return COMPARE(a, b);
}

uint32_t lru_rewind(const Lru *table, uint32_t step) {
    g_assert(step > table->way_mask);
    uint32_t keys[CPU_MAX_WAYS];
    for (size_t set = 0; set < table->sets; set++) {
        uint32_t *times = table->times + set * table->ways, used = 0;
        for (uint32_t way = 0; way < table->ways; way++)
            if (times[way]) keys[used++] = times[way] | way;
        qsort(keys, used, sizeof *keys, compare_keys);
        for (uint32_t rank = 0; rank < used; rank++)
            times[keys[rank] & table->way_mask] = (rank + 1) * step;
    }
    return (table->ways + 1) * step;
}
