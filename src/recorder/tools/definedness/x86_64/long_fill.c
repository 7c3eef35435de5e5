#include "recorder/tools/definedness/long_fill.h"

void long_fill(void *start, uint64_t word, uint64_t count) {
    __asm__ volatile("rep stosq" : "+D"(start), "+c"(count) : "a"(word) : "memory");
}
