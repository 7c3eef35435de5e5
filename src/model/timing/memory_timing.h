// When the line of a miss arrives, given each level's latency and bandwidth, the page walker and
// the miss buffers. Times are in cycles. Which level has the line is the cache models' decision.
#pragma once

#include "model/timing/cost_table.h"
#include "model/timing/residency.h"

enum { TIMED_SETS = 64 }; // a first-level cache has this many wherever its ways are a page long

typedef struct {
    const CpuModel *model;
    unsigned line_shift;
    float latencies[MISS_DELAY_KINDS];
    float intervals[MISS_DELAY_KINDS]; // from one line or translation to the next
    float far_entries[ENTRY_PLACES];   // what the place of its entry adds to a walk
    // When each of these is next free.
    struct {
        float links[MISS_DELAY_KINDS]; // to each level, and the page walker
        float sets[TIMED_SETS], buffers[CPU_MAX_MISS_BUFFERS];
        unsigned next_buffer;
    } busy;
} MemoryTiming;

void memory_timing_init(MemoryTiming *memory, const CpuModel *model);

// Time starts again from 0, with nothing busy.
void memory_timing_restart(MemoryTiming *memory);

typedef struct {
    const Miss *miss;
    DelayKind cache, tlb; // either may be DELAY_NONE
    EntryPlace entry;     // for DELAY_WALK
    PrefetchOutcome prefetched;
    DelayKind counted_as; // `cache` as it was counted, before other cores evicted the line
    // A prefetcher has asked for the line in time, so that only bandwidth can hold it up.
    bool is_foreseen;
    bool is_string;
    float dispatched; // when its instruction entered the pipeline
    float issued;     // when its address was known
} MissRequest;

// What the translation and then the line add to a hit.
typedef struct {
    float tlb, cache;
} MissWaits;

// What they add when nothing queues and nothing is prefetched.
MissWaits memory_timing_latencies(const MemoryTiming *memory, const MissRequest *request);

MissWaits memory_timing_serve(MemoryTiming *memory, const MissRequest *request);

// A store has hit a line that a load brought. The line must now be written back, so it holds its
// set for as long as if the store had missed.
void memory_timing_note_store(MemoryTiming *memory, uint64_t address);
