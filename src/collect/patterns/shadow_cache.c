#include "collect/patterns/shadow_cache.h"

#include "collect/patterns/reuse.h"

#include <glib.h>
#include <string.h>

void shadow_cache_init(ShadowCache *cache, uint32_t capacity) {
    uint32_t bucket_count = 4U << g_bit_storage(capacity);
    *cache = (ShadowCache){g_new(ShadowLine, capacity + 1), g_new(uint32_t, bucket_count), capacity,
                           bucket_count - 1};
    shadow_cache_empty(cache);
}

void shadow_cache_clear(ShadowCache *cache) {
    g_free(cache->lines);
    g_free(cache->buckets);
}

void shadow_cache_empty(ShadowCache *cache) {
    uint32_t ring = cache->capacity + 1;
    for (uint32_t way = 0; way < ring; way++)
        cache->lines[way] =
            (ShadowLine){.newer = (way + 1) % ring, .older = (way + ring - 1) % ring};
    memset(cache->buckets, 0, (cache->bucket_mask + 1) * sizeof *cache->buckets);
}

// The link that leads to the line's way, or else the 0 that ends its bucket.
static uint32_t *link_to(const ShadowCache *cache, uint64_t number) {
    uint32_t *link = &cache->buckets[reuse_hash(number) >> 40 & cache->bucket_mask];
    while (*link && cache->lines[*link].number != number) link = &cache->lines[*link].same_bucket;
    return link;
}

static uint32_t replace_oldest(ShadowCache *cache, uint64_t number) {
    uint32_t way = cache->lines[0].newer;
    ShadowLine *line = &cache->lines[way];
    if (line->number) *link_to(cache, line->number) = line->same_bucket;
    line->number = number;
    line->same_bucket = 0;
    return *link_to(cache, number) = way;
}

ShadowLine *shadow_cache_use(ShadowCache *cache, uint64_t line_number, bool *was_present) {
    uint32_t way = *link_to(cache, line_number + 1);
    *was_present = way != 0;
    if (!way) way = replace_oldest(cache, line_number + 1);
    ShadowLine *lines = cache->lines, *line = &lines[way];
    lines[line->newer].older = line->older;
    lines[line->older].newer = line->newer;
    line->older = lines[0].older;
    line->newer = 0;
    lines[line->older].newer = lines[0].older = way;
    return line;
}
