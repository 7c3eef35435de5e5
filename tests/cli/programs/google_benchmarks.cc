// One benchmark for each way of using Google Benchmark. $ROUNDS says how much an iteration does.
#include <benchmark/benchmark.h>

#include <cstdlib>
#include <thread>
#include <vector>

static const long rounds = std::atol(std::getenv("ROUNDS"));

// Each round is two instructions.
extern "C" __attribute__((noinline)) void spin(long count) {
    __asm__ volatile("1: dec %0; jnz 1b" : "+r"(count));
}

static void Plain(benchmark::State &state) {
    spin(300000);
    for (auto _ : state) spin(rounds);
    spin(300000);
}
BENCHMARK(Plain);
BENCHMARK(Plain)->Name("Counted")->Iterations(1000);
BENCHMARK(Plain)->Name("Repeated")->Repetitions(3)->MinTime(100);
BENCHMARK(Plain)->Name("Threaded")->Threads(2);

template <typename Count> void Scaled(benchmark::State &state) {
    const Count count = state.range(0) * rounds;
    while (state.KeepRunning()) spin(count);
}
BENCHMARK_TEMPLATE(Scaled, long)->Arg(2)->Arg(400);

static void Paused(benchmark::State &state) {
    for (auto _ : state) {
        state.PauseTiming();
        spin(5000);
        state.ResumeTiming();
        spin(rounds);
    }
}
BENCHMARK(Paused);

static void Batched(benchmark::State &state) {
    while (state.KeepRunningBatch(300)) spin(300 * rounds);
}
BENCHMARK(Batched);

static void Lazy(benchmark::State &state) {
    static bool is_ready;
    for (auto _ : state) {
        if (!is_ready) spin(1000000);
        is_ready = true;
        spin(rounds);
    }
}
BENCHMARK(Lazy);

// The first thousand iterations do only half of the mean work.
static void Periodic(benchmark::State &state) {
    long done = 0;
    for (auto _ : state) spin(++done % 1024 ? rounds / 2 : rounds / 2 * 1025);
}
BENCHMARK(Periodic);

static void Delegated(benchmark::State &state) {
    for (auto _ : state) std::thread(spin, 100 * rounds).join();
}
BENCHMARK(Delegated)->UseRealTime();

// One instruction, which takes as long to simulate as many thousands.
static void Filled(benchmark::State &state) {
    std::vector<char> bytes(1 << 20);
    for (auto _ : state) {
        void *start = bytes.data();
        size_t count = bytes.size();
        __asm__ volatile("rep stosb" : "+D"(start), "+c"(count) : "a"(0) : "memory");
    }
}
BENCHMARK(Filled);

struct Table : benchmark::Fixture {
    void SetUp(const benchmark::State &) override {
        spin(300000);
    }
};
BENCHMARK_F(Table, Find)(benchmark::State &state) {
    for (auto _ : state) spin(rounds);
}

static void Broken(benchmark::State &state) {
    if (rounds % 2) state.SkipWithError("an odd number");
    for (auto _ : state) spin(1000);
}
BENCHMARK(Broken);

BENCHMARK_MAIN();
