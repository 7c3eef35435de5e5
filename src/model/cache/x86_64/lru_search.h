// The AVX2 and AVX-512 versions of the searches that model/cache/lru_search.h describes. Include
// that. Both take eight ways at a time, which is the whole set of most caches.
#pragma once

#include "model/cache/lru.h"

#include <immintrin.h>

static inline __m256i load_256(const void *from) {
    return _mm256_loadu_si256((const __m256i *)from);
}

static inline uint32_t least_lane(__m256i keys) {
    __m128i best = _mm_min_epu32(_mm256_castsi256_si128(keys), _mm256_extracti128_si256(keys, 1));
    best = _mm_min_epu32(best, _mm_shuffle_epi32(best, _MM_SHUFFLE(1, 0, 3, 2)));
    best = _mm_min_epu32(best, _mm_shuffle_epi32(best, _MM_SHUFFLE(2, 3, 0, 1)));
    return (uint32_t)_mm_cvtsi128_si32(best);
}

// For eight ways: the way's number if it holds the tag, else that plus its time and LRU_MISS.
static inline __m256i lru_keys(const Lru *table, size_t set, size_t way, uint64_t tag) {
    const uint64_t *tags = table->tags + set + way;
    __m256i ages = _mm256_or_si256(load_256(table->times + set + way), _mm256_set1_epi32(LRU_MISS));
    __m256i keys = load_256(table->way_keys + way);
#ifdef __AVX512VL__
    __mmask8 misses =
        _mm512_cmpneq_epi64_mask(_mm512_set1_epi64((long long)tag), _mm512_loadu_si512(tags));
    return _mm256_mask_or_epi32(keys, misses, keys, ages);
#else
    __m256i wanted = _mm256_set1_epi64x((long long)tag);
    __m256 low = _mm256_castsi256_ps(_mm256_cmpeq_epi64(load_256(tags), wanted));
    __m256 high = _mm256_castsi256_ps(_mm256_cmpeq_epi64(load_256(tags + 4), wanted));
    // Narrowing the 64-bit results to 32 bits leaves the ways in the order 0 1 4 5 2 3 6 7.
    __m256i narrowed = _mm256_castps_si256(_mm256_shuffle_ps(low, high, _MM_SHUFFLE(2, 0, 2, 0)));
    __m256i hits = _mm256_permute4x64_epi64(narrowed, _MM_SHUFFLE(3, 1, 2, 0));
    return _mm256_or_si256(_mm256_andnot_si256(hits, ages), keys);
#endif
}

static inline uint32_t lru_search(const Lru *table, size_t set, uint64_t tag) {
    __m256i keys = lru_keys(table, set, 0, tag);
    for (size_t way = LRU_LANES; way < table->ways; way += LRU_LANES)
        keys = _mm256_min_epu32(keys, lru_keys(table, set, way, tag));
    return least_lane(keys);
}

static inline __m256i lru_ages(const Lru *table, size_t set, size_t way) {
    return _mm256_or_si256(load_256(table->times + set + way), load_256(table->way_keys + way));
}

static inline uint32_t lru_oldest(const Lru *table, size_t set) {
    __m256i keys = lru_ages(table, set, 0);
    for (size_t way = LRU_LANES; way < table->ways; way += LRU_LANES)
        keys = _mm256_min_epu32(keys, lru_ages(table, set, way));
    return least_lane(keys) & table->way_mask;
}

static inline bool eight_ways_hold(const uint64_t *tags, uint64_t tag) {
    __m256i wanted = _mm256_set1_epi64x((long long)tag);
    __m256i hits = _mm256_or_si256(_mm256_cmpeq_epi64(load_256(tags), wanted),
                                   _mm256_cmpeq_epi64(load_256(tags + 4), wanted));
    return !_mm256_testz_si256(hits, hits);
}
