// Loops whose work has one limit. The comment on a line has the case's name, the first finding that
// it should get there, and words of its advice.
#include <immintrin.h>
#include <math.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

enum { COUNT = 1024, PASSES = 600 };

#define CASE __attribute__((noipa)) static void

typedef struct Node {
    struct Node *next;
    int key;
} Node;

typedef struct {
    int *values;
    int count;
} Vector;

typedef struct {
    long fields[16];
} Record;

static int ints[COUNT + 1], others[COUNT + 1], ramp[COUNT];
static const int *volatile nowhere;
static float floats[COUNT], results[COUNT];
static double doubles[COUNT];
static unsigned char bytes[COUNT + 1];
static Node nodes[COUNT];
static atomic_long counter;
static volatile long sink;
static volatile double float_sink;

// clang-format off
CASE scale(int n) {
    for (int i = 0; i < n; i++) results[i] = 3 * floats[i] + 1; // scale: not-vectorised, -O3
}
CASE add_to_all(Vector *vector) {
    for (int i = 0; i < vector->count; i++) vector->values[i] ^= 5; // alias: not-vectorised, alias
}
CASE alias(int n) { add_to_all(&(Vector){others, n}); }
CASE search(int n) {
    int i = 0;
    while (i < n && ints[i] != -1) i++; // search: not-vectorised, early exit
    sink = i;
}
CASE maximum(int n) {
    int most = 0;
    for (int i = 0; i < n; i++) most = ints[i] > most ? ints[i] : most; // maximum: not-vectorised, -O3
    sink = most;
}
CASE hash(int n) {
    uint32_t h = 0;
    for (int i = 0; i < n; i++) h = (h ^ bytes[i]) * 16777619; // hash: dependence-chain, a word at a time
    sink = h;
}
CASE crc(int n) {
    uint32_t c = 0;
    for (int i = 0; i < n; i++) c = c >> 8 ^ (uint32_t)ints[(c ^ bytes[i]) & 255]; // crc: dependence-chain, slicing
    sink = c;
}
CASE filter(int n) {
    float y = 0;
    for (int i = 0; i < n; i++) results[i] = y = 0.5F * y + floats[i]; // filter: dependence-chain, independent inputs
}
CASE walk(int n) {
    long count = n;
    for (const Node *node = nodes; node; node = node->next) count++; // walk: dependence-chain, in an array
    sink = count;
}
CASE histogram(int n) {
    for (int i = 0; i < n; i++) doubles[bytes[i]] += 1; // histogram: dependence-chain, copies of the table
}
CASE divide_by(int n, double by) {
    for (int i = 0; i < n; i++) doubles[ints[i]] = floats[i] / by; // reciprocal: slow-instruction, ahead of time
}
CASE reciprocal(int n) { divide_by(n, 3); }
CASE quotients(int n) {
    for (int i = 0; i < n; i++) others[i] = 1000000 / ints[i]; // quotients: slow-instruction, If the divisors are few
}
CASE roots(int n) {
    for (int i = 0; i < n; i++) doubles[i] = sqrt(floats[i]); // roots: slow-instruction, -fno-math-errno
}
CASE atomic(int n) {
    for (int i = 0; i < n; i++) counter += ints[i]; // atomic: slow-instruction, local variable
}
CASE fence(int n) {
    for (int i = 0; i < n; i++) { others[i] = i; __builtin_ia32_mfence(); } // fence: slow-instruction, Fence once
}
CASE x87(int n) {
    for (int i = 0; i < n / 8; i++) { double x = floats[i]; __asm__("fsin" : "+t"(x)); doubles[i] = x; } // x87: slow-instruction, C library's
}
__attribute__((target("avx2"))) CASE gather(int n) {
    for (__m256i *at = (__m256i *)others; at < (__m256i *)(others + n); at++)
        _mm256_storeu_si256(at, _mm256_i32gather_epi32(ints, _mm256_loadu_si256(at), 4)); // gather: slow-instruction, each lane
}
__attribute__((target("avx2"))) CASE masked(int n) {
    const __m256i no_lanes = _mm256_set1_epi32(n < 0);
    for (int i = 0; i < n; i += 8)
        _mm256_storeu_si256((__m256i *)(others + i), _mm256_maskload_epi32(nowhere, no_lanes)); // masked: slow-instruction, empty data
}
CASE clear_one(Record *record) {
    memset(record, 0, sizeof *record); // clear: slow-instruction, -mstringop-strategy
}
CASE clear(int n) {
    Record record;
    for (int i = 0; i < n / 4; i++) clear_one(&record);
}
CASE find(int key) {
    const Node *node = nodes;
    while (node && node->key != key) node = node->next; // list_search: dependence-chain, Do not search
    sink = (long)node;
}
CASE list_search(int n) { find(n - 1); }
CASE reloaded(int n) {
    static int *volatile state = others;
    for (int i = 0; i < n; i++) { int *at = state; *at = (*at ^ bytes[i]) * 16777619; } // reloaded: dependence-chain, local variable
}

// Loops with an `if` or a call.
CASE threshold(int n) {
    for (int i = 0; i < n; i++) if (ramp[i] > n / 2) others[i] = ramp[i] - 1; // threshold: not-vectorised, store in every round
}
CASE complain(int i) { sink = i; }
CASE checked(int n) {
    for (int i = 0; i < n; i++) { others[i] = ints[i] + 1; if (ramp[i] == 700) complain(i); } // checked: not-vectorised, rare case
}
__attribute__((noipa)) static int triple(int x) { return 3 * x + 1; }
CASE calling(int n) {
    for (int i = 0; i < n; i++) others[i] = triple(ints[i]); // calling: not-vectorised, calls triple
}
__attribute__((noipa)) static uint32_t mix(uint32_t h, uint32_t x) { h = (h ^ x) * 16777619; h = (h ^ h >> 15) * 2246822519U; return (h ^ h >> 13) * 3266489917U; }
CASE hash_by_calls(int n) {
    uint32_t h = 0;
    for (int i = 0; i < n; i++) h = mix(h, bytes[i]); // hash_by_calls: dependence-chain, a word at a time
    sink = h;
}
CASE hash_with_if(int n) {
    uint32_t h = 0;
    for (int i = 0; i < n; i++) { h = (h ^ bytes[i]) * 16777619; h = (h ^ h >> 15) * 2246822519U; if (i & 256) sink = i; } // hash_with_if: dependence-chain, a word at a time
    sink = h;
}

// Vectors cannot do these, or would gain nothing.
CASE prefix_sum(int n) {
    for (int i = 0, sum = 0; i < n; i++) others[i] = sum += ints[i]; // prefix_sum: nothing
}
CASE overlap_at(int n, int *to, const int *from) {
    for (int i = 0; i < n; i++) to[i] = from[i] ^ 5; // overlap: nothing
}
CASE overlap(int n) { overlap_at(n - 8, others + 8, others); }
CASE look_up(int n) {
    for (int i = 0; i < n; i++) others[i] = ints[ints[i] * 37 % COUNT]; // look_up: nothing
}
CASE fibonacci(int n) {
    unsigned a = 0, b = 1;
    for (int i = 0; i < n; i++) { unsigned next = a + b + (unsigned)ints[i]; a = b; b = next; } // fibonacci: nothing
    sink = a;
}
CASE compact(int n) {
    for (int i = 0, kept = 0; i < n; i++) if (ramp[i] > n / 2) others[kept++] = ramp[i]; // compact: nothing
}
CASE row(int n, int *to) {
    for (int i = 0; i < n; i++) to[i] += 3; // short_rows: nothing
}
CASE short_rows(int n) {
    for (int i = 0; i + 6 < n; i += 6) row(6, others + i);
}

#define ROW(name) {#name, name}
static const struct {
    const char *name;
    void (*run)(int n);
} cases[] = {ROW(scale), ROW(alias), ROW(search), ROW(maximum), ROW(hash), ROW(filter), ROW(walk),
             ROW(histogram), ROW(reciprocal), ROW(quotients), ROW(roots), ROW(atomic), ROW(prefix_sum),
             ROW(overlap), ROW(look_up), ROW(fibonacci), ROW(crc), ROW(short_rows), ROW(fence), ROW(x87),
             ROW(gather), ROW(masked), ROW(clear), ROW(list_search), ROW(threshold), ROW(checked), ROW(calling),
             ROW(hash_by_calls), ROW(hash_with_if), ROW(compact), ROW(reloaded)};
// clang-format on

int main(int argc, char **argv) {
    for (int i = 0; i < COUNT; i++) {
        floats[i] = (float)(ints[i] = 1 + rand() % (COUNT - 1));
        nodes[i].key = ramp[i] = i;
        nodes[i].next = i + 1 < COUNT ? &nodes[i + 1] : NULL;
    }
    memset(bytes, argc, COUNT);
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
        for (int pass = 0; pass < PASSES && !strcmp(argv[1], cases[i].name); pass++)
            cases[i].run(COUNT);
    float_sink = results[argc] + doubles[argc] + others[argc];
    return 0;
}
