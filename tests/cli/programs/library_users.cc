// Programs that are slow inside libraries. Usage: library_users CASE
// A comment `CASE: KIND, WORDS` marks the line that the first finding should name, and words of its
// evidence or advice.
#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <cwchar>
#include <fcntl.h>
#include <fstream>
#include <map>
#include <mutex>
#include <stdexcept>
#include <string>
#include <unistd.h>
#include <vector>

// clang-format off
static unsigned next_random() {
    static unsigned long state = 1;
    state = state * 6364136223846793005U + 1442695040888963407U;
    return unsigned(state >> 33);
}

static void keep(const void *memory) {
    __asm__ volatile("" : : "r"(memory) : "memory");
}

static long tree() {
    std::map<unsigned, int> counts;
    for (int i = 0; i < 40000; i++) counts[next_random() % 2000]++; // tree: library-call, hash map
    return long(counts.size());
}

static long sorting() {
    static unsigned values[30000];
    for (unsigned &value : values) value = next_random();
    std::sort(values, values + 30000, [](unsigned a, unsigned b) { return a > b; }); // sorting: library-call, std::sort
    return values[0];
}

static int compare_slowly(const void *left, const void *right) {
    static volatile int noise;
    for (int i = 0; i < 40; i++)
        if (next_random() & 64) noise = i; // callback: unpredictable-branch, mispredicted
    return *(const int *)left - *(const int *)right;
}

static long callback() {
    static int values[1000];
    for (int &value : values) value = int(next_random() % 1000);
    qsort(values, 1000, sizeof *values, compare_slowly);
    return values[0];
}

static long angles() {
    double sum = 0;
    for (int i = 0; i < 100000; i++) sum += acos(next_random() % 1000 / 1000.0); // angles: library-call, acos: 100,00
    return long(sum);
}

static long strings() {
    for (int i = 0; i < 50000; i++) {
        std::string text(100, 'x'); // strings: allocation, 101 bytes
        keep(text.data());
    }
    return 0;
}

static long two_cures() {
    static void *kept[30000], *more[20000];
    for (int i = 0; i < 30000; i++) {
        kept[i] = malloc(40); // two_cures: allocation, : these blocks die young
        if (i < 20000) more[i] = malloc(40);
        if (i >= 20000) continue;
        void *brief = malloc(200);
        keep(brief);
        free(brief);
    }
    keep(kept), keep(more);
    return 0;
}

static long late_merging() {
    static void *blocks[100000];
    for (void *&block : blocks) block = malloc(24); // late_merging: allocation, allocates 100,000
    for (int i = 0; i < 100000; i++) free(blocks[i * 7919L % 100000]);
    keep(malloc(1 << 16));
    return 0;
}

static long wide_strings() {
    static wchar_t text[4001];
    for (int i = 0; i < 4000; i++) wcscat(text, L"x"); // wide_strings: library-call, pointer to the end
    return text[9];
}

static long exceptions() {
    long caught = 0;
    for (int i = 0; i < 1000; i++)
        try {
            throw 1; // exceptions: library-call, throwing exceptions
        } catch (int) { caught++; }
    return caught;
}

static long lonely_lock() {
    static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    for (int i = 0; i < 200000; i++) {
        pthread_mutex_lock(&mutex); // lonely_lock: library-call, locking and unlocking: 200,00
        pthread_mutex_unlock(&mutex);
    }
    return 0;
}

static long small_reads() {
    const int zeros = open("/dev/zero", O_RDONLY);
    char piece[3];
    long bytes = 0;
    for (int i = 0; i < 20000; i++) bytes += read(zeros, piece, sizeof piece); // small_reads: system-calls, about 3 bytes
    return bytes;
}

static long flushed_lines() {
    std::ofstream log("/dev/null");
    for (int i = 0; i < 20000; i++) log << "a line" << std::endl; // flushed_lines: system-calls, std::endl
    return 0;
}

static long large_blocks() {
    for (int i = 0; i < 4; i++) {
        char *block = static_cast<char *>(malloc(40 << 20));
        for (int at = 0; at < 10 << 20; at += 4096) block[at] = 1; // large_blocks: page-faults, mallopt
        keep(block);
        free(block);
    }
    return 0;
}

#define CASE(name) {#name, name}
static const struct { const char *name; long (*run)(); } cases[] = {
    CASE(tree), CASE(sorting), CASE(callback), CASE(angles), CASE(strings), CASE(exceptions),
    CASE(lonely_lock), CASE(small_reads), CASE(flushed_lines), CASE(large_blocks),
    CASE(two_cures), CASE(late_merging), CASE(wide_strings),
};

int main(int argc, char **argv) {
    for (const auto &each : cases)
        if (argc == 2 && strcmp(argv[1], each.name) == 0) return printf("%ld\n", each.run()) < 0;
    return 2;
}
