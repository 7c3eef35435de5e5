// A seeded random program, as the recorder would describe it, and an endless run of it. It has
// loops, calls, overlapping blocks and every form of access; its data lies where a CPU model's
// tables are just too small, or where their indexes collide, or in the orders that are prefetched.
#pragma once

#include "model/block_table.h"

#include <glib.h>

enum {
    RANDOM_MAX_TARGETS = 6,
    RANDOM_STACK_DEPTH = 64,
    RANDOM_MAX_SCANS = 2 * CPU_MAX_PREFETCH_STREAMS
};

typedef struct {
    ParsedBlock parsed; // points into this
    AccessDefinition accesses[BLOCK_MAX_ACCESSES];
    uint8_t instruction_bytes[BLOCK_MAX_INSTRUCTIONS];
    uint64_t anchors[RECORD_MAX_WORDS]; // by word: the least offset that may be added to it
    uint32_t id, follower, targets[RANDOM_MAX_TARGETS]; // the last two are indexes
    uint32_t period; // of its choice of target; 0 if that is random
    uint32_t runs;
    uint64_t position; // of its own walk through memory
} RandomBlock;

// A pass over memory, up or down, that any instruction may take further.
typedef struct {
    uint64_t address;
    int64_t step_bytes;
} RandomScan;

// How the run behaves for a while.
typedef struct {
    uint64_t base, page_stride;
    uint32_t pages, lines_per_page;
    uint32_t unaligned_one_in, far_one_in, leap_one_in;
    uint32_t first_block, block_count; // where leaps go
    uint32_t scan_count;               // the scans that take turns; with none, nothing scans
    uint32_t scan_one_in;
    int64_t stride_bytes; // by which each block walks on its own, or 0
    bool is_steady;       // branches keep to one way
} RandomPhase;

typedef struct {
    CpuModel model;
    uint64_t random;
    RandomBlock *blocks; // block id N is blocks[N - 1]
    uint32_t block_count;
    RandomPhase phase;
    uint32_t next, depth, stack[RANDOM_STACK_DEPTH];
    uint64_t recent[4]; // data addresses
    RandomScan scans[RANDOM_MAX_SCANS];
} RandomProgram;

RandomProgram *random_program_new(const CpuModel *model, uint32_t seed, uint32_t block_count,
                                  bool has_addresses);
void random_program_free(RandomProgram *program);

uint64_t random_word(RandomProgram *program);

static inline uint32_t random_below(RandomProgram *program, uint32_t limit) {
    return (uint32_t)((random_word(program) >> 32) * limit >> 32);
}

static inline bool random_one_in(RandomProgram *program, uint32_t count) {
    return random_below(program, count) == 0;
}

#define RANDOM_PICK(program, ...)                                                                  \
    (uint64_t[]){__VA_ARGS__}[random_below(program, sizeof(uint64_t[]){__VA_ARGS__} / 8)]

// In random_run.c.
void random_run_new_phase(RandomProgram *program);
// Runs the next block, and writes its record.
const RandomBlock *random_run_block(RandomProgram *program, uint64_t *record);
// Writes rising ranges over some of the code and data, and returns how many.
size_t random_run_huge_ranges(RandomProgram *program, AddressRange ranges[static 16]);

static inline uint64_t random_run_next_address(const RandomProgram *program) {
    return program->blocks[program->next].parsed.block.address;
}
