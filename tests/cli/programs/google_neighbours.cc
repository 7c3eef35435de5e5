// The first benchmark leaves the heap and the branch predictor in a state that $WAY chooses. The
// others are the same in every way.
#include <benchmark/benchmark.h>

#include <cstdlib>
#include <list>
#include <map>
#include <vector>

static const int way = std::atoi(std::getenv("WAY"));
static std::vector<long> made_by_first;

static void leave_holes() {
    std::map<unsigned, std::vector<char>> *kept = new std::map<unsigned, std::vector<char>>;
    for (unsigned i = 0; i < 3000; i++) (*kept)[i * 7919 % 3001].resize(1 + i * 31 % 200);
    for (unsigned i = 0; i < 2000; i++) kept->erase(i * 211 % 3001);
}

static void First(benchmark::State &state) {
    made_by_first.assign(1, 1);
    if (way == 1) leave_holes();
    // After a block like this is freed, glibc no longer gives free memory back to the kernel.
    if (way == 2) benchmark::DoNotOptimize(std::vector<char>(1 << 20).data());
    for (auto _ : state) benchmark::ClobberMemory();
}
BENCHMARK(First)->Iterations(1);

static void Walk(benchmark::State &state) {
    if (made_by_first.empty()) state.SkipWithError("the first benchmark's data is gone");
    const std::list<long> numbers(2000, 1);
    for (auto _ : state)
        for (long number : numbers) benchmark::DoNotOptimize(number);
}
BENCHMARK(Walk)->Iterations(5);

static void Insert(benchmark::State &state) {
    for (auto _ : state) {
        std::map<int, int> numbers;
        for (int i = 0; i < 100; i++) numbers[i * 37 % 101] = i;
    }
}
BENCHMARK(Insert)->Iterations(200);

// Each iteration grows the heap by 640,000 bytes, and shrinks it again.
static void Regrow(benchmark::State &state) {
    for (auto _ : state) {
        char *blocks[40];
        for (char *&block : blocks) benchmark::DoNotOptimize(block = new char[16000]());
        for (char *block : blocks) delete[] block;
    }
}
BENCHMARK(Regrow)->Iterations(5);

BENCHMARK_MAIN();
