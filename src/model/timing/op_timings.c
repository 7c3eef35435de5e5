#include "model/timing/op_timings.h"

#include <string.h>

// A kind with no key of its own in a CPU model gets the cycles that it has on most recent cores, or
// its usual proportion to a kind that has one.
void macro_op_timings(const CpuModel *model, MacroOpTiming timings[OP_KINDS]) {
    const CpuLatencies *latency = &model->latencies;
    const CpuIntervals *interval = &model->intervals;
    const float vector = in_cycles(interval->vector), floating = in_cycles(interval->floating);
    const float multiply = in_cycles(latency->float_multiply);
    const float divide = in_cycles(latency->float_divide),
                divider = in_cycles(interval->float_divide);
    const MacroOpTiming table[OP_KINDS] = {
        [OP_INTEGER] = {1, in_cycles(interval->integer), UNIT_INTEGER},
        [OP_SCALED_ADDRESS] = {in_cycles(latency->scaled_address),
                               in_cycles(interval->integer * latency->scaled_address / 100),
                               UNIT_INTEGER},
        [OP_MULTIPLY] = {3, in_cycles(interval->multiply), UNIT_MULTIPLY},
        [OP_DIVIDE] = {in_cycles(latency->divide), in_cycles(interval->divide), UNIT_DIVIDE},
        [OP_VECTOR] = {in_cycles(latency->vector), vector, UNIT_VECTOR},
        [OP_WORD_MULTIPLY] = {in_cycles(latency->word_multiply), in_cycles(interval->word_multiply),
                              UNIT_FLOAT_MULTIPLY},
        [OP_SHUFFLE] = {in_cycles(latency->vector), 1.5F * vector, UNIT_VECTOR},
        [OP_CONVERT] = {5, 0.75F, UNIT_FLOAT_ADD},
        [OP_FLOAT_ADD] = {in_cycles(latency->float_add), floating, UNIT_FLOAT_ADD},
        [OP_FLOAT_MULTIPLY] = {multiply, floating, UNIT_FLOAT_MULTIPLY},
        [OP_MULTIPLY_ADD] = {4, floating, UNIT_FLOAT_MULTIPLY},
        [OP_SINGLE_DIVIDE] = {0.8F * divide, 0.65F * divider, UNIT_FLOAT_DIVIDE},
        [OP_FLOAT_DIVIDE] = {divide, divider, UNIT_FLOAT_DIVIDE},
        [OP_SQUARE_ROOT] = {1.55F * divide, 1.8F * divider, UNIT_FLOAT_DIVIDE},
        [OP_GATHER] = {20, 8, UNIT_GATHER},
        [OP_TRANSCENDENTAL] = {80, 60, UNIT_FLOAT_DIVIDE},
        [OP_LOCKED] = {in_cycles(latency->locked)},
        [OP_STRING] = {in_cycles(latency->string)},
        [OP_FENCE] = {in_cycles(latency->fence)},
        [OP_SYSCALL] = {in_cycles(cpu_syscall_user_latency(model))},
    };
    memcpy(timings, table, sizeof table);
}
