// As much of an arm64 machine.h as the recorder's generic files need in order to compile. Nothing
// runs it: test_architecture.py uses it to show that they depend on recorder/arch.h alone.
#pragma once

#include "recorder/core/guest_memory.h"

#include <elf.h>
#include <sys/auxv.h>

#define ARCH_NAME "arm64"
#define ARCH_PLATFORM "aarch64"
#define ARCH_HAS_LEGACY_SYSCALLS 0
#define ARCH_IMAGE_BASE UINT64_C(0x550000000000)
#define ARCH_STACK_TOP UINT64_C(0x555400000000)
#define ARCH_WINDOW_TOP UINT64_C(0x555500000000)
#define ARCH_CHECKPOINT_COUNT (UINT64_C(1) << 56)

enum {
    ARCH_ELF_MACHINE = EM_AARCH64,
    ARCH_REGISTER_COUNT = 32,
    ARCH_CLONE_TLS_ARGUMENT = 3,
    ARCH_MIN_SIGNAL_STACK_BYTES = 5120,
    ARCH_RED_ZONE_BYTES = 0,
    ARCH_CALL_PUSH_BYTES = 0,
    ARCH_LOOKUP_TABLE_BYTES = 1 << 19,
};

// It has only the fields that recorder/arch.h promises.
typedef struct {
    uint64_t registers[ARCH_REGISTER_COUNT];
    GuestAddress pc;
    uint64_t cursor, work, negated_work_limit;
    volatile uint64_t signal_waiting;
} Context;

typedef struct {
    uint8_t unknown;
} RecoveryPoint, FragmentDetails, BranchTail, LookupChains, EmulatedInstruction, TrapFacts,
    SyscallClobbers;

// These two are no constants, so no generic file can use them as such.
static inline uint64_t arch_page_bytes(void) {
    return getauxval(AT_PAGESZ);
}

static inline uint64_t arch_huge_page_bytes(void) {
    return arch_page_bytes() / sizeof(uint64_t) * arch_page_bytes();
}

static inline void arch_pause(void) {
    __asm__ volatile("yield");
}

static inline Context *arch_current_context(void) {
    extern Context *current_context;
    return current_context;
}

static inline GuestAddress arch_sp(const Context *context) {
    return context->registers[31];
}

static inline void arch_set_sp(Context *context, GuestAddress sp) {
    context->registers[31] = sp;
}

static inline uint64_t *arch_argument(Context *context, unsigned number) {
    return &context->registers[number - 1];
}

static inline uint64_t arch_result(const Context *context) {
    return context->registers[0];
}

static inline long arch_program_syscall(long number, long a, long b, long c, long d, long e,
                                        long f) {
    extern long make_syscall(long, long, long, long, long, long, long);
    return make_syscall(number, a, b, c, d, e, f);
}
