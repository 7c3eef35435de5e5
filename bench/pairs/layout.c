// Pairs that differ in how they walk through arrays.
#include "kernel.h"

static uint64_t columns(int variant) {
    enum { N = 1500 };
    static int matrix[N][N];
    memset(matrix, 1, sizeof matrix);
    uint64_t sum = 0;
    for (int pass = 0; pass < 24; pass++) {
        for (int i = 0; i < N && variant == SLOW; i++)
            for (int j = 0; j < N; j++) sum += (uint64_t)matrix[j][i];
        for (int i = 0; i < N && variant == FAST; i++)
            for (int j = 0; j < N; j++) sum += (uint64_t)matrix[i][j];
        BARRIER();
    }
    return sum;
}

static uint64_t transpose(int variant) {
    enum { N = 1024, TILE = 8 };
    static double from[N][N], to[N][N];
    for (int i = 0; i < N * N; i++) from[i / N][i % N] = i;
    int tile = variant == FAST ? TILE : N;
    for (int pass = 0; pass < 24; pass++) {
        for (int top = 0; top < N; top += tile)
            for (int left = 0; left < N; left += tile)
                for (int i = top; i < top + tile; i++)
                    for (int j = left; j < left + tile; j++) to[j][i] = from[i][j];
        BARRIER();
    }
    return (uint64_t)to[3][5];
}

static uint64_t fields(int variant) {
    enum { COUNT = 100000 };
    static struct { uint32_t weight, rest[31]; } records[COUNT];
    static uint32_t weights[COUNT];
    for (uint32_t i = 0; i < COUNT; i++) records[i].weight = weights[i] = i;
    uint64_t sum = 0;
    for (int pass = 0; pass < 400; pass++) {
        for (int i = 0; i < COUNT && variant == SLOW; i++) sum += records[i].weight;
        for (int i = 0; i < COUNT && variant == FAST; i++) sum += weights[i];
        BARRIER();
    }
    return sum;
}

// The same number of lines, one to a page or packed.
static uint64_t pages(int variant) {
    enum { LINES = 6000, PAGE_AND_LINE = 4096 + 64 };
    static uint8_t bytes[LINES * PAGE_AND_LINE];
    size_t step = variant == FAST ? 64 : PAGE_AND_LINE;
    for (int pass = 0; pass < 3000; pass++) {
        for (size_t i = 0; i < LINES; i++) bytes[i * step]++;
        BARRIER();
    }
    return bytes[0];
}

// Rows of a power of two share the sets of the cache.
static uint64_t padding(int variant) {
    enum { ROWS = 64, WIDTH = 1024, PADDING = 16 };
    static uint32_t cells[ROWS * (WIDTH + PADDING)];
    memset(cells, 1, sizeof cells);
    size_t row = variant == FAST ? WIDTH + PADDING : WIDTH;
    uint64_t sum = 0;
    for (int pass = 0; pass < 1000; pass++) {
        for (size_t x = 0; x < WIDTH; x++)
            for (size_t y = 0; y < ROWS; y++) sum += cells[y * row + x];
        BARRIER();
    }
    return sum;
}

static uint64_t sieve(int variant) {
    enum { LIMIT = 1 << 24, ROOT = 1 << 12, SEGMENT = 1 << 15 };
    static uint8_t composite[LIMIT];
    static uint32_t primes[ROOT], next[ROOT];
    uint32_t count = 0, segment = variant == FAST ? SEGMENT : LIMIT;
    for (uint32_t n = 2; n < ROOT; n++) {
        uint32_t i = 0;
        while (i < count && n % primes[i]) i++;
        if (i == count) primes[count++] = n;
    }
    uint64_t found = 0;
    for (int pass = 0; pass < 3; pass++) {
        for (uint32_t i = 0; i < count; i++) next[i] = primes[i] * primes[i];
        for (uint32_t end = segment; end <= LIMIT; end += segment) {
            for (uint32_t i = 0; i < count; i++) {
                uint32_t n = next[i];
                for (uint32_t step = primes[i]; n < end; n += step) composite[n] = 1;
                next[i] = n;
            }
        }
        for (uint32_t n = 2; n < LIMIT; n += 7) found += !composite[n];
    }
    return found;
}

static NOINLINE void copy_bytes(char *to, const char *from, size_t size_bytes) {
    for (size_t i = 0; i < size_bytes; i++) {
        to[i] = from[i];
        BARRIER();
    }
}

static uint64_t copy(int variant) {
    enum { BYTES = 1 << 18, PIECE = 100 };
    static char from[BYTES], to[BYTES];
    memset(from, 1, sizeof from);
    size_t piece = PIECE;
    OPAQUE(piece);
    for (int pass = 0; pass < 1000; pass++) {
        for (size_t at = 0; at + piece < BYTES; at += piece) {
            if (variant == SLOW) copy_bytes(to + at, from + at, piece);
            if (variant == FAST) memcpy(to + at, from + at, piece);
        }
        BARRIER();
    }
    return (uint64_t)to[9];
}

int main(int argc, char **argv) {
    static const Kernel kernels[] = {
        {"columns", columns}, {"transpose", transpose}, {"fields", fields}, {"pages", pages},
        {"padding", padding}, {"sieve", sieve},         {"copy", copy},     {0}};
    return run_kernel(kernels, argc, argv);
}
