// Three phases, whose counts follow from this text. Each calls sweep(), which makes one load from
// each of LINES cache lines: in `fill` and `drain` lines that the first level holds, and in `scan`
// lines that it does not.
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

enum { LINES = 64, LINE_BYTES = 64, CALLS = 10000, LARGE_LINES = 2048 };

static _Alignas(LINE_BYTES) volatile char memory[LARGE_LINES * LINE_BYTES];

__attribute__((noipa)) static void sweep(size_t first_line) {
    for (size_t line = 0; line < LINES; line++) (void)memory[(first_line + line) * LINE_BYTES];
}

__attribute__((noipa)) static void *fill(void *unused) {
    for (int call = 0; call < CALLS; call++) sweep(0);
    return unused;
}

__attribute__((noipa)) static void *scan(void *unused) {
    for (size_t call = 0; call < CALLS; call++) sweep(call * LINES % LARGE_LINES);
    return unused;
}

__attribute__((noipa)) static void *drain(void *unused) {
    for (int call = 0; call < 2 * CALLS; call++) sweep(0);
    return unused;
}

static void *(*const phases[])(void *) = {fill, scan, drain};
static long repeats = 1;

static void *repeat_phase(void *number) {
    for (long i = 0; i < repeats; i++) phases[(long)number](NULL);
    return NULL;
}

// With the argument `threads`, each phase has a thread of its own. A number after it repeats each.
int main(int argc, char **argv) {
    if (argc > 2) repeats = strtol(argv[2], NULL, 10);
    for (long i = 0; i < 3; i++) {
        pthread_t thread;
        if (argc < 2 || strcmp(argv[1], "threads") != 0)
            phases[i](NULL);
        else if (pthread_create(&thread, NULL, repeat_phase, (void *)i) ||
                 pthread_join(thread, NULL))
            abort();
    }
}
