// A pool of threads that each work once, and then wait for all the others.
//     thread_pool THREADS STEPS one|all
// With `one` they work in turn. With `all` they start together.
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { LINE_BYTES = 64, BUFFER_BYTES = 8192 };

static pthread_barrier_t barrier;
static pthread_mutex_t turn = PTHREAD_MUTEX_INITIALIZER;
static long steps;
static int takes_turns;

static void *work(void *sum) {
    volatile unsigned char buffer[BUFFER_BYTES] = {0};
    if (takes_turns)
        pthread_mutex_lock(&turn);
    else
        pthread_barrier_wait(&barrier);
    for (long i = 0; i < steps; i++) buffer[i * LINE_BYTES & (BUFFER_BYTES - 1)]++;
    *(long *)sum = buffer[0];
    if (takes_turns) pthread_mutex_unlock(&turn);
    pthread_barrier_wait(&barrier);
    return NULL;
}

int main(int argc, char **argv) {
    if (argc != 4) return 2;
    const unsigned count = (unsigned)atol(argv[1]);
    steps = atol(argv[2]);
    takes_turns = strcmp(argv[3], "one") == 0;
    struct {
        pthread_t thread;
        long sum;
    } *workers = calloc(count, sizeof *workers);
    pthread_barrier_init(&barrier, NULL, count);
    for (unsigned i = 0; i < count; i++)
        if (pthread_create(&workers[i].thread, NULL, work, &workers[i].sum) != 0) abort();
    long sum = 0;
    for (unsigned i = 0; i < count; i++) {
        pthread_join(workers[i].thread, NULL);
        sum += workers[i].sum;
    }
    printf("%ld\n", sum);
    free(workers);
    return 0;
}
