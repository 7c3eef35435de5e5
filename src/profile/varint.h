// Numbers in as few bytes as they need: seven bits to a byte, the lowest first, with the top bit
// set in all bytes but the last.
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum { VARINT_MAX_BYTES = 10 };

// Returns where the number ends.
static inline uint8_t *varint_put(uint8_t *to, uint64_t number) {
    for (; number >= 0x80; number >>= 7) *to++ = (uint8_t)(number | 0x80);
    *to++ = (uint8_t)number;
    return to;
}

// Moves `*at` past the number. False if there is no whole one before `end`.
static inline bool varint_take(const uint8_t **at, const uint8_t *end, uint64_t *number) {
    *number = 0;
    for (unsigned shift = 0; *at < end && shift < 64; shift += 7) {
        const uint8_t byte = *(*at)++;
        *number |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80) return true;
    }
    return false;
}

// Turns the differences 0, -1, 1, -2... into 0, 1, 2, 3..., so that a small one is short; and back.
static inline uint64_t zigzag(uint64_t difference) {
    return difference << 1 ^ -(difference >> 63);
}

static inline uint64_t unzigzag(uint64_t number) {
    return number >> 1 ^ -(number & 1);
}
