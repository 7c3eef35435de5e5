#include "model/timing/pipeline_state.h"

#include "base/pages.h"

#include <glib.h>
#include <stdlib.h>
#include <string.h>

enum {
    WARM_STEPS = WINDOW_STEPS / 4, // which only fill the pipeline
    SIGHTINGS_BEFORE_DECODING = 3, // decoding costs as much as timing a block fifty times
    FORWARDED_WITHIN = 128,        // instructions; an older store has reached the cache
};

// A wrong target takes longer to mend than a wrong direction.
#define TARGET_MISS_FACTOR 1.4F

Pipeline *pipeline_new(BlockTable *blocks, Prices *prices) {
    const CpuModel *model = &blocks->model;
    Pipeline *pipeline = pages_new(sizeof *pipeline);
    pipeline->blocks = blocks;
    pipeline->prices = prices;
    pipeline->model = model;
    operation_costs(model, pipeline->costs);
    pipeline->cycles.slot = in_cycles(model->intervals.instruction);
    pipeline->cycles.load_interval = in_cycles(model->intervals.load);
    pipeline->cycles.store_interval = in_cycles(model->intervals.store);
    pipeline->cycles.load = in_cycles(model->latencies.load);
    pipeline->cycles.forward = in_cycles(model->latencies.forward);
    pipeline->cycles.slow_forward = in_cycles(model->latencies.vector_forward);
    pipeline->cycles.taken = in_cycles(model->intervals.taken_branch);
    pipeline->cycles.call = in_cycles(model->intervals.call);
    pipeline->cycles.redirect = in_cycles(model->costs.branch_miss);
    pipeline->vector_shift = (unsigned)__builtin_ctz(model->core.vector_bytes);
    memory_init(&pipeline->memory, model);
    return pipeline;
}

void pipeline_free(Pipeline *pipeline) {
    if (pipeline) pages_free(pipeline, sizeof *pipeline);
}

void pipeline_begin_window(Pipeline *pipeline) {
    pipeline->window.number++;
    pipeline->window.run_count = pipeline->window.delay_count = pipeline->steps = 0;
    pipeline->first_serial = pipeline->serial += SERIAL_GAP;
    pipeline->is_warm = pipeline->follows_misprediction = false;
    pipeline->last_branch = BRANCH_NONE;
    pipeline->front = pipeline->last_taken = pipeline->retired = (Times){0};
    memset(pipeline->units, 0, sizeof pipeline->units);
    for (uint32_t i = 0; i < OPERAND_COUNT; i++)
        pipeline->registers[i] = (Register){.value = address_hash(address_hash(i))};
    pipeline->entries = pipeline->model->core.window;
    memset(pipeline->retirements, 0, pipeline->entries * sizeof(Times));
    memory_restart(&pipeline->memory);
}

// The earliest start that the unit's throughput allows. Units are taken in the order of entry, not
// of starting, so an instruction that waits for its operands holds up no other.
static inline Times take_unit(Pipeline *pipeline, Unit unit, Times front, float interval) {
    Times start = later(pipeline->units[unit], front);
    pipeline->units[unit] = start + interval;
    return start;
}

// How many times a unit is needed for a vector of the operation's size.
static inline float passes(const Pipeline *pipeline, const MacroOp *op) {
    return (float)(1 + ((op->size_bytes - 1) >> pipeline->vector_shift));
}

static inline void find_address(Pipeline *pipeline, const MacroOp *op, Times front) {
    const Register *base = &pipeline->registers[op->base], *index = &pipeline->registers[op->index];
    pipeline->registers[OPERAND_ADDRESS] = (Register){
        .ready = later(front, later(base->ready, index->ready)),
        .last_miss = MAX(base->last_miss, index->last_miss),
        .value = base->value + index->value * op->scale + op->displacement,
    };
}

// Another field of an object whose line is on its way is a hit, but has to wait too.
static inline Pending *line_near(Pipeline *pipeline, const MacroOp *op, uint32_t address) {
    return pending_at(pipeline->lines, address - (op->base ? op->displacement : 0));
}

static inline void load(Pipeline *pipeline, const MacroOp *op, Times front) {
    const Register *address = &pipeline->registers[OPERAND_ADDRESS];
    bool is_vector = op->size_bytes > 8;
    float interval = is_vector ? MAX(pipeline->cycles.load_interval, 0.5F) * passes(pipeline, op)
                               : pipeline->cycles.load_interval;
    Times start = later(address->ready, take_unit(pipeline, UNIT_LOAD, front, interval));
    float latency = pipeline->cycles.load + (float)(op->scale > 1) + 3 * (float)is_vector;
    Register loaded = {start + latency, address->last_miss, address_hash(address->value + 1)};

    const Pending *store = pending_at(pipeline->stores, address->value);
    const Pending *line = line_near(pipeline, op, address->value);
    if (store->address == address->value && store->serial >= pipeline->first_serial &&
        !store->is_prefetch) {
        float forward =
            op->flags & OP_WHOLE_WORD ? pipeline->cycles.forward : pipeline->cycles.slow_forward;
        if (pipeline->serial - store->serial < FORWARDED_WITHIN) latency = MIN(latency, forward);
        loaded = store->data;
        loaded.ready = later(start + latency, loaded.ready + forward);
    } else if (line->serial >= pipeline->first_serial &&
               abs((int32_t)(address->value - line->address)) < (int)pipeline->model->line_bytes) {
        loaded.ready = later(loaded.ready, line->data.ready);
        loaded.last_miss = MAX(loaded.last_miss, line->data.last_miss);
    }
    pipeline->registers[OPERAND_LOADED] = loaded;
}

static inline Register compute(Pipeline *pipeline, const MacroOp *op, Times front) {
    const OperationCost *cost = &pipeline->costs[op->kind];
    const Register *a = &pipeline->registers[op->sources[0]],
                   *b = &pipeline->registers[op->sources[1]];
    const Register *c = &pipeline->registers[op->sources[2]],
                   *d = &pipeline->registers[op->sources[3]];
    Times start = take_unit(pipeline, cost->unit, front, cost->interval * passes(pipeline, op));
    start = later(start, later(later(a->ready, b->ready), later(c->ready, d->ready)));
    if (G_UNLIKELY(op->kind >= OP_LOCKED)) start = later(start, pipeline->retired);
    return (Register){
        .ready = start + cost->latency,
        .last_miss = MAX(MAX(a->last_miss, b->last_miss), c->last_miss),
        .value = a->value * op->value.first + b->value * op->value.second + op->value.constant,
    };
}

// Returns when it is done.
static inline Times store_or_prefetch(Pipeline *pipeline, const MacroOp *op, Times front,
                                      Register data) {
    const Register *address = &pipeline->registers[OPERAND_ADDRESS];
    bool is_prefetch = op->flags & OP_PREFETCHES;
    if (is_prefetch) data = *address;
    if (pipeline->follows_misprediction && op->flags & OP_COPIES)
        data.ready[AHEAD] = data.ready[REAL];
    *pending_at(pipeline->stores, address->value) =
        (Pending){data, pipeline->serial, address->value, .is_prefetch = is_prefetch};
    Pending *line = line_near(pipeline, op, address->value);
    if (G_UNLIKELY(line->address == address->value) && line->is_clean && !is_prefetch) {
        line->is_clean = false;
        memory_note_store(&pipeline->memory, line->set);
    }
    float interval = pipeline->cycles.store_interval * passes(pipeline, op);
    return later(address->ready, take_unit(pipeline, UNIT_STORE, front, interval));
}

static G_GNUC_NO_INLINE Times take_misses(Pipeline *pipeline, const MacroOp *op,
                                          BlockMisses *misses, unsigned instruction, Times front) {
    Register *loaded = &pipeline->registers[OPERAND_LOADED];
    const Miss *first = misses->next;
    misses->is_string = op->kind == OP_STRING;
    Times done = pipeline_take_accesses(pipeline, misses, instruction, front, loaded);
    uint32_t address = pipeline->registers[OPERAND_ADDRESS].value;
    if (op->flags & OP_LOADS)
        *line_near(pipeline, op, address) = (Pending){
            .data = {done, loaded->last_miss, 0},
            .serial = pipeline->serial,
            .address = address,
            .is_clean = first->flags & MISS_CACHE && !(op->flags & OP_STORES),
            .set = (uint8_t)memory_set_of(&pipeline->memory, first),
        };
    return done;
}

static inline bool has_miss(const BlockMisses *misses, unsigned instruction) {
    return G_UNLIKELY(misses->next < misses->end && (uint8_t)misses->next->owner == instruction);
}

// Returns when its result is ready.
static inline Times run_operation(Pipeline *pipeline, const MacroOp *op, BlockMisses *misses,
                                  unsigned instruction) {
    Times front = pipeline->front + (op->flags & OP_FUSED ? 0 : pipeline->cycles.slot), done = {0};
    if (has_miss(misses, instruction))
        front += if_missing(pipeline_take_fetches(pipeline, misses, instruction));
    uint32_t leaver = pipeline->entries - pipeline->model->core.window;
    pipeline->front = front = later(front, pipeline->retirements[leaver % CPU_MAX_WINDOW]);

    Register *registers = pipeline->registers;
    find_address(pipeline, op, front);
    if (op->flags & OP_LOADS) load(pipeline, op, front);
    if (has_miss(misses, instruction)) done = take_misses(pipeline, op, misses, instruction, front);
    Register result = compute(pipeline, op, front);
    if (op->flags & (OP_STORES | OP_PREFETCHES))
        done = later(done, store_or_prefetch(pipeline, op, front, result));
    if (G_UNLIKELY(op->flags & OP_LEAVES_FRAME))
        registers[OPERAND_STACK_POINTER].value = registers[OPERAND_ADDRESS].value + 8;
    registers[OPERAND_STACK_POINTER].value += (uint32_t)op->stack_change;
    registers[op->results[1]] = result;
    registers[op->results[1]].value = ~result.value;
    registers[op->results[0]] = result;
    if (G_UNLIKELY(op->kind >= OP_FENCE)) pipeline->front = result.ready;

    // Instructions can leave faster than they enter, so the window empties again after a stall.
    Times retired = later(pipeline->retired + pipeline->cycles.slot / 2, later(done, result.ready));
    retired[AHEAD] = retired[REAL];
    pipeline->retirements[pipeline->entries % CPU_MAX_WINDOW] = pipeline->retired = retired;
    // What limits a real window is mostly its registers, which branches and stores do not need.
    pipeline->entries += op->results[0] != OPERAND_DISCARDED;
    pipeline->serial++;
    return result.ready;
}

// Only so many taken branches can be fetched in a cycle.
static void enter_block(Pipeline *pipeline, const CoreFlow *flow) {
    if (pipeline->last_branch == BRANCH_NONE || flow->start == pipeline->last_end) return;
    bool is_simple =
        pipeline->last_branch <= BRANCH_JUMP || pipeline->last_branch == BRANCH_INDIRECT_JUMP;
    pipeline->last_taken += is_simple ? pipeline->cycles.taken : pipeline->cycles.call;
    pipeline->last_taken = later(pipeline->last_taken, pipeline->front);
    pipeline->front = later(pipeline->front, pipeline->last_taken - pipeline->cycles.slot);
}

// The wrong path gets far ahead only while a branch waits long, and an indirect one's is useless.
static void mispredict(Pipeline *pipeline, const BlockMisses *misses, Times resolved) {
    bool is_conditional = misses->flow->facts & FLOW_CONDITIONAL;
    Times front = pipeline->front;
    Times resumed =
        resolved + pipeline->cycles.redirect * (is_conditional ? 1 : TARGET_MISS_FACTOR);
    uint32_t window = pipeline->model->core.window;
    if (resolved[REAL] - front[REAL] > (float)window * pipeline->cycles.slot)
        pipeline->ahead_until = pipeline->serial + window;
    resumed[IDEAL] = 0;
    resumed[AHEAD] = is_conditional && pipeline->serial < pipeline->ahead_until ? 0 : resumed[REAL];
    pipeline->front = later(front, resumed);
    // Long waits mostly belong to the instructions that the branch waited for.
    float weight = MIN(resumed[MISPREDICTS] - front[MISPREDICTS], 3 * pipeline->cycles.redirect);
    pipeline_add_delay(pipeline, (Delay){branch_site_key(misses->flow), PRICE_BRANCH, false,
                                         misses->is_known, weight});
}

// What the block after a misprediction copies is the branch's choice, as in a binary search. The
// wrong path has not got that.
static void hold_back_choices(Pipeline *pipeline, const MacroOp *ops, unsigned count) {
    bool is_written[OPERAND_COUNT] = {0};
    for (const MacroOp *op = ops + count; op-- > ops;) {
        Times *ready = &pipeline->registers[op->results[0]].ready;
        if (op->flags & OP_COPIES && !is_written[op->results[0]]) (*ready)[AHEAD] = (*ready)[REAL];
        is_written[op->results[0]] = true;
    }
}

// NULL for a block that this core has hardly seen.
static const MacroOp *operations_if_hot(Pipeline *pipeline, const Block *block) {
    BlockHistory *history = &pipeline->prices->block_histories[block->number];
    if (history->sightings >= SIGHTINGS_BEFORE_DECODING)
        return block_table_operations(pipeline->blocks, block);
    history->sightings++;
    return NULL;
}

static void run_block(Pipeline *pipeline, const Block *block, BlockMisses *misses,
                      bool is_mispredicted) {
    const MacroOp *ops = operations_if_hot(pipeline, block), unknown = MACRO_OP_UNKNOWN;
    float before = pipeline->retired[IDEAL];
    misses->is_known = ops != NULL;
    enter_block(pipeline, misses->flow);
    Times last = {0};
    for (unsigned i = 0; i < block->instruction_count; i++)
        last = run_operation(pipeline, ops ? &ops[i] : &unknown, misses, i);
    if (pipeline->follows_misprediction && ops)
        hold_back_choices(pipeline, ops, block->instruction_count);
    if (is_mispredicted) mispredict(pipeline, misses, last);
    pipeline->follows_misprediction = is_mispredicted;
    pipeline->last_branch = block->branch;
    pipeline->last_end = misses->flow->start + misses->flow->size_bytes;
    pipeline->steps += block->instruction_count;
    if (ops)
        pipeline->window.runs[pipeline->window.run_count++] =
            (BlockRun){block->number, pipeline->retired[IDEAL] - before};
}

bool pipeline_run(Pipeline *pipeline, const CoreScratch *scratch, const Batch *batch,
                  Cursor *cursor) {
    for (; cursor->block < batch->block_count && pipeline->steps < WINDOW_STEPS; cursor->block++) {
        uint32_t position = cursor->block, number = batch->blocks[position];
        BlockMisses misses = {.next = &batch->misses[cursor->miss],
                              .outcome = &scratch->outcomes[cursor->miss],
                              .flow = &pipeline->prices->flows[number]};
        while (cursor->miss < batch->miss_count &&
               batch->misses[cursor->miss].owner >> OWNER_POSITION_SHIFT == position)
            cursor->miss++;
        misses.end = &batch->misses[cursor->miss];
        run_block(pipeline, pipeline->blocks->blocks[number], &misses,
                  scratch->mispredicted[position / 64] >> position % 64 & 1);
        if (pipeline->is_warm || pipeline->steps < WARM_STEPS) continue;
        pipeline->is_warm = true;
        pipeline->steps = WARM_STEPS;
        pipeline->retired_when_warm = pipeline->retired;
        pipeline->window.run_count = pipeline->window.delay_count = 0;
    }
    return pipeline->steps >= WINDOW_STEPS;
}

void pipeline_end_window(Pipeline *pipeline) {
    Times took = pipeline->retired - pipeline->retired_when_warm;
    window_set_prices(&pipeline->window, took[MISPREDICTS] - took[IDEAL],
                      took[REAL] - took[MISPREDICTS], pipeline->prices);
}
