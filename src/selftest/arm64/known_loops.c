#include "selftest/known_loops.h"

#include "base/asm_function.h"

// clang-format off
ASM_FUNCTION(loop_empty,
    "1: subs x0, x0, 1\n"
    "   b.ne 1b\n"
    "   ret\n");

ASM_FUNCTION(loop_calls,
    "   mov x9, x30\n"
    "1: bl 3f\n"
    "   b 2f\n"
    "   udf 0\n"
    "2: subs x0, x0, 1\n"
    "   b.ne 1b\n"
    "   ret x9\n"
    "3: add x1, x1, 1\n"
    "   ret\n");

// The top bit of Knuth's 64-bit congruential generator.
ASM_FUNCTION(loop_coin,
    "   movz x2, 0x7f2d\n"
    "   movk x2, 0x4c95, lsl 16\n"
    "   movk x2, 0xf42d, lsl 32\n"
    "   movk x2, 0x5851, lsl 48\n"
    "   mov x1, x2\n"
    "1: mul x1, x1, x2\n"
    "   adds x1, x1, 1\n"
    "   b.mi 2f\n"
    "   add x3, x3, 1\n"
    "2: subs x0, x0, 1\n"
    "   b.ne 1b\n"
    "   ret\n");

// slot = slot * 1664525 + 1 has the full period for any power of two.
ASM_FUNCTION(loop_walk,
    "   movz x4, 0x660d\n"
    "   movk x4, 0x19, lsl 16\n"
    "   mov x5, 0\n"
    "1: mul x5, x5, x4\n"
    "   add x5, x5, 1\n"
    "   and x5, x5, x2\n"
    "   lsl x6, x5, x3\n"
    "   ldr x6, [x1, x6]\n"
    "   add x5, x5, x6\n"
    "   subs x0, x0, 1\n"
    "   b.ne 1b\n"
    "   ret\n");

ASM_FUNCTION(flush_cache_line,
    "   dc civac, x0\n"
    "   dsb sy\n"
    "   ret\n");
// clang-format on
