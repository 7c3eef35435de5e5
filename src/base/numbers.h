// Arithmetic that every layer needs.
#pragma once

#include <stdint.h>

// -1, 0 or 1, for sorting in rising order. Each argument is evaluated twice.
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

// 2^64 divided by the golden ratio. A product with it has well-mixed upper bits (Fibonacci
// hashing).
#define HASH_MULTIPLIER UINT64_C(0x9e3779b97f4a7c15)

// 0 if `whole` is 0.
static inline double percent_of(uint64_t part, uint64_t whole) {
    return whole ? 100.0 * (double)part / (double)whole : 0;
}

// One step of the FNV-1a hash, for a whole word.
static inline uint64_t digest_mix(uint64_t digest, uint64_t value) {
    return (digest ^ value) * 0x100000001b3U;
}
