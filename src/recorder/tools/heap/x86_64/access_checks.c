// An access fits if its offset in its granule, plus its size, plus the granule's shadow byte, is at
// most SHADOW_REACH. A comparison would change the flags and need a branch, so the quick check lets
// the processor's page protection compare instead. It loads from an address that grows with that
// sum, and that reaches the protected page at QUICK_CHECK_LIMIT just when the access does not fit.
//
// Nothing counts instructions while the heap is checked, so r11 is free as well as r10.
#include "recorder/tools/heap/access_checks.h"
#include "recorder/arch/x86_64/hook_site.h"
#include "recorder/arch/x86_64/saved_vectors.h"
#include "recorder/core/code_cache.h"
#include "recorder/core/recorder.h"
#include "recorder/linux/sys.h"
#include "recorder/tools/heap/accesses.h"
#include "recorder/tools/heap/state.h"
#include "recorder/tools/heap/string_routines.h"
#include "recorder/tools/heap/x86_64/exact_check.h"

#include <cpuid.h>
#include <string.h>

// A bit for each instruction of the block being translated that an earlier one's check covers.
static uint64_t covered;

void heap_checks_init(void) {
    unsigned a, b, c, d;
    if (!__get_cpuid_count(7, 0, &a, &b, &c, &d) || !(b & bit_BMI2))
        recorder_fail(STATUS_FAILED, "checking accesses needs a processor with BMI2, which this "
                                     "one lacks; --leaks-only works without");
    saved_vectors_init();
}

// These two loads are the only instructions of a check that can fault.
static void emit_load_shadow(Assembler *code) {
    asm_movzx_rm(code, BYTE, R11, memory_at(R11, SHADOW_BASE));
}

static void emit_load_near_limit(Assembler *code, unsigned size_bytes) {
    int64_t displacement = QUICK_CHECK_LIMIT - 8 * (SHADOW_REACH - size_bytes + 1);
    asm_movzx_rm(code, BYTE, R10, memory_indexed(R10, R11, 8, displacement));
}

static void emit_quick_check(Builder *builder, MemoryOperand memory, unsigned size_bytes) {
    Assembler *code = &builder->code;
    Register address = memory.base;
    if (memory.index != NO_REGISTER || memory.displacement || memory.address32 || address == R10 ||
        address == R11 || address == RSP || address == NO_REGISTER) {
        builder_compute_address(builder, (OperandAddress){memory, SEGMENT_NONE});
        address = R10;
    }
    builder_take_scratch(builder);
    asm_mov_ri(code, QWORD, R11, GRANULE_SHIFT);
    asm_shrx(code, QWORD, R11, address, R11);
    emit_load_shadow(code);
    // The low byte of eight times the address is eight times its offset in the granule.
    asm_lea(code, QWORD, R10, memory_indexed(NO_REGISTER, address, 8, 0));
    asm_movzx_rr(code, BYTE, R10, R10);
    emit_load_near_limit(code, size_bytes);
}

// The two loads are known by their bytes, less the second's displacement, which varies. Loading the
// shadow faults for an address that the instruction itself would fault on.
static bool quick_check_faulted(const siginfo_t *info, const ucontext_t *interrupted) {
    uint8_t loads[2 * ASM_MAX_INSTRUCTION_BYTES];
    Assembler code = asm_begin(loads, sizeof loads, recorder_fail_check);
    emit_load_shadow(&code);
    const uint8_t *second = code.at, *faulted = arch_interrupted_pc(interrupted);
    emit_load_near_limit(&code, 1);
    if (memcmp(faulted, second, (size_t)(code.at - second) - sizeof(int32_t)) == 0)
        return (GuestAddress)info->si_addr - QUICK_CHECK_LIMIT < arch_page_bytes();
    return !cache_holds(info->si_addr) && memcmp(faulted, loads, (size_t)(second - loads)) == 0;
}

bool heap_checks_absorb_fault(Thread *thread, const siginfo_t *info, ucontext_t *interrupted) {
    if (!quick_check_faulted(info, interrupted)) return false;
    arch_leave_cache(thread, interrupted);
    heap_thread(thread)->failed_quick_check_pc = thread->context.pc;
    return true;
}

static unsigned span_bytes(const AccessDefinition *definition) {
    return definition->size_bytes * (definition->lanes ? definition->lanes : 1U);
}

static bool may_be_forbidden(const Access *access) {
    const MemoryOperand *memory = &access->address.memory;
    if (access_is_prefetch(&access->definition)) return false;
    if (access->address.segment != SEGMENT_NONE || access->adds_al) return false;
    if (memory->base == RSP) return accesses_have(ALSO_STACK);
    return memory->base != NO_REGISTER || memory->index != NO_REGISTER ||
           access->definition.form == FORM_GATHER || accesses_have(ALSO_GLOBALS);
}

static bool needs_check(const Access *access, CheckScope scope) {
    enum { VECTOR_BYTES = 16 };
    const AccessDefinition *definition = &access->definition;
    return may_be_forbidden(access) && (scope == CHECK_ALL || definition->kind != ACCESS_LOAD ||
                                        span_bytes(definition) < VECTOR_BYTES);
}

static bool can_check_quickly(const AccessDefinition *definition) {
    return (definition->form == FORM_PLAIN || definition->form == FORM_MASKED ||
            definition->form == FORM_PACKED) &&
           span_bytes(definition) <= SHADOW_MAX_ACCESS_BYTES;
}

static void emit_exact_check(Builder *builder, const Instruction *instruction, Access access) {
    // How far a comparison goes is not known beforehand, so only its first element is checked.
    if (access.definition.form == FORM_STRING)
        access.definition.lanes = !(instruction->decoded.attributes & ZYDIS_ATTRIB_HAS_REP);
    if (access.definition.form == FORM_BIT_STRING)
        access.definition.second_word = general_register(access.second);
    hook_site_emit(builder, (Hook){heap_check_access, &access}, sizeof access);
}

static bool differs_only_in_displacement(const MemoryOperand *a, const MemoryOperand *b) {
    return a->base == b->base && a->index == b->index && a->scale == b->scale && !a->address32 &&
           !b->address32;
}

// Widens the quick check of the first instruction over later accesses close by, such as to other
// fields of a structure. If it faults, the first is checked exactly and the others get quick checks
// of their own.
static void emit_shared_quick_check(Builder *builder, const Instruction *first,
                                    const Instruction *end, CheckScope scope) {
    MemoryOperand memory = first->accesses[0].address.memory;
    int64_t limit = memory.displacement + span_bytes(&first->accesses[0].definition);
    unsigned registers = 1U << memory.base | 1U << memory.index;
    for (const Instruction *later = first + 1; later < end && !(later[-1].written & registers);
         later++) {
        const Access *access = &later->accesses[0];
        if (later->access_count != 1 || access->definition.form != FORM_PLAIN ||
            !differs_only_in_displacement(&memory, &access->address.memory) ||
            !needs_check(access, scope) || accesses_are_checked_exactly(later->pc))
            continue;
        int64_t from = access->address.memory.displacement,
                to = from + access->definition.size_bytes;
        if (from > memory.displacement) from = memory.displacement;
        if (to < limit) to = limit;
        if (to - from > SHADOW_MAX_ACCESS_BYTES) continue;
        memory.displacement = from;
        limit = to;
        covered |= UINT64_C(1) << (builder->state.completed + (later - first));
    }
    emit_quick_check(builder, memory, (unsigned)(limit - memory.displacement));
}

// A string routine may run on into code that it shares with another.
static void follow_routine(const Instruction *last) {
    if (last->operation == OP_JUMP || last->operation == OP_CONDITIONAL)
        string_routines_extend(last->pc, last->target);
    if (last->operation == OP_COPY || last->operation == OP_CONDITIONAL)
        string_routines_extend(last->pc, instruction_end(last));
}

void heap_checks_emit(Builder *builder, const Instruction *instruction, const Instruction *end) {
    if (!builder->state.completed) covered = 0;
    if (covered >> builder->state.completed & 1) return;
    if (!instruction->access_count && instruction + 1 != end) return;
    CheckScope scope = accesses_scope(instruction->pc);
    if (scope == CHECK_NOTHING) {
        if (instruction + 1 == end) follow_routine(instruction);
        return;
    }
    for (unsigned i = 0; i < instruction->access_count; i++) {
        const Access *access = &instruction->accesses[i];
        if (!needs_check(access, scope)) continue;
        if (!can_check_quickly(&access->definition) ||
            accesses_are_checked_exactly(instruction->pc))
            emit_exact_check(builder, instruction, *access);
        else if (i == 0 && recorder_uses(OPTIMISATION_SHARED_BASES))
            emit_shared_quick_check(builder, instruction, end, scope);
        else
            emit_quick_check(builder, access->address.memory, span_bytes(&access->definition));
    }
}
