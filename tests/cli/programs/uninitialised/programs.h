// What these programs share. A comment that ends a line names the errors on it.
#pragma once

#include "../heap/cases.h"

#include <stdlib.h>

#define APART __attribute__((noinline))

// The compiler must not know what is in the memory, or it would remove the mistakes.
#define HIDE(pointer) __asm__ volatile("" : : "r"(pointer) : "memory")

static inline void *fresh(size_t size) {
    return OPAQUE(malloc(size));
}

static volatile int zero, one = 1, sink;

// A call keeps a branch from becoming a conditional move.
APART static void act(void) {
    sink++;
}
