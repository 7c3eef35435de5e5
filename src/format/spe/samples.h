// Tallies the records of Arm SPE. A record says what one operation did, and becomes a sample of
// each event that this amounts to: an operation, a load, a miss and so on.
//
// A buffer is handed over long after its first record was written. So each record finds its thread
// as that was at the time: by its context packet, or by what the kernel said ran on its CPU.
#pragma once

#include "samples/system.h"

// Turns ticks of Arm's generic timer into the times of the kernel's records. The fields are those
// of perf_event_mmap_page, where the formula is.
typedef struct {
    uint64_t shift, multiplier, zero; // the multiplier is 0 if it is not known
    uint64_t wrap_start, wrap_mask;   // for a timer of less than 64 bits; else 0
} SpeClock;

// A piece of a CPU's or a thread's buffer, in whole records. One of the ids may be SAMPLE_NO_ID.
typedef struct {
    uint32_t cpu, tid;
    const uint8_t *bytes;
    size_t size_bytes;
} SpeChunk;

typedef struct {
    uint64_t bad_packets;
    uint64_t records_without_thread;
} SpeFaults;

typedef struct SpeSamples SpeSamples;

// Adds SPE's events to the system's tally. Each record stands for `interval` operations.
SpeSamples *spe_samples_new(SampledSystem *system, uint64_t interval);
void spe_samples_free(SpeSamples *spe);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SpeSamples, spe_samples_free)

// This thread has begun to run on this CPU. Calls must come in the order of their times.
void spe_samples_switch(SpeSamples *spe, uint32_t cpu, uint32_t pid, uint32_t tid, uint64_t time);

void spe_samples_add(SpeSamples *spe, const SpeChunk *chunk, const SpeClock *clock);

SpeFaults spe_samples_faults(const SpeSamples *spe);
