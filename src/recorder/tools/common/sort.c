#include "recorder/tools/common/sort.h"

static void sort_by_byte(const uint64_t *from, uint64_t *to, size_t count, unsigned shift) {
    size_t starts[256 + 1] = {0};
    for (size_t i = 0; i < count; i++) starts[(from[i] >> shift & 255) + 1]++;
    for (size_t byte = 0; byte < 256; byte++) starts[byte + 1] += starts[byte];
    for (size_t i = 0; i < count; i++) to[starts[from[i] >> shift & 255]++] = from[i];
}

void sort_by_upper_half(uint64_t *words, uint64_t *spare, size_t count) {
    for (unsigned shift = 32; shift < 64; shift += 16) {
        sort_by_byte(words, spare, count, shift);
        sort_by_byte(spare, words, count, shift + 8);
    }
}
