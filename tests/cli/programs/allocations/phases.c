// Allocates amounts that are easy to add up. Each function is one site.
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define SITE __attribute__((noinline))

static void *volatile sink;
static void *kept[100];

static void *xmalloc(size_t size) {
    return sink = malloc(size);
}

SITE static void *pool_alloc(size_t size) {
    void *block = malloc(size);
    return sink = block;
}

SITE static void scratch(void) {
    for (int i = 0; i < 1000; i++) free(xmalloc(24)); // line: scratch
}

SITE static void fill_table(void) {
    for (int i = 0; i < 100; i++) kept[i] = pool_alloc(10000); // line: table
}

SITE static void grow(void) {
    void *block = NULL;
    for (size_t size = 1000; size <= 8000; size *= 2) sink = block = realloc(block, size);
    free(block);
}

SITE static void leak(void) {
    pool_alloc(500);
    sink = NULL;
}

static void pass_time(void) {
    for (volatile int i = 0; i < 20000; i++) continue;
}

static void *worker(void *unused) {
    for (int i = 0; i < 20; i++) scratch();
    return unused;
}

int main(int argc, char **argv) {
    const char *ending = argc > 1 ? argv[1] : "";
    scratch();
    fill_table();
    pass_time();
    for (int i = 0; i < 100; i++) free(kept[i]);
    grow();
    leak();
    pass_time();
    if (strcmp(ending, "threads") == 0) {
        pthread_t threads[4];
        for (int i = 0; i < 4; i++) pthread_create(&threads[i], NULL, worker, NULL);
        for (int i = 0; i < 4; i++) pthread_join(threads[i], NULL);
    }
    if (strcmp(ending, "fork") == 0 && fork() == 0) {
        scratch();
        execl("/absent", "absent", NULL);
        scratch();
        execl(argv[0], argv[0], NULL);
    }
    if (strcmp(ending, "abort") == 0) abort();
    if (strcmp(ending, "kill") == 0 && fork() == 0) raise(SIGKILL);
    wait(NULL);
}
