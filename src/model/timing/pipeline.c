// The pipeline has no clock that ticks. It takes each instruction once, in the program's order, and
// works out when it enters, starts and leaves from the times of those before it.
#include "model/timing/pipeline.h"

#include "base/pages.h"
#include "model/block_capacity.h"
#include "model/timing/front_end.h"
#include "model/timing/load_store_unit.h"
#include "model/timing/op_timings.h"
#include "model/timing/operands.h"

#include <stdlib.h>
#include <string.h>

enum { SERIAL_GAP = 2 * CPU_MAX_WINDOW };

// A wrong target takes longer to mend than a wrong direction.
#define TARGET_MISS_FACTOR 1.4F
// The most that a misprediction weighs, in refills of the pipeline. A longer wait mostly belongs to
// the instructions that the branch waited for.
#define MOST_MISPREDICTION_WEIGHT 3

// The last access of one instruction in this window.
typedef struct {
    uint64_t address;
    int64_t stride; // from the one before
} LastAccess;

// Where a block's instructions are in Pipeline.last_accesses, if the window is the present one.
typedef struct {
    uint32_t window, first;
} BlockInWindow;

struct Pipeline {
    BlockTable *blocks;
    CostTable *costs;
    const CpuModel *model;
    MacroOpTiming timings[OP_KINDS];
    float entry_interval; // from one instruction to the next
    unsigned vector_shift;

    Serial serial;      // of the next instruction
    Serial ahead_until; // the wrong path is ahead of the right one up to here
    uint32_t steps;
    bool is_warm, follows_misprediction;
    // When the latest instruction entered, and when it leaves.
    Times entered, retired, retired_when_warm;
    float charged; // the ideal machine's time that has been charged to blocks
    UnitGroup units[UNIT_COUNT];
    TimedValue registers[OPERAND_COUNT];
    // The reorder buffer: a ring of when each of its last entries is freed.
    uint32_t entries;
    Times retirements[CPU_MAX_WINDOW];
    // The scheduler: a ring of when each of the last instructions that had to wait there starts.
    uint32_t waiters;
    Times waiter_starts[CPU_MAX_SCHEDULER];
    FrontEnd front_end;
    LoadStoreUnit memory;
    uint32_t last_access_count;
    LastAccess last_accesses[WINDOW_STEPS + BLOCK_MAX_INSTRUCTIONS];
    TimedWindow window;
    // By Block.number.
    FrontEndBlock *front_end_blocks;
    BlockInWindow in_window[];
};

static size_t pipeline_bytes(void) {
    return sizeof(Pipeline) + block_capacity() * sizeof(BlockInWindow);
}

Pipeline *pipeline_new(BlockTable *blocks, CostTable *costs, Residency *residency) {
    const CpuModel *model = &blocks->model;
    Pipeline *pipeline = pages_new(pipeline_bytes());
    pipeline->front_end_blocks = pages_new(block_capacity() * sizeof(FrontEndBlock));
    pipeline->blocks = blocks;
    pipeline->costs = costs;
    pipeline->model = model;
    macro_op_timings(model, pipeline->timings);
    pipeline->entry_interval = in_cycles(model->intervals.instruction);
    pipeline->vector_shift = (unsigned)__builtin_ctz(model->core.vector_bytes);
    front_end_init(&pipeline->front_end, model, pipeline->front_end_blocks);
    load_store_unit_init(&pipeline->memory, model);
    miss_timer_init(&pipeline->memory.miss_timer, model, costs, residency, &pipeline->window);
    return pipeline;
}

void pipeline_free(Pipeline *pipeline) {
    if (!pipeline) return;
    pages_free(pipeline->front_end_blocks, block_capacity() * sizeof(FrontEndBlock));
    pages_free(pipeline, pipeline_bytes());
}

void pipeline_warm(Pipeline *pipeline, const uint32_t *blocks, size_t count) {
    front_end_warm(&pipeline->front_end, pipeline->costs->flows, blocks, count);
}

void pipeline_begin_window(Pipeline *pipeline) {
    pipeline->window.number++;
    window_forget(&pipeline->window);
    pipeline->steps = pipeline->last_access_count = 0;
    pipeline->serial += SERIAL_GAP;
    pipeline->is_warm = pipeline->follows_misprediction = false;
    pipeline->entered = pipeline->retired = (Times){0};
    memset(pipeline->units, 0, sizeof pipeline->units);
    memset(pipeline->registers, 0, sizeof pipeline->registers);
    pipeline->entries = pipeline->model->core.window;
    memset(pipeline->retirements, 0, pipeline->entries * sizeof(Times));
    pipeline->charged = 0;
    pipeline->waiters = pipeline->model->core.scheduler;
    memset(pipeline->waiter_starts, 0, pipeline->waiters * sizeof(Times));
    front_end_restart(&pipeline->front_end);
    load_store_unit_restart(&pipeline->memory, pipeline->model);
    miss_timer_restart(&pipeline->memory.miss_timer, pipeline->serial);
}

// ---- One instruction ----

// One run of one block.
typedef struct {
    OperandReader operands;
    LastAccess *last_accesses; // by instruction
    BlockMisses misses;
} BlockInPipeline;

// Whether the first level's own prefetcher has foreseen the access: the instruction repeats its
// stride, or creeps on through memory.
static inline bool repeats_stride(const Pipeline *pipeline, LastAccess *last, uint64_t address) {
    const int64_t stride = (int64_t)(address - last->address), before = last->stride;
    const int64_t line = pipeline->model->line_bytes;
    if (!stride) return false;
    *last = (LastAccess){address, stride};
    const bool creeps = (stride ^ before) >= 0 && llabs(stride) <= line && llabs(before) <= line;
    return (stride == before || creeps) && llabs(stride) <= pipeline->model->core.prefetch_bytes;
}

// Returns when the instruction enters the pipeline.
static inline Times enter(Pipeline *pipeline, const MacroOp *op, BlockMisses *misses, bool stores) {
    FrontEnd *front_end = &pipeline->front_end;
    if (instruction_has_miss(misses)) {
        const MissWaits waits = miss_timer_take_fetches(&pipeline->memory.miss_timer, misses,
                                                        pipeline->follows_misprediction);
        if (waits.tlb + waits.cache > 0) front_end_miss(front_end, waits.tlb, waits.cache);
    }
    if (op->flags & OP_FUSED)
        return pipeline->entered = later(pipeline->entered, front_end->fetched);
    Times entered = later(pipeline->entered + pipeline->entry_interval, front_end_fetch(front_end));
    // It enters only when the instruction that is a whole reorder buffer before it has left.
    const uint32_t leaver = pipeline->entries - pipeline->model->core.window;
    entered = later(entered, pipeline->retirements[leaver % CPU_MAX_WINDOW]);
    if (stores) entered = later(entered, store_queue_has_room(&pipeline->memory.stores));
    return pipeline->entered = entered;
}

static inline void find_address(const Pipeline *pipeline, const MacroOp *op, Times entered,
                                TimedValue *address) {
    const TimedValue *base = &pipeline->registers[op->base],
                     *index = &pipeline->registers[op->index];
    address->ready = later(entered, later(base->ready, index->ready));
    address->last_miss = MAX(base->last_miss, index->last_miss);
}

// Makes what the instruction has loaded wait for its misses.
static G_GNUC_NO_INLINE MissArrival take_misses(Pipeline *pipeline,
                                                const MemoryInstruction *instruction,
                                                BlockInPipeline *run, bool is_foreseen) {
    const int64_t stride = run->last_accesses[run->misses.place.instruction].stride;
    const MissingInstruction missing = {
        .serial = pipeline->serial,
        .last_miss = instruction->address.last_miss,
        .dispatched = instruction->entered[AHEAD],
        .issued = instruction->address.ready[AHEAD],
        .retired_before = pipeline->retired[REAL],
        .repeats_stride = is_foreseen,
        .skips_lines = is_foreseen && llabs(stride) > pipeline->model->line_bytes,
        .is_string = instruction->op->kind == OP_STRING,
        .is_prefetch = instruction->op->flags & OP_PREFETCHES,
    };
    const MissArrival arrival =
        miss_timer_take_accesses(&pipeline->memory.miss_timer, &run->misses, &missing);
    TimedValue *loaded = &pipeline->registers[OPERAND_LOADED];
    loaded->ready = later(loaded->ready, if_missing(arrival.loaded));
    if (arrival.starts_a_chain) loaded->last_miss = pipeline->serial;
    return arrival;
}

// Nothing after the instruction enters the pipeline before this time.
static inline void hold_up_entry(Pipeline *pipeline, Times until) {
    pipeline->entered = later(pipeline->entered, until);
}

// A real scheduler is several small queues, and entry stops when the one that it needs is full. So
// places that are freed out of order are of little use, and here they are freed in order.
static inline void wait_in_scheduler(Pipeline *pipeline, Times start) {
    const uint32_t leaver = pipeline->waiters - pipeline->model->core.scheduler;
    hold_up_entry(pipeline, pipeline->waiter_starts[leaver % CPU_MAX_SCHEDULER]);
    pipeline->waiter_starts[pipeline->waiters++ % CPU_MAX_SCHEDULER] = start;
}

static inline TimedValue compute(Pipeline *pipeline, const MacroOp *op, Times entered) {
    const MacroOpTiming *timing = &pipeline->timings[op->kind];
    const TimedValue *a = &pipeline->registers[op->sources[0]],
                     *b = &pipeline->registers[op->sources[1]];
    const TimedValue *c = &pipeline->registers[op->sources[2]],
                     *d = &pipeline->registers[op->sources[3]];
    Times start = later(later(later(a->ready, b->ready), later(c->ready, d->ready)), entered);
    if (timing->unit != UNIT_NONE) {
        // A vector that is wider than the units takes several turns.
        const float turns = (float)(1 + ((op->size_bytes - 1) >> pipeline->vector_shift));
        start = unit_group_start(&pipeline->units[timing->unit], entered, start,
                                 timing->interval * turns, timing->latency);
    } else if (G_UNLIKELY(op->kind >= OP_LOCKED)) {
        start = later(start, later(pipeline->retired, pipeline->memory.stores.last_written));
    }
    const bool needs_scheduler = timing->unit != UNIT_NONE || op->flags & (OP_LOADS | OP_STORES);
    if (needs_scheduler && start[REAL] - entered[REAL] > BRIEF_WAIT_CYCLES)
        wait_in_scheduler(pipeline, start);
    return (TimedValue){start + timing->latency,
                        MAX(MAX(a->last_miss, b->last_miss), c->last_miss)};
}

static inline Times retire(Pipeline *pipeline, const MacroOp *op, Times done) {
    // Instructions can leave faster than they enter, so the reorder buffer empties after a stall.
    Times retired = later(pipeline->retired + pipeline->entry_interval / 2, done);
    retired[AHEAD] = retired[REAL];
    pipeline->retirements[pipeline->entries % CPU_MAX_WINDOW] = pipeline->retired = retired;
    // A real core mostly runs out of registers first, which branches and stores do not need.
    pipeline->entries += op->results[0] != OPERAND_DISCARDED;
    pipeline->serial++;
    return retired;
}

// Returns when its result is ready.
static inline Times run_op(Pipeline *pipeline, const MacroOp *op, BlockInPipeline *run) {
    TimedValue *registers = pipeline->registers;
    LoadStoreUnit *memory = &pipeline->memory;
    const Operands operands = take_operands(&run->operands, run->misses.place.instruction);
    const AccessedBytes bytes = operands.load.size_bytes ? operands.load : operands.store;
    MemoryInstruction instruction = {
        op, .entered = enter(pipeline, op, &run->misses, operands.store.size_bytes)};
    find_address(pipeline, op, instruction.entered, &instruction.address);
    timed_value_set(&registers[OPERAND_ADDRESS], &instruction.address);
    timed_value_set(&registers[OPERAND_LOADED], &instruction.address);

    bool is_foreseen = false;
    if (bytes.size_bytes) {
        load_store_unit_translate(memory, bytes, &instruction.address);
        is_foreseen = repeats_stride(pipeline, &run->last_accesses[run->misses.place.instruction],
                                     bytes.start);
    }
    if (operands.load.size_bytes)
        load_store_unit_load(memory, &instruction, operands.load, &registers[OPERAND_LOADED]);
    MissArrival arrival = {0};
    if (instruction_has_miss(&run->misses))
        arrival = take_misses(pipeline, &instruction, run, is_foreseen);

    TimedValue result = compute(pipeline, op, instruction.entered);
    if (suppresses_a_fault(bytes)) {
        result.ready = later(result.ready, pipeline->retired) +
                       in_cycles(pipeline->model->latencies.masked_fault);
        hold_up_entry(pipeline, result.ready);
    }
    if (G_UNLIKELY(op->kind >= OP_FENCE)) hold_up_entry(pipeline, result.ready);
    timed_value_set(&registers[op->results[0]], &result);
    timed_value_set(&registers[op->results[1]], &result);

    Times done = later(result.ready, if_missing(arrival.done));
    if (!operands.store.size_bytes) {
        retire(pipeline, op, done);
        return result.ready;
    }
    done = later(done, load_store_unit_start_store(memory, &instruction, operands.store));
    QueuedStore store = {.data = {result.ready, result.last_miss},
                         .address_ready = instruction.address.ready,
                         .retired = retire(pipeline, op, done),
                         .written = if_missing(arrival.writable),
                         .bytes = operands.store,
                         .op = op};
    // See hold_back_choices().
    if (pipeline->follows_misprediction && op->flags & OP_COPIES)
        store.data.ready[AHEAD] = store.data.ready[REAL];
    load_store_unit_retire_store(memory, &store);
    return result.ready;
}

// ---- Branches ----

static void note_redirection(Pipeline *pipeline, DelayPlace place, DelayKind kind, Times resumed) {
    const float refill = in_cycles(pipeline->model->costs.branch_miss);
    const int machine = kind == DELAY_BRANCH ? MISPREDICTS : REAL;
    const float waited = resumed[machine] - pipeline->entered[machine];
    const float weight = CLAMP(waited, 0, MOST_MISPREDICTION_WEIGHT * refill);
    // It may also have emptied the queue of ops, whose filling takes less than another refill.
    window_add_delay(&pipeline->window, (WindowDelay){place, (uint8_t)kind, .weight = weight + 1,
                                                      .most_cycles = MAX(waited, 0) + refill});
    front_end_redirect(&pipeline->front_end, resumed);
}

// The decoders find a direct branch that the target buffer did not know, and fetch its target.
static void redirect_at_decoding(Pipeline *pipeline, DelayPlace place) {
    Times resumed = pipeline->front_end.fetched + in_cycles(pipeline->model->costs.btb_miss);
    resumed[IDEAL] = resumed[MISPREDICTS] = 0;
    note_redirection(pipeline, place, DELAY_DIRECT_TARGET, resumed);
}

// Nothing enters until the branch is resolved and the pipeline has refilled. The wrong path goes on
// meanwhile. It gets far ahead only if the branch waits long, and is of use only after a
// conditional.
static void mispredict(Pipeline *pipeline, DelayPlace place, bool is_conditional, Times resolved) {
    const float refill = in_cycles(pipeline->model->costs.branch_miss);
    Times resumed = resolved + refill * (is_conditional ? 1 : TARGET_MISS_FACTOR);
    const uint32_t window = pipeline->model->core.window;
    if (resolved[REAL] - pipeline->entered[REAL] > (float)window * pipeline->entry_interval)
        pipeline->ahead_until = pipeline->serial + window;
    resumed[IDEAL] = 0;
    resumed[AHEAD] = is_conditional && pipeline->serial < pipeline->ahead_until ? 0 : resumed[REAL];
    note_redirection(pipeline, place, DELAY_BRANCH, resumed);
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

// ---- Blocks ----

static LastAccess *last_accesses_of(Pipeline *pipeline, const Block *block) {
    BlockInWindow *known = &pipeline->in_window[block->number];
    if (known->window != pipeline->window.number) {
        *known = (BlockInWindow){pipeline->window.number, pipeline->last_access_count};
        pipeline->last_access_count += block->instruction_count;
        g_assert(pipeline->last_access_count <= G_N_ELEMENTS(pipeline->last_accesses));
        memset(&pipeline->last_accesses[known->first], 0,
               block->instruction_count * sizeof(LastAccess));
    }
    return &pipeline->last_accesses[known->first];
}

static void run_block(Pipeline *pipeline, const Block *block, BlockInPipeline *run,
                      bool is_redirected) {
    const MacroOp *ops = block_table_ops(pipeline->blocks, block);
    const CoreFlow *flows = pipeline->costs->flows, *flow = &flows[block->number];
    DelayPlace *place = &run->misses.place;
    front_end_begin_block(&pipeline->front_end, flows, block->number, block->size_bytes,
                          pipeline->entered);
    Times last = {0};
    float before_last = 0;
    for (; place->instruction < block->instruction_count; place->instruction++) {
        before_last = pipeline->retired[IDEAL];
        last = run_op(pipeline, &ops[place->instruction], run);
    }
    slow_assert(run->misses.next == run->misses.end);
    if (pipeline->follows_misprediction) hold_back_choices(pipeline, ops, block->instruction_count);

    pipeline->follows_misprediction = is_redirected && branch_delay_kind(flow) == DELAY_BRANCH;
    if (pipeline->follows_misprediction)
        mispredict(pipeline, *place, flow->facts & FLOW_CONDITIONAL, last);
    else if (is_redirected)
        redirect_at_decoding(pipeline, *place);
    // The time that a branch takes to leave is a part of getting to the next block, where timer
    // samples show it too.
    const float until = block->branch == BRANCH_NONE ? pipeline->retired[IDEAL] : before_last;
    window_add_run(&pipeline->window, (TimedBlockRun){block->number, until - pipeline->charged});
    pipeline->charged = until;
}

// Moves the cursor past the block's misses and record, but leaves it at the block.
static BlockInPipeline start_block(Pipeline *pipeline, const SimulatedBatch *simulated,
                                   const Block *block, BatchCursor *cursor) {
    const Batch *batch = simulated->batch;
    const BlockDetail *detail = block_detail(block);
    BlockInPipeline run = {
        .operands = operand_reader(block, &batch->window_words[cursor->word]),
        .last_accesses = last_accesses_of(pipeline, block),
        .misses = {batch->misses, simulated->outcomes, cursor->miss,
                   .place = {block->number, .instruction_count = block->instruction_count}},
    };
    cursor->word += detail->record_words;
    g_assert(cursor->word <= batch->window_word_count);
    while (cursor->miss < batch->miss_count &&
           owner_position(batch->misses[cursor->miss].owner) == cursor->block)
        cursor->miss++;
    run.misses.end = cursor->miss;
    return run;
}

bool pipeline_run(Pipeline *pipeline, const SimulatedBatch *simulated, BatchCursor *cursor) {
    const Batch *batch = simulated->batch;
    for (; cursor->block < batch->block_count && pipeline->steps < WINDOW_STEPS; cursor->block++) {
        const Block *block = pipeline->blocks->blocks[batch->blocks[cursor->block]];
        BlockInPipeline run = start_block(pipeline, simulated, block, cursor);
        run_block(pipeline, block, &run, mispredictions_have(simulated->redirected, cursor->block));
        pipeline->steps += window_steps(block, run.operands.record, pipeline->model->line_bytes);
        if (pipeline->is_warm || pipeline->steps < WARM_STEPS) continue;
        pipeline->is_warm = true;
        pipeline->retired_when_warm = pipeline->retired;
        window_forget(&pipeline->window);
    }
    return pipeline->steps >= WINDOW_STEPS;
}

void pipeline_end_window(Pipeline *pipeline, uint32_t position) {
    g_assert(pipeline->is_warm && pipeline->steps >= WINDOW_STEPS);
    front_end_skip(&pipeline->front_end);
    Times took = pipeline->retired - pipeline->retired_when_warm;
    window_teach_costs(&pipeline->window, took[MISPREDICTS] - took[IDEAL],
                       took[REAL] - took[MISPREDICTS], pipeline->costs);
    residency_end_window(pipeline->memory.miss_timer.residency, position, took[REAL],
                         pipeline->window.run_count);
}
