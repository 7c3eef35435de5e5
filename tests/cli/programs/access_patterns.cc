// Slow code as people write it, unlike the examples. Usage: access_patterns CASE
// A comment `CASE: KIND` marks the line that the first finding should name; `CASE: nothing` marks a
// case that should have no finding.
#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <memory>
#include <thread>
#include <vector>

// clang-format off
static uint64_t state = 1;
static unsigned next_random() {
    state = state * 6364136223846793005U + 1442695040888963407U;
    return unsigned(state >> 33);
}

template <typename T> static T *zeros(size_t count) {
    return static_cast<T *>(calloc(count, sizeof(T)));
}

static void keep(const void *memory) {
    __asm__ volatile("" : : "r"(memory) : "memory");
}

static long transpose() {
    const int n = 1300;
    double *from = zeros<double>(n * n), *to = zeros<double>(n * n);
    for (int round = 0; round < 2; round++, keep(to), keep(from))
        for (int i = 0; i < n; i++)
            for (int j = 0; j < n; j++) to[j * n + i] = from[i * n + j]; // transpose: strided-access
    return long(to[5]);
}

static long power_of_two_columns() {
    const int n = 2048;
    int *a = zeros<int>(n * n);
    keep(a);
    long sum = 0;
    for (int j = 0; j < n; j++)
        for (int i = 0; i < n; i++) sum += a[i * n + j] ^ j; // power_of_two_columns: strided-access
    return sum;
}

static long rows_by_pointer() {
    const int n = 1200;
    float **rows = zeros<float *>(n);
    for (int i = 0; i < n; i++) rows[i] = zeros<float>(n);
    for (int round = 0; round < 2; round++, keep(rows))
        for (int j = 0; j < n; j++)
            for (int i = 0; i < n; i++) rows[i][j] += 1; // rows_by_pointer: strided-access
    return long(rows[1][1]);
}

static long many_arrays() {
    const int arrays = 24, n = 4096;
    int *a = zeros<int>(arrays * n);
    long sum = 0;
    for (int round = 0; round < 30; round++, keep(a))
        for (int i = 0; i < n; i++)
            for (int k = 0; k < arrays; k++) sum += a[k * n + i] * k; // many_arrays: cache-conflict
    return sum;
}

static long particles() {
    struct Particle { double x, colour[9], speed, name[5]; };
    const int n = 400000;
    Particle *p = zeros<Particle>(n);
    for (int round = 0; round < 6; round++, keep(p))
        for (int i = 0; i < n; i++) p[i].x += p[i].speed; // particles: low-line-use
    return long(p[1].x);
}

static long tree_search() {
    struct Node { Node *child[2]; unsigned key; char payload[40]; };
    const int n = 1 << 17;
    Node *nodes = zeros<Node>(n);
    std::vector<int> place(n);
    for (int i = 0; i < n; i++) { unsigned other = next_random() % (i + 1); place[i] = place[other]; place[other] = i; }
    for (int i = 1; i < n / 2; i++)
        for (int side = 0; side < 2; side++) nodes[place[i]].child[side] = &nodes[place[2 * i + side]];
    long sum = 0;
    const Node *root = &nodes[place[1]];
    for (int i = 0; i < 400000; i++) {
        unsigned path = next_random() + unsigned(sum);
        for (const Node *node = root; node; path >>= 1) { sum += node->key; node = node->child[path & 1]; } // tree_search: pointer-chasing
    }
    return sum;
}

static long index_cycle() {
    const unsigned n = 1 << 20;
    unsigned *next = zeros<unsigned>(n), at = 0;
    for (unsigned i = 0; i < n; i++) next[i] = (i * 1664525U + 1013904223U) % n;
    for (int i = 0; i < 2000000; i++) at = next[at]; // index_cycle: pointer-chasing
    return at;
}

static long huge_table() {
    const size_t n = size_t(1) << 25;
    long *table = zeros<long>(n), sum = 0;
    keep(table);
    for (int i = 0; i < 2000000; i++) sum += table[next_random() % n]; // huge_table: tlb-thrashing
    return sum;
}

static long one_word_a_page() {
    const int pages = 16384;
    char *memory = zeros<char>(size_t(pages) * 4096);
    long sum = 0;
    for (int round = 0; round < 100; round++, keep(memory))
        for (long page = 0; page < pages; page++) sum += memory[page * 4096]; // one_word_a_page: tlb-thrashing
    return sum;
}

static long many_passes() {
    const int n = 6 << 20;
    long *a = zeros<long>(n), sum = 0;
    for (int round = 0; round < 8; round++, keep(a))
        for (int i = 0; i < n; i += 4) sum += a[i] + a[i + 1] + a[i + 2] + a[i + 3]; // many_passes: working-set
    return sum;
}

static long plain_counters() {
    static struct { volatile long count; } counters[4];
    std::vector<std::thread> threads;
    for (auto &counter : counters)
        threads.emplace_back([&counter] {
            for (int i = 0; i < 5000000; i++) counter.count = counter.count + 1; // plain_counters: false-sharing
        });
    for (auto &thread : threads) thread.join();
    return counters[0].count;
}

static long one_after_another() { // one_after_another: nothing
    static volatile long counters[4];
    for (auto &counter : counters)
        std::thread([&counter] { for (int i = 0; i < 2000000; i++) counter = counter + 1; }).join();
    return counters[0];
}

static long one_shared_counter() {
    static long counter;
    auto count = [] { for (int i = 0; i < 2000000; i++) __atomic_fetch_add(&counter, 1, __ATOMIC_RELAXED); }; // one_shared_counter: true-sharing
    std::thread first(count), second(count);
    first.join();
    second.join();
    return counter;
}

static long two_conditions() {
    static volatile long hits;
    for (int i = 0; i < 1000000; i++) {
        unsigned x = next_random();
        if (x & 64 && x % 7 < 4) hits = hits + 1; // two_conditions: unpredictable-branch
    }
    return hits;
}

struct Animal { virtual ~Animal() = default; virtual int legs() const = 0; };
template <int count> struct Legged : Animal { int legs() const override { return count; } };

static long virtual_calls() {
    static Legged<2> bird; static Legged<4> dog; static Legged<6> ant; static Legged<8> spider;
    const Animal *kinds[] = {&bird, &dog, &ant, &spider};
    keep(kinds);
    long legs = 0;
    for (int i = 0; i < 1000000; i++) legs += kinds[next_random() % 4]->legs(); // virtual_calls: unpredictable-indirect
    return legs;
}

static __attribute__((noinline)) void classify(int code, volatile long *seen) {
    if (code == 100) seen[0] = 1; // late_case: branch-layout
    else if (code == 1201) seen[1] = 3;
    else if (code == 2302) seen[2] = 4;
    else if (code == 3404) seen[3] = 9;
    else if (code == 4500) seen[4] = 2;
    else if (code == 5503) seen[5] = 8;
    else if (code == 6101) seen[6] = 6;
    else if (code == 7301) seen[7] = 5;
    else if (code == 8401) seen[8] = 7;
    else seen[9] = 0;
}

static long late_case() {
    static volatile long seen[10];
    static volatile int code = 200;
    for (int i = 0; i < 2000000; i++) classify(code, seen);
    return seen[9];
}

static long small_matrices() { // small_matrices: nothing
    const int n = 32;
    static double a[n][n], b[n][n], c[n][n];
    for (int round = 0; round < 100; round++, keep(a), keep(b), keep(c))
        for (int i = 0; i < n; i++)
            for (int k = 0; k < n; k++)
                for (int j = 0; j < n; j++) c[i][j] += a[i][k] * b[k][j];
    return long(c[1][1]);
}

static long one_pass() { // one_pass: nothing
    const int n = 4 << 20;
    int *a = zeros<int>(n);
    for (int i = 0; i < n; i++) a[i] = i * 3;
    keep(a);
    long sum = 0;
    for (int i = 0; i < n; i++) sum += a[i];
    return sum;
}

static long running_maximum() { // running_maximum: nothing
    static unsigned values[4000];
    for (unsigned &value : values) value = next_random();
    volatile unsigned most = 0;
    for (int round = 0; round < 1000; round++)
        for (unsigned value : values)
            if (value > most) most = value;
    return most;
}

#define CASE(name) {#name, name}
static const struct { const char *name; long (*run)(); } cases[] = {
    CASE(transpose), CASE(power_of_two_columns), CASE(rows_by_pointer), CASE(many_arrays),
    CASE(particles), CASE(tree_search), CASE(index_cycle), CASE(huge_table), CASE(one_word_a_page),
    CASE(many_passes), CASE(plain_counters), CASE(one_after_another), CASE(one_shared_counter),
    CASE(two_conditions), CASE(virtual_calls), CASE(late_case), CASE(small_matrices), CASE(one_pass),
    CASE(running_maximum),
};
// clang-format on

int main(int argc, char **argv) {
    for (const auto &each : cases)
        if (argc == 2 && strcmp(argv[1], each.name) == 0) return printf("%ld\n", each.run()) < 0;
    return 2;
}
