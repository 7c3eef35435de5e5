// Threads that share memory in ways whose misses can be counted on paper.
//
//     shared_lines turns WAIT DISTANCE TURNS   two threads take turns to add to a counter each
//     shared_lines race OPERATION DISTANCE N   they do that N times, at the same time
//     shared_lines pass KIB TURNS              one writes an array and the other reads it, in turn
//     shared_lines lend KIB TURNS              one writes a new part, the other writes it, and the
//     first again
//     shared_lines map KIB TURNS               each in turn maps an array, writes it and unmaps it
//
// DISTANCE is the bytes between the two counters. WAIT is how a thread waits for its turn.
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { LINE_BYTES = 64, PAGE_BYTES = 4096, ARRAY_BYTES = 16 << 20, ADDS_PER_LOOK = 4096 };

static _Alignas(PAGE_BYTES) volatile long counters[PAGE_BYTES / sizeof(long)];
static _Alignas(PAGE_BYTES) volatile char array[ARRAY_BYTES];

// Whatever the threads wait on has lines of its own.
static struct {
    _Alignas(LINE_BYTES) _Atomic long turn;
    struct {
        _Alignas(LINE_BYTES) sem_t semaphore;
        _Alignas(LINE_BYTES) int pipe[2];
    } of[2];
    _Alignas(LINE_BYTES) pthread_barrier_t barrier;
    _Alignas(LINE_BYTES) char way; // the first letter of WAIT or OPERATION, in upper case for pause
    long distance, rounds, size_bytes;
} shared;

static void await_turn(long own) {
    char byte;
    if (shared.way == 's') sem_wait(&shared.of[own].semaphore);
    if (shared.way == 'p' && read(shared.of[own].pipe[0], &byte, 1) != 1) abort();
    while (shared.way == 'y' && shared.turn != own) sched_yield();
#ifdef __x86_64__
    while (shared.way == 'P' && shared.turn != own) __builtin_ia32_pause();
#endif
}

static void give_turn(long other) {
    if (shared.way == 's')
        sem_post(&shared.of[other].semaphore);
    else if (shared.way != 'p')
        atomic_store_explicit(&shared.turn, other, memory_order_release);
    else if (write(shared.of[other].pipe[1], "", 1) != 1)
        abort();
}

static volatile long *counter_of(long own) {
    return counters + own * shared.distance / (long)sizeof(long);
}

__attribute__((noinline)) static void add_one(volatile long *counter) {
    ++*counter;
}

static void *take_turns(void *number) {
    const long own = (long)number;
    for (long i = 0; i < shared.rounds; i++) {
        await_turn(own);
        add_one(counter_of(own));
        give_turn(1 - own);
    }
    return NULL;
}

static void *race(void *number) {
    volatile long *counter = counter_of((long)number);
    const long rounds = shared.rounds;
    pthread_barrier_wait(&shared.barrier);
    if (shared.way == 'd') // delayed by a long time alone
        for (volatile long i = 0; i < rounds; i++) continue;
    if (shared.way == 'a')
        for (long i = 0; i < rounds; i++) __atomic_fetch_add(counter, 1, __ATOMIC_RELAXED);
    else if (shared.way == 'l')
        for (long i = 0; i < rounds; i++) {
            if (i % ADDS_PER_LOOK == 0) poll(NULL, 0, 0);
            __atomic_fetch_add(counter, 1, __ATOMIC_RELAXED);
        }
    else
        for (long i = 0; i < rounds; i++) ++*counter;
    return NULL;
}

__attribute__((noinline)) static void read_array(void) {
    for (long i = 0, end = shared.size_bytes; i < end; i += LINE_BYTES) (void)array[i];
}

__attribute__((noinline)) static void write_array(void) {
    for (long i = 0, end = shared.size_bytes; i < end; i += LINE_BYTES) array[i] = 1;
}

static void *pass_array(void *number) {
    for (long i = 0; i < shared.rounds; i++) {
        if (!number) write_array();
        pthread_barrier_wait(&shared.barrier);
        if (number) read_array();
        pthread_barrier_wait(&shared.barrier);
    }
    return NULL;
}

static void *lend_parts(void *number) {
    const long size_bytes = shared.size_bytes;
    for (long i = 0; i < 3 * shared.rounds; i++) {
        volatile char *part = array + i / 3 * size_bytes;
        if (i % 3 % 2 == (long)number)
            for (long offset = 0; offset < size_bytes; offset += LINE_BYTES) part[offset] = 1;
        pthread_barrier_wait(&shared.barrier);
    }
    return NULL;
}

static void *map_arrays(void *number) {
    const size_t size_bytes = (size_t)shared.size_bytes;
    for (long i = 0; i < shared.rounds; i++) {
        if (i % 2 == (long)number) {
            char *own =
                mmap(NULL, size_bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
            for (size_t offset = 0; offset < size_bytes; offset += LINE_BYTES) own[offset] = 1;
            munmap(own, size_bytes);
        }
        pthread_barrier_wait(&shared.barrier);
    }
    return NULL;
}

static void run_pair(void *(*work)(void *)) {
    pthread_t other;
    pthread_create(&other, NULL, work, (void *)1);
    work(NULL);
    pthread_join(other, NULL);
}

int main(int argc, char **argv) {
    if (argc < 4) return 2;
    pthread_barrier_init(&shared.barrier, NULL, 2);
    shared.rounds = strtol(argv[argc - 1], NULL, 10);
    if (strcmp(argv[1], "pass") == 0 || strcmp(argv[1], "lend") == 0 ||
        strcmp(argv[1], "map") == 0) {
        shared.size_bytes = strtol(argv[2], NULL, 10) << 10;
        run_pair(argv[1][0] == 'p' ? pass_array : argv[1][0] == 'l' ? lend_parts : map_arrays);
    } else {
        shared.way = strcmp(argv[2], "pause") == 0 ? 'P' : argv[2][0];
        shared.distance = strtol(argv[3], NULL, 10);
        for (int i = 0; i < 2; i++)
            if (sem_init(&shared.of[i].semaphore, 0, 0) || pipe(shared.of[i].pipe)) return 1;
        give_turn(0);
        run_pair(strcmp(argv[1], "race") == 0 ? race : take_turns);
    }
    return 0;
}
