// An instruction as the pipeline sees it: an optional load, a computation and an optional store.
// It knows no instruction set.
#pragma once

#include "model/batch_result.h"

typedef enum {
    OP_FREE, // takes a place in the pipeline but no time: a copy, a constant, a plain load or store
    OP_INTEGER,
    OP_MULTIPLY,
    OP_DIVIDE,
    OP_VECTOR, // integer and logic
    OP_SHUFFLE,
    OP_CONVERT, // also moves between general and vector registers
    OP_FLOAT_ADD,
    OP_FLOAT_MULTIPLY,
    OP_MULTIPLY_ADD,
    OP_SINGLE_DIVIDE,
    OP_FLOAT_DIVIDE,
    OP_SQUARE_ROOT,
    OP_GATHER,
    OP_TRANSCENDENTAL,
    // The rest wait for all earlier instructions.
    OP_LOCKED,
    OP_STRING,
    OP_FENCE,
    OP_SYSCALL,
    OP_KINDS,
} OperationKind;

enum {
    REGISTER_NONE,    // is always ready, with the value 0
    REGISTER_UNUSED,  // takes the results that an instruction does not have
    REGISTER_LOADED,  // what the same instruction has loaded
    REGISTER_ADDRESS, // the address that it has computed
    REGISTER_STACK,
    REGISTER_FIRST_OTHER,
    REGISTERS = 80,
};

typedef enum {
    OP_LOADS = 1 << 0,
    OP_STORES = 1 << 1,
    OP_PREFETCHES = 1 << 2,
    OP_FUSED = 1 << 3,        // shares the place of the instruction before
    OP_COPIES = 1 << 4,       // its result is another register, or that plus a constant
    OP_WHOLE_WORD = 1 << 5,   // its access is of 4 or 8 bytes, and of a general register
    OP_LEAVES_FRAME = 1 << 6, // the stack pointer moves to just above its access
} OperationFlags;

// The trace has no addresses for hits, so the pipeline computes stand-ins, from made-up values in
// the registers. Equal stand-ins mean equal addresses. An instruction's value is
//     sources[0] * first + sources[1] * second + constant
// which is true of sums and copies, and a hash of the operands for anything else.
typedef struct {
    uint32_t first, second, constant;
} Formula;

typedef struct Operation {
    uint8_t kind, flags;
    uint8_t size_bytes; // of its widest register
    uint8_t sources[4], results[2];
    uint8_t base, index, scale;
    int32_t stack_change; // takes no time, and follows the access
    uint32_t displacement;
    Formula value;
} Operation;

// One for each instruction. Code that does not decode gives plain integer operations.
void operations_decode(const Block *block, Operation *operations);

#define OPERATION_UNKNOWN                                                                          \
    ((Operation){                                                                                  \
        .kind = OP_INTEGER, .size_bytes = 8, .results = {REGISTER_UNUSED, REGISTER_UNUSED}})
