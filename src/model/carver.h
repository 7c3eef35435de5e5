// Lays many tables out in one allocation, which a core maps lazily and frees in one go.
//
// A function that takes a Carver is called twice, with the same arguments. The first time the
// Carver has no memory and only adds up sizes, and carve() returns NULL. The second time it has
// that much zeroed memory.
#pragma once

#include <stdbool.h>
#include <stddef.h>

// Of the processor that runs the simulation, as against the one that is simulated.
enum { HOST_LINE_BYTES = 64 };

typedef struct {
    char *memory; // NULL while it only measures
    size_t used_bytes;
} Carver;

static inline bool carver_only_measures(const Carver *carver) {
    return !carver->memory;
}

// Each piece starts on a line of the host's cache.
static inline void *carve(Carver *carver, size_t count, size_t size_bytes) {
    size_t start = carver->used_bytes;
    size_t lines = (count * size_bytes + HOST_LINE_BYTES - 1) / HOST_LINE_BYTES;
    carver->used_bytes += lines * HOST_LINE_BYTES;
    return carver_only_measures(carver) ? NULL : carver->memory + start;
}
