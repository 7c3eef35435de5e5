// The added code has no branch, and changes the flags only where the block is about to set them
// anew. It needs r11 as well as r10, so a block that has any keeps its count of instructions in the
// Context.
#include "recorder/tools/allocations/access_code.h"

#include "recorder/arch/x86_64/hook_site.h"
#include "recorder/tools/allocations/access_map.h"
#include "recorder/tools/allocations/x86_64/rare_accesses.h"
#include "recorder/tools/common/unwind.h"
#include "recorder/tools/heap/string_routines.h"

#include <cpuid.h>

// Of the block that is being translated.
static bool is_string_routine;
static enum { RBP_UNKNOWN, RBP_IS_FRAME_POINTER, RBP_IS_DATA } rbp_use;

void access_code_init(void) {
    unsigned a, b, c, d;
    if (!__get_cpuid_count(7, 0, &a, &b, &c, &d) || !(b & bit_BMI2))
        recorder_fail(STATUS_FAILED, "counting accesses needs a processor with BMI2, which this "
                                     "one lacks; --tool=massif works without");
}

static MemoryOperand thread_field(size_t offset) {
    return memory_in_gs(
        (uint32_t)(offsetof(Thread, tool_state) + allocations_self->thread_state_offset + offset));
}

static void forget_registers(Builder *builder) {
    builder->r10_holds = NO_REGISTER;
    builder->r11_is_programs = false;
}

// One access that is being counted.
typedef struct {
    Builder *builder;
    Assembler *code;
    bool may_change_flags;
} CountingCode;

// Whether the flags are overwritten, from this instruction on, before any is read.
static bool are_flags_dead(const Instruction *instruction, const Instruction *end) {
    for (; instruction < end; instruction++) {
        const ZydisAccessedFlags *flags = instruction->decoded.cpu_flags;
        if (instruction->operation != OP_COPY || (flags && flags->tested)) return false;
        switch (instruction->decoded.mnemonic) {
        case ZYDIS_MNEMONIC_ADD:
        case ZYDIS_MNEMONIC_SUB:
        case ZYDIS_MNEMONIC_CMP:
        case ZYDIS_MNEMONIC_TEST:
        case ZYDIS_MNEMONIC_AND:
        case ZYDIS_MNEMONIC_OR:
        case ZYDIS_MNEMONIC_XOR:
            return true;
        default:
            break;
        }
    }
    return false;
}

// From the address in r10, leaves its granule there and its chunk in r11.
static void emit_shifts(Assembler *code) {
    asm_mov_ri(code, QWORD, R11, ACCESS_GRANULE_SHIFT);
    asm_shrx(code, QWORD, R10, R10, R11);
    asm_mov_ri(code, QWORD, R11, ACCESS_CHUNK_SHIFT - ACCESS_GRANULE_SHIFT);
    asm_shrx(code, QWORD, R11, R10, R11);
}

// Leaves the thread's counters in r11, and the index of the one for reads in r10.
static void emit_find_counter(const CountingCode *counting, OperandAddress address) {
    Builder *builder = counting->builder;
    Assembler *code = counting->code;
    const MemoryOperand memory = address.memory,
                        scratch = thread_field(offsetof(AllocatingThread, scratch));
    // Computing such an address again would overwrite r11.
    const unsigned registers = 1U << memory.base | 1U << memory.index;
    const bool keeps_address = register_in(registers, R10) && register_in(registers, R11);
    const bool is_in_base = memory.index == NO_REGISTER && !memory.displacement &&
                            memory.base != R10 && memory.base != R11;
    builder_compute_address(builder, address);
    builder_need_registers(builder, 1 << R11, 0);
    if (keeps_address) asm_mov_mr(code, QWORD, scratch, R10);
    emit_shifts(code);
    asm_mov_rm(code, QWORD, R11, memory_indexed(NO_REGISTER, R11, 8, ACCESS_CHUNK_TABLE));
    asm_movzx_rr(code, BYTE, R10, R10);
    asm_mov_rm(code, DWORD, R11, memory_indexed(R11, R10, 4, ACCESS_EMPTY_LEAF));
    forget_registers(builder);
    if (keeps_address)
        asm_mov_rm(code, QWORD, R10, scratch);
    else if (!is_in_base)
        builder_compute_address(builder, address);
    asm_movzx_rr(code, BYTE, R10, is_in_base ? memory.base : R10);
    asm_lea(code, QWORD, R10, memory_indexed(R11, R10, 2, 0));
    asm_mov_rm(code, QWORD, R11, thread_field(offsetof(AllocatingThread, counters)));
    // Without the flags, r11 is needed for the sums.
    if (!counting->may_change_flags) asm_lea(code, QWORD, R10, memory_indexed(R11, R10, 8, 0));
    forget_registers(builder);
}

static void emit_add(const CountingCode *counting, unsigned counter, int amount) {
    Assembler *code = counting->code;
    const int64_t offset = counter * (int64_t)sizeof(uint64_t);
    if (counting->may_change_flags)
        return asm_add_mi(code, QWORD, memory_indexed(R11, R10, 8, offset), (int8_t)amount);
    asm_mov_rm(code, QWORD, R11, memory_at(R10, offset));
    asm_lea(code, QWORD, R11, memory_at(R11, amount));
    asm_mov_mr(code, QWORD, memory_at(R10, offset), R11);
}

static void emit_count(const CountingCode *counting, unsigned size_bytes, bool writes, int times) {
    emit_add(counting, writes, times);
    emit_add(counting, 2 * size_bytes + writes, -times);
}

// Valgrind turns an atomic instruction into a load and a compare-and-swap, unless it is one.
static int times_read(const Instruction *instruction) {
    const ZydisMnemonic mnemonic = instruction->decoded.mnemonic;
    const bool swaps = mnemonic == ZYDIS_MNEMONIC_CMPXCHG || mnemonic == ZYDIS_MNEMONIC_CMPXCHG8B ||
                       mnemonic == ZYDIS_MNEMONIC_CMPXCHG16B;
    return instruction_is_atomic(instruction) && !swaps ? 2 : 1;
}

// DHAT leaves out what is near the stack pointer, even on a stack that is a block, and it does not
// see masked moves.
static bool is_counted(const Instruction *instruction, const Access *access) {
    const MemoryOperand *memory = &access->address.memory;
    const AccessForm form = access->definition.form;
    if (access_is_prefetch(&access->definition) || access->address.segment != SEGMENT_NONE ||
        form == FORM_MASKED || form == FORM_PACKED)
        return false;
    if (form == FORM_GATHER) return true;
    if (memory->base == RBP && rbp_use == RBP_UNKNOWN)
        rbp_use = unwind_has_frame_pointer(instruction->pc) ? RBP_IS_FRAME_POINTER : RBP_IS_DATA;
    if (memory->base == RSP || (memory->base == RBP && rbp_use == RBP_IS_FRAME_POINTER))
        return false;
    return memory->base != NO_REGISTER || memory->index != NO_REGISTER;
}

static void emit_access(Builder *builder, const Instruction *instruction, const Instruction *end,
                        const Access *access) {
    const AccessDefinition *definition = &access->definition;
    if (definition->form != FORM_PLAIN || access->adds_al ||
        definition->size_bytes > ACCESS_MAX_COUNTED_BYTES)
        return rare_accesses_emit(builder, instruction, access);
    const CountingCode counting = {builder, &builder->code, are_flags_dead(instruction, end)};
    emit_find_counter(&counting, access->address);
    if (definition->kind != ACCESS_STORE)
        emit_count(&counting, definition->size_bytes, false, times_read(instruction));
    if (definition->kind != ACCESS_LOAD) emit_count(&counting, definition->size_bytes, true, 1);
}

// A string routine may run on into code that it shares with another.
static void follow_routine(const Instruction *last) {
    if (last->operation == OP_JUMP || last->operation == OP_CONDITIONAL)
        string_routines_add(last->target);
    if (last->operation == OP_COPY || last->operation == OP_CONDITIONAL)
        string_routines_add(instruction_end(last));
}

void access_code_emit(Builder *builder, const Instruction *instruction, const Instruction *end) {
    if (!builder->state.completed) {
        is_string_routine = string_routines_hold(instruction->pc);
        rbp_use = RBP_UNKNOWN;
        if (is_string_routine) follow_routine(end - 1);
    }
    for (unsigned i = 0; !is_string_routine && i < instruction->access_count; i++)
        if (is_counted(instruction, &instruction->accesses[i]))
            emit_access(builder, instruction, end, &instruction->accesses[i]);
    if (register_in(instruction->written, RBP)) rbp_use = RBP_UNKNOWN;
}
