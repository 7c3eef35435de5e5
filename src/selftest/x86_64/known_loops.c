#include "selftest/known_loops.h"

#include "base/asm_function.h"

// clang-format off
ASM_FUNCTION(loop_empty,
    "1: dec %rdi\n"
    "   jnz 1b\n"
    "   ret\n");

ASM_FUNCTION(loop_calls,
    "1: call 3f\n"
    "   jmp 2f\n"
    "   ud2\n"
    "2: dec %rdi\n"
    "   jnz 1b\n"
    "   ret\n"
    "3: inc %rax\n"
    "   ret\n");

// The top bit of Knuth's 64-bit congruential generator.
ASM_FUNCTION(loop_coin,
    "   movabs $6364136223846793005, %rcx\n"
    "   mov %rcx, %rax\n"
    "1: imul %rcx, %rax\n"
    "   inc %rax\n"
    "   js 2f\n"
    "   inc %rdx\n"
    "2: dec %rdi\n"
    "   jnz 1b\n"
    "   ret\n");

// slot = slot * 1664525 + 1 has the full period for any power of two.
ASM_FUNCTION(loop_walk,
    "   xor %eax, %eax\n"
    "1: imul $1664525, %rax\n"
    "   inc %rax\n"
    "   and %rdx, %rax\n"
    "   mov %rax, %r8\n"
    "   shl %cl, %r8\n"
    "   add (%rsi, %r8), %rax\n"
    "   dec %rdi\n"
    "   jnz 1b\n"
    "   ret\n");

ASM_FUNCTION(flush_cache_line,
    "   clflush (%rdi)\n"
    "   mfence\n"
    "   ret\n");
// clang-format on
