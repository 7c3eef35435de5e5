// Two threads, of which one busy-waits or only seems to: spin_waits MODE COUNT [sleeps]
// With the third argument, it prints how often the first thread has slept.
#include <atomic>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <ctime>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <unistd.h>

static long count;
static volatile int flag, lock = 1;
static std::atomic<bool> atomic_flag;
static pthread_spinlock_t spin_lock;
static volatile long sink, silent;
static long data[1024];

static void relax() {
    __builtin_ia32_pause();
}

// ---- Waits, which the second thread ends after COUNT milliseconds

static void release() {
    usleep((useconds_t)count * 1000);
    flag = 1;
    lock = 0;
    atomic_flag = true;
    pthread_spin_unlock(&spin_lock);
}

static void with_pause() {
    while (!flag) __builtin_ia32_pause();
}

static void with_yield() {
    while (!flag) sched_yield();
}

static void bare() {
    while (!flag) {
    }
}

static void bounded() {
    for (long i = 0; i < 1L << 40; i++)
        if (flag) break;
}

static void polling_several() {
    static volatile int *volatile const flags[] = {&flag, &flag, &flag, &flag};
    static volatile int flag_count = 4;
    for (bool all = false; !all;) {
        all = true;
        for (int i = 0; i < flag_count; i++)
            if (!*flags[i]) all = false;
    }
}

static void on_atomic() {
    while (!atomic_flag.load(std::memory_order_acquire)) {
    }
}

static void exchanging() {
    while (__atomic_exchange_n(&lock, 1, __ATOMIC_ACQUIRE)) {
    }
}

static void comparing() {
    while (!__sync_bool_compare_and_swap(&lock, 0, 1)) relax();
}

static void on_spin_lock() {
    pthread_spin_lock(&spin_lock);
}

static void trying_spin_lock() {
    while (pthread_spin_trylock(&spin_lock)) {
    }
}

// In the shape of pthread_spin_trylock() in newer versions of glibc.
extern "C" int is_taken(volatile int *lock);
asm(".pushsection .text; is_taken: mov $1, %ecx; xchg %ecx, (%rdi); test %ecx, %ecx; jne 1f;"
    "xor %eax, %eax; ret; 1: mov $16, %eax; ret; .popsection");

static void trying_with_two_returns() {
    while (is_taken(&lock)) {
    }
}

static void with_growing_delay() {
    for (int delay = 1; !flag; delay = delay < 64 ? 2 * delay : delay) {
        for (int i = 0; i < delay; i++) relax();
        sched_yield();
    }
}

static void with_clock_and_silent_store() {
    for (timespec now; !flag; relax()) {
        clock_gettime(CLOCK_MONOTONIC, &now);
        silent = 0;
    }
}

// ---- Loops of COUNT rounds, whose instructions can be counted on paper

// Three instructions a round.
static void counted_pauses() {
    long left = count;
    __asm__ volatile("1: pause; dec %0; jnz 1b" : "+r"(left) : : "cc");
}

// Four instructions a round.
static void counted_rereads() {
    long left = count;
    __asm__ volatile("1: cmpl $0, %1; jne 2f; dec %0; jnz 1b; 2:" : "+r"(left) : "m"(flag) : "cc");
}

static void counted_pauses_with_signals() {
    signal(SIGALRM, [](int) {});
    const itimerval often = {{0, 500}, {0, 500}};
    setitimer(ITIMER_REAL, &often, nullptr);
    counted_pauses();
}

// ---- Work of COUNT rounds

static void summing() {
    long sum = 0;
    for (long i = 0; i < count && !flag; i++) sum += silent;
    sink = sum;
}

static void hashing() {
    uint64_t hash = 1;
    for (long i = 0; i < count && !flag; i++) hash = hash * 6364136223846793005 + 1;
    sink = (long)hash;
}

static void walking() {
    static void *volatile node = (void *)&node;
    void *volatile *at = &node;
    for (long i = 0; i < count && at; i++) at = (void *volatile *)*at;
}

static void scanning() {
    const volatile char *text = (char *)calloc((size_t)count + 1, 1);
    ((volatile char *)text)[count] = 1;
    while (!*text) text++;
}

// Optimised code uses rbp for any pointer, and not only for its frame.
static void scanning_back_with_rbp() {
    data[0] = 1;
    long *end = data + count;
    __asm__ volatile("xchg %0, %%rbp; 1: sub $8, %%rbp; cmpq $0, (%%rbp); je 1b; mov %0, %%rbp"
                     : "+a"(end)
                     :
                     : "cc", "memory");
}

static void walking_with_rbp() {
    for (long i = 0; i < count; i++) data[i + 1] = (long)&data[i + 1];
    long *node = &data[count + 1];
    __asm__ volatile("xchg %0, %%rbp; 1: mov -8(%%rbp), %%rbp; test %%rbp, %%rbp; jnz 1b;"
                     "mov %0, %%rbp"
                     : "+a"(node)
                     :
                     : "cc", "memory");
}

static void summing_now_and_then() {
    long sum = 0;
    for (long i = 0, end = count; i < end && !flag; i++)
        if (__builtin_expect(i % 4 == 0, 0)) sum = sum * 31 + data[i];
    sink = sum;
}

static void searching() {
    for (long round = 0; round < count; round++)
        for (long i = 0; i < count % 7 + 20; i++)
            if (((volatile long *)data)[i]) return;
}

static void rarely_printing() {
    for (long i = 0; i < count; i++)
        if (__builtin_expect(flag, 0)) puts("verbose");
}

static void summing_with_pauses() {
    long sum = 0;
    for (long i = 0; i < count; i++) {
        sum += ((volatile long *)data)[i % 1024];
        __builtin_ia32_pause();
    }
    sink = sum;
}

static void hashing_with_yields() {
    uint64_t hash = 1;
    for (long i = 0; i < count; i++) {
        hash = hash * 6364136223846793005 + 1;
        sched_yield();
    }
    sink = (long)hash;
}

static __attribute__((noinline)) void yield_in_wrapper() {
    sched_yield();
    __asm__ volatile("");
}

static void summing_with_wrapped_yields() {
    long sum = 0;
    for (long i = 0; i < count; i++) {
        sum += ((volatile long *)data)[i % 1024];
        yield_in_wrapper();
    }
    sink = sum;
}

static void storing_with_pauses() {
    for (long i = 0; i < count; i++) {
        sink = i;
        relax();
    }
}

// ---- COUNT turns each, at variables on the first thread's stack

struct Table {
    volatile int turn;
    volatile long counter;
};
static Table *volatile shared_table;

static inline __attribute__((always_inline)) void take_turns(Table &table, int me) {
    for (long i = 0; i < count; i++) {
        while (table.turn != me) sched_yield();
        table.counter = table.counter + 1;
        table.turn = !me;
    }
}

static void first_player() {
    Table table = {};
    shared_table = &table;
    take_turns(table, 0);
    while (table.turn) sched_yield();
}

static void second_player() {
    while (!shared_table) sched_yield();
    take_turns(*shared_table, 1);
}

static void nothing() {}

static const struct Mode {
    const char *name;
    void (*first)(), (*second)();
} modes[] = {
    {"pause", with_pause, release},
    {"yield", with_yield, release},
    {"bare", bare, release},
    {"bounded", bounded, release},
    {"several", polling_several, release},
    {"atomic", on_atomic, release},
    {"exchange", exchanging, release},
    {"compare", comparing, release},
    {"spin-lock", on_spin_lock, release},
    {"try-lock", trying_spin_lock, release},
    {"two-returns", trying_with_two_returns, release},
    {"delay", with_growing_delay, release},
    {"clock", with_clock_and_silent_store, release},
    {"counted-pauses", counted_pauses, nothing},
    {"counted-rereads", counted_rereads, nothing},
    {"signals", counted_pauses_with_signals, nothing},
    {"alone", counted_pauses, nullptr},
    {"sum", summing, nothing},
    {"hash", hashing, nothing},
    {"walk", walking, nothing},
    {"scan", scanning, nothing},
    {"scan-rbp", scanning_back_with_rbp, nothing},
    {"walk-rbp", walking_with_rbp, nothing},
    {"sum-seldom", summing_now_and_then, nothing},
    {"search", searching, nothing},
    {"verbose", rarely_printing, nothing},
    {"sum-pause", summing_with_pauses, nothing},
    {"hash-yield", hashing_with_yields, nothing},
    {"sum-wrapper", summing_with_wrapped_yields, nothing},
    {"store-pause", storing_with_pauses, nothing},
    {"turns", first_player, second_player},
};

static void *run_second(void *mode) {
    ((const Mode *)mode)->second();
    return nullptr;
}

int main(int, char **argv) {
    count = atol(argv[2]);
    pthread_spin_init(&spin_lock, 0);
    pthread_spin_lock(&spin_lock);
    for (const Mode &mode : modes) {
        if (strcmp(mode.name, argv[1])) continue;
        pthread_t thread;
        if (mode.second) pthread_create(&thread, nullptr, run_second, (void *)&mode);
        mode.first();
        rusage usage;
        getrusage(RUSAGE_THREAD, &usage);
        if (argv[3]) printf("%ld\n", usage.ru_nvcsw);
        if (mode.second) pthread_join(thread, nullptr);
        return 0;
    }
    return 2;
}
