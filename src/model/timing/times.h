// The pipeline's times, in cycles from the start of a window.
//
// Every time is kept for four machines at once, in the lanes of a vector. The differences between
// the first three split the cycles into their causes.
#pragma once

#include <stdint.h>

typedef float Times __attribute__((vector_size(16)));

enum {
    IDEAL,       // nothing misses or is mispredicted
    MISPREDICTS, // branches are mispredicted
    REAL,        // and accesses miss
    // The real machine's wrong path, which mostly joins the right one, and starts its misses early.
    AHEAD,
    MACHINES,
};

static inline Times later(Times a, Times b) {
    Times result;
    for (int i = 0; i < MACHINES; i++) result[i] = a[i] > b[i] ? a[i] : b[i];
    return result;
}

static inline Times earlier(Times a, Times b) {
    Times result;
    for (int i = 0; i < MACHINES; i++) result[i] = a[i] < b[i] ? a[i] : b[i];
    return result;
}

// A time that only the machines with misses know of.
static inline Times if_missing(float time) {
    return (Times){0, 0, time, time};
}

static inline float in_cycles(uint32_t hundredths) {
    return (float)hundredths / 100;
}

// Instructions are numbered through all windows, with a gap between windows. So whatever an earlier
// window has left in a table is plainly old, and no table needs clearing. 0 is long ago.
typedef uint64_t Serial;

// The contents of a register, or of memory.
typedef struct {
    Times ready;
    Serial last_miss; // the latest that it was computed from, of those that were not prefetched
} TimedValue;

// Assigning the struct would copy `last_miss` with its padding as one vector. If it has just been
// stored as a word, the host cannot forward that, and stalls.
static inline void timed_value_set(TimedValue *to, const TimedValue *from) {
    to->ready = from->ready;
    to->last_miss = from->last_miss;
}
