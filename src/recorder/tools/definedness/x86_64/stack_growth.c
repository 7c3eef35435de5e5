#include "recorder/tools/definedness/x86_64/stack_growth.h"

#include "recorder/arch/x86_64/hook_site.h"
#include "recorder/tools/definedness/shadow_memory.h"
#include "recorder/tools/definedness/x86_64/shadow_code.h"

enum {
    RED_ZONE_BYTES = ARCH_RED_ZONE_BYTES,
    MOST_INLINE_BYTES = 256,    // a call of the handler costs about as much as these stores
    MOST_FRAME_BYTES = 2000000, // Memcheck takes a longer move for a change of stacks
};

// The instruction up to which the growth of the block being translated has been dealt with.
static const Instruction *covered_end;

typedef struct {
    enum {
        GROWS_BY_PUSH,
        GROWS_BY_CONSTANT,
        GROWS_BY_REGISTER,
        GROWS_TO_REGISTER,
        GROWS_BY_CALL
    } kind;
    uint64_t operand;        // the bytes, or the Register
    GuestAddress created_at; // for the origin
} Growth;

static void apply_growth(Thread *thread, const void *data) {
    const Growth *growth = data;
    const uint64_t *registers = thread->context.registers, sp = registers[RSP];
    const uint64_t size_bytes = growth->kind == GROWS_BY_REGISTER ? registers[growth->operand]
                                : growth->kind == GROWS_TO_REGISTER
                                    ? sp - registers[growth->operand]
                                    : growth->operand;
    if (!size_bytes || size_bytes > MOST_FRAME_BYTES) return;
    const Origin origin = origin_of(ORIGIN_STACK, growth->created_at);
    const GuestAddress start = sp - size_bytes - RED_ZONE_BYTES;
    // A function that calls alloca has no data in the red zone.
    memory_undefine(start, size_bytes + (growth->kind <= GROWS_BY_CONSTANT ? 0 : RED_ZONE_BYTES),
                    origin);
    // The call that came here may have gone through a stub, which would be a poor origin. What is
    // being pushed has its own already.
    memory_set_origin(sp - RED_ZONE_BYTES,
                      RED_ZONE_BYTES - (growth->kind == GROWS_BY_PUSH ? QWORD : 0), origin);
}

static void emit_handler(Builder *builder, Growth growth) {
    const HookStub stub = hook_stub_emit(builder, (Hook){apply_growth, &growth}, sizeof growth);
    asm_jmp(&builder->code, stub.entry);
    hook_stub_resume_here(builder, stub);
}

static OperandAddress below_sp(uint64_t distance_bytes) {
    return (OperandAddress){memory_at(RSP, -(int64_t)distance_bytes), SEGMENT_NONE};
}

static Register register_operand(const Instruction *instruction, unsigned number) {
    const ZydisDecodedOperand *operand = &instruction->operands[number];
    const bool is_whole = number < instruction->decoded.operand_count_visible &&
                          operand->type == ZYDIS_OPERAND_TYPE_REGISTER && operand->size == 64;
    return is_whole ? general_register(operand->reg.value) : NO_REGISTER;
}

// The most by which the instruction lowers the stack pointer, if that is a constant; or else 0.
static uint64_t constant_growth(const Instruction *instruction) {
    if (instruction->decoded.meta.category == ZYDIS_CATEGORY_PUSH) return QWORD;
    if (register_operand(instruction, 0) != RSP) return 0;
    const ZydisMnemonic mnemonic = instruction->decoded.mnemonic;
    const MemoryOperand *memory = &instruction->operand_address.memory;
    int64_t change = 0;
    if (mnemonic == ZYDIS_MNEMONIC_LEA && memory->base == RSP && memory->index == NO_REGISTER)
        change = memory->displacement;
    const ZydisDecodedOperand *second = &instruction->operands[1];
    if (mnemonic == ZYDIS_MNEMONIC_ADD || mnemonic == ZYDIS_MNEMONIC_AND ||
        mnemonic == ZYDIS_MNEMONIC_SUB)
        change = second->type != ZYDIS_OPERAND_TYPE_IMMEDIATE ? 0
                 : mnemonic == ZYDIS_MNEMONIC_SUB             ? -second->imm.value.s
                                                              : second->imm.value.s;
    return change < 0 ? round_up((uint64_t)-change, QWORD) : 0;
}

// Whether the block has computed the register from the stack pointer, as clang does for alloca.
static bool comes_from_sp(const Instruction *first, const Instruction *instruction, Register reg) {
    while (reg != RSP && reg != NO_REGISTER && instruction-- > first) {
        if (!register_in(instruction->written, reg)) continue;
        const ZydisMnemonic mnemonic = instruction->decoded.mnemonic;
        if (mnemonic == ZYDIS_MNEMONIC_MOV)
            reg = register_operand(instruction, 1);
        else if (mnemonic == ZYDIS_MNEMONIC_LEA)
            reg = instruction->operand_address.memory.base;
        else if (mnemonic != ZYDIS_MNEMONIC_SUB && mnemonic != ZYDIS_MNEMONIC_ADD &&
                 mnemonic != ZYDIS_MNEMONIC_AND)
            return false;
    }
    return reg == RSP;
}

// Nothing below the red zone is in use, so all of a prologue's growth can be dealt with at its
// start.
static void emit_constant_growth(Builder *builder, const Instruction *first,
                                 const Instruction *end) {
    uint64_t size_bytes = 0;
    for (covered_end = first; covered_end < end; covered_end++) {
        if (register_in(covered_end->written, RSP) && !constant_growth(covered_end)) break;
        size_bytes += constant_growth(covered_end);
    }
    const bool is_in_calls_zone =
        covered_end < end && instruction_is_call(covered_end) && size_bytes < RED_ZONE_BYTES;
    if (size_bytes > MOST_INLINE_BYTES || definedness_settings.tracks_origins)
        emit_handler(builder, (Growth){first->decoded.meta.category == ZYDIS_CATEGORY_PUSH
                                           ? GROWS_BY_PUSH
                                           : GROWS_BY_CONSTANT,
                                       size_bytes, first->pc});
    else if (!is_in_calls_zone)
        emit_undefine_memory(builder, below_sp(RED_ZONE_BYTES + size_bytes), (unsigned)size_bytes);
}

static void emit_call(Builder *builder, const Instruction *call) {
    if (definedness_settings.tracks_origins)
        emit_handler(builder, (Growth){GROWS_BY_CALL, QWORD,
                                       call->operation == OP_CALL ? call->target : call->pc});
    emit_define_memory(builder, below_sp(QWORD), QWORD); // the return address
    if (!definedness_settings.tracks_origins)
        emit_undefine_memory(builder, below_sp(RED_ZONE_BYTES + QWORD), RED_ZONE_BYTES);
}

void stack_growth_emit(Builder *builder, const Instruction *instruction, const Instruction *end) {
    const Instruction *first = instruction - builder->state.completed;
    if (instruction == first) covered_end = first;
    if (!register_in(instruction->written, RSP) || instruction < covered_end) return;
    if (instruction_is_call(instruction)) return emit_call(builder, instruction);
    if (constant_growth(instruction)) return emit_constant_growth(builder, instruction, end);
    const Register source = register_operand(instruction, 1);
    if (register_operand(instruction, 0) != RSP || source == NO_REGISTER) return;
    if (instruction->decoded.mnemonic == ZYDIS_MNEMONIC_SUB)
        emit_handler(builder, (Growth){GROWS_BY_REGISTER, source, instruction->pc});
    if (instruction->decoded.mnemonic == ZYDIS_MNEMONIC_MOV &&
        comes_from_sp(first, instruction, source))
        emit_handler(builder, (Growth){GROWS_TO_REGISTER, source, instruction->pc});
}

void stack_begin_handler(const Thread *thread) {
    memory_undefine(thread->context.registers[RSP] - RED_ZONE_BYTES, RED_ZONE_BYTES,
                    origin_of(ORIGIN_STACK, thread->context.pc));
}
