// Which unit each kind of MacroOp needs on a CPU model, and for how many cycles.
#pragma once

#include "isa/macro_op.h"
#include "model/config/cpu_model.h"
#include "model/timing/times.h"

typedef enum {
    UNIT_NONE, // for those with no interval
    UNIT_INTEGER,
    UNIT_MULTIPLY,
    UNIT_DIVIDE,
    UNIT_VECTOR,
    UNIT_FLOAT_ADD,
    UNIT_FLOAT_MULTIPLY,
    UNIT_FLOAT_DIVIDE,
    UNIT_GATHER,
    UNIT_COUNT,
} ExecutionUnit;

typedef struct {
    float latency;  // from its operands to its result
    float interval; // for which it holds its unit
    ExecutionUnit unit;
} MacroOpTiming;

// An instruction that starts within this many cycles leaves the scheduler as fast as others come.
enum { BRIEF_WAIT_CYCLES = 6 };

void macro_op_timings(const CpuModel *model, MacroOpTiming timings[OP_KINDS]);
