// A thread's Context on x86-64, beyond what recorder/arch.h offers.
#pragma once

#include "isa/x86_64/assembler.h"
#include "recorder/arch.h"

// Translated code reaches its thread's Context with these operands.
#define CONTEXT_FIELD(field) memory_in_gs(offsetof(Context, field))

static inline MemoryOperand context_register(Register reg) {
    return memory_in_gs((uint32_t)(offsetof(Context, registers) + reg * sizeof(uint64_t)));
}

typedef enum { SEGMENT_NONE, SEGMENT_FS, SEGMENT_GS } Segment;

static inline MemoryOperand context_segment_base(Segment segment) {
    return segment == SEGMENT_FS ? CONTEXT_FIELD(fs_base) : CONTEXT_FIELD(gs_base);
}

// Where a ucontext_t keeps each Register.
extern const uint8_t saved_register_index[REGISTER_COUNT];

// Bits of a page fault's error code.
enum {
    PAGE_FAULT_WAS_PRESENT = 0x01,
    PAGE_FAULT_WAS_WRITE = 0x02,
    PAGE_FAULT_WAS_USERS = 0x04,
    PAGE_FAULT_WAS_FETCH = 0x10,
};

// xsave divides the processor's state into components, and takes a mask with a bit for each.
enum {
    COMPONENTS_X87_SSE = 0x03,
    COMPONENTS_UP_TO_AVX = 0x07,
    COMPONENTS_UP_TO_AVX512 = 0xe7,
    CPUID_COMPONENT_LEAF = 0xd, // it gives their sizes and offsets
};

// The components that every exit from the cache saves: those that C code may change.
extern uint64_t context_vector_mask;
// The size of an area for all of this processor's components.
size_t context_vector_state_bytes(void);
// Gives the context the vector state of a new program.
void context_reset_vectors(Context *context);

static inline void save_components(void *area, uint64_t mask) {
    __asm__ volatile("xsave64 (%0)" : : "r"(area), "a"(mask), "d"(mask >> 32) : "memory");
}

static inline void load_components(const void *area, uint64_t mask) {
    __asm__ volatile("xrstor64 (%0)" : : "r"(area), "a"(mask), "d"(mask >> 32) : "memory");
}

// Whether wrfsbase and its kin may be used, as from Linux 5.9 on. Else a system call does their
// work.
bool context_has_base_instructions(void);
// Makes Context.fs_base the calling thread's FS base.
void context_load_fs_base(const Context *context);
