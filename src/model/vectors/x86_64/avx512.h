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

static inline Lanes lanes_choose(Lanes flags, uint32_t bit, Lanes with, Lanes without) {
    return lanes_blend(lanes_with(flags, bit), with, without);
}

static inline Lanes lanes_with_first(Lanes lanes, Lanes first) {
    return lanes_blend(1, first, lanes);
}

// Aligning a vector with zeros before it moves its lanes up.
static inline Lanes lanes_running_sums(Lanes lanes) {
    const __m512i zeros = _mm512_setzero_si512();
    lanes += (Lanes)_mm512_alignr_epi32((__m512i)lanes, zeros, LANES - 1);
    lanes += (Lanes)_mm512_alignr_epi32((__m512i)lanes, zeros, LANES - 2);
    lanes += (Lanes)_mm512_alignr_epi32((__m512i)lanes, zeros, LANES - 4);
    return lanes + (Lanes)_mm512_alignr_epi32((__m512i)lanes, zeros, LANES - 8);
}

static inline Lanes lanes_min(Lanes a, Lanes b) {
    return (Lanes)_mm512_min_epu32((__m512i)a, (__m512i)b);
}

static inline Lanes lanes_least(Lanes lanes) {
    return lanes_all(_mm512_reduce_min_epu32((__m512i)lanes));
}

static inline void lanes_store_bytes(uint8_t *to, Lanes lanes) {
    _mm_storeu_si128((__m128i *)to, _mm512_cvtepi32_epi8((__m512i)lanes));
}

static inline Lanes lanes_pick(Lanes from, Lanes indices) {
    return (Lanes)_mm512_permutexvar_epi32((__m512i)indices, (__m512i)from);
}

static inline Lanes lanes_pack(Lanes lanes, LaneSet set) {
    // The zeroing form waits for its destination on some processors.
    return (Lanes)_mm512_mask_compress_epi32((__m512i)lanes, (__mmask16)set, (__m512i)lanes);
}

static inline Lanes lanes_members(LaneSet set) {
    return lanes_pack(lane_numbers(), set);
}

static inline Lanes lanes_rank(LaneSet set) {
    return (Lanes)_mm512_popcnt_epi32((__m512i)(set & ((lanes_all(1) << lane_numbers()) - 1)));
}

static inline __m128i load_row(const void *table, size_t row_bytes, uint32_t number) {
    return _mm_loadu_si128((const __m128i *)((const char *)table + row_bytes * number));
}

// Each 128 bits of the four vectors hold a square of four rows, which the unpacking transposes.
static inline LaneRows lanes_load_rows(const void *table, size_t row_bytes,
                                       const uint32_t *numbers) {
    __m512i rows[4];
#pragma GCC unroll 4
    for (int i = 0; i < 4; i++) {
        rows[i] = _mm512_castsi128_si512(load_row(table, row_bytes, numbers[i]));
        rows[i] = _mm512_inserti32x4(rows[i], load_row(table, row_bytes, numbers[i + 4]), 1);
        rows[i] = _mm512_inserti32x4(rows[i], load_row(table, row_bytes, numbers[i + 8]), 2);
        rows[i] = _mm512_inserti32x4(rows[i], load_row(table, row_bytes, numbers[i + 12]), 3);
    }
    __m512i a = _mm512_unpacklo_epi32(rows[0], rows[1]);
    __m512i b = _mm512_unpacklo_epi32(rows[2], rows[3]);
    __m512i c = _mm512_unpackhi_epi32(rows[0], rows[1]);
    __m512i d = _mm512_unpackhi_epi32(rows[2], rows[3]);
    return (LaneRows){{(Lanes)_mm512_unpacklo_epi64(a, b), (Lanes)_mm512_unpackhi_epi64(a, b),
                       (Lanes)_mm512_unpacklo_epi64(c, d), (Lanes)_mm512_unpackhi_epi64(c, d)}};
}
