#include "model/branch/branch_unit.h"

void branch_unit_init(BranchUnit *unit, const BlockTable *blocks, SimNeeds needs,
                      DisabledSet disabled, Carver *carver) {
    const CpuPredictor *shape = &blocks->model.predictor;
    bool predicts = needs & NEED_PREDICTOR;
    *unit = (BranchUnit){
        .blocks = blocks,
        .form = vector_form_choose(disabled),
        .has_tagged = predicts && shape->kind == PREDICTOR_TAGGED,
        .has_cachegrind = predicts && shape->kind == PREDICTOR_CACHEGRIND,
    };
    if (unit->has_tagged) tagged_predictor_init(&unit->tagged, &blocks->model, disabled, carver);
    if (unit->has_cachegrind) cachegrind_predictor_init(&unit->cachegrind, carver);
    unit->flows = carve(carver, BLOCK_TABLE_MAX_BLOCKS, sizeof(CoreFlow));
    if (unit->has_tagged) target_buffer_init(&unit->buffer, blocks, unit->flows, carver);
}

void branch_unit_clear(BranchUnit *unit) {
    target_buffer_clear(&unit->buffer);
}

const Mispredictions *branch_unit_run(BranchUnit *unit, const Batch *batch, BranchLists *lists,
                                      SimCounts *counts) {
    mispredictions_clear(&lists->mispredicted, batch->block_count);
    mispredictions_clear(&lists->redirected, batch->block_count);
    lists->statics = (StaticCounts){0};
    if (!batch->block_count) return &lists->mispredicted;
    if (unit->has_tagged) {
        IN_FORM(unit->form, target_buffer_run)
        (&unit->buffer, batch, 0, batch->block_count, lists, counts);
        IN_FORM(unit->form, tagged_predictor_run)(&unit->tagged, lists, counts);
    } else if (unit->has_cachegrind) {
        IN_FORM(unit->form, branches_scan)(unit->blocks, unit->flows, batch, lists);
        IN_FORM(unit->form, cachegrind_predictor_run)(&unit->cachegrind, lists, counts);
    } else {
        IN_FORM(unit->form, blocks_count)(unit->blocks, unit->flows, batch, lists);
    }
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
