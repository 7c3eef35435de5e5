// The keys of an arm64 core: so far the latencies of its arithmetic and of forwarding.
#include "base/asm_function.h"
#include "probe/key_loops.h"

#define REPEATS 96

// clang-format off
// Defines a TimedCode that is one chain of the operation. Its memory is in x1. d0 and d1 start as
// 1.0000001, which unlike 1 gives a divider no short cut.
#define CHAIN(name, operation) \
    TimedCode name; \
    ASM_FUNCTION(name, \
        "   mov x2, 0xf29b\n" \
        "   movk x2, 0x1ad7, lsl 16\n" \
        "   movk x2, 0x3ff0, lsl 48\n" \
        "   fmov d0, x2\n" \
        "   fmov d1, x2\n" \
        "1: .rept " G_STRINGIFY(REPEATS) "\n" operation "\n.endr\n" \
        "   subs x0, x0, 1\n" \
        "   b.ne 1b\n" \
        "   ret\n")

CHAIN(add_chain, "add x2, x2, x0");
CHAIN(forward_chain, "ldr x2, [x1]\n add x2, x2, x0\n str x2, [x1]");
CHAIN(vector_forward_chain, "str q0, [x1]\n ldr q0, [x1]");
CHAIN(failed_forward_chain, "str w2, [x1]\n ldr x2, [x1]");
CHAIN(vector_chain, "add v0.4s, v0.4s, v1.4s");
CHAIN(float_add_chain, "fadd d0, d0, d1");
CHAIN(float_multiply_chain, "fmul d0, d0, d1");
CHAIN(float_divide_chain, "fdiv d0, d0, d1");
// clang-format on

#define TIMED(key, code, control)                                                                  \
    { key, PROBE_CORE, 0.1, key_loop_measure_code, code, control, REPEATS }

const KeyLoop core_key_loops[] = {
    TIMED("latency.forward", forward_chain, add_chain),
    TIMED("latency.vector_forward", vector_forward_chain, NULL),
    TIMED("latency.failed_forward", failed_forward_chain, NULL),
    TIMED("latency.vector", vector_chain, NULL),
    TIMED("latency.float_add", float_add_chain, NULL),
    TIMED("latency.float_multiply", float_multiply_chain, NULL),
    TIMED("latency.float_divide", float_divide_chain, NULL),
    {0},
};
