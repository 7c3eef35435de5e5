// The usual round of one loop, decoded far enough to follow values from each round into the next.
// Rare code is left out, with any calls and inner loops that it has: a jump to it counts as an
// exit. A small function that every round calls is taken in, as if it were inlined.
//
// A *variable* is a register, or a *cell*: one place in memory that the loop stores to in every
// round. Whether an access stays in one place or moves on is known from the run.
#pragma once

#include "analysis/explain/flow.h"
#include "analysis/explain/limits.h"
#include "isa/lane_op.h"

enum {
    LOOP_MAX_STEPS = 512, // a longer loop is not looked into
    LOOP_RARE_ONE_IN = 16,
};

// Registers have their bits of an OperandSet, and the cells follow.
typedef unsigned __int128 VariableSet;

typedef struct {
    const FlowStep *step;
    const ProfileLimit *limit; // its spot's
    MacroOp op;
    LaneOp lane;
    VariableSet address, read, written;
    const FlowStep *call; // the loop's, if this step is of the function that it calls; else NULL
    bool is_exit;         // a conditional jump that can end the loop
    bool is_conditional;  // an `if` passes over it in some rounds
    bool is_from_data;    // it computes with what a moving access has loaded
    bool has_address_from_data;
} BodyStep;

typedef struct {
    BodyStep *steps; // by address, but the callee's follow its call
    uint32_t count;
    bool is_straight;    // every round runs all of it, unless the loop ends
    bool has_rare_store; // in the rare code between its steps
    Flow callee;         // it has no steps if the loop calls nothing
    double rounds, entries;
    VariableSet varying; // those that it writes
    VariableSet carried; // those of them that it reads before that
    Spot sum;
    WorkLosses losses; // fitted to its work
} LoopBody;

// False unless `latch` is the backward jump of a loop whose usual round has no inner loop and no
// other call than that, and has been timed. The flow must outlive the body.
bool loop_body_init(LoopBody *body, const Spots *spots, const Flow *flow, const FlowStep *latch);
void loop_body_clear(LoopBody *body);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(LoopBody, loop_body_clear)

// For the words of a finding: makes the flow of the spot's function, and the body of the spot's
// loop.
bool loop_body_around(LoopBody *body, Flow *flow, const Spots *spots, const Spot *spot);

// Fills in what one instruction tells by itself. False if the profile lacks its code.
bool body_step_decode(BodyStep *decoded, const Spots *spots, const FlowStep *step);

// The loop's own instruction that stands for the step in a finding.
static inline const Spot *step_spot_in_loop(const BodyStep *step) {
    return (step->call ? step->call : step->step)->spot;
}

// Whether so few runs count as rare, in a loop of so many rounds.
static inline bool is_rare_in_loop(double runs, double rounds) {
    return LOOP_RARE_ONE_IN * runs < rounds;
}

// These give an instruction of which nothing is known if the profile lacks its code.
MacroOp spot_macro_op(const Spots *spots, const Spot *spot);
LaneOp spot_lane_op(const Spots *spots, const Spot *spot);

#define BODY_FOREACH(name, body)                                                                   \
    for (const BodyStep *name = (body)->steps; (name) < (body)->steps + (body)->count; (name)++)

// Whether nearly all its accesses are the limit's `stride` from the one before.
bool step_has_stride(const BodyStep *step);

static inline bool step_stays_in_place(const BodyStep *step) {
    return step_has_stride(step) && !step->limit->stride;
}

// Whether its access is to a local variable or a spilled register.
bool step_uses_frame(const BodyStep *step);

// The step whose store this one's load mostly reads, if that is in the loop; else NULL.
const BodyStep *step_feeding_store(const LoopBody *body, const BodyStep *load);

// The share of the loop's time that goes to misses and mispredictions. Those hide other limits.
static inline double loop_stall_share(const LoopBody *body) {
    return 1 - ratio(body->sum.cycles[COST_WORK], body->sum.time);
}

// ---- What becomes of a carried variable in one round ----

typedef enum {
    RECURRENCE_NONE,      // its next value does not come from this one
    RECURRENCE_INDUCTION, // the same is added in each round, as to a counter or a pointer
    RECURRENCE_REDUCTION, // terms are combined into it by one operation, and nothing else reads it
    RECURRENCE_OTHER,
} RecurrenceKind;

typedef struct {
    RecurrenceKind kind;
    LaneOperation operation; // of a reduction
    bool is_float;
    bool is_used_elsewhere; // than for its own next value
    uint8_t element_bytes;
    VariableSet reaches;            // the other carried variables that it flows into
    bool is_member[LOOP_MAX_STEPS]; // the steps on the way from one value to the next
} Recurrence;

// `variable` is one bit. In a loop that is not straight, it takes every step to run.
Recurrence loop_follow(const LoopBody *body, VariableSet variable);

static inline VariableSet first_variable(VariableSet set) {
    return set & -set;
}
