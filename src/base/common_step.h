// The greatest common divisor of the distances between addresses.
#pragma once

#include <stdint.h>

// 0 stands for no step at all, and leaves the other as it is.
static inline uint64_t common_step(uint64_t a, uint64_t b) {
    while (b) {
        const uint64_t rest = a % b;
        a = b;
        b = rest;
    }
    return a;
}
