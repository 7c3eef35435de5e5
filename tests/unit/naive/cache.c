#include "naive.h"

EventSet naive_cache_use(NaiveCache *cache, NaiveUse use, uint64_t number, uint64_t key) {
    if (!cache || naive_lru_use(&cache->table, number, key)) return 0;
    return cache->miss_events[use] | naive_cache_use(cache->parent, use, number, key);
}
