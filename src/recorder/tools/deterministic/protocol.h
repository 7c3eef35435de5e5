// The settings and the message of the tool behind --deterministic.
#pragma once

#include <stdint.h>

#define DETERMINISTIC_TOOL_NAME "deterministic"

// The other rates show whether a program fits its work to the clock. clock.h says what they are.
typedef enum { CLOCK_RATE_USUAL, CLOCK_RATE_FAST, CLOCK_RATE_SLOW } ClockRate;

typedef struct {
    uint32_t clock_rate; // ClockRate
    uint32_t cpu_count;  // that the program sees; 0 means 1
} DeterministicSettings;

enum { DETERMINISTIC_MAX_CPUS = 1024 }; // as in a cpu_set_t

// It takes two readings to measure a time. One alone is a date, or a seed.
enum { CLOCK_USES_TO_MEASURE = 2 };

// Each program sends this for the first CLOCK_USES_TO_MEASURE readings of a clock. A timer counts
// as all of them.
typedef struct {
    uint64_t unused;
} ClockUseMessage;
