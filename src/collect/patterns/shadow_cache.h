// A fully associative cache with exact LRU replacement, whose lines carry notes. A line that it
// still has when the real cache of the same size misses was lost there to a conflict.
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef struct {
    uint64_t number; // of the line, plus 1; 0 if the way is empty
    uint32_t newer, older, same_bucket;

    // The caller's. They stay as they are when the way gets another line.
    uint64_t used;     // a bit for each part that was accessed since the real cache fetched it
    uint32_t site;     // whose miss fetched it, or 0
    uint32_t producer; // see dependence.h
} ShadowLine;

typedef struct {
    ShadowLine *lines; // from 1 to `capacity`; 0 is the head of the ring, and no line
    uint32_t *buckets;
    uint32_t capacity, bucket_mask;
} ShadowCache;

void shadow_cache_init(ShadowCache *cache, uint32_t capacity);
void shadow_cache_clear(ShadowCache *cache);
void shadow_cache_empty(ShadowCache *cache);

// Makes the line the newest. If it was absent, it takes the way of the oldest.
ShadowLine *shadow_cache_use(ShadowCache *cache, uint64_t line_number, bool *was_present);
