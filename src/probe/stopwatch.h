// Times short stretches of code, in nanoseconds or in cycles of the core's present clock.
#pragma once

#include <stdint.h>

// A monotonic time. GLib's has only microseconds.
int64_t stopwatch_now_ns(void);

// The processor time of this thread. Reading it takes a system call.
int64_t stopwatch_thread_ns(void);

typedef struct {
    double ghz;
    double reading_ns; // what it takes to read the time
} Stopwatch;

// Measures the core's clock, which takes about 0.1 ms. The clock changes with load and heat, so a
// stopwatch is good only for the timings that follow at once.
Stopwatch stopwatch_new(void);

// The cycles that have passed since a stopwatch_now_ns(); above 0.
double stopwatch_cycles_since(const Stopwatch *watch, int64_t start_ns);
