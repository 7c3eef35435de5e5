// A probe has no branch and leaves the flags alone. It adds the shadow byte to the offset in the
// granule, and reads that far beyond a point just below a protected page. Nothing counts
// instructions while the heap is checked, so r11 is free as well as r10.
#include "recorder/tools/heap/access_checks.h"
#include "recorder/arch/x86_64/builder.h"
#include "recorder/arch/x86_64/recover.h"
#include "recorder/core/code_cache.h"
#include "recorder/core/recorder.h"
#include "recorder/linux/sys.h"
#include "recorder/tools/heap/accesses.h"
#include "recorder/tools/heap/state.h"
#include "recorder/tools/heap/string_routines.h"
#include "recorder/tools/heap/x86_64/exact_check.h"
#include "recorder/tools/heap/x86_64/lanes.h"

#include <cpuid.h>

static const uint8_t load_shadow[] = {0x45, 0x0f, 0xb6, 0x9b}; // movzx r11d, byte [r11 + disp32]
static const uint8_t load_probe[] = {0x47, 0x0f, 0xb6, 0x94,
                                     0xda}; // r10d, [r10 + 8 * r11 + disp32]

// A bit for each instruction of the block being translated that an earlier one's check covers.
static uint64_t covered;

void heap_checks_init(void) {
    unsigned a, b, c, d;
    if (!__get_cpuid_count(7, 0, &a, &b, &c, &d) || !(b & bit_BMI2))
        recorder_fail(STATUS_FAILED, "checking accesses needs a processor with BMI2, which this "
                                     "one lacks; --leaks-only works without");
    lanes_init();
}

static void emit_probe(Builder *builder, Memory memory, unsigned size_bytes) {
    Emitter *code = &builder->code;
    Register address = memory.base;
    if (memory.index != NO_REGISTER || memory.displacement || memory.address32 || address == R10 ||
        address == R11 || address == RSP || address == NO_REGISTER) {
        builder_compute_address(builder, (Address){memory, SEGMENT_NONE});
        address = R10;
    }
    builder->r10_is_programs = builder->r11_is_programs = false;
    emit_constant(code, R11, GRANULE_SHIFT);
    // shrx r11, address, r11
    EMIT(code, 0xc4, address >= R8 ? 0x42 : 0x62, 0xa3, 0xf7, (uint8_t)modrm(3, R11, address));
    emit_bytes(code, load_shadow, sizeof load_shadow);
    emit_32(code, SHADOW_BASE);
    // The low byte of eight times the address is eight times its offset in the granule.
    emit_memory(code, OPCODE_LEA, R10, (Memory){NO_REGISTER, address, .scale = 8});
    EMIT(code, 0x45, 0x0f, 0xb6, 0xd2); // movzx r10d, r10b
    emit_bytes(code, load_probe, sizeof load_probe);
    emit_32(code, PROBE_LIMIT - 8 * (SHADOW_REACH - size_bytes + 1));
}

// Loading the shadow faults for an address that the instruction itself would fault on.
static bool probe_faulted(const siginfo_t *info, const ucontext_t *interrupted) {
    const uint8_t *code = (const uint8_t *)interrupted->uc_mcontext.gregs[REG_RIP];
    if (memcmp(code, load_probe, sizeof load_probe) == 0)
        return (GuestAddress)info->si_addr - PROBE_LIMIT < PAGE_BYTES;
    return !cache_holds(info->si_addr) && memcmp(code, load_shadow, sizeof load_shadow) == 0 &&
           memcmp(code + sizeof load_shadow, &(uint32_t){SHADOW_BASE}, 4) == 0;
}

bool heap_checks_absorb_fault(Thread *thread, const siginfo_t *info, ucontext_t *interrupted) {
    if (!probe_faulted(info, interrupted)) return false;
    recover_leave_cache(thread, interrupted);
    heap_thread(thread)->probe_faulted = thread->context.pc;
    return true;
}

static unsigned span_bytes(const AccessDefinition *definition) {
    return definition->size_bytes * (definition->lanes ? definition->lanes : 1U);
}

static bool may_be_forbidden(const Access *access) {
    const Memory *memory = &access->address.memory;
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

static bool can_probe(const AccessDefinition *definition) {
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
    hook_emit_call(builder, (Hook){heap_check_access, &access}, sizeof access);
}

static bool differs_only_in_displacement(const Memory *a, const Memory *b) {
    return a->base == b->base && a->index == b->index && a->scale == b->scale && !a->address32 &&
           !b->address32;
}

// Widens the probe of the first instruction over later accesses close by, such as to other fields
// of a structure. If it faults, the first is checked exactly and the others get probes of their
// own.
static void emit_shared_probe(Builder *builder, const Instruction *first, const Instruction *end,
                              CheckScope scope) {
    Memory memory = first->accesses[0].address.memory;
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
    emit_probe(builder, memory, (unsigned)(limit - memory.displacement));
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
        if (!can_probe(&access->definition) || accesses_are_checked_exactly(instruction->pc))
            emit_exact_check(builder, instruction, *access);
        else if (i == 0 && recorder_uses(OPTIMISATION_SHARED_BASES))
            emit_shared_probe(builder, instruction, end, scope);
        else
            emit_probe(builder, access->address.memory, span_bytes(&access->definition));
    }
}
