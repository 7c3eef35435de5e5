// Builds and reads the frame that the kernel would put on the program's stack for a signal handler,
// for recorder/arch.h. Programs read and edit these frames, so every byte is as the kernel has it:
//     lower addresses: restorer | ucontext | siginfo | padding | xsave area | end marker | red zone
#include "recorder/arch/x86_64/cpuid.h"
#include "recorder/arch/x86_64/pinned_state.h"
#include "recorder/arch/x86_64/switch.h"
#include "recorder/core/numbers.h"

#include <string.h>

// The kernel's ucontext, whose signal mask is shorter than libc's.
typedef struct {
    uint64_t flags, link;
    stack_t stack;
    mcontext_t machine;
    uint64_t mask;
} KernelContext;

typedef struct {
    GuestAddress restorer;
    KernelContext context;
    siginfo_t info;
} SignalFrame;

// The start of an xsave area, with the kernel's description of the rest in its unused bytes.
typedef struct {
    uint8_t x87[24];
    uint32_t mxcsr, mxcsr_mask;
    uint8_t registers[432];
    struct _fpx_sw_bytes description;
    uint64_t present, reserved[7];
} VectorArea;

enum {
    UC_XSTATE_AND_STRICT_SS = 7, // the flags of every ucontext on a processor with xsave
    LEGACY_AREA_BYTES = 512,     // the part of the area that fxsave writes too
    END_MARKER_BYTES = FP_XSTATE_MAGIC2_SIZE,
    VECTOR_ALIGNMENT_BYTES = 64,
    STACK_ALIGNMENT_BYTES = 16,
    USER_CODE_SEGMENT = 0x33,
    USER_STACK_SEGMENT = 0x2b,
    DEFAULT_PKRU = 0x55555554, // a handler may use only protection key 0
    FLAGS_CLEARED_FOR_HANDLER = FLAG_RESUME | FLAG_DIRECTION | FLAG_TRAP,
    FLAGS_RESTORED =
        FLAG_ALIGNMENT_CHECK | FLAG_OVERFLOW | FLAG_DIRECTION | FLAG_TRAP | FLAGS_OF_LAHF,
};

void arch_take_trap_facts(TrapFacts *facts, const ucontext_t *interrupted) {
    const greg_t *saved = interrupted->uc_mcontext.gregs;
    const VectorArea *area = (const VectorArea *)interrupted->uc_mcontext.fpregs;
    *facts = (TrapFacts){
        .error_code = (uint64_t)saved[REG_ERR],
        .trap_number = (uint64_t)saved[REG_TRAPNO],
        .fault_address = (uint64_t)saved[REG_CR2],
        .vector_features = area->description.xstate_bv,
        .vector_bytes = area->description.xstate_size,
    };
}

void arch_invent_trap_facts(TrapFacts *facts, const siginfo_t *info) {
    enum { INVALID_OPCODE = 6, PAGE_FAULT = 14 };
    bool is_invalid = info->si_signo == SIGILL;
    facts->trap_number = is_invalid ? INVALID_OPCODE : PAGE_FAULT;
    facts->error_code = is_invalid ? 0 : PAGE_FAULT_WAS_USERS | PAGE_FAULT_WAS_FETCH;
    if (!is_invalid && info->si_code == SEGV_ACCERR) facts->error_code |= PAGE_FAULT_WAS_PRESENT;
    facts->fault_address = (GuestAddress)info->si_addr;
}

static uint64_t frame_components(const TrapFacts *facts) {
    return cpuid_is_pinned() ? pinned_state_components()
                             : facts->vector_features | context_vector_mask;
}

// Components that the recorder never disturbs, such as PKRU and AMX tiles, stay in the processor.
static uint64_t live_components(const TrapFacts *facts) {
    return frame_components(facts) & ~context_vector_mask;
}

static size_t vector_bytes(const TrapFacts *facts) {
    if (cpuid_is_pinned()) return pinned_state_bytes();
    return facts->vector_bytes ? facts->vector_bytes : context_vector_state_bytes();
}

static bool write_vectors(Context *context, const TrapFacts *facts, GuestAddress to,
                          uint32_t size_bytes) {
    VectorArea *area = (VectorArea *)context->vector_state;
    save_components(area, live_components(facts));
    area->description = (struct _fpx_sw_bytes){
        .magic1 = FP_XSTATE_MAGIC1,
        .extended_size = size_bytes + END_MARKER_BYTES,
        .xstate_bv = frame_components(facts),
        .xstate_size = size_bytes,
    };
    area->present = (area->present | COMPONENTS_X87_SSE) & area->description.xstate_bv;
    return guest_write(to, area, size_bytes) &&
           guest_write(to + size_bytes, &(uint32_t){FP_XSTATE_MAGIC2}, END_MARKER_BYTES);
}

bool arch_push_signal_frame(Context *context, const TrapFacts *facts, const FrameRequest *request) {
    if (!request->has_restorer) return false;            // on x86-64 the kernel has none of its own
    uint32_t size_bytes = (uint32_t)vector_bytes(facts); // once: another thread may make it grow
    GuestAddress vectors =
        round_down(request->top - size_bytes - END_MARKER_BYTES, VECTOR_ALIGNMENT_BYTES);
    // The handler starts as if it had been called, with the restorer as its return address.
    GuestAddress address =
        round_down(vectors - sizeof(SignalFrame), STACK_ALIGNMENT_BYTES) - ARCH_CALL_PUSH_BYTES;
    if (request->bottom && address <= request->bottom) return false;
    SignalFrame frame = {
        .restorer = request->restorer,
        .context = {.flags = UC_XSTATE_AND_STRICT_SS,
                    .stack = request->state.alternate_stack,
                    .machine.fpregs = (fpregset_t)vectors,
                    .mask = request->state.mask},
        .info = *request->info,
    };
    greg_t *saved = frame.context.machine.gregs;
    for (unsigned reg = 0; reg < REGISTER_COUNT; reg++)
        saved[saved_register_index[reg]] = (greg_t)context->registers[reg];
    saved[REG_RIP] = (greg_t)context->pc;
    saved[REG_EFL] = (greg_t)context->flags;
    saved[REG_CSGSFS] = USER_CODE_SEGMENT | (greg_t)USER_STACK_SEGMENT << 48;
    saved[REG_ERR] = (greg_t)facts->error_code;
    saved[REG_TRAPNO] = (greg_t)facts->trap_number;
    saved[REG_OLDMASK] = (greg_t)request->state.mask;
    saved[REG_CR2] = (greg_t)facts->fault_address;
    if (!write_vectors(context, facts, vectors, size_bytes) ||
        !guest_write(address, &frame, sizeof frame))
        return false;

    context->registers[RAX] = 0;
    context->registers[RDI] = (uint64_t)request->info->si_signo;
    context->registers[RSI] = address + offsetof(SignalFrame, info);
    context->registers[RDX] = address + offsetof(SignalFrame, context);
    context->registers[RSP] = address;
    context->pc = request->handler;
    context->flags &= ~(uint64_t)FLAGS_CLEARED_FOR_HANDLER;
    context_reset_vectors(context);
    load_components((VectorArea *)context->vector_state, live_components(facts));
    arch_restore_protection_keys(DEFAULT_PKRU);
    return true;
}

static bool read_vectors(Context *context, const TrapFacts *facts, GuestAddress from) {
    VectorArea *area = (VectorArea *)context->vector_state;
    uint32_t mxcsr_mask = area->mxcsr_mask; // as this thread's last xsave wrote it
    context_reset_vectors(context);
    if (!from) return true;
    bool valid = guest_read(area, from, LEGACY_AREA_BYTES);
    area->present = COMPONENTS_X87_SSE;
    if (valid && area->description.magic1 == FP_XSTATE_MAGIC1)
        valid = guest_read(area, from,
                           min_u64(area->description.xstate_size, context_vector_state_bytes()));
    // xrstor would fault on a reserved bit in MXCSR or in the header.
    valid = valid && !(area->mxcsr & ~mxcsr_mask);
    area->mxcsr_mask = mxcsr_mask;
    area->present &= frame_components(facts);
    memset(area->reserved, 0, sizeof area->reserved);
    if (valid)
        load_components(area, live_components(facts));
    else
        context_reset_vectors(context);
    return valid;
}

bool arch_pop_signal_frame(Context *context, const TrapFacts *facts, FrameSignalState *state) {
    KernelContext
        frame; // it is on top of the stack, since the handler's return has popped the restorer
    if (!guest_read(&frame, context->registers[RSP], sizeof frame)) return false;
    const greg_t *saved = frame.machine.gregs;
    for (unsigned reg = 0; reg < REGISTER_COUNT; reg++)
        context->registers[reg] = (uint64_t)saved[saved_register_index[reg]];
    context->pc = (GuestAddress)saved[REG_RIP];
    context->flags =
        (context->flags & ~(uint64_t)FLAGS_RESTORED) | ((uint64_t)saved[REG_EFL] & FLAGS_RESTORED);
    *state = (FrameSignalState){.mask = frame.mask, .alternate_stack = frame.stack};
    return read_vectors(context, facts, (GuestAddress)frame.machine.fpregs);
}
