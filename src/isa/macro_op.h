// What an instruction does and what it depends on, in terms that belong to no instruction set.
//
// The cycle estimate and explain's search for chains of misses both follow dependences, and this is
// their one decoder. It decodes the recorder's architecture, which so far can only be x86-64.
#pragma once

#include <stddef.h>
#include <stdint.h>

// The few kinds of computation whose timing differs.
typedef enum {
    OP_FREE, // takes a slot in the pipeline but no time: a copy, a constant, a plain load or store
    OP_INTEGER,
    OP_SCALED_ADDRESS, // computes one with a scaled index or three parts, and makes no access
    OP_MULTIPLY,
    OP_DIVIDE,
    OP_VECTOR,        // integer and logic
    OP_WORD_MULTIPLY, // of a vector of 32-bit or 64-bit integers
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
    // From here on, an instruction waits for all earlier ones.
    OP_LOCKED,
    OP_STRING,
    // From here on, all later ones also wait for it.
    OP_FENCE,
    OP_SYSCALL,
    OP_KINDS,
} MacroOpKind;

// One numbering for all that an instruction can read or write. A part of a register has the number
// of the whole.
enum {
    OPERAND_NONE,      // is always ready
    OPERAND_DISCARDED, // takes the results that an instruction does not have
    OPERAND_LOADED,    // what the same instruction has loaded
    OPERAND_ADDRESS,   // the address that the same instruction has computed
    OPERAND_STACK_POINTER,
    OPERAND_FLAGS,
    OPERAND_FLOAT_STACK, // all of x87's registers, as one
    OPERAND_FIRST_GENERAL,
    OPERAND_FIRST_MASK = OPERAND_FIRST_GENERAL + 16,
    OPERAND_FIRST_VECTOR = OPERAND_FIRST_MASK + 8,
    OPERAND_COUNT = OPERAND_FIRST_VECTOR + 32,
};

typedef enum {
    OP_LOADS = 1 << 0,
    OP_STORES = 1 << 1,
    OP_PREFETCHES = 1 << 2,
    OP_FUSED = 1 << 3,        // a branch that shares the slot of the instruction before
    OP_COPIES = 1 << 4,       // its result is another register, or that plus a constant
    OP_WHOLE_WORD = 1 << 5,   // its access is of 4 or 8 bytes, and of a general register
    OP_USES_VECTORS = 1 << 6, // or masks, or x87's registers
    OP_CAN_FUSE = 1 << 7,     // with a conditional branch that comes next
} MacroOpFlags;

// An instruction as a pipeline runs it: an optional load, a computation, and an optional store.
// It has one address, and keeps only the first of its sources and results that fit.
typedef struct {
    uint8_t kind;       // MacroOpKind
    uint8_t flags;      // MacroOpFlags
    uint8_t size_bytes; // of its widest register
    uint8_t sources[4], results[2];
    uint8_t base, index, scale;
} MacroOp;

// What stands for an instruction that has not been decoded, or does not decode.
#define MACRO_OP_UNKNOWN                                                                           \
    ((MacroOp){                                                                                    \
        .kind = OP_INTEGER, .size_bytes = 8, .results = {OPERAND_DISCARDED, OPERAND_DISCARDED}})

typedef uint64_t OperandSet; // a bit for each
_Static_assert(OPERAND_COUNT <= 64, "each operand has a bit");

// Every register that an instruction uses, however many there are. These tell where values flow,
// and not what waits: a write to a part of a register does not count as reading the rest.
typedef struct {
    OperandSet address; // those that its loads and stores compute their addresses from
    OperandSet read, written;
} RegisterFlow;

typedef struct {
    MacroOp op;
    RegisterFlow registers;
} DecodedDependences;

// Decodes the instruction of exactly `size_bytes`. `before` is the instruction before it in its
// block, or NULL.
DecodedDependences macro_op_decode(const uint8_t *code, size_t size_bytes, const MacroOp *before);
