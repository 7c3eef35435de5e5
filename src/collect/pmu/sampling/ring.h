// The memory through which the kernel hands over one CPU's records, and for SPE the AUX
// buffer beside it, which the processor writes itself.
#pragma once

#include "format/perf/stream.h"

typedef struct {
    int cpu;
    struct perf_event_mmap_page *control; // the records follow it
    size_t size_bytes;                    // with the control page
    bool has_aux;
    uint8_t *aux;
    size_t aux_bytes;
    GArray *writers; // the descriptors that write here, as int; they stay the caller's
    guint hung_up;   // how many of them, from the first on, watch threads that have ended
} SampleRing;

// With no writers, and not yet mapped.
SampleRing *ring_new(int cpu, bool has_aux);
void ring_free(SampleRing *ring);

// In pages, and powers of two.
typedef struct {
    unsigned pages;       // of a ring with no AUX buffer; the others have few records
    unsigned aux_pages;   // 0 if there is no such buffer
    unsigned least_pages; // to which `pages` may shrink; 0 if neither size may
} RingSizes;

// Maps all the SampleRings, and leads their writers into them. The memory that a user may lock is
// one allowance for all CPUs, so where it is too small they all shrink alike.
bool rings_map(const GPtrArray *rings, RingSizes sizes, GError **error);

// A descriptor that becomes readable when the ring fills; or -1 once all its writers have hung up.
int ring_descriptor(const SampleRing *ring);

// Moves what the ring holds to the stream. Returns whether there was anything in the AUX buffer.
bool ring_read(SampleRing *ring, PerfStream *stream);
