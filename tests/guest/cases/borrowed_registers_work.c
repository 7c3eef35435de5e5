// The recorder keeps r10, r11 and GS for itself. The program may still use them in every role.
#include "snippet.h"

#include <asm/prctl.h>

_Alignas(16) unsigned long in[4] = {0x1122334455667788, 3, 5, 7}, out[4];

static void check_as_values(void) {
    YIELDS(0x1ff, "mov $0x100, %r10d; mov $-1, %r10b; mov %r10, %rax");
    YIELDS(-65531, "mov $-1, %r11; mov $5, %r11w; mov %r11, %rax");
    YIELDS(0xffffffff, "mov $-1, %r10; mov %r10d, %r10d; mov %r10, %rax");
    YIELDS(0xffffffff, "mov $-1, %r11; xor %eax, %eax; cmovnz %eax, %r11d; mov %r11, %rax");
    YIELDS(9, "mov $9, %r10d; xor %eax, %eax; cmovnz in(%rip), %r10; mov %r10, %rax");
    YIELDS(9, "mov $9, %r11d; xor %eax, %eax; bsf %rax, %r11; mov %r11, %rax");
    YIELDS(0x101, "mov $0x100, %r11d; stc; setc %r11b; mov %r11, %rax");
    YIELDS(4, "mov $1, %r10d; mov $2, %r11d; xchg %r10, %r11; lea (%r10,%r11,2), %rax");
    YIELDS(6, "mov $6, %r10d; xchg %rax, %r10");
    YIELDS(5, "mov $1, %r10d; mov $2, %r11d; xadd %r10, %r11; lea (%r10,%r11), %rax");
    YIELDS(1L << 56, "mov $1, %r11d; bswap %r11; mov %r11, %rax");
    YIELDS(1L << 40, "movabs $1 << 40, %r10; push %r10; pop %r11; mov %r11, %rax");
    YIELDS(42, "mov $6, %eax; mov $7, %r10d; mul %r10");
    YIELDS(8, "mov $8, %r10d; movq %r10, %xmm10; movq %xmm10, %r11; mov %r11, %rax");
    YIELDS(3, "mov $1, %r10d; mov $-1, %r11; mov $1, %ecx; shld %cl, %r11, %r10; mov %r10, %rax");
    YIELDS(21, "push %rbx; mov $10, %r10d; mov $11, %r11d; xor %eax, %eax; cpuid; rdtsc;"
               "pop %rbx; lea (%r10,%r11), %rax");
}

// Where a block has no use for r10, that can stand in for r11.
static void check_r11_alone(void) {
    YIELDS(6, "mov $6, %r11d; xchg %rax, %r11");
    YIELDS(1L << 40, "movabs $1 << 40, %r11; push %r11; pop %r11; mov %r11, %rax");
    YIELDS(15, "mov $5, %r11d; lea (%r11,%r11,2), %r11; jmp 1f; 1: mov %r11, %rax");
    YIELDS(5, "lea in(%rip), %rax; mov $2, %r11d; mov (%rax,%r11,8), %r11; mov %r11, %rax");
    YIELDS(8, "mov $5, %r11d; add in + 8(%rip), %r11; mov %r11, %rax");
    YIELDS(0, "mov $5, %r11d; xor %r11d, %r11d; mov %r11, %rax");
    if (__builtin_cpu_supports("bmi2"))
        YIELDS(24, "mov $3, %r11d; shlx %r11, %r11, %r11; mov %r11, %rax");
}

static void check_as_addresses(void) {
    YIELDS(3, "lea in(%rip), %r10; mov 8(%r10), %r10; mov %r10, %rax");
    YIELDS(5, "lea in(%rip), %r11; mov $2, %r10d; mov (%r11,%r10,8), %r11; mov %r11, %rax");
    YIELDS(9, "lea in(%rip), %r10; mov $2, %r11d; add 8(%r10,%r11,8), %r11; mov %r11, %rax");
    YIELDS(out, "lea out(%rip), %r10; mov %r10, (%r10); mov out(%rip), %rax");
    YIELDS(4, "lea out(%rip), %r10; mov (%r10), %rax; mov $4, %r11d; lock cmpxchg %r11, (%r10);"
              "mov (%r10), %rax");
    YIELDS(0x8800, "lea in(%rip), %rdx; mov %rdx, %r10; xor %eax, %eax; mov (%rdx), %ah");
    YIELDS(7, "push %rbx; lea out(%rip), %r10; mov $2, %r11d; mov (%r10,%r11,8), %rax;"
              "mov 24(%r10), %rdx; mov $3, %ebx; mov $4, %ecx; lock cmpxchg16b (%r10,%r11,8);"
              "pop %rbx; mov 16(%r10), %rax; add 24(%r10), %rax");
    YIELDS(7, "lea in(%rip), %r10; lea out(%rip), %r11; pushq 24(%r10); popq (%r11);"
              "mov (%r11), %rax");
    YIELDS(0, "lea 1f(%rip), %r10; jmp *%r10; 1: lea 1b(%rip), %rax; sub %r10, %rax");
    YIELDS(0, "lea 1f(%rip), %r11; call *%r11; ret; 1: lea 1b(%rip), %rax; sub %r11, %rax");
    YIELDS(1, "lea out(%rip), %r10; mov $1, %r11d; lea 1f(%rip), %rax; mov %rax, 8(%r10);"
              "call *(%r10,%r11,8); ret; 1: mov %r11, %rax");
    YIELDS(0, "mov %rsp, %r10; xchg %rsp, %r11; xchg %r11, %rsp; mov %r10, %rax; sub %rsp, %rax");
    YIELDS(0, "xor %r10d, %r10d; mov %fs:(%r10), %r11; mov %fs:0, %rax; sub %r11, %rax");
}

static void check_gs(void) {
    YIELDS(3, "lea in(%rip), %r10; mov %gs:8(%r10), %rax");
    YIELDS(5, "mov %gs:in + 16(%rip), %rax");
    CHECK(!syscall(SYS_arch_prctl, ARCH_SET_GS, in));
    YIELDS(3, "mov %gs:8, %r10; mov %r10, %rax");
    YIELDS(10, "mov $8, %r10d; mov $2, %r11d; add %gs:(%r10,%r11,8), %r10; lea -5(%r10), %rax");
    YIELDS(0x7700, "xor %eax, %eax; mov %gs:1, %ah");
    YIELDS(5, "movabs %gs:16, %rax");
    YIELDS(5, "mov $16, %edx; bts $40, %rdx; mov %gs:(%edx), %rax");
    YIELDS(8, "xor %eax, %eax; .byte 0x65; lea 8(%rax), %rax");
    YIELDS(7, "pushq %gs:24; pop %rax");
    YIELDS(1, "xor %eax, %eax; stc; mov %gs:8, %rdx; setc %al");
    YIELDS(3, "movdqa %gs:0, %xmm0; pextrq $1, %xmm0, %rax");
    YIELDS(0, "mov %gs, %eax");
    YIELDS(3, "mov $8, %esi; lodsq %gs:(%rsi)");
    YIELDS(7, "mov $16, %esi; lea out(%rip), %rdi; mov $2, %ecx; rep movsq %gs:(%rsi), %es:(%rdi);"
              "mov out + 8(%rip), %rax");
}

int main(void) {
    check_as_values();
    check_r11_alone();
    check_as_addresses();
    check_gs();
    return pass();
}
