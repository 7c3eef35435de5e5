// The instructions of one function that ran, decoded, with the loops that they form.
#pragma once

#include "analysis/explain/spots.h"
#include "isa/disassembler.h"

typedef struct FlowStep {
    const Spot *spot;
    uint64_t address;
    Disassembled decoded;          // its size is 0 if the profile has no code for it
    double taken, not_taken;       // in the profile's sample of branches, which may be all
    const struct FlowStep *target; // of a direct jump within the function, or NULL
    // The innermost loop, as a range of steps. Outside any, it is the whole function.
    const struct FlowStep *loop_first, *loop_last;
    bool is_in_loop;
} FlowStep;

typedef struct {
    FlowStep *steps; // by address
    uint32_t count;
} Flow;

// The spots are those of one function.
void flow_init(Flow *flow, const Spots *spots, const Spot *first, uint32_t count);
// Takes the whole function that `spot` is in, and returns that spot's step.
const FlowStep *flow_init_around(Flow *flow, const Spots *spots, const Spot *spot);
void flow_clear(Flow *flow);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Flow, flow_clear)

// The instruction after it in memory, if that ran; else NULL.
const FlowStep *flow_next(const Flow *flow, const FlowStep *step);

// Whether it is a conditional jump that ends its loop one way and stays in it the other.
bool step_exits_loop(const FlowStep *step);
