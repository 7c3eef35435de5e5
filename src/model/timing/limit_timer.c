#include "model/timing/limit_timer.h"

#include "base/numbers.h"
#include "model/timing/load_store_unit.h"
#include "model/timing/op_timings.h"
#include "trace/definition.h"

#include <string.h>

// The lanes of a Times. The machine after WorkLimit N is the first that is rid of that limit.
enum { AS_IT_IS, FORWARDING, QUICK, INDEPENDENT };
_Static_assert(INDEPENDENT + 1 == MACHINES && (int)AS_IT_IS == IDEAL, "units judge by lane 0");

enum { MAX_STEPS = WINDOW_STEPS + BLOCK_MAX_INSTRUCTIONS, REMEMBERED_WORDS = 2048 };

// What a slow instruction takes on the machines that have none: about as long as a multiplication.
#define QUICK_LATENCY 3.0F

// The trace has no values. But what is computed by one instruction from equal operands is equal, so
// each value gets a number from its history.
typedef uint64_t ValueNumber;

typedef struct {
    Times ready;
    int32_t producer; // a step, or NO_STEP
    ValueNumber number;
} TrackedValue;

// Four bytes that the window has stored to.
typedef struct {
    uint64_t index; // their address, divided by 4
    ValueNumber number;
} StoredWord;

// A step on the quick machine, for the walk back along the critical path.
typedef struct {
    float ready;
    int32_t waited_for; // a step, or NO_STEP
    bool needed_result; // of that step; else that had only held up its entry
} PathNode;

// A time until which a step holds a place in one of the core's queues.
typedef struct {
    Times until;
    int32_t holder; // on the quick machine
} HeldPlace;

struct LimitTimer {
    const CpuModel *model;
    MacroOpTiming timings[OP_KINDS];
    LoadStoreUnit memory;
    int32_t store_steps[CPU_MAX_STORES]; // beside the ring of the store queue
    LimitStep steps[MAX_STEPS];
    PathNode path[MAX_STEPS];
    struct WindowState {
        uint32_t count, first_warm;
        const Block *last_block;
        Times predicted, retired_when_warm;
        HeldPlace entered, retired;
        UnitGroup units[UNIT_COUNT];
        TrackedValue registers[OPERAND_COUNT];
        uint32_t entries, waiters;
        HeldPlace reorder_buffer[CPU_MAX_WINDOW], scheduler[CPU_MAX_SCHEDULER];
        StoredWord words[REMEMBERED_WORDS]; // direct-mapped
    } now;
};

LimitTimer *limit_timer_new(const CpuModel *model) {
    LimitTimer *timer = g_new0(LimitTimer, 1);
    timer->model = model;
    macro_op_timings(model, timer->timings);
    load_store_unit_init(&timer->memory, model);
    return timer;
}

void limit_timer_begin(LimitTimer *timer) {
    struct WindowState *now = &timer->now;
    memset(now, 0, sizeof *now);
    now->entered.holder = now->retired.holder = NO_STEP;
    now->entries = timer->model->core.window;
    now->waiters = timer->model->core.scheduler;
    for (unsigned i = 0; i < OPERAND_COUNT; i++)
        now->registers[i] = (TrackedValue){.producer = NO_STEP, .number = i + 1};
    load_store_unit_restart(&timer->memory, timer->model);
}

// `limited` on the machines that have the limit, and `free` on the others.
static Times unless_rid_of(WorkLimit limit, Times limited, Times free) {
    for (int machine = 0; machine <= (int)limit; machine++) free[machine] = limited[machine];
    return free;
}

static void hold_until(HeldPlace *place, HeldPlace other) {
    if (other.until[QUICK] > place->until[QUICK]) place->holder = other.holder;
    place->until = later(place->until, other.until);
}

static bool is_slow(const MacroOp *op) {
    return op->kind == OP_DIVIDE || op->kind >= OP_SINGLE_DIVIDE;
}

static Times enter(LimitTimer *timer, const MacroOp *op, bool stores) {
    struct WindowState *now = &timer->now;
    if (op->flags & OP_FUSED) return now->entered.until;
    now->entered.until += in_cycles(timer->model->intervals.instruction);
    hold_until(&now->entered,
               now->reorder_buffer[(now->entries - timer->model->core.window) % CPU_MAX_WINDOW]);
    if (stores)
        hold_until(&now->entered,
                   (HeldPlace){store_queue_has_room(&timer->memory.stores), now->retired.holder});
    return now->entered.until;
}

// Makes `value` wait for an operand too.
static void wait_for(TrackedValue *value, const TrackedValue *operand) {
    if (operand->ready[QUICK] > value->ready[QUICK]) value->producer = operand->producer;
    value->ready = later(value->ready, operand->ready);
    value->number = digest_mix(value->number, operand->number);
}

static void remember_store(LimitTimer *timer, AccessedBytes bytes, ValueNumber number) {
    for (uint32_t offset = 0; offset < bytes.size_bytes; offset += sizeof(uint32_t)) {
        const uint64_t index = (bytes.start + offset) / sizeof(uint32_t);
        timer->now.words[index % REMEMBERED_WORDS] = (StoredWord){index, number + offset};
    }
}

// What the window has not stored is known by its address.
static ValueNumber number_at(const LimitTimer *timer, uint64_t address) {
    const uint64_t index = address / sizeof(uint32_t);
    const StoredWord *word = &timer->now.words[index % REMEMBERED_WORDS];
    return word->index == index ? word->number + address % sizeof(uint32_t) : address;
}

static TrackedValue load(LimitTimer *timer, const MemoryInstruction *instruction, LimitStep *step) {
    LoadStoreUnit *memory = &timer->memory;
    TimedValue timed;
    load_store_unit_load(memory, instruction, step->bytes, &timed);
    TrackedValue loaded = {timed.ready, timer->now.registers[OPERAND_ADDRESS].producer,
                           number_at(timer, step->bytes.start)};
    const QueuedStore *store = store_queue_find(&memory->stores, step->bytes);
    if (!store) return loaded;

    step->store = timer->store_steps[store - memory->stores.ring];
    step->stored = store->bytes;
    step->fails_to_forward = !store_can_forward(store, step->bytes);
    const Times from_cache = instruction->address.ready + memory->cycles.load;
    const Times forwarded = store->data.ready + memory->cycles.forward;
    if (step->fails_to_forward)
        loaded.ready = unless_rid_of(LIMIT_FORWARDING, loaded.ready, later(from_cache, forwarded));
    if (store->data.ready[QUICK] >= instruction->address.ready[QUICK] - memory->cycles.forward)
        loaded.producer = step->store;
    loaded.ready[INDEPENDENT] = memory->load_ports.free[INDEPENDENT];
    return loaded;
}

// Returns when its result is ready, if its operands are at `ready`.
static Times compute(LimitTimer *timer, const MacroOp *op, Times entered, Times ready) {
    struct WindowState *now = &timer->now;
    const MacroOpTiming *timing = &timer->timings[op->kind];
    Times start = ready;
    if (timing->unit != UNIT_NONE) {
        const uint32_t turns = 1 + (op->size_bytes - 1U) / timer->model->core.vector_bytes;
        start = unit_group_start(&now->units[timing->unit], entered, ready,
                                 timing->interval * (float)turns, timing->latency);
    } else if (op->kind >= OP_LOCKED) {
        start = later(ready, later(now->retired.until, timer->memory.stores.last_written));
    }
    if (is_slow(op)) start = unless_rid_of(LIMIT_SLOW, start, ready);
    const bool needs_scheduler = timing->unit != UNIT_NONE || op->flags & (OP_LOADS | OP_STORES);
    if (needs_scheduler && start[AS_IT_IS] - entered[AS_IT_IS] > BRIEF_WAIT_CYCLES) {
        const uint32_t leaver = now->waiters - timer->model->core.scheduler;
        hold_until(&now->entered, now->scheduler[leaver % CPU_MAX_SCHEDULER]);
        now->scheduler[now->waiters++ % CPU_MAX_SCHEDULER] =
            (HeldPlace){start, (int32_t)now->count};
    }
    const Times done = start + timing->latency;
    return is_slow(op) ? unless_rid_of(LIMIT_SLOW, done, start + QUICK_LATENCY) : done;
}

// An integer division names only its divisor, and the others name it last.
static ValueNumber divisor_of(const LimitTimer *timer, const MacroOp *op) {
    if (op->kind != OP_DIVIDE && op->kind != OP_SINGLE_DIVIDE && op->kind != OP_FLOAT_DIVIDE)
        return 0;
    size_t index = op->kind == OP_DIVIDE ? 0 : G_N_ELEMENTS(op->sources) - 1;
    while (index && op->sources[index] == OPERAND_NONE) index--;
    return timer->now.registers[op->sources[index]].number;
}

static TrackedValue gather_sources(const LimitTimer *timer, const MacroOp *op, Times entered) {
    const TrackedValue *registers = timer->now.registers;
    TrackedValue value = {entered, NO_STEP, (uintptr_t)op};
    for (size_t i = 0; i < G_N_ELEMENTS(op->sources) && op->sources[i] != OPERAND_NONE; i++)
        wait_for(&value, &registers[op->sources[i]]);
    const bool only_moves =
        op->kind == OP_FREE && op->sources[0] != OPERAND_NONE && op->sources[1] == OPERAND_NONE;
    if (only_moves) value.number = registers[op->sources[0]].number;
    return value;
}

static Times retire(LimitTimer *timer, const MacroOp *op, Times done) {
    struct WindowState *now = &timer->now;
    now->retired.until += in_cycles(timer->model->intervals.instruction) / 2;
    hold_until(&now->retired, (HeldPlace){done, (int32_t)now->count});
    now->reorder_buffer[now->entries % CPU_MAX_WINDOW] = now->retired;
    now->entries += op->results[0] != OPERAND_DISCARDED;
    return now->retired.until;
}

static void store(LimitTimer *timer, const MemoryInstruction *instruction, AccessedBytes bytes,
                  const TrackedValue *data) {
    LoadStoreUnit *memory = &timer->memory;
    const Times done = later(data->ready, load_store_unit_start_store(memory, instruction, bytes));
    timer->store_steps[memory->stores.next % CPU_MAX_STORES] = (int32_t)timer->now.count;
    load_store_unit_retire_store(memory,
                                 &(QueuedStore){.data.ready = data->ready,
                                                .address_ready = instruction->address.ready,
                                                .retired = retire(timer, instruction->op, done),
                                                .bytes = bytes,
                                                .op = instruction->op});
    remember_store(timer, bytes, data->number);
}

// For now, a step's losses are only its weights.
static void run_step(LimitTimer *timer, const MacroOp *op, Operands operands, LimitStep *step) {
    struct WindowState *now = &timer->now;
    TrackedValue *registers = now->registers;
    const Times entered = enter(timer, op, operands.store.size_bytes);
    const int32_t held_up_by = now->entered.holder;
    TrackedValue address = {entered, NO_STEP, 0};
    wait_for(&address, &registers[op->base]);
    wait_for(&address, &registers[op->index]);
    registers[OPERAND_ADDRESS] = registers[OPERAND_LOADED] = address;
    const MemoryInstruction instruction = {op, entered, {.ready = address.ready}};
    step->bytes = operands.load.size_bytes ? operands.load : operands.store;
    if (operands.load.size_bytes) registers[OPERAND_LOADED] = load(timer, &instruction, step);
    step->divisor = divisor_of(timer, op);
    step->lost_cycles[LIMIT_FORWARDING] = step->fails_to_forward;
    if (is_slow(op)) step->lost_cycles[LIMIT_SLOW] = timer->timings[op->kind].latency;

    TrackedValue result = gather_sources(timer, op, entered);
    result.ready = compute(timer, op, entered, result.ready);
    if (suppresses_a_fault(step->bytes)) {
        const float fault = in_cycles(timer->model->latencies.masked_fault);
        step->lost_cycles[LIMIT_SLOW] += fault;
        result.ready = unless_rid_of(LIMIT_SLOW, later(result.ready, now->retired.until) + fault,
                                     result.ready);
    }
    if (op->kind >= OP_FENCE || suppresses_a_fault(step->bytes))
        now->entered.until =
            unless_rid_of(LIMIT_SLOW, later(now->entered.until, result.ready), now->entered.until);
    const bool needed_result = result.producer != NO_STEP;
    timer->path[now->count] = (PathNode){
        result.ready[QUICK], needed_result ? result.producer : held_up_by, needed_result};

    if (operands.store.size_bytes)
        store(timer, &instruction, operands.store, &result);
    else
        retire(timer, op, result.ready);
    result.producer = (int32_t)now->count;
    result.ready[INDEPENDENT] = 0;
    registers[op->results[0]] = registers[op->results[1]] = result;
    now->count++;
}

// Of the front end, only the rate of taken branches is kept: that is what limits short loops.
static void follow_branch(LimitTimer *timer, const Block *from, const Block *to) {
    enum { MOST_CYCLES_AHEAD = 12 }; // about what the queue of decoded instructions holds
    if (!from || from->address + from->size_bytes == to->address) return;
    struct WindowState *now = &timer->now;
    const CpuIntervals *intervals = &timer->model->intervals;
    const bool is_plain = from->branch == BRANCH_CONDITIONAL || from->branch == BRANCH_JUMP;
    const uint32_t jump =
        to == from ? MIN(intervals->loop_branch, intervals->taken_branch) : intervals->taken_branch;
    const float lines = (float)from->size_bytes / (float)timer->model->line_bytes;
    now->predicted = later(now->predicted + in_cycles(is_plain ? jump : intervals->call) + lines,
                           now->entered.until - MOST_CYCLES_AHEAD);
    now->entered.until = later(now->entered.until, now->predicted);
}

void limit_timer_take(LimitTimer *timer, const Block *block, const uint64_t *record) {
    struct WindowState *now = &timer->now;
    const MacroOp *ops = block_detail(block)->ops;
    g_assert(now->count + block->instruction_count <= MAX_STEPS);
    if (!ops) return; // the pipeline decodes each block that it times
    follow_branch(timer, now->last_block, block);
    now->last_block = block;
    OperandReader operands = operand_reader(block, record);
    for (uint8_t i = 0; i < block->instruction_count; i++) {
        LimitStep *step = &timer->steps[now->count];
        *step = (LimitStep){block, i, .store = NO_STEP};
        run_step(timer, &ops[i], take_operands(&operands, i), step);
    }
    if (now->first_warm >= WARM_STEPS) return;
    now->first_warm = now->count;
    now->retired_when_warm = now->retired.until;
}

// A step that waited for nothing continues the path at whatever last held up entry before it.
static void walk_critical_path(LimitTimer *timer) {
    uint32_t chain = 1;
    for (int32_t at = timer->now.retired.holder; at >= (int32_t)timer->now.first_warm;) {
        const PathNode *node = &timer->path[at];
        LimitStep *step = &timer->steps[at];
        g_assert(node->waited_for < at);
        step->chain = chain;
        if (node->needed_result)
            step->chain_cycles = MAX(0, node->ready - timer->path[node->waited_for].ready);
        step->lost_cycles[LIMIT_CHAIN] = step->chain_cycles;
        chain += !node->needed_result;
        at = node->waited_for;
    }
}

LimitWindow limit_timer_end(LimitTimer *timer) {
    const struct WindowState *now = &timer->now;
    LimitStep *warm = timer->steps + now->first_warm, *end = timer->steps + now->count;
    walk_critical_path(timer);
    const Times took = now->retired.until - now->retired_when_warm;
    for (WorkLimit limit = 0; limit < LIMIT_COUNT; limit++) {
        float weights = 0;
        for (const LimitStep *step = warm; step < end; step++) weights += step->lost_cycles[limit];
        const float rate = weights > 0 ? MAX(0, took[limit] - took[limit + 1]) / weights : 0;
        for (LimitStep *step = warm; step < end; step++) step->lost_cycles[limit] *= rate;
    }
    return (LimitWindow){timer->steps, now->first_warm, now->count};
}
