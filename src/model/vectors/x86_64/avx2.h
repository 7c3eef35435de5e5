// The AVX2 versions of the operations that model/vectors/lanes.h describes. Include that.
#pragma once

#include "model/vectors/x86_64/avx2_tables.h"

#include <immintrin.h>

static inline LaneSet lanes_equal(Lanes a, Lanes b) {
    return (LaneSet)_mm256_movemask_ps((__m256)(a == b));
}

static inline LaneSet lanes_with(Lanes lanes, uint32_t bit) {
    return (LaneSet)_mm256_movemask_ps((__m256)(lanes << __builtin_clz(bit)));
}

static inline Lanes lanes_blend(LaneSet set, Lanes inside, Lanes outside) {
    return (Lanes)_mm256_blendv_ps((__m256)outside, (__m256)inside,
                                   (__m256)(lanes_all(set) << (31 - lane_numbers())));
}

static inline Lanes lanes_choose(Lanes flags, uint32_t bit, Lanes with, Lanes without) {
    return (Lanes)_mm256_blendv_ps((__m256)without, (__m256)with,
                                   (__m256)(flags << __builtin_clz(bit)));
}

static inline Lanes lanes_with_first(Lanes lanes, Lanes first) {
    return (Lanes)_mm256_blend_epi32((__m256i)lanes, (__m256i)first, 1);
}

static inline Lanes lanes_running_sums(Lanes lanes) {
    lanes += (Lanes)_mm256_slli_si256((__m256i)lanes, 4);
    lanes += (Lanes)_mm256_slli_si256((__m256i)lanes, 8);
    const __m128i low_half = _mm_shuffle_epi32(_mm256_castsi256_si128((__m256i)lanes), 0xff);
    return lanes + (Lanes)_mm256_inserti128_si256(_mm256_setzero_si256(), low_half, 1);
}

static inline Lanes lanes_min(Lanes a, Lanes b) {
    return (Lanes)_mm256_min_epu32((__m256i)a, (__m256i)b);
}

static inline Lanes lanes_least(Lanes lanes) {
    __m128i least = _mm_min_epu32(_mm256_castsi256_si128((__m256i)lanes),
                                  _mm256_extracti128_si256((__m256i)lanes, 1));
    least = _mm_min_epu32(least, _mm_shuffle_epi32(least, _MM_SHUFFLE(1, 0, 3, 2)));
    least = _mm_min_epu32(least, _mm_shuffle_epi32(least, _MM_SHUFFLE(2, 3, 0, 1)));
    return (Lanes)_mm256_set_m128i(least, least);
}

static inline void lanes_store_bytes(uint8_t *to, Lanes lanes) {
    const __m128i halves = _mm_packus_epi32(_mm256_castsi256_si128((__m256i)lanes),
                                            _mm256_extracti128_si256((__m256i)lanes, 1));
    _mm_storel_epi64((__m128i *)to, _mm_packus_epi16(halves, halves));
}

static inline Lanes lanes_pick(Lanes from, Lanes indices) {
    return (Lanes)_mm256_permutevar8x32_epi32((__m256i)from, (__m256i)indices);
}

static inline Lanes lanes_members(LaneSet set) {
    return lanes_load(avx2_members[set]);
}

static inline Lanes lanes_pack(Lanes lanes, LaneSet set) {
    return lanes_pick(lanes, lanes_members(set));
}

static inline Lanes lanes_rank(LaneSet set) {
    return lanes_load(avx2_ranks[set]);
}

static inline __m128i load_row(const void *table, size_t row_bytes, uint32_t number) {
    return _mm_loadu_si128((const __m128i *)((const char *)table + row_bytes * number));
}

// Each 128 bits of the four vectors hold a square of four rows, which the unpacking transposes.
static inline LaneRows lanes_load_rows(const void *table, size_t row_bytes,
                                       const uint32_t *numbers) {
    __m256i rows[4];
#pragma GCC unroll 4
    for (int i = 0; i < 4; i++)
        rows[i] =
            _mm256_inserti128_si256(_mm256_castsi128_si256(load_row(table, row_bytes, numbers[i])),
                                    load_row(table, row_bytes, numbers[i + 4]), 1);
    __m256i a = _mm256_unpacklo_epi32(rows[0], rows[1]);
    __m256i b = _mm256_unpacklo_epi32(rows[2], rows[3]);
    __m256i c = _mm256_unpackhi_epi32(rows[0], rows[1]);
    __m256i d = _mm256_unpackhi_epi32(rows[2], rows[3]);
    return (LaneRows){{(Lanes)_mm256_unpacklo_epi64(a, b), (Lanes)_mm256_unpackhi_epi64(a, b),
                       (Lanes)_mm256_unpacklo_epi64(c, d), (Lanes)_mm256_unpackhi_epi64(c, d)}};
}
