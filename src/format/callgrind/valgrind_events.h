// Valgrind's names for the events that it shares with the simulator.
#pragma once

#include <stddef.h>

typedef struct {
    const char *valgrind, *ours;
} ValgrindEvent;

// In the order of Cachegrind's files, ending with NULLs.
extern const ValgrindEvent valgrind_events[];

// Valgrind's name for an event that is given by either; or NULL.
const char *valgrind_event_name(const char *name);
