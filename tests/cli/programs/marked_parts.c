// Regions for a suite. settings.h says how much each does, and which there are.
#include "misscope.h"

#include <stdlib.h>
#include <unistd.h>

#if __has_include("settings.h")
#include "settings.h"
#else
enum { PARSE_ROUNDS = 1, MEASURE_ROUNDS = 1, ENTRIES = 1, CRASH = 0 };
#define NAME "name"
#endif

// Each round is two instructions.
#define SPINNER(name)                                                                              \
    __attribute__((noinline)) void name(long rounds) {                                             \
        __asm__ volatile("1: dec %0; jnz 1b" : "+r"(rounds));                                      \
    }

SPINNER(parse)
SPINNER(measure)
SPINNER(emit)

int main(void) {
    misscope_begin("parse");
    parse(PARSE_ROUNDS);
    misscope_end("parse");
    if (CRASH == 1) abort();
    for (int i = 0; i < ENTRIES; i++) {
        misscope_begin(NAME);
        measure(MEASURE_ROUNDS);
        if (CRASH == 2) _exit(0);
        emit(500);
        misscope_end(NAME);
    }
    return 0;
}
