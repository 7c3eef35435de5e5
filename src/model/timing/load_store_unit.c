#include "model/timing/load_store_unit.h"

// Most cores load at most two vectors in a cycle, and those take longer than other loads.
#define LEAST_VECTOR_LOAD_INTERVAL 0.5F
enum { VECTOR_LOAD_EXTRA_LATENCY = 3 };

void load_store_unit_init(LoadStoreUnit *unit, const CpuModel *model) {
    unit->cycles.load_interval = in_cycles(model->intervals.load);
    unit->cycles.store_interval = in_cycles(model->intervals.store);
    unit->cycles.load = in_cycles(model->latencies.load);
    unit->cycles.forward = in_cycles(model->latencies.forward);
    unit->cycles.slow_forward = in_cycles(model->latencies.vector_forward);
    unit->cycles.failed_forward = in_cycles(model->latencies.failed_forward);
    unit->cycles.split = in_cycles(model->latencies.split);
    unit->line_bytes = model->line_bytes;
    unit->vector_shift = (unsigned)__builtin_ctz(model->core.vector_bytes);
}

void load_store_unit_restart(LoadStoreUnit *unit, const CpuModel *model) {
    unit->load_ports = (UnitGroup){0};
    unit->stores_free = (Times){0};
    store_queue_restart(&unit->stores, model);
}

static bool is_split(const LoadStoreUnit *unit, AccessedBytes bytes) {
    return (bytes.start & (unit->line_bytes - 1)) + bytes.size_bytes > unit->line_bytes;
}

// How many times the access needs the cache.
static float turns(const LoadStoreUnit *unit, AccessedBytes bytes) {
    return (float)(1 + ((bytes.size_bytes - 1) >> unit->vector_shift) + is_split(unit, bytes));
}

// Some cores see from the instructions alone that a load reads what a store wrote, and hand the
// register over sooner than the cache could. That needs whole words, and the same way to the
// address.
static bool is_renamed(const MacroOp *load, const QueuedStore *store, AccessedBytes bytes) {
    return load->flags & store->op->flags & OP_WHOLE_WORD && bytes.start == store->bytes.start &&
           load->base != OPERAND_NONE && load->base == store->op->base &&
           load->index == store->op->index;
}

// `start` is when the load could begin, and `latency` what it would take from the cache.
static Times wait_for_store(const LoadStoreUnit *unit, const MacroOp *load, AccessedBytes bytes,
                            const QueuedStore *store, Times start, float latency) {
    if (!store_can_forward(store, bytes))
        return later(later(start, store->written) + latency,
                     store->retired + unit->cycles.failed_forward);
    if (is_renamed(load, store, bytes))
        return later(start + MIN(latency, unit->cycles.forward),
                     store->data.ready + unit->cycles.forward);
    const bool is_vector = (load->flags | store->op->flags) & OP_USES_VECTORS;
    const float forward =
        is_vector ? unit->cycles.slow_forward : MAX(unit->cycles.forward, unit->cycles.load + 1);
    return later(start + latency, later(store->data.ready, store->address_ready) + forward);
}

void load_store_unit_load(LoadStoreUnit *unit, const MemoryInstruction *instruction,
                          AccessedBytes bytes, TimedValue *loaded) {
    const MacroOp *op = instruction->op;
    const bool is_vector = op->flags & OP_USES_VECTORS;
    const float interval =
        MAX(unit->cycles.load_interval, is_vector ? LEAST_VECTOR_LOAD_INTERVAL : 0);
    const Times start =
        unit_group_start(&unit->load_ports, instruction->entered, instruction->address.ready,
                         interval * turns(unit, bytes), unit->cycles.load);
    const float scaling = (float)(op->scale > 1); // a scaled index takes a cycle more
    const float latency = unit->cycles.load + scaling +
                          VECTOR_LOAD_EXTRA_LATENCY * (float)is_vector +
                          unit->cycles.split * (float)is_split(unit, bytes);
    loaded->ready = start + latency;
    loaded->last_miss = instruction->address.last_miss;

    const QueuedStore *store = store_queue_find(&unit->stores, bytes);
    const InFlight *line = store ? NULL : line_in_flight(&unit->miss_timer, bytes.start);
    if (store) {
        loaded->ready = wait_for_store(unit, op, bytes, store, start, latency);
        loaded->last_miss = store->data.last_miss;
    } else if (line) {
        loaded->ready = in_flight_arrival(line, loaded->ready);
        loaded->last_miss = MAX(loaded->last_miss, line->last_miss);
    }
}

Times load_store_unit_start_store(LoadStoreUnit *unit, const MemoryInstruction *instruction,
                                  AccessedBytes bytes) {
    InFlight *line = line_in_flight(&unit->miss_timer, bytes.start);
    if (line && line->is_clean) {
        line->is_clean = false;
        memory_timing_note_store(&unit->miss_timer.memory, bytes.start);
    }
    const Times turn = later(unit->stores_free, instruction->entered);
    unit->stores_free = turn + unit->cycles.store_interval * turns(unit, bytes);
    return later(instruction->address.ready, turn);
}

void load_store_unit_retire_store(LoadStoreUnit *unit, QueuedStore *store) {
    const Times in_order =
        unit->stores.last_written + unit->cycles.store_interval * turns(unit, store->bytes);
    store->written = later(later(store->written, store->retired), in_order);
    store_queue_add(&unit->stores, store);
}
