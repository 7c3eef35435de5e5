// The types, constants and inline functions that recorder/arch.h asks of x86-64.
//
// The translator copies nearly every instruction as it is, and leaves the program's registers where
// they are, but for three:
//
//     r11   the cursor: where the next record goes, or the count of instructions
//     r10   scratch
//     GS    its base is the thread's Context
//
// Compilers use r10 and r11 least, and Linux programs hardly use GS, so most blocks set nothing
// aside. The program's own r10, r11 and GS base live in the Context at all times, and an
// instruction that names one works on that copy. Added code leaves the flags as they were.
//
//     translate.c           the parts of a block, through builder.h and these:
//       decode.c, known_encodings.c, decode_accesses.c, guest_code_check.c,
//       hook_site.c, record_accesses.c, copy_instruction.c, branches.c
//     spin_marks.c          what is added for core/spin.h, with store_check.c, wait_loops.c and
//                           loop_values.c
//     work_poll.c, checkpoint.c    what stops a thread after a number of instructions
//     link.c                exit stubs, links and the look-up table
//     switch.S              the ways into and out of translated code
//     recovery.c            stops a thread anywhere in it
//     emulate.c, cpuid.c, pinned_state.c    instructions that are left to the recorder
//     context.c, calls.c, syscalls.c, signal_frame.c    registers, and the conventions about them
#pragma once

#include "isa/x86_64/registers.h"
#include "recorder/core/guest_memory.h"

#include <elf.h>

#define ARCH_NAME "x86-64"
#define ARCH_PLATFORM "x86_64"
#define ARCH_HAS_LEGACY_SYSCALLS 1

// The low 32 bits of the first two are those of a native run without randomisation.
#define ARCH_IMAGE_BASE UINT64_C(0x550055554000)
#define ARCH_STACK_TOP UINT64_C(0x5554fffff000)
#define ARCH_WINDOW_TOP UINT64_C(0x555540000000)

#define ARCH_CHECKPOINT_COUNT (UINT64_C(1) << 56) // checkpoint.c says why

// One instruction moves 16 bits of a branch's target into place, so that is the table's index.
enum { LOOKUP_TABLE_ENTRIES = 1 << 16 };

enum {
    ARCH_ELF_MACHINE = EM_X86_64,
    ARCH_REGISTER_COUNT = REGISTER_COUNT,
    ARCH_CLONE_TLS_ARGUMENT = 4,
    ARCH_MIN_SIGNAL_STACK_BYTES = 2048,
    ARCH_RED_ZONE_BYTES = 128,
    ARCH_CALL_PUSH_BYTES = 8,
    ARCH_LOOKUP_TABLE_BYTES = sizeof(void *) * 2 * LOOKUP_TABLE_ENTRIES, // link.c has two tables
};

// Most of the program's registers are here only while the thread is outside the code cache.
// switch.h has the offsets of the fields that switch.S uses.
typedef struct {
    void *self; // an instruction can read at the GS base faster than it can read the base
    uint64_t registers[REGISTER_COUNT];
    uint64_t flags;
    GuestAddress pc;
    uint64_t cursor;
    uint64_t spill;          // a register that translated code has borrowed
    const struct Exit *exit; // why the thread left the cache; NULL if `pc` says where to go on
    const uint8_t *entry;    // where it goes into the cache next
    uint64_t recorder_sp;
    uint8_t *vector_state; // in the standard layout of xsave
    volatile uint64_t signal_waiting;
    uint64_t try_sp; // within arch_try(), else 0
    uint64_t fs_base, gs_base;
    uint64_t work;
    void (*leave_cache)(void);   // switch_leave_cache, which is too far away for a direct jump
    uint32_t pinned_components;  // pinned_state_components(), where translated code can reach it
    uint64_t negated_work_limit; // see core/work_limit.h
} Context;

typedef enum {
    PHASE_BODY,   // instruction `completed` of the block has not had any effect yet
    PHASE_LINK,   // the block is done; what follows is padding and a direct jump
    PHASE_LOOKUP, // the block is done, and r10 holds the next address
} BlockPhase;

// The ways in which the state can differ from that at a block's entry.
typedef enum {
    STATE_ADVANCED = 1 << 0,          // the cursor has moved past this block's record
    STATE_CURSOR_IN_CONTEXT = 1 << 1, // and not in r11
    STATE_R10_UNSAVED = 1 << 2,       // the register has a newer value than the Context
    STATE_R11_UNSAVED = 1 << 3,       // while r11 holds the cursor, that value is in r10
    STATE_BORROWED_IN_R10 = 1 << 4,   // the borrowed register's value is there, and not in `spill`
    STATE_FLAGS_IN_AX = 1 << 5,       // as lahf and seto leave them
    STATE_STRING_RUNS = 1 << 6,       // a REP instruction may have done part of its work
    STATE_FS_BORROWED = 1 << 7,       // the FS base is not the program's
} StateFlags;

typedef struct {
    uint16_t offset;         // from the fragment's start
    uint8_t completed;       // instructions
    uint8_t completed_bytes; // their size in the program
    uint8_t flags;           // StateFlags
    uint8_t phase : 3;       // BlockPhase
    uint8_t borrowed : 5;    // a Register whose value is elsewhere, or NO_REGISTER
} RecoveryPoint;

// For a block that is one REP instruction. Its record has each pointer's value before and after.
typedef struct {
    uint8_t string_registers[2]; // the pointers, or NO_REGISTER
    bool string_address32;
    uint8_t string_source_segment; // the Segment that rsi is relative to
} FragmentDetails;

// The direct branches that end the newest fragment. Each is given by its site: its displacement.
typedef struct {
    uint8_t *start; // of the jump's padding
    uint8_t *jump, *conditional;
} BranchTail;

// link.c draws the chains of look-up entries.
typedef struct {
    uint8_t lengths[LOOKUP_TABLE_ENTRIES]; // in the first table
    bool has_entries;
    const uint8_t *miss;
    uint8_t *bypass; // the site of the jump past the second table; NULL once that is in use
} LookupChains;

typedef enum {
    EMULATE_CPUID,
    EMULATE_RDTSC,
    EMULATE_RDTSCP,
    EMULATE_XGETBV,
    EMULATE_RDGSBASE,
    EMULATE_WRGSBASE,
    EMULATE_WRFSBASE,
    EMULATE_REGION_BEGIN,
    EMULATE_REGION_END,
    EMULATE_CLIENT_REQUEST,
} EmulatedKind;

typedef struct {
    uint8_t kind;    // EmulatedKind
    uint8_t operand; // the Register of an instruction on a segment's base
    bool operand_32; // only its lower half counts
} EmulatedInstruction;

typedef struct {
    uint64_t error_code, trap_number, fault_address;
    uint64_t vector_features; // the state components that this thread's frames hold
    uint32_t vector_bytes;
} TrapFacts;

typedef struct {
    uint64_t rcx, r11;
} SyscallClobbers;

static inline uint64_t arch_page_bytes(void) {
    return 4096;
}

static inline uint64_t arch_huge_page_bytes(void) {
    return 2 << 20;
}

static inline void arch_pause(void) {
    __builtin_ia32_pause();
}

static inline Context *arch_current_context(void) {
    Context *context;
    __asm__ volatile("mov %%gs:0, %0" : "=r"(context));
    return context;
}

static inline GuestAddress arch_sp(const Context *context) {
    return context->registers[RSP];
}

static inline void arch_set_sp(Context *context, GuestAddress sp) {
    context->registers[RSP] = sp;
}

// Of a function's integer argument, counting from 1.
static inline Register argument_register(unsigned number) {
    static const uint8_t registers[] = {RDI, RSI, RDX, RCX, R8, R9};
    return registers[number - 1];
}

static inline uint64_t *arch_argument(Context *context, unsigned number) {
    return &context->registers[argument_register(number)];
}

static inline uint64_t arch_result(const Context *context) {
    return context->registers[RAX];
}

static inline long arch_program_syscall(long number, long a, long b, long c, long d, long e,
                                        long f) {
    register long r10 __asm__("r10") = d;
    register long r8 __asm__("r8") = e;
    register long r9 __asm__("r9") = f;
    __asm__ volatile("syscall"
                     : "+a"(number)
                     : "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8), "r"(r9)
                     : "rcx", "r11", "memory");
    return number;
}
