#include "probe/timed_loops.h"

#include "base/asm_function.h"

#include <glib.h>

// clang-format off
ASM_FUNCTION(loop_add_chain,
    "1: .rept " G_STRINGIFY(LOOP_CHAIN_LENGTH) "\n"
    "   add x1, x1, x2\n"
    "   .endr\n"
    "   subs x0, x0, 1\n"
    "   b.ne 1b\n"
    "   ret\n");

ASM_FUNCTION(loop_chase,
    "1: ldr x1, [x1]\n"
    "   subs x0, x0, 1\n"
    "   b.ne 1b\n"
    "   mov x0, x1\n"
    "   ret\n");

ASM_FUNCTION(loop_stride,
    "1: mov x4, x1\n"
    "   mov x5, x2\n"
    "2: ldr w6, [x4]\n"
    "   add w6, w6, 1\n"
    "   str w6, [x4]\n"
    "   add x4, x4, x3\n"
    "   subs x5, x5, 1\n"
    "   b.ne 2b\n"
    "   subs x0, x0, 1\n"
    "   b.ne 1b\n"
    "   ret\n");

ASM_FUNCTION(loop_pattern,
    "   mov w4, 0\n"
    "   mov w5, 0\n"
    "   mov w6, 0\n"
    "   mov w7, 0\n"
    "1: cmp w4, 0\n"
    "   mov w4, w5\n"
    "   mov w5, w6\n"
    "   mov w6, w7\n"
    "   ldrb w7, [x1], 1\n"
    "   b.eq 2f\n"
    "   subs x0, x0, 1\n"
    "   b.ne 1b\n"
    "   ret\n"
    "2: subs x0, x0, 1\n"
    "   b.ne 1b\n"
    "   ret\n");

ASM_FUNCTION(loop_stride_loads,
    "   lsr x2, x2, 2\n"
    "   lsl x7, x3, 1\n"
    "   add x8, x7, x3\n"
    "1: mov x4, x1\n"
    "   mov x5, x2\n"
    "2: ldr w6, [x4]\n"
    "   ldr w6, [x4, x3]\n"
    "   ldr w6, [x4, x7]\n"
    "   ldr w6, [x4, x8]\n"
    "   add x4, x4, x3, lsl 2\n"
    "   subs x5, x5, 1\n"
    "   b.ne 2b\n"
    "   subs x0, x0, 1\n"
    "   b.ne 1b\n"
    "   ret\n");

ASM_FUNCTION(loop_dependent_loads,
    "   mov x3, 0\n"
    "1: ldr w4, [x1], 4\n"
    "   add x4, x4, x2\n"
    "   ldr x3, [x4, x3]\n"
    "   subs x0, x0, 1\n"
    "   b.ne 1b\n"
    "   dsb ld\n"
    "   ret\n");

ASM_FUNCTION(loop_independent_loads,
    "1: ldr w4, [x1], 4\n"
    "   ldr x3, [x2, x4]\n"
    "   subs x0, x0, 1\n"
    "   b.ne 1b\n"
    "   dsb ld\n"
    "   ret\n");

ASM_FUNCTION(loop_flush,
    "1: dc civac, x1\n"
    "   add x1, x1, x2\n"
    "   subs x0, x0, 1\n"
    "   b.ne 1b\n"
    "   ret\n");

ASM_FUNCTION(wait_for_flushes,
    "   dsb sy\n"
    "   ret\n");
// clang-format on
