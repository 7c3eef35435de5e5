// A radix sort, since the recorder has no C library.
#pragma once

#include <stddef.h>
#include <stdint.h>

// Sorts by the upper 32 bits, in linear time. `spare` has room for as many words.
void sort_by_upper_half(uint64_t *words, uint64_t *spare, size_t count);
