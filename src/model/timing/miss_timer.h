// Times the misses of the pipeline's instructions, and notes each in the window with a weight that
// says how much it held the program up. Times are in cycles.
#pragma once

#include "model/timing/memory_timing.h"
#include "model/timing/window.h"

typedef struct {
    const CostTable *costs;
    TimedWindow *window;
    float hit_latency;
    Prefetcher prefetcher; // it keeps what it knows from one window to the next
    MemoryTiming memory;
} MissTimer;

// The timer is all zeros before this.
void miss_timer_init(MissTimer *timer, const CpuModel *model, const CostTable *costs,
                     TimedWindow *window);

// Shows the prefetcher misses that are not timed.
void miss_timer_train(MissTimer *timer, const Batch *batch, size_t from_miss, size_t to_miss);

// The misses of the block that is being timed, from the next one on.
typedef struct {
    const Miss *next, *end;
    const uint8_t *outcome; // of the next
    const CoreFlow *flow;
    bool is_decoded; // the block is
} BlockMisses;

static inline bool next_miss_is_of(const BlockMisses *misses, unsigned instruction) {
    return misses->next < misses->end && owner_instruction(misses->next->owner) == instruction;
}

// Takes the instruction's fetch misses. Returns how long they keep it from entering the pipeline.
float miss_timer_take_fetches(MissTimer *timer, BlockMisses *misses, unsigned instruction,
                              bool follows_misprediction);

// What the pipeline knows of an instruction that misses.
typedef struct {
    unsigned instruction;
    float dispatched, issued; // as in a MissRequest
    float retired_before;     // when the instruction before it leaves the pipeline
    bool is_chained;          // its address comes from a recent miss
    bool is_string;
} MissingInstruction;

// Each time is 0 if no miss holds that up.
typedef struct {
    float loaded;        // when its loads have their data
    float done;          // when it may leave the pipeline
    bool starts_a_chain; // a load waited for a line that was not prefetched
} MissArrival;

// Takes the instruction's other misses.
MissArrival miss_timer_take_accesses(MissTimer *timer, BlockMisses *misses,
                                     const MissingInstruction *missing);
