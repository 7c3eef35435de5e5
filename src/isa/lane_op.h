// What an instruction computes, as a vectoriser sees it: whether several rounds of a loop could do
// it at once, in the lanes of a vector. Like macro_op.h, it decodes the recorder's architecture.
#pragma once

#include "isa/macro_op.h"

#include <stdbool.h>

typedef enum {
    LANE_IMPOSSIBLE, // common vector units have no such operation
    LANE_COPY,       // also a load, a store, a constant, a widening, a jump, or nothing at all
    // The operands of these can be regrouped, apart from rounding.
    LANE_ADD,
    LANE_MULTIPLY,
    LANE_AND,
    LANE_OR,
    LANE_XOR,
    LANE_EXTREME, // a minimum or a maximum
    // Those of the rest cannot.
    LANE_COMPARE, // into the flags
    LANE_SELECT,  // by the flags
    LANE_OTHER,
} LaneOperation;

typedef struct {
    LaneOperation operation;
    OperandSet scaled; // of a LANE_ADD: the registers that it multiplies or negates first
    uint8_t element_bytes;
    bool is_float, is_square_root;
    bool is_packed; // it computes in several lanes already
} LaneOp;

// Decodes the instruction of exactly `size_bytes`.
LaneOp lane_op_decode(const uint8_t *code, size_t size_bytes);
