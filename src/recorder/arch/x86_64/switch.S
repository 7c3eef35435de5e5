// The ways into and out of translated code, and other steps that C cannot express.
// recorder/arch.h and switch.h state each contract.
#include "recorder/arch/x86_64/switch.h"

#include <sys/syscall.h>

#define REGISTER(number) %gs:CONTEXT_REGISTERS + 8 * number
#define FLAGS_HARMLESS (FLAGS_OF_LAHF | FLAG_OVERFLOW | FLAG_ALWAYS_SET | FLAG_INTERRUPTS)
#define LABEL(name) .globl name; .hidden name; name:

// Applies `op` to each of the program's registers that translated code keeps in place.
.macro each_register op
    \op rax, 0
    \op rcx, 1
    \op rdx, 2
    \op rbx, 3
    \op rsp, 4
    \op rbp, 5
    \op rsi, 6
    \op rdi, 7
    \op r8, 8
    \op r9, 9
    \op r12, 12
    \op r13, 13
    \op r14, 14
    \op r15, 15
.endm
.macro load_register name, number
    mov REGISTER(\number), %\name
.endm
.macro save_register name, number
    mov %\name, REGISTER(\number)
.endm
// Applies xsave64 or xrstor64 to the Context's vector state. It overwrites rax, rcx and rdx.
.macro vector_state op
    mov %gs:CONTEXT_VECTOR_STATE, %rcx
    mov context_vector_mask(%rip), %eax
    xor %edx, %edx
    \op (%rcx)
.endm
// C needs the direction and alignment-check flags clear, and the program may have set them.
.macro clear_flags
    pushq $FLAG_ALWAYS_SET
    popfq
.endm
// From the array at r11.
.macro load_syscall_arguments
    mov (%r11), %rdi
    mov 8(%r11), %rsi
    mov 16(%r11), %rdx
    mov 24(%r11), %r10
    mov 32(%r11), %r8
    mov 40(%r11), %r9
.endm

    .text

LABEL(arch_run_translated)
    .irp name, rbx, rbp, r12, r13, r14, r15
    push %\name
    .endr
    mov %rsp, %gs:CONTEXT_RECORDER_SP
    mov %rdi, %gs:CONTEXT_ENTRY
LABEL(switch_enter_check)
    cmpq $0, %gs:CONTEXT_SIGNAL_WAITING
    jne switch_enter_abort
    vector_state xrstor64
    pushq %gs:CONTEXT_FLAGS
    popfq
    each_register load_register
    mov %gs:CONTEXT_CURSOR, %r11
    jmp *%gs:CONTEXT_ENTRY
LABEL(switch_enter_end)

LABEL(switch_enter_abort)
    movq $0, %gs:CONTEXT_EXIT
    mov %gs:CONTEXT_RECORDER_SP, %rsp
    jmp 1f

LABEL(switch_lookup_missed)
    mov %r10, %gs:CONTEXT_PC
    mov %gs:CONTEXT_SPILL, %rcx
    lea link_lookup_exit(%rip), %r10
LABEL(switch_leave_cache)
    mov %r10, %gs:CONTEXT_EXIT
    mov %r11, %gs:CONTEXT_CURSOR
    each_register save_register
    mov %gs:CONTEXT_RECORDER_SP, %rsp
    pushfq
    popq %gs:CONTEXT_FLAGS
save_vectors:
    vector_state xsave64
    testl $~FLAGS_HARMLESS, %gs:CONTEXT_FLAGS
    jz 2f                               // popfq is slow
1:  clear_flags
2:  mov %gs:CONTEXT_EXIT, %rax
    .irp name, r15, r14, r13, r12, rbp, rbx
    pop %\name
    .endr
    ret

// This is the cheap way out and back: it leaves the vector registers alone, and restores only the
// flags that C can change.
LABEL(switch_call_hook)
    mov %r11, %gs:CONTEXT_CURSOR
    each_register save_register
    mov %gs:CONTEXT_RECORDER_SP, %rsp
    pushfq                              // also aligns the stack
    mov (%rsp), %rax
    mov %rax, %gs:CONTEXT_FLAGS
    test $(FLAG_DIRECTION), %eax
    jz 1f
    cld
1:  mov HOOK_SITE_PC(%r10), %rax
    mov %rax, %gs:CONTEXT_PC
    mov HOOK_SITE_RESUME(%r10), %rax
    mov %rax, %gs:CONTEXT_ENTRY
    mov %gs:CONTEXT_SELF, %rdi
    mov HOOK_SITE_DATA(%r10), %rsi
    call *HOOK_SITE_HANDLER(%r10)
LABEL(switch_hook_check)
    cmpq $0, %gs:CONTEXT_SIGNAL_WAITING
    jne switch_hook_abort
    mov (%rsp), %eax                    // popfq would take longer than all the rest
    test $(FLAG_DIRECTION), %eax
    jz 1f
    std
1:  xchg %al, %ah
    and $(FLAG_OVERFLOW >> 8), %al
    add $0x78, %al                      // overflows if that bit was set
    sahf
    each_register load_register
    mov %gs:CONTEXT_PC, %r10
    mov %gs:CONTEXT_CURSOR, %r11
    jmp *%gs:CONTEXT_ENTRY
LABEL(switch_hook_end)

LABEL(switch_hook_abort)
    movq $0, %gs:CONTEXT_EXIT
    mov %gs:CONTEXT_RECORDER_SP, %rsp
    jmp save_vectors

LABEL(arch_hook_keeping_vectors)
    push %rsi                           // aligns the stack
    vector_state xsave64
    mov %rsi, %rax
    mov HOOK_SITE_DATA - HOOK_SITE_HANDLER(%rax), %rsi
    call *(%rax)
    vector_state xrstor64
    pop %rsi
    ret

// It saves the registers that a function must keep, which a fault would lose. rax aligns the stack.
LABEL(arch_try)
    .irp name, rbx, rbp, r12, r13, r14, r15, rax
    push %\name
    .endr
    mov %rsp, %gs:CONTEXT_TRY_SP
    xchg %rdi, %rsi
    call *%rsi
    movq $0, %gs:CONTEXT_TRY_SP
    add $7 * 8, %rsp
    mov $1, %eax
    ret

LABEL(switch_try_failed)
    mov %gs:CONTEXT_TRY_SP, %rsp
    movq $0, %gs:CONTEXT_TRY_SP
    .irp name, rax, r15, r14, r13, r12, rbp, rbx
    pop %\name
    .endr
    xor %eax, %eax
    ret

LABEL(arch_own_syscall)
    mov %rdi, %rax
    mov %rsi, %rdi
    mov %rdx, %rsi
    mov %rcx, %rdx
    mov %r8, %r10
    mov %r9, %r8
    mov 8(%rsp), %r9
    syscall
LABEL(arch_own_syscall_return)
    ret

LABEL(arch_interruptible_syscall)
    mov %rdi, %rax
    mov %rsi, %r11
    load_syscall_arguments
    xor %ecx, %ecx                      // see arch_turn_back()
LABEL(switch_syscall_check)
    cmpq $0, %gs:CONTEXT_SIGNAL_WAITING
    jne 1f
    syscall
LABEL(arch_interruptible_syscall_return)
    ret
1:  mov $RESULT_NOT_STARTED, %rax
    ret

LABEL(arch_copy_until_fault)
    mov %rdx, %rcx
LABEL(switch_copy_instruction)
    rep movsb
LABEL(switch_copy_failed)
    mov %rcx, %rax
    ret

LABEL(arch_clone)
    push %rbx
    push %rbp
    mov %rdx, %rbx
    mov %rcx, %rbp
    mov %rdi, %rax
    mov %rsi, %r11
    load_syscall_arguments
    syscall
    test %rax, %rax
    jz 1f
    pop %rbp
    pop %rbx
    ret
1:  mov %rbp, %rdi
    call *%rbx
    ud2

LABEL(arch_call_on_stack)
    mov %rdx, %rsp
    xchg %rdi, %rsi
    call *%rsi
    ud2

LABEL(arch_unmap_and_exit)
    mov $SYS_munmap, %eax
    syscall
LABEL(arch_unmap_and_exit_return)
    mov %rdx, %rdi
    mov $SYS_exit, %eax
    syscall
    ud2

LABEL(arch_signal_entry)
    clear_flags
    jmp signal_handler_catch

LABEL(arch_signal_restorer)
    mov $SYS_rt_sigreturn, %eax
    syscall
LABEL(arch_signal_restorer_return)
    ud2

    .section .note.GNU-stack, "", @progbits
