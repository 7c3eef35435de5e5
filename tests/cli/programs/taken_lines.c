// Two threads take ROUNDS turns each, in an order that two pipes fix. In each turn a thread
// increments a word of every line below, which the other has written since its last turn.
#include <misscope.h>
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

enum { ROUNDS = 200, LINE_BYTES = 64 };

static _Alignas(LINE_BYTES) struct {
    char before[2 * LINE_BYTES];
    volatile long words[8];
} apart;
static _Alignas(LINE_BYTES) volatile long together[8];
static struct {
    char before[LINE_BYTES + 16];
    volatile int words[2];
} * on_heap;
static int pipes[2][2];

static __attribute__((noinline)) void take_turn(long own) {
    apart.words[own]++;                                    // apart
    __atomic_fetch_add(&together[1], 1, __ATOMIC_RELAXED); // together
    misscope_begin("heap");
    on_heap->words[own]++; // on the heap
    misscope_end("heap");
}

static void *play(void *number) {
    const long own = (long)number;
    for (int round = 0; round < ROUNDS; round++) {
        char token;
        if (read(pipes[own][0], &token, 1) != 1) abort();
        take_turn(own);
        if (write(pipes[!own][1], &token, 1) != 1) abort();
    }
    return NULL;
}

int main(void) {
    on_heap = aligned_alloc(LINE_BYTES, 4 * LINE_BYTES); // allocated
    if (pipe(pipes[0]) || pipe(pipes[1]) || write(pipes[0][1], "", 1) != 1) abort();
    pthread_t other;
    pthread_create(&other, NULL, play, (void *)1);
    play(NULL);
    return pthread_join(other, NULL);
}
