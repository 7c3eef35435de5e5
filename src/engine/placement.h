// Chooses the processor for a thread's L1 stage, where the host has two and the program one thread.
//
// The ring is by far the most data, and on some machines a cache line moves slowly from one
// processor to another. So the writer fills its ring and sleeps, the L1 stage empties the ring on
// that same processor, and the later stages have the other to themselves. Only batches cross over:
//
//     processor 0   | writer | L1 stage | writer | L1 stage |
//     processor 1   |      outer and observer stages        |
#pragma once

#include <stdbool.h>
#include <stdint.h>

// The time that a thread's stages have taken lately. All zero at first.
typedef struct {
    int64_t l1_us, later_us;
} StageTimes;

void stage_times_add(StageTimes *times, int64_t l1_us, int64_t later_us);

typedef struct {
    StageTimes times;
    bool ring_has_wrapped; // a thread that writes less than a ring is not worth placing
    bool writer_sleeps;
    bool reading_can_wait; // the writer runs, and will go to sleep when its ring is full
    unsigned writer_processor, own_processor; // the latter is that of the worker that asks
} PlacementFacts;

typedef enum {
    PLACE_ANYWHERE,
    PLACE_HERE,
    PLACE_THERE, // on the writer's processor, which is not the asking worker's
    PLACE_LATER, // once the writer sleeps
} Placement;

Placement placement_choose(const PlacementFacts *facts);

// Moves the calling thread to the processor, from which the kernel stays free to move it again.
void placement_move_to(unsigned processor);
