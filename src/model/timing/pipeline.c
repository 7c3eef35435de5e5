// The pipeline has no clock that ticks. It takes each instruction once, in the program's order, and
// works out when it enters, starts and leaves from the times of those before it.
//
// A batch has no addresses for hits, but the pipeline must know which load reads which store. So
// each register holds a made-up value, which follows the program's arithmetic (see ValueFormula),
// and addresses are computed from those. Equal made-up addresses mean equal real ones. They all
// come from find_address(), and only the two tables of accesses in flight compare them.
#include "model/timing/pipeline.h"

#include "base/pages.h"
#include "model/timing/miss_timer.h"
#include "model/timing/units.h"

#include <glib.h>
#include <stdlib.h>
#include <string.h>

// Every time is kept for four machines at once, in the lanes of a vector. The differences between
// the first three split the cycles into their causes.
typedef float Times __attribute__((vector_size(16)));

enum {
    IDEAL,       // nothing misses or is mispredicted
    MISPREDICTS, // branches are mispredicted
    REAL,        // and accesses miss
    // The real machine's wrong path, which mostly joins the right one, and starts its misses early.
    AHEAD,
    MACHINES,
};

static inline Times later(Times a, Times b) {
    Times result;
    for (int i = 0; i < MACHINES; i++) result[i] = a[i] > b[i] ? a[i] : b[i];
    return result;
}

// A time that only the machines with misses know of.
static inline Times if_missing(float time) {
    return (Times){0, 0, time, time};
}

// Instructions are numbered through all windows, with a gap between windows. So whatever an earlier
// window has left in a table is plainly old, and no table needs clearing. 0 is long ago.
typedef uint64_t Serial;

// The contents of a register, or of memory.
typedef struct {
    Times ready;
    Serial last_miss; // the latest that it was computed from, of those that were not prefetched
    uint32_t value;   // made up
} TimedValue;

// The latest store or prefetch to an address; or the latest miss near one.
typedef struct {
    TimedValue data;
    Serial serial;
    uint32_t address;
    bool is_prefetch;
    bool is_clean; // a line that a load brought, and no store has changed
    uint8_t set;   // of that line
} AccessInFlight;

enum {
    IN_FLIGHT_BITS = 8, // each table is direct-mapped, and about twice a core's store queue
    SERIAL_GAP = 2 * CPU_MAX_WINDOW,
    WARM_STEPS = WINDOW_STEPS / 4,       // which only fill the pipeline
    SIGHTINGS_BEFORE_DECODING = 3,       // decoding costs as much as timing a block fifty times
    FORWARDED_WITHIN = 128,              // instructions; an older store has reached the cache
    CHAINED_WITHIN = CPU_MAX_WINDOW / 2, // instructions; an older miss has had time to arrive
};

// A wrong target takes longer to mend than a wrong direction.
#define TARGET_MISS_FACTOR 1.4F
// The most that a misprediction weighs, in refills of the pipeline. A longer wait mostly belongs to
// the instructions that the branch waited for.
#define MOST_MISPREDICTION_WEIGHT 3
// Most cores load at most two vectors in a cycle, and those take longer than other loads.
#define LEAST_VECTOR_LOAD_INTERVAL 0.5F
#define VECTOR_LOAD_EXTRA_LATENCY 3

struct Pipeline {
    BlockTable *blocks;
    CostTable *costs;
    const CpuModel *model;
    MacroOpTiming timings[OP_KINDS];
    struct {
        float entry; // from one instruction to the next
        float load_interval, store_interval, load, forward, slow_forward, taken, call;
        float refill; // after a misprediction
    } cycles;
    unsigned vector_shift;

    Serial serial, first_serial; // of the next instruction, and of the window's first
    Serial ahead_until;          // the wrong path is ahead of the right one up to here
    uint32_t steps;
    bool is_warm, follows_misprediction;
    uint32_t last_end;   // of the block before, whose branch may have been taken
    uint8_t last_branch; // BranchKind
    // When the latest instruction entered, the latest taken branch did, and the latest one leaves.
    Times front, last_taken, retired, retired_when_warm;
    Times units[UNIT_COUNT]; // when each is next free
    TimedValue registers[OPERAND_COUNT];
    // The reorder buffer: a ring of when each of its last entries is freed.
    uint32_t entries;
    Times retirements[CPU_MAX_WINDOW];
    AccessInFlight stores[1 << IN_FLIGHT_BITS], lines[1 << IN_FLIGHT_BITS];
    MissTimer miss_timer;
    TimedWindow window;
    uint8_t sightings[BLOCK_TABLE_MAX_BLOCKS]; // by Block.number
};

Pipeline *pipeline_new(BlockTable *blocks, CostTable *costs) {
    const CpuModel *model = &blocks->model;
    Pipeline *pipeline = pages_new(sizeof *pipeline);
    pipeline->blocks = blocks;
    pipeline->costs = costs;
    pipeline->model = model;
    macro_op_timings(model, pipeline->timings);
    pipeline->cycles.entry = in_cycles(model->intervals.instruction);
    pipeline->cycles.load_interval = in_cycles(model->intervals.load);
    pipeline->cycles.store_interval = in_cycles(model->intervals.store);
    pipeline->cycles.load = in_cycles(model->latencies.load);
    pipeline->cycles.forward = in_cycles(model->latencies.forward);
    pipeline->cycles.slow_forward = in_cycles(model->latencies.vector_forward);
    pipeline->cycles.taken = in_cycles(model->intervals.taken_branch);
    pipeline->cycles.call = in_cycles(model->intervals.call);
    pipeline->cycles.refill = in_cycles(model->costs.branch_miss);
    pipeline->vector_shift = (unsigned)__builtin_ctz(model->core.vector_bytes);
    miss_timer_init(&pipeline->miss_timer, model, costs, &pipeline->window);
    return pipeline;
}

void pipeline_free(Pipeline *pipeline) {
    if (pipeline) pages_free(pipeline, sizeof *pipeline);
}

void pipeline_train(Pipeline *pipeline, const Batch *batch, size_t from_miss, size_t to_miss) {
    miss_timer_train(&pipeline->miss_timer, batch, from_miss, to_miss);
}

void pipeline_begin_window(Pipeline *pipeline) {
    pipeline->window.number++;
    window_forget(&pipeline->window);
    pipeline->steps = 0;
    pipeline->first_serial = pipeline->serial += SERIAL_GAP;
    pipeline->is_warm = pipeline->follows_misprediction = false;
    pipeline->last_branch = BRANCH_NONE;
    pipeline->front = pipeline->last_taken = pipeline->retired = (Times){0};
    memset(pipeline->units, 0, sizeof pipeline->units);
    // Registers start with unrelated values. OPERAND_NONE gets 0, which is the hash of 0.
    for (uint32_t i = 0; i < OPERAND_COUNT; i++)
        pipeline->registers[i] = (TimedValue){.value = address_hash(address_hash(i))};
    pipeline->entries = pipeline->model->core.window;
    memset(pipeline->retirements, 0, pipeline->entries * sizeof(Times));
    memory_timing_restart(&pipeline->miss_timer.memory);
}

// The earliest start that the unit's throughput allows. Units are taken in the order of entry, not
// of starting, so an instruction that waits for its operands holds up no other.
static inline Times take_unit(Pipeline *pipeline, ExecutionUnit unit, Times front, float interval) {
    Times start = later(pipeline->units[unit], front);
    pipeline->units[unit] = start + interval;
    return start;
}

// How many times a unit is needed for a vector of the operation's size.
static inline float passes(const Pipeline *pipeline, const MacroOp *op) {
    return (float)(1 + ((op->size_bytes - 1) >> pipeline->vector_shift));
}

static inline void find_address(Pipeline *pipeline, const MacroOp *op, Times front) {
    const TimedValue *base = &pipeline->registers[op->base],
                     *index = &pipeline->registers[op->index];
    pipeline->registers[OPERAND_ADDRESS] = (TimedValue){
        .ready = later(front, later(base->ready, index->ready)),
        .last_miss = MAX(base->last_miss, index->last_miss),
        .value = base->value + index->value * op->scale + op->displacement,
    };
}

static inline AccessInFlight *in_flight_at(AccessInFlight *table, uint32_t address) {
    return &table[address_hash_index(address, IN_FLIGHT_BITS)];
}

// An access to another field of a structure whose line is on its way is a hit, but has to wait too.
// So a miss is filed under its address without the displacement, which all the fields share.
static inline AccessInFlight *line_near(Pipeline *pipeline, const MacroOp *op, uint32_t address) {
    return in_flight_at(pipeline->lines, address - (op->base ? op->displacement : 0));
}

static inline void load(Pipeline *pipeline, const MacroOp *op, Times front) {
    const TimedValue *address = &pipeline->registers[OPERAND_ADDRESS];
    bool is_vector = op->size_bytes > 8;
    float interval = pipeline->cycles.load_interval;
    if (is_vector) interval = MAX(interval, LEAST_VECTOR_LOAD_INTERVAL) * passes(pipeline, op);
    Times start = later(address->ready, take_unit(pipeline, UNIT_LOAD, front, interval));
    float scaling = (float)(op->scale > 1); // a scaled index takes a cycle more
    float latency = pipeline->cycles.load + scaling + VECTOR_LOAD_EXTRA_LATENCY * (float)is_vector;
    // Memory that no store in flight has written holds a hash of its address.
    TimedValue loaded = {start + latency, address->last_miss, address_hash(address->value + 1)};

    const AccessInFlight *store = in_flight_at(pipeline->stores, address->value);
    const AccessInFlight *line = line_near(pipeline, op, address->value);
    bool is_forwarded = store->address == address->value &&
                        store->serial >= pipeline->first_serial && !store->is_prefetch;
    if (is_forwarded) {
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

static inline TimedValue compute(Pipeline *pipeline, const MacroOp *op, Times front) {
    const MacroOpTiming *timing = &pipeline->timings[op->kind];
    const TimedValue *a = &pipeline->registers[op->sources[0]],
                     *b = &pipeline->registers[op->sources[1]];
    const TimedValue *c = &pipeline->registers[op->sources[2]],
                     *d = &pipeline->registers[op->sources[3]];
    Times start = take_unit(pipeline, timing->unit, front, timing->interval * passes(pipeline, op));
    start = later(start, later(later(a->ready, b->ready), later(c->ready, d->ready)));
    if (G_UNLIKELY(op->kind >= OP_LOCKED)) start = later(start, pipeline->retired);
    return (TimedValue){
        .ready = start + timing->latency,
        .last_miss = MAX(MAX(a->last_miss, b->last_miss), c->last_miss),
        .value = a->value * op->value.first + b->value * op->value.second + op->value.constant,
    };
}

// Returns when it is done.
static inline Times store_or_prefetch(Pipeline *pipeline, const MacroOp *op, Times front,
                                      TimedValue data) {
    const TimedValue *address = &pipeline->registers[OPERAND_ADDRESS];
    bool is_prefetch = op->flags & OP_PREFETCHES;
    if (is_prefetch) data = *address;
    // See hold_back_choices().
    if (pipeline->follows_misprediction && op->flags & OP_COPIES)
        data.ready[AHEAD] = data.ready[REAL];
    *in_flight_at(pipeline->stores, address->value) =
        (AccessInFlight){data, pipeline->serial, address->value, .is_prefetch = is_prefetch};
    AccessInFlight *line = line_near(pipeline, op, address->value);
    if (G_UNLIKELY(line->address == address->value) && line->is_clean && !is_prefetch) {
        line->is_clean = false;
        memory_timing_note_store(&pipeline->miss_timer.memory, line->set);
    }
    float interval = pipeline->cycles.store_interval * passes(pipeline, op);
    return later(address->ready, take_unit(pipeline, UNIT_STORE, front, interval));
}

// When the line was first asked for: by the instruction, or by a prefetch instruction before it.
static float issue_time(Pipeline *pipeline, const TimedValue *address) {
    const AccessInFlight *before = in_flight_at(pipeline->stores, address->value);
    bool is_prefetched = before->is_prefetch && before->address == address->value &&
                         before->serial >= pipeline->first_serial;
    return (is_prefetched ? before->data.ready : address->ready)[AHEAD];
}

// Makes what the instruction has loaded wait for its misses. Returns when it may leave.
static G_GNUC_NO_INLINE Times take_misses(Pipeline *pipeline, const MacroOp *op,
                                          BlockMisses *misses, unsigned instruction, Times front) {
    const TimedValue *address = &pipeline->registers[OPERAND_ADDRESS];
    TimedValue *loaded = &pipeline->registers[OPERAND_LOADED];
    const Miss *first = misses->next;
    const float issued = issue_time(pipeline, address);
    const MissingInstruction missing = {
        .instruction = instruction,
        .dispatched = MIN(front[AHEAD], issued),
        .issued = issued,
        .retired_before = pipeline->retired[REAL],
        .is_chained = pipeline->serial - address->last_miss < CHAINED_WITHIN,
        .is_string = op->kind == OP_STRING,
    };
    MissArrival arrival = miss_timer_take_accesses(&pipeline->miss_timer, misses, &missing);
    loaded->ready = later(loaded->ready, if_missing(arrival.loaded));
    if (arrival.starts_a_chain) loaded->last_miss = pipeline->serial;
    if (op->flags & OP_LOADS)
        *line_near(pipeline, op, address->value) = (AccessInFlight){
            .data = {if_missing(arrival.done), loaded->last_miss, 0},
            .serial = pipeline->serial,
            .address = address->value,
            .is_clean = first->flags & MISS_CACHE && !(op->flags & OP_STORES),
            .set = (uint8_t)memory_timing_set_of(&pipeline->miss_timer.memory, first),
        };
    return if_missing(arrival.done);
}

static inline bool has_miss(const BlockMisses *misses, unsigned instruction) {
    return G_UNLIKELY(next_miss_is_of(misses, instruction));
}

// Returns when its result is ready.
static inline Times run_op(Pipeline *pipeline, const MacroOp *op, BlockMisses *misses,
                           unsigned instruction) {
    Times front = pipeline->front + (op->flags & OP_FUSED ? 0 : pipeline->cycles.entry), done = {0};
    if (has_miss(misses, instruction))
        front += if_missing(miss_timer_take_fetches(&pipeline->miss_timer, misses, instruction,
                                                    pipeline->follows_misprediction));
    // It enters only when the instruction that is a whole reorder buffer before it has left.
    uint32_t leaver = pipeline->entries - pipeline->model->core.window;
    pipeline->front = front = later(front, pipeline->retirements[leaver % CPU_MAX_WINDOW]);

    TimedValue *registers = pipeline->registers;
    find_address(pipeline, op, front);
    if (op->flags & OP_LOADS) load(pipeline, op, front);
    if (has_miss(misses, instruction)) done = take_misses(pipeline, op, misses, instruction, front);
    TimedValue result = compute(pipeline, op, front);
    if (op->flags & (OP_STORES | OP_PREFETCHES))
        done = later(done, store_or_prefetch(pipeline, op, front, result));
    if (G_UNLIKELY(op->flags & OP_LEAVES_FRAME))
        registers[OPERAND_STACK_POINTER].value = registers[OPERAND_ADDRESS].value + 8;
    registers[OPERAND_STACK_POINTER].value += (uint32_t)op->stack_change;
    registers[op->results[1]] = result;
    registers[op->results[1]].value = ~result.value; // so that the two results differ
    registers[op->results[0]] = result;
    if (G_UNLIKELY(op->kind >= OP_FENCE)) pipeline->front = result.ready;

    // Instructions can leave faster than they enter, so the reorder buffer empties after a stall.
    Times retired =
        later(pipeline->retired + pipeline->cycles.entry / 2, later(done, result.ready));
    retired[AHEAD] = retired[REAL];
    pipeline->retirements[pipeline->entries % CPU_MAX_WINDOW] = pipeline->retired = retired;
    // A real core mostly runs out of registers first, which branches and stores do not need.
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
    pipeline->front = later(pipeline->front, pipeline->last_taken - pipeline->cycles.entry);
}

// Nothing enters until the branch is resolved and the pipeline has refilled. The wrong path goes on
// meanwhile. It gets far ahead only if the branch waits long, and is of use only after a
// conditional.
static void mispredict(Pipeline *pipeline, const BlockMisses *misses, Times resolved) {
    bool is_conditional = misses->flow->facts & FLOW_CONDITIONAL;
    Times front = pipeline->front;
    Times resumed = resolved + pipeline->cycles.refill * (is_conditional ? 1 : TARGET_MISS_FACTOR);
    uint32_t window = pipeline->model->core.window;
    if (resolved[REAL] - front[REAL] > (float)window * pipeline->cycles.entry)
        pipeline->ahead_until = pipeline->serial + window;
    resumed[IDEAL] = 0;
    resumed[AHEAD] = is_conditional && pipeline->serial < pipeline->ahead_until ? 0 : resumed[REAL];
    pipeline->front = later(front, resumed);
    float weight = MIN(resumed[MISPREDICTS] - front[MISPREDICTS],
                       MOST_MISPREDICTION_WEIGHT * pipeline->cycles.refill);
    window_add_delay(&pipeline->window, (WindowDelay){branch_site_key(misses->flow), DELAY_BRANCH,
                                                      false, misses->is_decoded, weight});
}

// What the block after a misprediction copies is what the branch chose, such as the new bound in a
// binary search. The wrong path chose otherwise, so it cannot start early on what depends on that.
static void hold_back_choices(Pipeline *pipeline, const MacroOp *ops, unsigned count) {
    bool is_written[OPERAND_COUNT] = {0};
    for (const MacroOp *op = ops + count; op-- > ops;) {
        Times *ready = &pipeline->registers[op->results[0]].ready;
        if (op->flags & OP_COPIES && !is_written[op->results[0]]) (*ready)[AHEAD] = (*ready)[REAL];
        is_written[op->results[0]] = true;
    }
}

// NULL for a block that has been in too few windows to be worth decoding.
static const MacroOp *ops_if_hot(Pipeline *pipeline, const Block *block) {
    uint8_t *sightings = &pipeline->sightings[block->number];
    if (*sightings >= SIGHTINGS_BEFORE_DECODING) return block_table_ops(pipeline->blocks, block);
    ++*sightings;
    return NULL;
}

static void run_block(Pipeline *pipeline, const Block *block, BlockMisses *misses,
                      bool is_mispredicted) {
    const MacroOp *ops = ops_if_hot(pipeline, block), unknown = MACRO_OP_UNKNOWN;
    float before = pipeline->retired[IDEAL];
    const uint32_t miss_count = (uint32_t)(misses->end - misses->next);
    misses->is_decoded = ops != NULL;
    enter_block(pipeline, misses->flow);
    Times last = {0};
    for (unsigned i = 0; i < block->instruction_count; i++)
        last = run_op(pipeline, ops ? &ops[i] : &unknown, misses, i);
    if (pipeline->follows_misprediction && ops)
        hold_back_choices(pipeline, ops, block->instruction_count);
    if (is_mispredicted) mispredict(pipeline, misses, last);
    pipeline->follows_misprediction = is_mispredicted;
    pipeline->last_branch = block->branch;
    pipeline->last_end = core_flow_end(misses->flow);
    slow_assert(misses->next == misses->end);
    pipeline->steps += block->instruction_count + STEPS_OF_MISS * miss_count;
    if (ops)
        window_add_run(&pipeline->window,
                       (TimedBlockRun){block->number, pipeline->retired[IDEAL] - before});
}

bool pipeline_run(Pipeline *pipeline, const SimulatedBatch *simulated, BatchCursor *cursor) {
    const Batch *batch = simulated->batch;
    for (; cursor->block < batch->block_count && pipeline->steps < WINDOW_STEPS; cursor->block++) {
        uint32_t position = cursor->block, number = batch->blocks[position];
        BlockMisses misses = {.next = &batch->misses[cursor->miss],
                              .outcome = &simulated->outcomes->of[cursor->miss],
                              .flow = &pipeline->costs->flows[number]};
        while (cursor->miss < batch->miss_count &&
               owner_position(batch->misses[cursor->miss].owner) == position)
            cursor->miss++;
        misses.end = &batch->misses[cursor->miss];
        run_block(pipeline, pipeline->blocks->blocks[number], &misses,
                  mispredictions_have(simulated->mispredicted, position));
        if (pipeline->is_warm || pipeline->steps < WARM_STEPS) continue;
        pipeline->is_warm = true;
        pipeline->steps = WARM_STEPS;
        pipeline->retired_when_warm = pipeline->retired;
        window_forget(&pipeline->window);
    }
    return pipeline->steps >= WINDOW_STEPS;
}

void pipeline_end_window(Pipeline *pipeline) {
    g_assert(pipeline->is_warm && pipeline->steps >= WINDOW_STEPS);
    Times took = pipeline->retired - pipeline->retired_when_warm;
    window_teach_costs(&pipeline->window, took[MISPREDICTS] - took[IDEAL],
                       took[REAL] - took[MISPREDICTS], pipeline->costs);
}
