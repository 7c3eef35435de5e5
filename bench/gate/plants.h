// The regressions that are planted. plant.h defines one PLANT_ kind, or none, and two numbers:
// STEPS in each round, and IS_SLOW, which is all that differs between the two revisions.
#pragma once

#if __has_include("plant.h") // a trial writes it
#include "plant.h"
#endif
#include "program.h"

#include <sys/mman.h>
#include <sys/syscall.h>

#define OWN_FUNCTION static __attribute__((noipa))

// One table fits any L2, and the other no share of a last level. A size in between would miss
// different levels on different machines. Both revisions first write to it, at this spacing.
#if defined PLANT_L1_MISSES
#define TABLE_WORDS (1 << 15) // 256 KiB
#define SPACING_BYTES 64
#elif defined PLANT_LAST_LEVEL_MISSES
#define TABLE_WORDS (1 << 22) // 32 MiB
#define SPACING_BYTES PAGE_BYTES
#endif

enum { PAGE_BYTES = 4096 };
static unsigned long plant_state = 1;
static char *plant_memory;

static inline unsigned long plant_random(unsigned long state) {
    return state * 6364136223846793005UL + 1442695040888963407UL;
}

static inline void plant_map(size_t size_bytes) {
    plant_memory =
        mmap(NULL, size_bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    madvise(plant_memory, size_bytes, MADV_NOHUGEPAGE);
}

#if defined PLANT_WORK
OWN_FUNCTION void planted(unsigned long steps, unsigned long is_slow) {
    unsigned long sum = plant_state, mixed = 0;
    for (unsigned long i = 0; i < steps * is_slow; i++) {
        sum += i * i ^ i >> 3;
        mixed ^= sum;
    }
    plant_state = sum + mixed;
}
#elif defined TABLE_WORDS
// The same look-ups, each of which waits for the last, in the whole table and not in one page.
OWN_FUNCTION void planted(unsigned long steps, unsigned long is_slow) {
    const unsigned long *table = (const unsigned long *)plant_memory;
    unsigned long state = plant_state, mask = (is_slow ? TABLE_WORDS : PAGE_BYTES / 8) - 1;
    while (steps--) state = plant_random(state) + table[state >> 40 & mask];
    plant_state = state;
}
#elif defined PLANT_MISPREDICTIONS
// The same instructions, with a branch that goes either way and not always one.
OWN_FUNCTION void planted(unsigned long steps, unsigned long is_slow) {
    unsigned long state = plant_state;
    while (steps--) {
        state = plant_random(state);
        if (state >> 63 & is_slow)
            __asm__ volatile("xor $2, %0" : "+r"(state));
        else
            __asm__ volatile("xor $4, %0" : "+r"(state));
    }
    plant_state = state;
}
#elif defined PLANT_PAGE_FAULTS
// The same stores, each to a new page and not all to one. A round's share of them is no whole
// number, so STEPS counts hundredths.
OWN_FUNCTION void planted(unsigned long steps, unsigned long is_slow) {
    for (plant_state += steps; plant_state >= 100; plant_state -= 100) {
        *(volatile char *)plant_memory = 1;
        plant_memory += is_slow * PAGE_BYTES;
    }
}
#elif defined PLANT_SYSTEM_CALLS
OWN_FUNCTION void planted(unsigned long steps, unsigned long is_slow) {
    for (unsigned long i = 0; i < steps * is_slow; i++) {
        long result = SYS_getppid;
        __asm__ volatile("syscall" : "+a"(result) : : "rcx", "r11", "memory");
    }
}
#endif

static inline void plant_start(void) {
#if defined TABLE_WORDS
    plant_map(TABLE_WORDS * sizeof(long));
    for (size_t i = 0; i < TABLE_WORDS * sizeof(long); i += SPACING_BYTES) plant_memory[i] = 0;
#elif defined PLANT_PAGE_FAULTS
    plant_map((ROUNDS * (size_t)STEPS / 100 + 2) * PAGE_BYTES);
#endif
}

static inline void plant_run(void) {
#ifdef STEPS
    planted(STEPS, IS_SLOW);
#endif
}
