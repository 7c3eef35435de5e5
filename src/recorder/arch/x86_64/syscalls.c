// The convention for system calls on x86-64, and the calls that need its own answers, for
// recorder/arch.h.
#include "recorder/linux/syscalls.h"

#include "recorder/arch/x86_64/context.h"
#include "recorder/arch/x86_64/cpuid.h"
#include "recorder/core/thread.h"
#include "recorder/linux/sys.h"

#include <asm/prctl.h>

long arch_syscall_number(const Context *context) {
    return (int)context->registers[RAX];
}

void arch_syscall_arguments(const Context *context, uint64_t arguments[SYSCALL_ARGUMENT_COUNT]) {
    const uint64_t *registers = context->registers;
    arguments[0] = registers[RDI];
    arguments[1] = registers[RSI];
    arguments[2] = registers[RDX];
    arguments[3] = registers[R10];
    arguments[4] = registers[R8];
    arguments[5] = registers[R9];
}

SyscallClobbers arch_begin_syscall(Context *context) {
    SyscallClobbers clobbers = {context->registers[RCX], context->registers[R11]};
    context->registers[RCX] = context->pc;
    context->registers[R11] = context->flags;
    return clobbers;
}

void arch_cancel_syscall(Context *context, SyscallClobbers clobbers) {
    context->registers[RCX] = clobbers.rcx;
    context->registers[R11] = clobbers.r11;
}

void arch_set_syscall_result(Context *context, long result) {
    context->registers[RAX] = (uint64_t)result;
}

void arch_repeat_syscall(Context *context) {
    enum { SYSCALL_INSTRUCTION_BYTES = 2 };
    context->pc -= SYSCALL_INSTRUCTION_BYTES;
}

const char *arch_syscall_name(long number) {
    static const char names[SYSCALL_TABLE_SIZE][32] = {
#include "syscall_names.inc"
    };
    return (unsigned long)number < SYSCALL_TABLE_SIZE ? names[number] : "";
}

// Codes of arch_prctl that are newer than the oldest kernel headers that the project builds with.
enum {
    SET_CPUID = 0x1012,
    GET_SUPPORTED_COMPONENTS = 0x1021,
    GET_PERMITTED_COMPONENTS,
    REQUEST_COMPONENT,
    GET_COMPONENTS_FOR_GUESTS,
    REQUEST_COMPONENT_FOR_GUESTS,
    FIRST_SHADOW_STACK_CODE = 0x5001,
    LAST_SHADOW_STACK_CODE = 0x5005,
};

static long write_word(GuestAddress to, uint64_t word) {
    return guest_write(to, &word, sizeof word) ? 0 : -EFAULT;
}

static long handle_arch_prctl(Context *context, int code, uint64_t value) {
    if (code == ARCH_GET_GS) return write_word(value, context->gs_base);
    if (code == ARCH_SET_GS) {
        if (value >= USER_ADDRESS_LIMIT) return -EPERM;
        context->gs_base = value;
        return 0;
    }
    if (code == SET_CPUID) return -ENODEV; // it would make the recorder's own CPUID fault
    if (code >= FIRST_SHADOW_STACK_CODE && code <= LAST_SHADOW_STACK_CODE) return -EINVAL;
    if (cpuid_is_pinned()) { // see pinned_state.h
        if (code == REQUEST_COMPONENT || code == REQUEST_COMPONENT_FOR_GUESTS) return -EOPNOTSUPP;
        if (code == GET_SUPPORTED_COMPONENTS || code == GET_PERMITTED_COMPONENTS ||
            code == GET_COMPONENTS_FOR_GUESTS)
            return write_word(value, COMPONENTS_UP_TO_AVX);
    }
    long result = SYS_FOR_PROGRAM(SYS_arch_prctl, code, value);
    if (code == ARCH_SET_FS && result == 0) context->fs_base = value;
    return result;
}

bool arch_handle_syscall(Syscall *call, long *result) {
    if (call->number == SYS_arch_prctl) {
        *result =
            handle_arch_prctl(&call->thread->context, (int)call->arguments[0], call->arguments[1]);
        return true;
    }
    // The pinned processor has no protection keys, and its signal frames no room for their rights.
    if (call->number == SYS_pkey_alloc && cpuid_is_pinned()) {
        *result = -ENOSPC;
        return true;
    }
    return false;
}
