// The inside of a Pipeline, shared by pipeline.c and pipeline_misses.c.
#pragma once

#include "model/timing/memory.h"
#include "model/timing/window.h"

// Every time is kept for four machines at once. Their differences split the cycles into causes.
typedef float Times __attribute__((vector_size(16)));

enum {
    IDEAL, // nothing misses or is mispredicted
    MISPREDICTS,
    REAL, // also misses
    // The real machine's wrong path, which mostly joins the right one and starts its misses early.
    AHEAD,
};

static inline Times later(Times a, Times b) {
    Times result;
    for (int i = 0; i < 4; i++) result[i] = a[i] > b[i] ? a[i] : b[i];
    return result;
}

// A time that only the machines with misses know of.
static inline Times if_missing(float time) {
    return (Times){0, 0, time, time};
}

// Instructions are numbered through all windows, with a gap between windows. 0 is long ago.
typedef uint64_t Serial;

typedef struct {
    Times ready;
    Serial last_miss; // of the unforeseen ones that it was computed from
    uint32_t value;
} Register;

// The latest store or prefetch to an address; or the latest miss near one.
typedef struct {
    Register data;
    Serial serial;
    uint32_t address;
    bool is_prefetch;
    bool is_clean; // a line that a load brought, and no store has changed
    uint8_t set;
} Pending;

enum { PENDING_BITS = 8, PENDING = 1 << PENDING_BITS, SERIAL_GAP = 2 * CPU_MAX_WINDOW };

struct Pipeline {
    BlockTable *blocks;
    Prices *prices;
    const CpuModel *model;
    OperationCost costs[OP_KINDS];
    struct {
        float slot, load_interval, store_interval, load, forward, slow_forward, taken, call,
            redirect;
    } cycles;
    unsigned vector_shift;

    Serial serial, first_serial, ahead_until;
    uint32_t steps, entries; // `entries` are those that took room in the window
    bool is_warm, follows_misprediction;
    uint32_t last_end;   // of the block before, whose branch may have been taken
    uint8_t last_branch; // BranchKind
    Times front, last_taken, retired, retired_when_warm;
    Times units[UNITS];
    Register registers[OPERAND_COUNT];
    Times retirements[CPU_MAX_WINDOW];
    Pending stores[PENDING], lines[PENDING];
    Memory memory;
    Window window;
};

static inline Pending *pending_at(Pending *table, uint32_t key) {
    return &table[key * ADDRESS_HASH_MULTIPLIER >> (32 - PENDING_BITS)];
}

// The misses of the block that is being timed, from the next one on.
typedef struct {
    const Miss *next, *end;
    const uint8_t *outcome;
    const CoreFlow *flow;
    bool is_known, is_string;
} BlockMisses;

// Takes the instruction's fetch misses. Returns how long they hold it back.
float pipeline_take_fetches(Pipeline *pipeline, BlockMisses *misses, unsigned instruction);

// Takes its other misses, which make `loaded` later. Returns when the instruction may leave.
Times pipeline_take_accesses(Pipeline *pipeline, BlockMisses *misses, unsigned instruction,
                             Times front, Register *loaded);

static inline void pipeline_add_delay(Pipeline *pipeline, Delay delay) {
    if (delay.kind != PRICE_NONE) pipeline->window.delays[pipeline->window.delay_count++] = delay;
}
