#include "recorder/arch/x86_64/signal_frame.h"

#include "recorder/arch/x86_64/emulate.h"
#include "recorder/arch/x86_64/pinned_state.h"
#include "recorder/core/recorder.h"
#include "recorder/linux/sys.h"

#include <string.h>

const uint8_t saved_register_index[REGISTER_COUNT] = {
    REG_RAX, REG_RCX, REG_RDX, REG_RBX, REG_RSP, REG_RBP, REG_RSI, REG_RDI,
    REG_R8,  REG_R9,  REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15,
};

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
} Frame;

// The start of an xsave area, with the kernel's description of the rest in its unused bytes.
typedef struct {
    uint8_t x87[24];
    uint32_t mxcsr, mxcsr_mask;
    uint8_t registers[432];
    struct _fpx_sw_bytes description;
    uint64_t present, reserved[7];
} VectorArea;

enum {
    UC_XSTATE_AND_STRICT_SS = 7,
    LEGACY_AREA_BYTES = 512,
    X87_AND_SSE = 3,

    DEFAULT_PKRU = 0x55555554,
    FLAGS_CLEARED_FOR_HANDLER = 0x10500, // RF, DF, TF
    FLAGS_RESTORED = 0x40dd5,            // AC, OF, DF, TF and the arithmetic ones
};

void frame_facts_take(FrameFacts *facts, const ucontext_t *kernel_frame) {
    const greg_t *saved = kernel_frame->uc_mcontext.gregs;
    const VectorArea *area = (const VectorArea *)kernel_frame->uc_mcontext.fpregs;
    *facts = (FrameFacts){
        .error_code = (uint64_t)saved[REG_ERR],
        .trap_number = (uint64_t)saved[REG_TRAPNO],
        .fault_address = (uint64_t)saved[REG_CR2],
        .vector_features = area->description.xstate_bv,
        .vector_bytes = area->description.xstate_size,
    };
}

static uint64_t frame_components(const FrameFacts *facts) {
    return cpuid_is_pinned() ? pinned_state_components()
                             : facts->vector_features | context_vector_mask;
}

// Components that the recorder never disturbs, such as PKRU and AMX tiles, stay in the processor.
static uint64_t live_components(const FrameFacts *facts) {
    return frame_components(facts) & ~context_vector_mask;
}

static void save_components(VectorArea *area, uint64_t mask) {
    __asm__ volatile("xsave64 (%0)" : : "r"(area), "a"(mask), "d"(mask >> 32) : "memory");
}

static void load_components(const VectorArea *area, uint64_t mask) {
    __asm__ volatile("xrstor64 (%0)" : : "r"(area), "a"(mask), "d"(mask >> 32) : "memory");
}

static size_t vector_bytes(const FrameFacts *facts) {
    if (cpuid_is_pinned()) return pinned_state_bytes();
    return facts->vector_bytes ? facts->vector_bytes : context_vector_state_bytes();
}

static bool write_vectors(Context *context, const FrameFacts *facts, GuestAddress to,
                          uint32_t size_bytes) {
    VectorArea *area = (VectorArea *)context->vector_state;
    save_components(area, live_components(facts));
    area->description = (struct _fpx_sw_bytes){
        .magic1 = FP_XSTATE_MAGIC1,
        .extended_size = size_bytes + 4,
        .xstate_bv = frame_components(facts),
        .xstate_size = size_bytes,
    };
    area->present = (area->present | X87_AND_SSE) & area->description.xstate_bv;
    return guest_write(to, area, size_bytes) &&
           guest_write(to + size_bytes, &(uint32_t){FP_XSTATE_MAGIC2}, 4);
}

bool frame_push(Context *context, const FrameFacts *facts, const FrameRequest *request) {
    uint32_t size_bytes = (uint32_t)vector_bytes(facts); // once: another thread may make it grow
    GuestAddress vectors = round_down(request->top - size_bytes - 4, 64);
    GuestAddress address = round_down(vectors - sizeof(Frame), 16) - 8;
    if (request->bottom && address <= request->bottom) return false;
    Frame frame = {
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
    saved[REG_CSGSFS] = 0x33 | 0x2bLL << 48; // the user code and stack segments
    saved[REG_ERR] = (greg_t)facts->error_code;
    saved[REG_TRAPNO] = (greg_t)facts->trap_number;
    saved[REG_OLDMASK] = (greg_t)request->state.mask;
    saved[REG_CR2] = (greg_t)facts->fault_address;
    if (!write_vectors(context, facts, vectors, size_bytes) ||
        !guest_write(address, &frame, sizeof frame))
        return false;

    context->registers[RAX] = 0;
    context->registers[RDI] = (uint64_t)request->info->si_signo;
    context->registers[RSI] = address + offsetof(Frame, info);
    context->registers[RDX] = address + offsetof(Frame, context);
    context->registers[RSP] = address;
    context->pc = request->handler;
    context->flags &= ~(uint64_t)FLAGS_CLEARED_FOR_HANDLER;
    context_reset_vectors(context);
    load_components((VectorArea *)context->vector_state, live_components(facts));
    protection_keys_restore(DEFAULT_PKRU);
    return true;
}

static bool read_vectors(Context *context, const FrameFacts *facts, GuestAddress from) {
    VectorArea *area = (VectorArea *)context->vector_state;
    uint32_t mxcsr_mask = area->mxcsr_mask; // as this thread's last xsave wrote it
    context_reset_vectors(context);
    if (!from) return true;
    bool valid = guest_read(area, from, LEGACY_AREA_BYTES);
    area->present = X87_AND_SSE;
    if (valid && area->description.magic1 == FP_XSTATE_MAGIC1)
        valid = guest_read(area, from,
                           min_u64(area->description.xstate_size, context_vector_state_bytes()));
    // What xrstor would fault on.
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

bool frame_pop(Context *context, const FrameFacts *facts, FrameSignalState *state) {
    KernelContext frame;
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
