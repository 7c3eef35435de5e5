#include "model/branch/branch_unit.h"

#include "model/block_capacity.h"
#include "model/branch/loops.h"

void branch_unit_init(BranchUnit *unit, const BlockTable *blocks, SimNeeds needs,
                      DisabledSet disabled, Carver *carver) {
    const CpuPredictor *shape = &blocks->model.predictor;
    bool predicts = needs & NEED_PREDICTOR;
    *unit = (BranchUnit){
        .blocks = blocks,
        .form = vector_form_choose(disabled),
        .has_tagged = predicts && shape->kind == PREDICTOR_TAGGED,
        .has_cachegrind = predicts && shape->kind == PREDICTOR_CACHEGRIND,
        .may_skip_loops = optimisation_on(disabled, OPTIMISATION_SETTLED_LOOPS),
    };
    if (unit->has_tagged) tagged_predictor_init(&unit->tagged, &blocks->model, disabled, carver);
    if (unit->has_cachegrind) cachegrind_predictor_init(&unit->cachegrind, carver);
    unit->flows = carve(carver, block_capacity(), sizeof(CoreFlow));
    if (unit->has_tagged) target_buffer_init(&unit->buffer, blocks, unit->flows, carver);
}

void branch_unit_clear(BranchUnit *unit) {
    target_buffer_clear(&unit->buffer);
}

// One batch on its way through the passes.
typedef struct {
    BranchUnit *unit;
    const Batch *batch;
    BranchLists *lists;
    SimCounts *counts;
    size_t done; // the position up to which it has come
} BranchPass;

static void predict_until(BranchPass *pass, size_t to) {
    BranchUnit *unit = pass->unit;
    BranchLists *lists = pass->lists;
    const size_t from = pass->done;
    if (from == to) return;
    if (unit->has_tagged) {
        IN_FORM(unit->form, target_buffer_run)
        (&unit->buffer, pass->batch, from, to, lists, pass->counts);
        IN_FORM(unit->form, tagged_predictor_run)(&unit->tagged, lists, pass->counts);
    } else {
        IN_FORM(unit->form, branches_scan)(unit->blocks, unit->flows, pass->batch, from, to, lists);
        IN_FORM(unit->form, cachegrind_predictor_run)(&unit->cachegrind, lists, pass->counts);
    }
    pass->done = to;
}

// The rounds after which the predictor's history holds nothing from before the loop, so that each
// round has the same keys. It is SIZE_MAX if the loop never settles, as it moves the return stack.
static size_t rounds_to_fill_history(const BranchUnit *unit, const uint32_t *blocks,
                                     size_t period) {
    size_t taken = 0, conditionals = 0, calls = 0, returns = 0;
    for (size_t i = 0; i < period; i++) {
        const BlockFlow *flow = &unit->blocks->flows[blocks[i]];
        taken +=
            flow->kind & FLOW_BRANCHES && unit->blocks->flows[blocks[i + 1]].start != flow->end;
        conditionals += !!(flow->kind & FLOW_CONDITIONAL);
        returns += !!(flow->kind & FLOW_RETURNS);
        calls += (flow->kind & (FLOW_MOVES_STACK | FLOW_RETURNS)) == FLOW_MOVES_STACK;
    }
    if (unit->has_cachegrind) return conditionals ? CACHEGRIND_HISTORY_BITS / conditionals + 1 : 1;
    if (calls != returns) return SIZE_MAX;
    return taken ? unit->tagged.shape->history[CPU_TAGGED_TABLES - 1] / taken + 1 : 1;
}

static bool has_redirection(const BranchLists *lists, size_t from, size_t to) {
    for (size_t position = from; position < to; position++)
        if (mispredictions_have(&lists->mispredicted, position) ||
            mispredictions_have(&lists->redirected, position))
            return true;
    return false;
}

// With the same keys in each round, and no miss, each branch keeps the entry that predicts it. That
// entry only grows surer, and a counter is as sure as it can be after three steps. So after three
// such rounds, each further one leaves everything as it found it: the tables, the return stack, the
// history, and the order of the target buffer's times.
static void take_loop(BranchPass *pass, Loop loop) {
    enum { ROUNDS_TO_SATURATE = 3, LEAST_SKIPPED_RUNS = LEAST_LOOP_RUNS / 2 };
    BranchUnit *unit = pass->unit;
    const uint32_t *blocks = pass->batch->blocks;
    const size_t rounds = rounds_to_fill_history(unit, blocks + loop.from, loop.period);
    if (rounds == SIZE_MAX) return;
    const size_t watched = ROUNDS_TO_SATURATE * loop.period;
    // Each failure doubles the wait, so that a loop which never settles has few tries.
    for (size_t wait = rounds * loop.period + watched;
         loop.from + wait + LEAST_SKIPPED_RUNS < loop.to; wait *= 2) {
        predict_until(pass, loop.from + wait);
        if (has_redirection(pass->lists, pass->done - watched, pass->done)) continue;
        // The loop's last block leads out of it, so that is in no round that is left out.
        const size_t skipped = (loop.to - 1 - pass->done) / loop.period;
        static_counts_add(&pass->lists->statics,
                          core_flows_sum(unit->flows, blocks + pass->done, loop.period), skipped);
        pass->done += skipped * loop.period;
        unit->skipped_runs += skipped * loop.period;
        return;
    }
}

static void predict_batch(BranchPass *pass) {
    // Most programs have no long loops, so after a few batches with none, only some are searched.
    enum { SEARCHED_ONE_IN = 8 };
    BranchUnit *unit = pass->unit;
    const uint64_t skipped_before = unit->skipped_runs;
    const uint32_t without = unit->batches_without_loops;
    if (unit->may_skip_loops && (without < SEARCHED_ONE_IN || without % SEARCHED_ONE_IN == 0))
        for (Loop loop = {0}; (loop = IN_FORM(unit->form, loop_find)(pass->batch, loop.to)).period;)
            take_loop(pass, loop);
    unit->batches_without_loops = unit->skipped_runs == skipped_before ? without + 1 : 0;
    predict_until(pass, pass->batch->block_count);
}

const Mispredictions *branch_unit_run(BranchUnit *unit, const Batch *batch, BranchLists *lists,
                                      SimCounts *counts) {
    mispredictions_clear(&lists->mispredicted, batch->block_count);
    mispredictions_clear(&lists->redirected, batch->block_count);
    lists->statics = (StaticCounts){0};
    if (unit->has_tagged || unit->has_cachegrind)
        predict_batch(&(BranchPass){unit, batch, lists, counts, 0});
    else
        IN_FORM(unit->form, blocks_count)(unit->blocks, unit->flows, batch, &lists->statics);
    for (unsigned event = 0; event < SIM_STATIC_COUNT; event++)
        counts->of[event] += lists->statics.of[event];
    return &lists->mispredicted;
}

static AttributedEvent event_of_misprediction(const BlockFlow *flow, uint32_t position) {
    SimEvent event = flow->kind & FLOW_CONDITIONAL ? SIM_CONDITIONAL_MISSES
                     : flow->kind & FLOW_RETURNS   ? SIM_RETURN_MISSES
                                                   : SIM_INDIRECT_MISSES;
    return (AttributedEvent){(uint16_t)position, (uint8_t)(flow->instructions - 1), (uint8_t)event,
                             1};
}

AttributedEvent *branch_unit_attribute(const BranchUnit *unit, const Batch *batch,
                                       const Mispredictions *mispredicted,
                                       AttributedEvent *events) {
    const BlockFlow *flows = unit->blocks->flows;
    for (uint32_t word = 0; word * 64 < batch->block_count; word++) {
        for (uint64_t bits = mispredicted->words[word]; bits; bits &= bits - 1) {
            uint32_t position = 64 * word + (uint32_t)__builtin_ctzll(bits);
            *events++ = event_of_misprediction(&flows[batch->blocks[position]], position);
        }
    }
    return events;
}
