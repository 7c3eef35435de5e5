// The vector operations that NAME.simd.c files are written in; form.h explains those files. The
// plain versions here define what each operation does, and x86_64/ has the faster ones.
#pragma once

#include "model/vectors/form.h"

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#define ALWAYS_INLINE static inline __attribute__((always_inline))
#define NEVER_INLINE static __attribute__((noinline))
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)

// With 16, the plain form tries the widest form's loops on a processor that cannot run that.
#ifndef PLAIN_LANES
#define PLAIN_LANES 4
#endif

#if defined BUILT_FOR_AVX512
#define IN_THIS_FORM(name) name##_avx512
#define LANES 16
#elif defined BUILT_FOR_AVX2
#define IN_THIS_FORM(name) name##_avx2
#define LANES 8
#else
#define IN_THIS_FORM(name) name##_plain
#define LANES PLAIN_LANES
#endif

_Static_assert(LANES <= VECTOR_MAX_LANES, "lists are padded for every form");

typedef uint32_t Lanes __attribute__((vector_size(4 * LANES)));
typedef unsigned LaneSet; // a bit for each lane
#define ALL_LANES ((1U << LANES) - 1)
#define TOP_BIT (1U << 31) // of a lane; a comparison that holds sets it

ALWAYS_INLINE Lanes lanes_load(const uint32_t *from) {
    Lanes lanes;
    memcpy(&lanes, from, sizeof lanes);
    return lanes;
}

ALWAYS_INLINE void lanes_store(uint32_t *to, Lanes lanes) {
    memcpy(to, &lanes, sizeof lanes);
}

ALWAYS_INLINE Lanes lanes_all(uint32_t value) {
    return (Lanes){0} + value;
}

ALWAYS_INLINE Lanes lane_numbers(void) {
    static const uint32_t numbers[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    return lanes_load(numbers);
}

// Lane N of `columns[K]` is word K of a row.
typedef struct {
    Lanes columns[4];
} LaneRows;

#if defined BUILT_FOR_AVX512
#include "model/vectors/x86_64/avx512.h"
#elif defined BUILT_FOR_AVX2
#include "model/vectors/x86_64/avx2.h"
#else
#define EACH_LANE _Pragma("GCC unroll 4") for (unsigned lane = 0; lane < LANES; lane++)

ALWAYS_INLINE LaneSet lanes_equal(Lanes a, Lanes b) {
    LaneSet set = 0;
    EACH_LANE set |= (LaneSet)(a[lane] == b[lane]) << lane;
    return set;
}

// The lanes that have `bit`, which is a constant.
ALWAYS_INLINE LaneSet lanes_with(Lanes lanes, uint32_t bit) {
    return lanes_equal(lanes & bit, lanes_all(bit));
}

// `inside` in the lanes of the set, and `outside` in the others.
ALWAYS_INLINE Lanes lanes_blend(LaneSet set, Lanes inside, Lanes outside) {
    EACH_LANE outside[lane] = set >> lane & 1 ? inside[lane] : outside[lane];
    return outside;
}

// `with` in the lanes of `flags` that have `bit`, which is a constant, and `without` in the others.
ALWAYS_INLINE Lanes lanes_choose(Lanes flags, uint32_t bit, Lanes with, Lanes without) {
    const Lanes lacks = (Lanes)((flags & bit) == 0);
    return (with & ~lacks) | (without & lacks);
}

// Each lane takes the lane of `from` that its index names, modulo LANES.
ALWAYS_INLINE Lanes lanes_pick(Lanes from, Lanes indices) {
    uint32_t picked[LANES]; // GCC 14 would take a vector that is filled by lanes for uninitialised
    EACH_LANE picked[lane] = from[indices[lane] % LANES];
    return lanes_load(picked);
}

// `lanes`, but for the first, which is that of `first`.
ALWAYS_INLINE Lanes lanes_with_first(Lanes lanes, Lanes first) {
    lanes[0] = first[0];
    return lanes;
}

// For each lane, the sum of it and all before it.
ALWAYS_INLINE Lanes lanes_running_sums(Lanes lanes) {
    for (unsigned lane = 1; lane < LANES; lane++) lanes[lane] += lanes[lane - 1];
    return lanes;
}

ALWAYS_INLINE Lanes lanes_min(Lanes a, Lanes b) {
    EACH_LANE a[lane] = a[lane] < b[lane] ? a[lane] : b[lane];
    return a;
}

// The least lane, in every lane.
ALWAYS_INLINE Lanes lanes_least(Lanes lanes) {
    for (uint32_t distance = LANES / 2; distance; distance /= 2)
        lanes = lanes_min(lanes, lanes_pick(lanes, lane_numbers() ^ distance));
    return lanes;
}

// Stores each lane, which must be below 256, as a byte.
ALWAYS_INLINE void lanes_store_bytes(uint8_t *to, Lanes lanes) {
    EACH_LANE to[lane] = (uint8_t)lanes[lane];
}

// The lanes of the set, moved to the front. The others hold anything.
ALWAYS_INLINE Lanes lanes_pack(Lanes lanes, LaneSet set) {
    uint32_t packed[LANES] = {0}, count = 0;
    EACH_LANE {
        packed[count] = lanes[lane];
        count += set >> lane & 1;
    }
    return lanes_load(packed);
}

// The numbers of the set's lanes, at the front. The other lanes hold anything.
ALWAYS_INLINE Lanes lanes_members(LaneSet set) {
    return lanes_pack(lane_numbers(), set);
}

// For each lane, how many of the set come before it.
ALWAYS_INLINE Lanes lanes_rank(LaneSet set) {
    const Lanes members = lanes_blend(set, lanes_all(1), lanes_all(0));
    return lanes_running_sums(members) - members;
}

// Loads the first four words of the row that each lane's number names, and turns them into columns.
ALWAYS_INLINE LaneRows lanes_load_rows(const void *table, size_t row_bytes,
                                       const uint32_t *numbers) {
    uint32_t columns[4][LANES];
    EACH_LANE {
        uint32_t words[4];
        memcpy(words, (const char *)table + row_bytes * numbers[lane], sizeof words);
        for (size_t word = 0; word < 4; word++) columns[word][lane] = words[word];
    }
    LaneRows rows;
    memcpy(rows.columns, columns, sizeof columns);
    return rows;
}

#endif

// `bits & mask ? if_any : if_none`, with no branch for the host to mispredict. A compiler cannot be
// relied on to leave the branch out.
ALWAYS_INLINE uintptr_t choose(uint32_t bits, uint32_t mask, uintptr_t if_any, uintptr_t if_none) {
#if defined BUILT_FOR_AVX2 || defined BUILT_FOR_AVX512
    __asm__("test %2, %1; cmovz %3, %0"
            : "+r"(if_any)
            : "r"(bits), "ir"(mask), "r"(if_none)
            : "cc");
    return if_any;
#else
    return __builtin_expect_with_probability((bits & mask) != 0, 1, 0.5) ? if_any : if_none;
#endif
}

// A bit for each of four words that equals `wanted`.
ALWAYS_INLINE unsigned four_words_equal(const uint32_t *words, uint32_t wanted) {
#if defined BUILT_FOR_AVX2 || defined BUILT_FOR_AVX512
    return (unsigned)_mm_movemask_ps((__m128)_mm_cmpeq_epi32(
        _mm_loadu_si128((const __m128i *)words), _mm_set1_epi32((int)wanted)));
#else
    unsigned equal = 0;
    for (unsigned i = 0; i < 4; i++) equal |= (unsigned)(words[i] == wanted) << i;
    return equal;
#endif
}

// choose() for `*half == (uint16_t)word ? if_equal : if_not`.
ALWAYS_INLINE uint32_t choose_if_equal(const uint16_t *half, uint32_t word, uint32_t if_equal,
                                       uint32_t if_not) {
#if defined BUILT_FOR_AVX2 || defined BUILT_FOR_AVX512
    __asm__("cmp %w2, %1; cmove %3, %0"
            : "+r"(if_not)
            : "m"(*half), "r"(word), "r"(if_equal)
            : "cc");
    return if_not;
#else
    return __builtin_expect_with_probability(*half == (uint16_t)word, 1, 0.5) ? if_equal : if_not;
#endif
}

// Each lane takes the value of the one after it, and the last takes `after`.
ALWAYS_INLINE Lanes lanes_next(Lanes lanes, uint32_t after) {
    lanes = lanes_with_first(lanes, lanes_all(after));
    return lanes_pick(lanes, lane_numbers() + 1);
}

// lanes_load_rows() for the first rows of a table.
ALWAYS_INLINE LaneRows lanes_load_first_rows(const void *table, size_t row_bytes) {
    static const uint32_t numbers[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    return lanes_load_rows(table, row_bytes, numbers);
}

// Appends the set's lanes, and returns the list's new count. It always stores a whole vector.
ALWAYS_INLINE size_t lanes_append(uint32_t *list, size_t count, Lanes lanes, LaneSet set) {
    lanes_store(list + count, lanes_pack(lanes, set));
    return count + (size_t)__builtin_popcount(set);
}

ALWAYS_INLINE uint32_t lanes_sum(Lanes lanes) {
    uint32_t sum = 0;
    for (unsigned lane = 0; lane < LANES; lane++) sum += lanes[lane];
    return sum;
}
