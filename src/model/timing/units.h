// What each kind of operation takes on a CPU model, in cycles.
#pragma once

#include "isa/macro_op.h"
#include "model/config/cpu_model.h"

typedef enum {
    UNIT_NONE,
    UNIT_INTEGER,
    UNIT_MULTIPLY,
    UNIT_DIVIDE,
    UNIT_VECTOR,
    UNIT_FLOAT_ADD,
    UNIT_FLOAT_MULTIPLY,
    UNIT_FLOAT_DIVIDE,
    UNIT_LOAD,
    UNIT_STORE,
    UNITS,
} Unit;

typedef struct {
    float latency;
    float interval; // for which it holds its unit
    Unit unit;
} OperationCost;

static inline float in_cycles(uint32_t hundredths) {
    return (float)hundredths / 100;
}

void operation_costs(const CpuModel *model, OperationCost costs[OP_KINDS]);
