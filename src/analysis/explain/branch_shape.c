#include "analysis/explain/branch_shape.h"

#include "analysis/explain/loop_body.h"

#include <math.h>
#include <stdlib.h>

enum {
    MAX_SIDE_STEPS = 24,   // of both sides together, with any loop test that was copied into them
    MAX_ROUND_STEPS = 32,  // a longer loop is not about its branch
    MAX_SEARCHED = 256,    // steps, in the search for the way round
    MAX_FIXED_ROUNDS = 16, // gcc's -O3 unrolls up to so many completely
    LEAST_SCAN_ROUNDS = 6, // with fewer, testing a block of elements at once does not pay
    MAX_SCAN_STRIDE = 4,
    SELECTING_INSTRUCTIONS = 2, // make a mask of the condition, and apply it
};

// Less likely ways are left out: the end of the loop around a branch is no part of its shape.
static const double USUAL_WAY = 0.15;

typedef struct {
    const FlowStep *steps[MAX_ROUND_STEPS];
    uint32_t count;
} StepList;

static bool list_has(const StepList *list, const FlowStep *step) {
    for (uint32_t i = 0; i < list->count; i++)
        if (list->steps[i] == step) return true;
    return false;
}

// The steps that usually follow this one, the likelier first. There are none after a call, a return
// or an indirect jump. One is NULL if it lies outside the function.
static unsigned usual_ways(const Flow *flow, const FlowStep *step, const FlowStep *ways[2]) {
    const BranchKind branch = step->decoded.branch;
    if (branch == BRANCH_NONE || branch == BRANCH_JUMP) {
        ways[0] = branch == BRANCH_JUMP ? step->target : flow_next(flow, step);
        return 1;
    }
    if (branch != BRANCH_CONDITIONAL) return 0;
    const bool mostly_jumps = step->taken > step->not_taken;
    ways[!mostly_jumps] = step->target;
    ways[mostly_jumps] = flow_next(flow, step);
    return MIN(step->taken, step->not_taken) < USUAL_WAY * (step->taken + step->not_taken) ? 1 : 2;
}

// ---- The two sides

typedef struct {
    const Flow *flow;
    const FlowStep *branch, *join;
    StepList begun, finished;
} SideWalk;

// Whether every usual way from here soon reaches the join, with no call and no loop.
// NOLINTNEXTLINE(misc-no-recursion): it is at most MAX_SIDE_STEPS deep
static bool leads_to_join(SideWalk *walk, const FlowStep *step) {
    if (step == walk->join || list_has(&walk->finished, step)) return true;
    if (!step || step == walk->branch || list_has(&walk->begun, step) ||
        walk->begun.count == MAX_SIDE_STEPS)
        return false;
    walk->begun.steps[walk->begun.count++] = step;
    const FlowStep *ways[2];
    const unsigned count = usual_ways(walk->flow, step, ways);
    for (unsigned i = 0; i < count; i++)
        if (!leads_to_join(walk, ways[i])) return false;
    walk->finished.steps[walk->finished.count++] = step;
    return count > 0;
}

// The steps between the branch and the first one at which its sides meet, if those are few.
static bool find_sides(const Flow *flow, const FlowStep *branch, StepList *sides) {
    const FlowStep *ways[2] = {branch->target};
    for (unsigned tried = 0; ways[0] && tried <= MAX_SIDE_STEPS; tried++) {
        SideWalk walk = {flow, branch, .join = ways[0]};
        if (leads_to_join(&walk, branch->target) && leads_to_join(&walk, flow_next(flow, branch))) {
            *sides = walk.finished;
            return true;
        }
        if (walk.join == branch || !usual_ways(flow, walk.join, ways)) break;
    }
    return false;
}

// It selects only if running both sides every time would cost far less than the mispredictions.
static bool take_sides(BranchShape *shape, const Spots *spots, const FlowStep *branch,
                       const StepList *sides) {
    const double runs = spot_runs(branch->spot);
    double added = SELECTING_INSTRUCTIONS * runs;
    for (uint32_t i = 0; i < sides->count; i++) {
        const FlowStep *step = sides->steps[i];
        if (step->decoded.is_nop || step->decoded.branch == BRANCH_JUMP) continue;
        const MacroOp op = spot_macro_op(spots, step->spot);
        if (op.kind == OP_DIVIDE || op.kind >= OP_GATHER) return false;
        added += MAX(0, runs - spot_runs(step->spot));
        shape->side_instructions++;
        shape->sides_store |= (op.flags & OP_STORES) != 0;
        shape->sides_use_floats |= spot_lane_op(spots, step->spot).is_float;
    }
    return added * spots->model.intervals.instruction / 100 <
           branch->spot->cycles[COST_BRANCHES] / 2;
}

// ---- The way round

// The shortest usual way from the branch back to it, without a call. The branch is its last step.
static bool find_round(const Flow *flow, const FlowStep *branch, StepList *round) {
    struct {
        const FlowStep *step;
        uint32_t before, length;
    } queue[MAX_SEARCHED] = {{branch, 0, 0}};
    uint32_t queued = 1;
    for (uint32_t at = 0; at < queued; at++) {
        if (at && queue[at].step == branch) {
            round->count = queue[at].length;
            for (; at; at = queue[at].before) round->steps[queue[at].length - 1] = queue[at].step;
            return true;
        }
        const FlowStep *ways[2];
        const unsigned count = usual_ways(flow, queue[at].step, ways);
        for (unsigned i = 0; i < count && queue[at].length < MAX_ROUND_STEPS; i++) {
            uint32_t seen = 1;
            while (seen < queued && queue[seen].step != ways[i]) seen++;
            if (!ways[i] || seen < queued || queued == MAX_SEARCHED) continue;
            queue[queued].step = ways[i];
            queue[queued].before = at;
            queue[queued++].length = queue[at].length + 1;
        }
    }
    return false;
}

// Whether the usual ways from `start` lead to the branch again, within its function.
static bool comes_back(const Flow *flow, const FlowStep *branch, const FlowStep *start) {
    const FlowStep *queue[MAX_SEARCHED] = {start};
    uint32_t queued = start ? 1 : 0;
    for (uint32_t at = 0; at < queued; at++) {
        if (queue[at] == branch) return true;
        const FlowStep *ways[2] = {flow_next(flow, queue[at])};
        const BranchKind kind = queue[at]->decoded.branch;
        const bool calls = kind == BRANCH_CALL || kind == BRANCH_INDIRECT_CALL;
        const unsigned count = calls ? 1 : usual_ways(flow, queue[at], ways);
        for (unsigned i = 0; i < count; i++) {
            uint32_t seen = 0;
            while (seen < queued && queue[seen] != ways[i]) seen++;
            if (ways[i] && seen == queued && queued < MAX_SEARCHED) queue[queued++] = ways[i];
        }
    }
    return false;
}

// What the branch's condition is made from, in one round.
typedef struct {
    VariableSet state;  // the registers that it needs of the round before, and that a round changes
    bool only_counts;   // it adds to those and compares them, and no more
    bool reads_data;    // at an address that changes
    bool is_chained;    // its state comes from data too, so no round can be tested ahead of time
    bool goes_in_order; // its state is only added to
    int64_t stride;     // of the array that it goes through, or 0
} Condition;

static bool loads_data(const BodyStep *step, VariableSet varying) {
    return step->op.flags & OP_LOADS && step->address & varying;
}

static Condition trace_condition(const Spots *spots, const StepList *round) {
    BodyStep steps[MAX_ROUND_STEPS];
    VariableSet varying = 0, data = 0;
    for (uint32_t i = 0; i < round->count; i++) {
        if (!body_step_decode(&steps[i], spots, round->steps[i])) return (Condition){0};
        varying |= steps[i].written;
    }
    for (const BodyStep *step = steps; step < steps + round->count; step++) {
        const bool is_from_data = loads_data(step, varying) || (step->read | step->address) & data;
        data = is_from_data ? data | step->written : data & ~step->written;
    }
    Condition condition = {.only_counts = true, .goes_in_order = true};
    VariableSet needed = (VariableSet)1 << OPERAND_FLAGS;
    // Twice round, since a round may compute what only the next one tests.
    for (uint32_t i = 2 * round->count; i-- > 0;) {
        const BodyStep *step = &steps[i % round->count];
        if (step->written & needed) {
            needed = (needed & ~step->written) | step->read | step->address;
            const LaneOperation operation = step->lane.operation;
            condition.only_counts &=
                !step->lane.is_float && !loads_data(step, varying) &&
                (operation == LANE_ADD || operation == LANE_COMPARE || operation == LANE_COPY);
            // The round before computes nothing for this one but the state.
            if (i < round->count)
                condition.goes_in_order &= operation == LANE_ADD || operation == LANE_COPY;
            condition.reads_data |= loads_data(step, varying);
            // Short loops have many first accesses, which follow no stride.
            if (loads_data(step, varying) && step->limit && !condition.stride &&
                2 * step->limit->strided > step->limit->repeats)
                condition.stride = (int64_t)step->limit->stride;
        }
        if (i == round->count) condition.state = needed & varying;
    }
    condition.only_counts &= condition.state != 0;
    condition.is_chained = condition.state & data;
    return condition;
}

// The way out of an inner loop and into it again can be as short as the side of an `if`. But it
// gives the loop's state a new first value.
static bool restarts_loop(const Spots *spots, const StepList *sides, const StepList *round,
                          const Condition *condition) {
    for (uint32_t i = 0; i < sides->count; i++) {
        BodyStep step;
        if (!list_has(round, sides->steps[i]) && body_step_decode(&step, spots, sides->steps[i]) &&
            step.written & condition->state && !((step.read | step.address) & condition->state))
            return true;
    }
    return false;
}

static bool tests_alike(const FlowStep *a, const FlowStep *b) {
    return a->loop_first == b->loop_first && b->decoded.branch == BRANCH_CONDITIONAL &&
           g_str_equal(a[-1].decoded.mnemonic, b[-1].decoded.mnemonic) &&
           g_str_equal(a[-1].decoded.operands, b[-1].decoded.operands);
}

// A compiler may copy a loop's test to the end of each side of an `if`. Only all copies together
// tell the number of rounds. It must be two or more, so the rarer way is the one out.
static double rounds_of_all_copies(const Flow *flow, const FlowStep *branch) {
    double runs = 0, exits = 0;
    for (const FlowStep *step = MAX(flow->steps + 1, branch->loop_first);
         branch > flow->steps && step <= branch->loop_last; step++) {
        if (!tests_alike(branch, step)) continue;
        runs += step->taken + step->not_taken;
        exits += MIN(step->taken, step->not_taken);
    }
    return ratio(runs, exits);
}

// An average of varying counts is hardly ever this near to a whole number.
static bool is_fixed_count(double rounds) {
    const double tolerance = 1e-4;
    return rounds > 1.5 && rounds < MAX_FIXED_ROUNDS + 0.5 &&
           fabs(rounds - round(rounds)) < tolerance;
}

static BranchShapeKind shape_in_loop(const Condition *condition, double rounds, bool exits) {
    if (condition->only_counts)
        return is_fixed_count(rounds) ? SHAPE_ENDS_FIXED_LOOP : SHAPE_ENDS_VARYING_LOOP;
    if (!condition->reads_data) return exits ? SHAPE_ENDS_VARYING_LOOP : SHAPE_DIVERGES;
    if (condition->is_chained || !condition->goes_in_order)
        return exits ? SHAPE_ENDS_SEARCH : SHAPE_DIVERGES;
    if (rounds >= LEAST_SCAN_ROUNDS && condition->stride &&
        llabs(condition->stride) <= MAX_SCAN_STRIDE)
        return SHAPE_ENDS_SCAN;
    if (!exits) return SHAPE_FILTERS;
    return rounds >= LEAST_SCAN_ROUNDS ? SHAPE_ENDS_SEARCH : SHAPE_DIVERGES;
}

BranchShape branch_shape_of(const Spots *spots, const Flow *flow, const FlowStep *branch) {
    BranchShape shape = {SHAPE_UNKNOWN};
    if (spots->basis != BASIS_MODEL || branch->decoded.branch != BRANCH_CONDITIONAL ||
        branch->taken <= 0 || branch->not_taken <= 0)
        return shape;
    StepList sides, round;
    const bool is_in_short_loop = find_round(flow, branch, &round);
    const Condition condition = is_in_short_loop ? trace_condition(spots, &round) : (Condition){0};
    const bool has_short_sides = !condition.only_counts && find_sides(flow, branch, &sides);
    const bool restarts =
        has_short_sides && is_in_short_loop && restarts_loop(spots, &sides, &round, &condition);
    if (has_short_sides && !restarts && take_sides(&shape, spots, branch, &sides)) {
        shape.kind = SHAPE_SELECTS;
    } else if (is_in_short_loop) {
        const bool stays_by_jumping = round.steps[0] == branch->target;
        const FlowStep *other_side = stays_by_jumping ? flow_next(flow, branch) : branch->target;
        const bool exits =
            restarts || step_exits_loop(branch) || !comes_back(flow, branch, other_side);
        shape.rounds = (branch->taken + branch->not_taken) /
                       (stays_by_jumping ? branch->not_taken : branch->taken);
        if (condition.only_counts && is_fixed_count(rounds_of_all_copies(flow, branch)))
            shape.rounds = rounds_of_all_copies(flow, branch);
        shape.kind = shape_in_loop(&condition, shape.rounds, exits);
    } else {
        shape.kind = SHAPE_DIVERGES;
    }
    return shape;
}
