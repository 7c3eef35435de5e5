#include "model/core_state.h"

#include "base/pages.h"
#include "model/compiled_front.h"
#include "model/target_buffer.h"
#include "model/timing/timing.h"

#include <glib.h>
#include <string.h>

static const Kernels *choose_kernels(DisabledSet disabled) {
    static const Kernels plain = KERNELS(plain);
    const Kernels *vectors =
        optimisation_on(disabled, OPTIMISATION_VECTORS) ? vector_kernels(disabled) : NULL;
    return vectors ? vectors : &plain;
}

static void carve_lower_levels(Core *core, Carver *carver) {
    const unsigned address_bits = (unsigned)__builtin_popcountll(ACCESS_ADDRESS_MASK);
    const CpuModel *model = core->model;
    LowerLevels *lower = &core->lower;
    lower->line_shift = (unsigned)__builtin_ctz(model->line_bytes);
    lower->page_shift = (unsigned)__builtin_ctz(model->page_bytes);
    uint32_t share_lines = model->llc_share ? model->llc_share : model->llc.entries;
    lower->share_ways = MAX(1, share_lines / (model->llc.entries / model->llc.ways));
    recency_init(&lower->l2, model->l2, address_bits - lower->line_shift, carver);
    recency_init(&lower->llc, model->llc, address_bits - lower->line_shift, carver);
    recency_init(&lower->tlb, model->l2tlb, address_bits - lower->page_shift, carver);
}

static void carve_tagged_predictor(Core *core, Carver *carver) {
    const CpuPredictor *shape = &core->model->predictor;
    TaggedPredictor *predictor = &core->tagged;
    for (int table = 0; table < CPU_TAGGED_TABLES; table++) {
        predictor->counters[table] = carve(carver, shape->tagged_entries, sizeof(uint16_t));
        predictor->indirect[table] = carve(carver, shape->indirect_entries, sizeof(IndirectEntry));
        predictor->history_weights[table] = 1;
        for (uint32_t i = 0; i < shape->history[table]; i++)
            predictor->history_weights[table] *= PATH_MULTIPLIER;
    }
    predictor->path = carve(carver, CPU_MAX_HISTORY + 1, sizeof(uint32_t));
    predictor->return_stack = carve(carver, shape->return_stack + 1, sizeof(uint32_t));
    predictor->last_targets = carve(carver, shape->target_buffer.entries, sizeof(uint32_t));
    predictor->own_counters = carve(carver, shape->target_buffer.entries + 1, sizeof(uint16_t));
}

static void carve_tables(Core *core, Carver *carver) {
    carve(carver, 1, sizeof *core);
    if (core->has_memory) {
        first_level_init(&core->first, core->model,
                         optimisation_on(core->settings.disabled, OPTIMISATION_VICTIM_QUEUE),
                         carver);
        carve_lower_levels(core, carver);
    }
    if (core_is_tagged(core)) {
        carve_tagged_predictor(core, carver);
    } else if (core->has_predictor) {
        core->cachegrind.doubts = carve(carver, CACHEGRIND_COUNTERS, 2);
        core->cachegrind.targets = carve(carver, CACHEGRIND_TARGETS, sizeof(uint32_t));
    }
    target_buffer_init(core, carver);
}

Core *core_new(const CoreSettings *settings) {
    Core outline = {
        .settings = *settings,
        .model = &settings->blocks->model,
        .kernels = choose_kernels(settings->disabled),
        .first.has_caches = settings->needs & NEED_CACHES,
        .first.has_tlbs = (settings->needs & NEED_TLBS) && settings->blocks->model.dtlb.entries,
        .has_predictor = settings->needs & NEED_PREDICTOR,
    };
    outline.has_memory = outline.first.has_caches || outline.first.has_tlbs;
    Carver measure = {0};
    carve_tables(&outline, &measure);
    outline.size_bytes = measure.used_bytes;
    Core *core = pages_new(outline.size_bytes);
    *core = outline;
    carve_tables(core, &(Carver){.memory = (char *)core});
    if (settings->needs & NEED_TIMING)
        core->timing = timing_new(settings->blocks, core->buffer.flows);
    return core;
}

void core_free(Core *core) {
    if (!core) return;
    compiled_front_free(core->compiled);
    timing_free(core->timing);
    first_level_clear(&core->first);
    pages_free(core, core->size_bytes);
}

CoreScratch *core_scratch_new(void) {
    return pages_new(sizeof(CoreScratch));
}

void core_scratch_free(CoreScratch *scratch) {
    pages_free(scratch, sizeof(CoreScratch));
}

// Where no addresses are recorded, a record is only its header.
static const uint64_t *take_bare_records(BlockIds ids, const uint64_t *start, const uint64_t *end,
                                         Batch *batch) {
    uint32_t *block = batch->blocks + batch->block_count;
    size_t room = MIN((size_t)(end - start), BATCH_MAX_BLOCKS - batch->block_count), count = 0;
    for (; count < room; count++) {
        uint64_t header = ((const volatile uint64_t *)start)[count];
        if (record_block_id(header) - 1 >= ids.count || record_words(header) != 1) break;
        block[count] = ids.numbers[record_block_id(header) - 1];
    }
    batch->block_count += (uint32_t)count;
    return start + count;
}

// Returns where it stopped, which may be `start`.
static const uint64_t *take_quickly(Core *core, BlockIds ids, const uint64_t *start,
                                    const uint64_t *end, Batch *batch) {
    // A thread that does little never pays for the tables of compiled blocks.
    enum { BLOCKS_BEFORE_COMPILING = 4096 };
    if (!core->settings.has_addresses) return take_bare_records(ids, start, end, batch);
    if (core->blocks_taken++ == BLOCKS_BEFORE_COMPILING &&
        optimisation_on(core->settings.disabled, OPTIMISATION_COMPILED_BLOCKS))
        core->compiled = compiled_front_new(core);
    if (!core->compiled) return start;
    core->first.batch = batch;
    first_level_rewind_if_late(&core->first);
    return compiled_front_run(core->compiled, ids, start, end, batch);
}

const uint64_t *core_take_records(Core *core, BlockIds ids, const uint64_t *start,
                                  const uint64_t *end, Batch *batch) {
    while (start < end && !batch_is_full(batch)) {
        const uint64_t *stop = take_quickly(core, ids, start, end, batch);
        if (stop != start) {
            start = stop;
            continue;
        }
        const Block *block =
            block_of_header(core->settings.blocks, ids, *(const volatile uint64_t *)start);
        if (!block) break;
        if (core_take_block(core, block, start, batch)) start += block_detail(block)->record_words;
    }
    return start;
}

bool core_saw_damage(const Core *core) {
    return core->first.damaged;
}

void core_set_huge_ranges(Core *core, const AddressRange *ranges, size_t count) {
    if (core->first.has_tlbs) first_level_set_huge_ranges(&core->first, ranges, count);
}

static AttributedEvent branch_charge(const BlockFlow *flow, size_t position) {
    SimEvent event = flow->kind & FLOW_CONDITIONAL ? SIM_CONDITIONAL_MISSES
                     : flow->kind & FLOW_RETURNS   ? SIM_RETURN_MISSES
                                                   : SIM_INDIRECT_MISSES;
    return (AttributedEvent){(uint16_t)position, (uint8_t)(flow->instructions - 1), (uint8_t)event,
                             1};
}

// Adds the mispredictions and the timing's charges to those for memory. Returns the new count.
static uint32_t gather_charges(const Core *core, CoreScratch *scratch, const Batch *batch) {
    const BlockFlow *flows = core->settings.blocks->flows;
    AttributedEvent *to = scratch->charges + scratch->memory_charge_count;
    for (size_t word = 0; word * 64 < batch->block_count; word++) {
        for (uint64_t bits = scratch->mispredicted[word]; bits; bits &= bits - 1) {
            size_t position = 64 * word + (size_t)__builtin_ctzll(bits);
            *to++ = branch_charge(&flows[batch->blocks[position]], position);
        }
    }
    memcpy(to, scratch->timing_charges, scratch->timing_charge_count * sizeof *to);
    return (uint32_t)(to - scratch->charges) + scratch->timing_charge_count;
}

static void take_blocks(Core *core, CoreScratch *scratch, const Batch *batch, SimCounts *counts) {
    const Kernels *kernels = core->kernels;
    if (core_is_tagged(core)) {
        kernels->sort_branches(core, scratch, batch, counts);
        kernels->predict_branches(core, scratch, batch, counts);
        return;
    }
    kernels->sort_simply(core, scratch, batch, counts);
    if (core->has_predictor) kernels->predict_simply(core, scratch, batch, counts);
}

BatchResult core_finish_batch(Core *core, CoreScratch *scratch, const Batch *batch,
                              SimCounts *counts) {
    static uint32_t no_work[BATCH_MAX_BLOCKS];
    memset(scratch->mispredicted, 0, (batch->block_count + 63) / 64 * sizeof(uint64_t));
    core->kernels->run_lower_levels(core, scratch, batch, counts);
    uint64_t instructions_before = counts->of[SIM_INSTRUCTIONS];
    if (batch->block_count) take_blocks(core, scratch, batch, counts);
    if (core->timing)
        timing_take_batch(core->timing, scratch, batch,
                          counts->of[SIM_INSTRUCTIONS] - instructions_before,
                          core->settings.wants_batch_results, counts);
    if (!core->settings.wants_batch_results) return (BatchResult){0};
    return (BatchResult){
        .table = core->settings.blocks->blocks,
        .blocks = batch->blocks,
        .block_count = batch->block_count,
        .next_address = batch->next_address,
        .return_slots = core->settings.wants_return_slots ? batch->return_slots : NULL,
        .events = scratch->charges,
        .event_count = gather_charges(core, scratch, batch),
        .work = core->timing ? scratch->work : no_work,
    };
}
