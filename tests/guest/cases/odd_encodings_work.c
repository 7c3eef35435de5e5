// flags: -fno-pie -no-pie
// Instructions that a translator cannot simply copy, or whose address is not the written operand.
// The image is at a low address so that 32-bit addresses reach it.
#include "snippet.h"

unsigned long words[64] = {10, 11, 12, 13};

static void check_branches(void) {
    YIELDS(5, "xor %eax, %eax; mov $5, %ecx; 1: inc %eax; loop 1b");
    YIELDS(3, "xor %eax, %eax; mov $9, %ecx; 1: inc %eax; cmp $3, %eax; loopne 1b");
    YIELDS(4, "xor %eax, %eax; mov $9, %ecx; 1: inc %eax; test $4, %al; loope 1b");
    YIELDS(2, "xor %eax, %eax; movabs $0x100000002, %rcx; 1: inc %eax; addr32 loop 1b");
    YIELDS(1, "xor %eax, %eax; movabs $1 << 32, %rcx; jrcxz 1f; inc %eax; 1:");
    YIELDS(0, "xor %eax, %eax; movabs $1 << 32, %rcx; jecxz 1f; inc %eax; 1:");
    YIELDS(0, "xor %eax, %eax; .byte 0x3e; jz 1f; inc %eax; 1: .byte 0x2e; jnz 1b");
    YIELDS(
        1,
        "xor %eax, %eax; .byte 0xf2; call 1f; inc %eax; .byte 0xf2; jmp 2f; 1: rep ret; 2:"); // bnd
    YIELDS(1, "mov $1f, %eax; notrack jmp *%rax; ud2; 1: endbr64; mov $1, %eax");
    YIELDS(1, "xor %eax, %eax; .byte 0x67; call 1f; ret; 1: inc %eax");
    YIELDS(1, "xor %eax, %eax; .byte 0x66, 0x66, 0x48; call 1f; ret; 1: inc %eax");
    YIELDS(0, "call 1f; 1: pop %rax; sub $1b, %rax");
    YIELDS(0, "mov %rsp, %rax; push $1; push $2; call 1f; sub %rsp, %rax; ret; 1: ret $16");
    YIELDS(7, "push $1f; call *(%rsp); pop %rcx; ret; 1: mov $7, %eax");
    YIELDS(7, "movq $1f, -8(%rsp); call *-8(%rsp); ret; 1: mov $7, %eax");
    YIELDS(7, "push $1f; ret; 1: mov $7, %eax");
    // The second pass enters the middle of the mov, whose immediate is "inc %eax; ret; nop".
    YIELDS(0x90c3c100, "1: mov $0x90c3c0ff, %eax; jmp 1b + 1");
    YIELDS(3000, "xor %eax, %eax; .rept 1500; push %rax; pop %rax; add $2, %eax; .endr");
}

static void check_stack_operands(void) {
    YIELDS(2, "push $1; push $2; popq (%rsp); pop %rax");
    YIELDS(2, "push $1; push $2; mov $-0x7ffffffc, %rax; popq 0x7ffffffc(%rsp,%rax); pop %rax");
    YIELDS(1, "push $1; push $2; pushq 8(%rsp); pop %rax; add $16, %rsp");
    YIELDS(0, "push %rsp; pop %rax; sub %rsp, %rax");
    YIELDS(0, "mov %rsp, %rax; push %rax; pop %rsp; sub %rsp, %rax");
    YIELDS(0x10002, "pushw $1; pushw $2; mov (%rsp), %eax; popw %cx; popw %cx");
    YIELDS(40, "mov %rsp, %rax; enter $32, $0; sub %rsp, %rax; leave");
    YIELDS(5, "mov %rsp, %rdx; xor %esp, %esp; mov $1f, %eax; jmp *%rax;"
              "1: lea 5(%rsp), %rax; mov words, %rcx; jmp 2f; 2: mov %rdx, %rsp");
}

static void check_addresses(void) {
    YIELDS(11, "mov $words, %edx; bts $40, %rdx; mov 8(%edx), %rax");
    YIELDS(10, "mov $words + 8, %edx; mov $0x1fffffff, %ecx; mov (%edx,%ecx,8), %rax");
    YIELDS(12, "mov words + 16(%eip), %rax");
    YIELDS(13, "movabs words + 24, %rax");
    YIELDS(6, "mov $6, %eax; movabs %rax, words + 40; mov words + 40, %rax");
    YIELDS(12, "mov $2, %ecx; mov words(,%rcx,8), %rax");
    YIELDS(11,
           "push %rbx; mov $words, %ebx; mov $0x700008, %eax; xlat; movzbl %al, %eax; pop %rbx");
    YIELDS(2, "mov $64 * 20 + 1, %ecx; bts %rcx, words; mov words + 160, %rax");
    YIELDS(1, "xor %eax, %eax; mov $-64, %rcx; bt %rcx, words + 16; setc %al");
    YIELDS(1, "xor %eax, %eax; mov %fs:(%rax), %rdx; cmp %fs:0, %rdx; sete %al");
    YIELDS(10, ".byte 0x2e, 0x3e, 0x26, 0x36, 0x2e, 0x3e, 0x26; mov words, %rax"); // 15 bytes
    YIELDS(10, "mov $words, %edx; .byte 0x41, 0x3e; mov (%rdx), %eax"); // a REX that is ignored
    YIELDS(1, "movabs $1 << 63, %rax; prefetcht0 (%rax); prefetchw 8(%rax); nopl (%rax,%rax);"
              "lea 1(%rax,%rax), %rax");
    YIELDS(11, "fildq words + 8; fistpq -8(%rsp); mov -8(%rsp), %rax");
    YIELDS(12, "movq words + 16, %mm3; jmp 1f; 1: movq %mm3, %rax; emms");
}

// An instruction that leaves a flag alone must not be taken for one that overwrites it.
static void check_flags(void) {
    YIELDS(1, "xor %eax, %eax; xor %ecx, %ecx; stc; jmp 1f; 1: shlq %cl, words; setc %al");
    YIELDS(1, "xor %eax, %eax; stc; jmp 1f; 1: incq words + 48; setc %al");
    YIELDS(1, "xor %eax, %eax; jmp 1f; 1: rolq $1, words + 48; setz %al");
    YIELDS(1, "xor %eax, %eax; xor %ecx, %ecx; stc; jmp 1f; 1: repe cmpsb; setc %al");
    YIELDS(1, "xor %eax, %eax; mov $127, %dl; inc %dl; jmp 1f; 1: sahf; seto %al");
    YIELDS(1 << 21, "pushfq; pushfq; orl $1 << 21, (%rsp); popfq; mov $110, %eax; syscall;"
                    "pushfq; pop %rax; popfq; and $1 << 21, %eax");
}

static void check_system_calls(void) {
    YIELDS(0, "mov $110, %eax; syscall; 1: lea -1b(%rcx), %rax");
    YIELDS(0xed7, "pushq $0xed7; popfq; mov $110, %eax; syscall; cld; mov %r11, %rax");
    YIELDS(21, "mov $1, %edi; mov $2, %esi; mov $3, %edx; mov $4, %r10d; mov $5, %r8d;"
               "mov $6, %r9d; mov $110, %eax; syscall; lea (%rdi,%rsi), %rax; add %rdx, %rax;"
               "add %r10, %rax; add %r8, %rax; add %r9, %rax");
    YIELDS(-ENOSYS, "mov $9999, %eax; syscall");
    YIELDS(-ENOSYS, "mov $-1, %rax; syscall");
}

int main(void) {
    check_branches();
    check_stack_operands();
    check_addresses();
    check_flags();
    check_system_calls();
    return pass();
}
