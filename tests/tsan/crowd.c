// A program that gives all of the host's threads work at once. Its threads share code, cache lines,
// heap blocks and a region, and meanwhile some fork, exec, map memory and leak.
#include <misscope.h>

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum { THREADS = 4, ROUNDS = 3, BLOCK_BYTES = 1 << 16, PASSES = 2, LINE_BYTES = 64 };

static char *program;
static volatile long neighbours[THREADS]; // all on one cache line
static char *handed_on;

__attribute__((noinline)) static void walk(volatile char *block, long number) {
    for (int pass = 0; pass < PASSES; pass++)
        for (int at = 0; at < BLOCK_BYTES; at += LINE_BYTES) neighbours[number] += block[at]++;
}

static void work(long number) {
    misscope_begin("work");
    char *block = calloc(1, BLOCK_BYTES);
    walk(block, number);
    free(__atomic_exchange_n(&handed_on, block, __ATOMIC_SEQ_CST));
    char *mapped =
        mmap(NULL, BLOCK_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    walk(mapped, number);
    munmap(mapped, BLOCK_BYTES);
    misscope_end("work");
}

static void run_child(long number) {
    pid_t child = fork();
    if (!child) {
        work(number);
        if (number % 2) execl(program, program, "after-exec", NULL);
        _exit(0);
    }
    waitpid(child, NULL, 0);
}

static void *run_thread(void *number) {
    for (int round = 0; round < ROUNDS; round++) {
        work((long)number);
        if (round == 1) run_child((long)number);
    }
    return malloc(10); // which nobody frees
}

int main(int argc, char **argv) {
    program = argv[0];
    work(0);
    if (argc > 1) return 0;
    pthread_t threads[THREADS];
    for (long i = 0; i < THREADS; i++) pthread_create(&threads[i], NULL, run_thread, (void *)i);
    for (long i = 0; i < THREADS; i++) pthread_join(threads[i], NULL);
    puts("done");
    return 0;
}
