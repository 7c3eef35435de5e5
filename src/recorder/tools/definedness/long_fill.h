// The processor's fastest way to fill memory that needs no vector register.
#pragma once

#include <stdint.h>

enum { LONG_FILL_BYTES = 1024 }; // below this, a loop has ended before it gets going

void long_fill(void *start, uint64_t word, uint64_t count);
