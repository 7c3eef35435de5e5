#include "analysis/explain/loop_body.h"

#include "isa/x86_64/registers.h"

enum {
    FIRST_CELL = 64,
    MAX_CELLS = 64,
    MAX_CALLEE_STEPS = 32, // a compiler would inline about so many, if it saw them
};

#define FLAGS ((VariableSet)1 << OPERAND_FLAGS)
#define STACK_POINTER ((VariableSet)1 << OPERAND_STACK_POINTER)

// NULL if the profile lacks the code, or it is not of the recorder's architecture.
static const uint8_t *code_of(const Spots *spots, const Spot *spot, size_t *size_bytes) {
    Profile *profile = spots->profile;
    const ProfileInstruction *instruction = spot_instruction(spots, spot);
    const uint32_t binary = profile_function(profile, instruction->function)->binary;
    if (!g_str_equal(profile_binary(profile, binary)->architecture, "x86_64")) return NULL;
    const GArray *runs = profile_code(profile, instruction->function, NULL);
    for (guint i = 0; runs && i < runs->len; i++) {
        const ProfileCode *run = &g_array_index(runs, ProfileCode, i);
        const uint64_t offset = instruction->address - run->address;
        if (offset >= run->bytes->len) continue;
        *size_bytes = run->bytes->len - offset;
        return run->bytes->data + offset;
    }
    return NULL;
}

MacroOp spot_macro_op(const Spots *spots, const Spot *spot) {
    size_t size_bytes;
    const uint8_t *code = code_of(spots, spot, &size_bytes);
    return code ? macro_op_decode(code, size_bytes, NULL).op : MACRO_OP_UNKNOWN;
}

LaneOp spot_lane_op(const Spots *spots, const Spot *spot) {
    size_t size_bytes;
    const uint8_t *code = code_of(spots, spot, &size_bytes);
    return code ? lane_op_decode(code, size_bytes) : (LaneOp){.operation = LANE_IMPOSSIBLE};
}

// A MacroOp knows better than a RegisterFlow which reads are only formal: it has no sources for
// zeroing, and the flags only where they are tested.
bool body_step_decode(BodyStep *decoded, const Spots *spots, const FlowStep *step) {
    size_t size_bytes;
    const uint8_t *code = code_of(spots, step->spot, &size_bytes);
    if (!code) return false;
    const DecodedDependences found = macro_op_decode(code, size_bytes, NULL);
    *decoded =
        (BodyStep){step, step->spot->limit, found.op, .lane = lane_op_decode(code, size_bytes)};
    VariableSet sources = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(found.op.sources); i++)
        if (found.op.sources[i] != OPERAND_NONE) sources |= (VariableSet)1 << found.op.sources[i];
    if (step->decoded.is_nop) return true;
    decoded->address = found.registers.address;
    decoded->read = sources ? found.registers.read & (sources | ~FLAGS) : 0;
    decoded->written = found.registers.written;
    if (!sources && decoded->lane.operation != LANE_IMPOSSIBLE) decoded->lane.operation = LANE_COPY;
    return true;
}

// The first access of each entry into the loop has no stride, and short loops have many of those.
bool step_has_stride(const BodyStep *step) {
    const ProfileLimit *limit = step->limit;
    return limit && limit->access_bytes && (double)limit->strided > 0.8 * (double)limit->repeats;
}

bool step_uses_frame(const BodyStep *step) {
    const bool may_be_frame_pointer = step->op.base == OPERAND_FIRST_GENERAL + RBP;
    return step_stays_in_place(step) &&
           (step->op.base == OPERAND_STACK_POINTER || may_be_frame_pointer);
}

const BodyStep *step_feeding_store(const LoopBody *body, const BodyStep *load) {
    if (!load->limit || 4 * load->limit->from_stores < load->limit->runs) return NULL;
    BODY_FOREACH(step, body) {
        if (step->step->spot->instruction == load->limit->store) return step;
    }
    return NULL;
}

static void find_cells(LoopBody *body) {
    unsigned count = 0;
    for (BodyStep *store = body->steps; store < body->steps + body->count; store++) {
        if (!(store->op.flags & OP_STORES) || !step_stays_in_place(store) || count == MAX_CELLS)
            continue;
        const VariableSet cell = (VariableSet)1 << (FIRST_CELL + count++);
        store->written |= cell;
        for (BodyStep *load = body->steps; load < body->steps + body->count; load++)
            if (step_feeding_store(body, load) == store) load->read |= cell;
    }
}

// Data can be loaded at the end of one round for the next, so this goes round twice.
static void find_variables(LoopBody *body) {
    VariableSet read_first = 0, data = 0;
    for (uint32_t i = 0; i < 2 * body->count; i++) {
        BodyStep *step = &body->steps[i % body->count];
        read_first |= (step->read | step->address) & ~body->varying;
        body->varying |= step->written;
        step->has_address_from_data = step->address & data;
        step->is_from_data = (step->read | step->address) & data ||
                             (step->op.flags & OP_LOADS && !step_stays_in_place(step));
        data = step->is_from_data ? data | step->written : data & ~step->written;
    }
    body->carried = read_first & body->varying;
}

// The loop, or the function that it calls.
typedef struct {
    const Flow *flow;
    const FlowStep *first, *last;
    const FlowStep *call; // that leads to it, or NULL
} CodeRange;

static bool is_in_round(const LoopBody *body, const CodeRange *range, const FlowStep *step) {
    return step && step >= range->first && step <= range->last &&
           !is_rare_in_loop(spot_runs(step->spot), body->rounds);
}

// Returns false if it closes an inner loop.
static bool take_jump(LoopBody *body, BodyStep *decoded, const CodeRange *range) {
    const FlowStep *step = decoded->step;
    const bool is_conditional = step->decoded.branch == BRANCH_CONDITIONAL;
    const bool is_latch = step == range->last && !range->call;
    const bool jumps_within = is_in_round(body, range, step->target) &&
                              !(is_conditional && is_rare_in_loop(step->taken, body->rounds));
    const bool falls_within = is_conditional &&
                              is_in_round(body, range, flow_next(range->flow, step)) &&
                              !is_rare_in_loop(step->not_taken, body->rounds);
    if (jumps_within && step->target <= step && (range->call || step->target != range->first))
        return false;
    if (jumps_within && falls_within) {
        body->is_straight = false;
    } else if (is_conditional) {
        decoded->is_exit = true;
        body->entries += jumps_within || is_latch ? step->not_taken : step->taken;
    } else if (!jumps_within) {
        body->is_straight = false;
        body->entries += spot_runs(step->spot);
    }
    return true;
}

// Its counts must be those of this call, so it may have no other callers to speak of.
static bool find_callee(LoopBody *body, const Spots *spots, const FlowStep *call) {
    const Spot *entry = spots_find_entry(spots, call->spot, call->decoded.target);
    if (!entry || body->callee.steps || spot_runs(entry) > 1.25 * spot_runs(call->spot))
        return false;
    flow_init_around(&body->callee, spots, entry);
    return body->callee.count <= MAX_CALLEE_STEPS;
}

// NOLINTNEXTLINE(misc-no-recursion): a callee may not call
static bool take_range(LoopBody *body, const Spots *spots, const CodeRange *range) {
    for (const FlowStep *step = range->first; step <= range->last; step++) {
        if (!is_in_round(body, range, step)) {
            body->has_rare_store |= (spot_macro_op(spots, step->spot).flags & OP_STORES) != 0;
            continue;
        }
        const bool is_usual = 2 * spot_runs(step->spot) > body->rounds;
        if (is_usual && !step->spot->limit) return false;
        spot_add(&body->sum, step->spot);
        work_losses_add(&body->losses, spots, step->spot);
        const BranchKind branch = step->decoded.branch;
        if (branch == BRANCH_RETURN && range->call) continue;
        if (branch == BRANCH_CALL) {
            const Flow *callee = &body->callee;
            if (!find_callee(body, spots, step) ||
                !take_range(
                    body, spots,
                    &(CodeRange){callee, callee->steps, callee->steps + callee->count - 1, step}))
                return false;
            continue;
        }
        BodyStep *decoded = &body->steps[body->count++];
        if (!body_step_decode(decoded, spots, step)) return false;
        decoded->call = range->call;
        decoded->is_conditional =
            !is_rare_in_loop(body->rounds - body->entries - spot_runs(step->spot), body->rounds);
        body->is_straight &= is_usual;
        // Saving and restoring registers would hide where their values go.
        if (range->call && decoded->written & STACK_POINTER) return false;
        const bool is_jump = branch == BRANCH_CONDITIONAL || branch == BRANCH_JUMP;
        if (is_jump ? !take_jump(body, decoded, range) : branch != BRANCH_NONE) return false;
    }
    return true;
}

bool loop_body_init(LoopBody *body, const Spots *spots, const Flow *flow, const FlowStep *latch) {
    *body = (LoopBody){.is_straight = true};
    const CodeRange loop = {flow, latch->target, latch, NULL};
    if (!loop.first || loop.first > latch || !latch->spot->limit ||
        latch - loop.first >= LOOP_MAX_STEPS - MAX_CALLEE_STEPS)
        return false;
    for (const FlowStep *step = loop.first; step <= latch; step++)
        body->rounds = MAX(body->rounds, spot_runs(step->spot));
    const double repeats =
        latch->decoded.branch == BRANCH_JUMP ? spot_runs(latch->spot) : latch->taken;
    if (is_rare_in_loop(repeats, body->rounds)) return false;
    body->steps = g_new(BodyStep, (size_t)(latch - loop.first) + 1 + MAX_CALLEE_STEPS);
    if (!take_range(body, spots, &loop)) return false;
    work_losses_fit(&body->losses, spots, &body->sum);
    find_cells(body);
    find_variables(body);
    return true;
}

void loop_body_clear(LoopBody *body) {
    g_clear_pointer(&body->steps, g_free);
    flow_clear(&body->callee);
}

bool loop_body_around(LoopBody *body, Flow *flow, const Spots *spots, const Spot *spot) {
    const FlowStep *own = flow_init_around(flow, spots, spot);
    *body = (LoopBody){0};
    for (const FlowStep *latch = own; latch < flow->steps + flow->count; latch++) {
        if (!latch->target || latch->target > own) continue;
        if (loop_body_init(body, spots, flow, latch) &&
            !is_rare_in_loop(spot_runs(spot), body->rounds))
            return true;
        loop_body_clear(body);
    }
    return false;
}

// ---- Following a variable ----

// What a member does to the value, which is in the variables `derived`. A choice that does not
// depend on the value leaves out a term, so it goes with any operation.
static LaneOperation operation_on(const BodyStep *step, VariableSet derived) {
    const VariableSet used = step->read & derived;
    if (step->address & derived || step->lane.scaled & used) return LANE_OTHER;
    if (step->lane.operation == LANE_COMPARE) return LANE_EXTREME;
    if (step->lane.operation == LANE_SELECT) return used & FLAGS ? LANE_EXTREME : LANE_COPY;
    const bool can_regroup =
        step->lane.operation != LANE_IMPOSSIBLE && used == first_variable(used);
    return can_regroup ? step->lane.operation : LANE_OTHER;
}

// Copies only pass a value on, and a cell that the loop never reads only publishes it.
static bool lets_value_out(const BodyStep *step, VariableSet derived) {
    if (step->address & derived) return true;
    if (!(step->read & derived)) return false;
    return step->lane.operation != LANE_COPY || step->step->decoded.branch != BRANCH_NONE ||
           (step->op.flags & OP_STORES && !step_stays_in_place(step));
}

Recurrence loop_follow(const LoopBody *body, VariableSet variable) {
    // Before each step: the variables that hold something derived from the first value.
    VariableSet derived[LOOP_MAX_STEPS + 1] = {variable};
    for (uint32_t i = 0; i < body->count; i++) {
        const BodyStep *step = &body->steps[i];
        derived[i + 1] = (step->read | step->address) & derived[i] ? derived[i] | step->written
                                                                   : derived[i] & ~step->written;
    }
    Recurrence found = {.operation = LANE_COPY,
                        .reaches = derived[body->count] & body->carried & ~variable};
    if (!(derived[body->count] & variable)) return found;

    found.is_used_elsewhere = found.reaches;
    bool has_varying_terms = false;
    VariableSet needed = variable; // for its next value
    for (uint32_t i = body->count; i-- > 0;) {
        const BodyStep *step = &body->steps[i];
        if (!(step->written & needed)) {
            found.is_used_elsewhere |= lets_value_out(step, derived[i]);
            continue;
        }
        found.is_member[i] = true;
        needed = (needed & ~step->written) | ((step->read | step->address) & derived[i]);
        has_varying_terms |= step->is_from_data || step->read & body->varying & ~derived[i];
        const LaneOperation operation = operation_on(step, derived[i]);
        if (operation == LANE_COPY) continue;
        const bool is_alike = found.operation == LANE_COPY || found.operation == operation;
        found.operation = is_alike ? operation : LANE_OTHER;
        found.is_float |= step->lane.is_float;
        // A selection may move a whole register, of which only a part was compared.
        if (step->lane.operation != LANE_SELECT)
            found.element_bytes = MAX(found.element_bytes, step->lane.element_bytes);
    }
    const bool can_regroup = found.operation >= LANE_ADD && found.operation <= LANE_EXTREME;
    if (found.operation == LANE_ADD && !found.is_float && !has_varying_terms)
        found.kind = RECURRENCE_INDUCTION;
    else
        found.kind =
            can_regroup && !found.is_used_elsewhere ? RECURRENCE_REDUCTION : RECURRENCE_OTHER;
    return found;
}
