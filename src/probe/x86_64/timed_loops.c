#include "probe/timed_loops.h"

#include "base/asm_function.h"

#include <glib.h>

// clang-format off
ASM_FUNCTION(loop_add_chain,
    "1: .rept " G_STRINGIFY(LOOP_CHAIN_LENGTH) "\n"
    "   add %rsi, %rax\n"
    "   .endr\n"
    "   dec %rdi\n"
    "   jnz 1b\n"
    "   ret\n");

ASM_FUNCTION(loop_chase,
    "   mov %rsi, %rax\n"
    "1: mov (%rax), %rax\n"
    "   dec %rdi\n"
    "   jnz 1b\n"
    "   ret\n");

ASM_FUNCTION(loop_stride,
    "1: mov %rsi, %rax\n"
    "   mov %rdx, %r8\n"
    "2: addl $1, (%rax)\n"
    "   add %rcx, %rax\n"
    "   dec %r8\n"
    "   jnz 2b\n"
    "   dec %rdi\n"
    "   jnz 1b\n"
    "   ret\n");

ASM_FUNCTION(loop_pattern,
    "   xor %r8d, %r8d\n"
    "   xor %r9d, %r9d\n"
    "   xor %r10d, %r10d\n"
    "   xor %r11d, %r11d\n"
    "   .p2align 6\n"
    "1: test %r8d, %r8d\n"
    "   mov %r9d, %r8d\n"
    "   mov %r10d, %r9d\n"
    "   mov %r11d, %r10d\n"
    "   movzbl (%rsi), %r11d\n"
    "   lea 1(%rsi), %rsi\n"
    "   je 2f\n"
    "   dec %rdi\n"
    "   jnz 1b\n"
    "   ret\n"
    "2: dec %rdi\n"
    "   jnz 1b\n"
    "   ret\n");

ASM_FUNCTION(loop_stride_loads,
    "   shr $2, %rdx\n"
    "   lea (%rcx,%rcx,2), %r9\n"
    "1: mov %rsi, %rax\n"
    "   mov %rdx, %r8\n"
    "   .p2align 5\n"
    "2: mov (%rax), %r10d\n"
    "   mov (%rax,%rcx), %r10d\n"
    "   mov (%rax,%rcx,2), %r10d\n"
    "   mov (%rax,%r9), %r10d\n"
    "   lea (%rax,%rcx,4), %rax\n"
    "   dec %r8\n"
    "   jnz 2b\n"
    "   dec %rdi\n"
    "   jnz 1b\n"
    "   ret\n");

ASM_FUNCTION(loop_dependent_loads,
    "   xor %eax, %eax\n"
    "1: mov (%rsi), %ecx\n"
    "   add $4, %rsi\n"
    "   add %rdx, %rcx\n"
    "   mov (%rcx,%rax), %rax\n"
    "   dec %rdi\n"
    "   jnz 1b\n"
    "   ret\n");

ASM_FUNCTION(loop_independent_loads,
    "   lea (%rsi,%rdi,4), %rsi\n"
    "   neg %rdi\n"
    "1: mov (%rsi,%rdi,4), %ecx\n"
    "   mov (%rdx,%rcx), %rax\n"
    "   inc %rdi\n"
    "   jnz 1b\n"
    "   ret\n");

ASM_FUNCTION(loop_flush,
    "1: clflush (%rsi)\n"
    "   add %rdx, %rsi\n"
    "   dec %rdi\n"
    "   jnz 1b\n"
    "   ret\n");

ASM_FUNCTION(wait_for_flushes,
    "   mfence\n"
    "   ret\n");
// clang-format on
