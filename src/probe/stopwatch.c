#include "probe/stopwatch.h"

#include "probe/timed_loops.h"

#include <math.h>
#include <time.h>

static int64_t read_ns(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * 1000000000 + now.tv_nsec;
}

int64_t stopwatch_now_ns(void) {
    return read_ns(CLOCK_MONOTONIC);
}

int64_t stopwatch_thread_ns(void) {
    return read_ns(CLOCK_THREAD_CPUTIME_ID);
}

static double ns_since(const Stopwatch *watch, int64_t start_ns) {
    return fmax((double)(stopwatch_now_ns() - start_ns) - watch->reading_ns, 1);
}

// An interrupt can only add time, so the quickest of a few tries counts.
Stopwatch stopwatch_new(void) {
    enum { TRIES = 3, ITERATIONS = 1000, CYCLES = ITERATIONS * LOOP_CHAIN_LENGTH };
    Stopwatch watch = {.reading_ns = INFINITY};
    for (int i = 0; i < TRIES; i++) {
        int64_t start_ns = stopwatch_now_ns();
        watch.reading_ns = fmin(watch.reading_ns, (double)(stopwatch_now_ns() - start_ns));
    }
    for (int i = 0; i < TRIES; i++) {
        int64_t start_ns = stopwatch_now_ns();
        loop_add_chain(ITERATIONS);
        watch.ghz = fmax(watch.ghz, CYCLES / ns_since(&watch, start_ns));
    }
    return watch;
}

double stopwatch_cycles_since(const Stopwatch *watch, int64_t start_ns) {
    return ns_since(watch, start_ns) * watch->ghz;
}
