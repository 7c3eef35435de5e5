// The AVX2 forms of the steps that model/kernels/vectors.h describes. Include that.
#pragma once

#include "model/x86_64/any_vectors.h"

// For each set of eight lanes: the lanes that are in it, and their ranks.
extern uint32_t lane_members[256][8], lane_ranks[256][8];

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

static inline Lanes lanes_pick(Lanes from, Lanes indices) {
    return (Lanes)_mm256_permutevar8x32_epi32((__m256i)from, (__m256i)indices);
}

static inline Lanes lanes_pack(Lanes lanes, LaneSet set) {
    return lanes_pick(lanes, lanes_load(lane_members[set]));
}

static inline Lanes lanes_rank(LaneSet set) {
    return lanes_load(lane_ranks[set]);
}

static inline LaneRows lanes_load_rows(const void *table, const uint32_t *numbers) {
    __m256i rows[4];
#pragma GCC unroll 4
    for (int i = 0; i < 4; i++)
        rows[i] = _mm256_inserti128_si256(_mm256_castsi128_si256(load_row(table, numbers[i])),
                                          load_row(table, numbers[i + 4]), 1);
    __m256i a = _mm256_unpacklo_epi32(rows[0], rows[1]);
    __m256i b = _mm256_unpacklo_epi32(rows[2], rows[3]);
    __m256i c = _mm256_unpackhi_epi32(rows[0], rows[1]);
    __m256i d = _mm256_unpackhi_epi32(rows[2], rows[3]);
    return (LaneRows){{(Lanes)_mm256_unpacklo_epi64(a, b), (Lanes)_mm256_unpackhi_epi64(a, b),
                       (Lanes)_mm256_unpacklo_epi64(c, d), (Lanes)_mm256_unpackhi_epi64(c, d)}};
}
