// The registers' part of recovery on x86-64. core/recovery.h has the idea, machine.h what a
// recovery point can say, and recorder/arch.h the contracts. All of this runs in the signal
// handler, and works by editing the registers that the kernel has saved, which it loads again when
// the handler returns.
#include "recorder/core/recovery.h"

#include "recorder/arch/x86_64/guest_code_check.h"
#include "recorder/arch/x86_64/switch.h"
#include "recorder/core/assert.h"
#include "recorder/core/code_cache.h"

const uint8_t *arch_interrupted_pc(const ucontext_t *interrupted) {
    return (const uint8_t *)interrupted->uc_mcontext.gregs[REG_RIP];
}

long arch_interrupted_syscall_result(const ucontext_t *interrupted) {
    return interrupted->uc_mcontext.gregs[REG_RAX];
}

bool arch_fault_was_fetch(const ucontext_t *interrupted) {
    return interrupted->uc_mcontext.gregs[REG_ERR] & PAGE_FAULT_WAS_FETCH;
}

static RecoveryPoint point_at(const Fragment *fragment, const uint8_t *code) {
    unsigned index = 0;
    while (index + 1 < fragment->point_count &&
           fragment->start + fragment->points[index + 1].offset <= code)
        index++;
    return fragment->points[index];
}

// Returns where the jump of a PHASE_LINK leads. Only padding comes before it, and no byte of that
// is a jump's opcode.
static const uint8_t *follow_link(const uint8_t *code) {
    while (*code != ASM_JMP_OPCODE) code++;
    return asm_target(code + 1);
}

// Leaves the program's r10, r11 and cursor in the Context, and its other registers in `saved`.
static void restore_registers(Context *context, greg_t *saved, RecoveryPoint point) {
    if (point.flags & STATE_FLAGS_IN_AX) {
        greg_t ah = saved[REG_RAX] >> 8, overflowed = saved[REG_RAX] & 1;
        saved[REG_EFL] &= ~(FLAGS_OF_LAHF | FLAG_OVERFLOW);
        saved[REG_EFL] |= (ah & FLAGS_OF_LAHF) | (overflowed ? FLAG_OVERFLOW : 0);
    }
    if (point.flags & STATE_FS_BORROWED) context_load_fs_base(context);
    if (point.flags & STATE_R10_UNSAVED) context->registers[R10] = (uint64_t)saved[REG_R10];
    if (point.flags & STATE_R11_UNSAVED)
        context->registers[R11] =
            (uint64_t)saved[point.flags & STATE_CURSOR_IN_CONTEXT ? REG_R11 : REG_R10];
    if (point.borrowed != NO_REGISTER)
        saved[saved_register_index[point.borrowed]] =
            point.flags & STATE_BORROWED_IN_R10 ? saved[REG_R10] : (greg_t)context->spill;
    if (!(point.flags & STATE_CURSOR_IN_CONTEXT)) context->cursor = (uint64_t)saved[REG_R11];
}

// After its header, a REP instruction's record has two words for each pointer: its value before and
// after. This fills in how far they have got, and returns whether they have moved.
static bool complete_string_record(const Context *context, const FragmentDetails *details,
                                   const greg_t *saved, uint64_t *record) {
    struct {
        uint64_t before, after;
    } *pointers = (void *)(record + 1);
    for (unsigned i = 0; i < COUNT_OF(details->string_registers); i++) {
        Register reg = details->string_registers[i];
        if (reg == NO_REGISTER) break;
        uint64_t pointer = (uint64_t)saved[saved_register_index[reg]];
        if (details->string_address32) pointer = (uint32_t)pointer;
        Segment segment = reg == RSI ? details->string_source_segment : SEGMENT_NONE;
        if (segment == SEGMENT_FS) pointer += context->fs_base;
        if (segment == SEGMENT_GS) pointer += context->gs_base;
        pointers[i].after = pointer;
    }
    return pointers[0].after != pointers[0].before;
}

static void cut_block(Thread *thread, const Fragment *fragment, RecoveryPoint point,
                      const greg_t *saved) {
    PartialEvent partial = recovery_cut_block(thread, fragment, point.completed);
    bool string_has_begun =
        (point.flags & STATE_STRING_RUNS) &&
        complete_string_record(&thread->context, &fragment->details, saved, partial.record);
    if (point.completed || string_has_begun) recovery_send_partial(thread, fragment, &partial);
}

void arch_leave_cache(Thread *thread, ucontext_t *interrupted) {
    Context *context = &thread->context;
    greg_t *saved = interrupted->uc_mcontext.gregs;
    const uint8_t *code = arch_interrupted_pc(interrupted);
    const Fragment *fragment = cache_fragment_at(code);
    RecoveryPoint point = point_at(fragment, code);
    // A finished block does not say where the program goes on, but the block that it jumps to does.
    if (point.phase == PHASE_LINK) {
        code = follow_link(code);
        saved[REG_RIP] = (greg_t)code;
        if (!cache_holds(code)) return; // it is an exit stub, so the thread is on its way out
        fragment = cache_fragment_at(code);
        recorder_assert(code == fragment->entry);
        point = fragment->points[0];
    }
    context->pc = point.phase == PHASE_LOOKUP ? (GuestAddress)saved[REG_R10]
                                              : fragment->pc + point.completed_bytes;
    restore_registers(context, saved, point);
    if (point.phase == PHASE_BODY && (point.flags & STATE_ADVANCED))
        cut_block(thread, fragment, point, saved);
    saved[REG_R10] = 0; // no Exit
    saved[REG_R11] = (greg_t)context->cursor;
    saved[REG_RIP] = (greg_t)switch_leave_cache;
}

void arch_turn_back(ucontext_t *interrupted) {
    greg_t *saved = interrupted->uc_mcontext.gregs;
    const uint8_t *code = arch_interrupted_pc(interrupted);
    if (code >= switch_enter_check && code < switch_enter_end) {
        saved[REG_RIP] = (greg_t)switch_enter_abort;
    } else if (code >= switch_hook_check && code < switch_hook_end) {
        saved[REG_RIP] = (greg_t)switch_hook_abort;
    } else if (code >= switch_syscall_check && code < arch_interruptible_syscall_return) {
        // The kernel winds a call that is to be restarted back to its instruction. That looks like
        // a call not yet made, except that the instruction has set rcx, which was 0.
        saved[REG_RAX] = saved[REG_RCX] ? SYSCALL_RESTART : SYSCALL_NOT_STARTED;
        saved[REG_RIP] = (greg_t)arch_interruptible_syscall_return;
    }
}

void arch_refuse_trap(const siginfo_t *info) {
    if (info->si_signo == SIGTRAP && info->si_code == TRAP_TRACE)
        recorder_fail(STATUS_FAILED, "the program single-steps itself with the trap flag, which "
                                     "misscope cannot translate; use hardware counters");
}

bool arch_recover_guest_access(const Context *context, ucontext_t *interrupted) {
    bool is_copying = arch_interrupted_pc(interrupted) == switch_copy_instruction;
    if (!is_copying && !context->try_sp) return false;
    interrupted->uc_mcontext.gregs[REG_RIP] =
        (greg_t)(is_copying ? switch_copy_failed : switch_try_failed);
    return true;
}

// A store has hit the page after the chunk. If it was a store into the block's record, this moves
// the record and the cursor, so that the store can be tried again. Else it was the program's own.
static bool move_record(Thread *thread, const Fragment *fragment, RecoveryPoint point,
                        greg_t *saved) {
    if ((point.flags & STATE_CURSOR_IN_CONTEXT) || point.phase != PHASE_BODY) return false;
    size_t passed_words = point.flags & STATE_ADVANCED ? fragment->record_words : 0;
    uint64_t *record = (uint64_t *)saved[REG_R11] - passed_words;
    if (record + fragment->record_words <= ring_chunk_end(&thread->ring)) return false;
    record = recovery_move_record(thread, fragment, record);
    thread->context.cursor = (uint64_t)(record + passed_words);
    saved[REG_R11] = (greg_t)thread->context.cursor;
    return true;
}

bool arch_recover_added_instruction(Thread *thread, const siginfo_t *info,
                                    ucontext_t *interrupted) {
    bool is_misaligned = info->si_signo == SIGBUS && info->si_code == BUS_ADRALN;
    bool is_past_chunk =
        info->si_signo == SIGSEGV && recovery_is_chunk_guard(thread, (GuestAddress)info->si_addr);
    if (!is_misaligned && !is_past_chunk) return false;
    const uint8_t *code = arch_interrupted_pc(interrupted);
    const Fragment *fragment = cache_fragment_at(code);
    RecoveryPoint point = point_at(fragment, code);
    if (is_past_chunk) return move_record(thread, fragment, point, interrupted->uc_mcontext.gregs);
    bool is_checking_guest_code = point.flags & STATE_FLAGS_IN_AX;
    if (is_checking_guest_code) guest_code_check_emulate(interrupted);
    return is_checking_guest_code;
}

void arch_cause_fault(int signal) {
    if (signal == SIGFPE) __asm__ volatile("xor %%ecx, %%ecx; div %%ecx" ::: "rax", "rcx", "rdx");
    if (signal == SIGTRAP) __asm__ volatile("int3");
    if (signal == SIGSEGV || signal == SIGBUS) __asm__ volatile("hlt");
    __builtin_trap();
}
