// Pairs whose cost neither the number of instructions nor the number of misses shows.
#include "kernel.h"

#include <sys/mman.h>

// A record is written as two halves or as a whole, and then read as a whole. The processor cannot
// forward two stores to one load, so that load waits until both have reached the cache.
static uint64_t forwarding(int variant) {
    enum { STEPS = 25000000 };
    volatile union {
        uint32_t halves[2];
        uint64_t whole;
    } storage, *record = &storage;
    OPAQUE(record);
    uint64_t sum = 1;
    for (uint32_t i = 0; i < STEPS && variant == SLOW; i++) {
        record->halves[0] = (uint32_t)sum;
        record->halves[1] = i;
        sum += record->whole;
    }
    for (uint32_t i = 0; i < STEPS && variant == FAST; i++) {
        record->whole = (uint64_t)i << 32 | (uint32_t)sum;
        sum += record->whole;
    }
    return sum;
}

// Every pass writes to each line of a buffer that is mapped afresh, or of the same one.
static uint64_t reuse(int variant) {
    enum { BYTES = 40 << 20, PASSES = 10, LINE = 64 };
    uint8_t *buffer = NULL;
    uint64_t sum = 0;
    for (int pass = 0; pass < PASSES; pass++) {
        if (buffer && variant == SLOW) munmap(buffer, BYTES);
        if (!buffer || variant == SLOW)
            buffer = mmap(NULL, BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        if (buffer == MAP_FAILED) abort();
        for (size_t at = 0; at < BYTES; at += LINE) buffer[at] = (uint8_t)pass;
        BARRIER();
        sum += buffer[LINE];
    }
    return sum;
}

// A list that is larger than most caches, shuffled or in the order of memory. Building it is kept
// cheap, so that the walk takes nearly all of the time.
static uint64_t list_order(int variant) {
    enum { COUNT = 1 << 19, STEPS = 5 * COUNT };
    static struct Link {
        struct Link *next;
        uint64_t values[3];
    } links[COUNT];
    // Modulo a power of two, this congruential step visits every number once in each round.
    uint32_t multiplier = variant == SLOW ? 1664525 : 1, increment = variant == SLOW ? 12345 : 1;
    for (uint32_t i = 0; i < COUNT; i++)
        links[i] = (struct Link){&links[(i * multiplier + increment) % COUNT], {i}};
    uint64_t sum = 0;
    const struct Link *link = links;
    for (int i = 0; i < STEPS; i++, link = link->next) sum += link->values[0];
    return sum;
}

// A matrix far larger than the caches is filled by columns or by rows. The lines of one column do
// fit, so both ways fetch each line once, and differ only in what can be prefetched.
static uint64_t walk(int variant) {
    enum { N = 4000 };
    static uint32_t matrix[N][N];
    for (uint32_t i = 0; i < N && variant == SLOW; i++)
        for (uint32_t j = 0; j < N; j++) matrix[j][i] = i + j;
    for (uint32_t i = 0; i < N && variant == FAST; i++)
        for (uint32_t j = 0; j < N; j++) matrix[i][j] = i + j;
    BARRIER();
    return matrix[random_below(N)][random_below(N)];
}

int main(int argc, char **argv) {
    static const Kernel kernels[] = {{"forwarding", forwarding},
                                     {"reuse", reuse},
                                     {"list-order", list_order},
                                     {"walk", walk},
                                     {0}};
    return run_kernel(kernels, argc, argv);
}
