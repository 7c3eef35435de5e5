// The AVX-512 versions of the operations that model/vectors/lanes.h describes. Include that.
#pragma once

#include <immintrin.h>

static inline LaneSet lanes_equal(Lanes a, Lanes b) {
    return _mm512_cmpeq_epi32_mask((__m512i)a, (__m512i)b);
}

static inline LaneSet lanes_with(Lanes lanes, uint32_t bit) {
    return _mm512_test_epi32_mask((__m512i)lanes, (__m512i)lanes_all(bit));
}

static inline Lanes lanes_blend(LaneSet set, Lanes inside, Lanes outside) {
    return (Lanes)_mm512_mask_blend_epi32((__mmask16)set, (__m512i)outside, (__m512i)inside);
}

static inline Lanes lanes_pick(Lanes from, Lanes indices) {
    return (Lanes)_mm512_permutexvar_epi32((__m512i)indices, (__m512i)from);
}

static inline Lanes lanes_pack(Lanes lanes, LaneSet set) {
    // The zeroing form waits for its destination on some processors.
    return (Lanes)_mm512_mask_compress_epi32((__m512i)lanes, (__mmask16)set, (__m512i)lanes);
}

static inline Lanes lanes_rank(LaneSet set) {
    return (Lanes)_mm512_popcnt_epi32((__m512i)(set & ((lanes_all(1) << lane_numbers()) - 1)));
}

static inline __m128i load_row(const void *table, uint32_t number) {
    return _mm_loadu_si128((const __m128i *)table + number);
}

// Each 128 bits of the four vectors hold a square of four rows, which the unpacking transposes.
static inline LaneRows lanes_load_rows(const void *table, const uint32_t *numbers) {
    __m512i rows[4];
#pragma GCC unroll 4
    for (int i = 0; i < 4; i++) {
        rows[i] = _mm512_castsi128_si512(load_row(table, numbers[i]));
        rows[i] = _mm512_inserti32x4(rows[i], load_row(table, numbers[i + 4]), 1);
        rows[i] = _mm512_inserti32x4(rows[i], load_row(table, numbers[i + 8]), 2);
        rows[i] = _mm512_inserti32x4(rows[i], load_row(table, numbers[i + 12]), 3);
    }
    __m512i a = _mm512_unpacklo_epi32(rows[0], rows[1]);
    __m512i b = _mm512_unpacklo_epi32(rows[2], rows[3]);
    __m512i c = _mm512_unpackhi_epi32(rows[0], rows[1]);
    __m512i d = _mm512_unpackhi_epi32(rows[2], rows[3]);
    return (LaneRows){{(Lanes)_mm512_unpacklo_epi64(a, b), (Lanes)_mm512_unpackhi_epi64(a, b),
                       (Lanes)_mm512_unpacklo_epi64(c, d), (Lanes)_mm512_unpackhi_epi64(c, d)}};
}
