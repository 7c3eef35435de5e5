#include "isa/address_step.h"

#include "isa/x86_64/branch_kind.h"

#include <Zydis/Zydis.h>

// rax, rdx, rcx, rsi, rdi and r8 to r11, which a callee may change.
enum { CALL_CLOBBERS = 0x0f37 };

static uint8_t register_number(ZydisRegister reg) {
    static const uint8_t in_dwarf[STEP_REGISTERS] = {0, 2, 1,  3,  7,  6,  4,  5,
                                                     8, 9, 10, 11, 12, 13, 14, 15};
    if (reg < ZYDIS_REGISTER_AL || reg > ZYDIS_REGISTER_R15) return STEP_NONE;
    return in_dwarf[ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, reg) -
                    ZYDIS_REGISTER_RAX];
}

static LinearSum address_of(const ZydisDecodedOperandMem *memory, uint64_t next_address) {
    if (memory->base == ZYDIS_REGISTER_RIP)
        return (LinearSum){STEP_IMAGE, STEP_NONE, 0,
                           (int64_t)(next_address + (uint64_t)memory->disp.value)};
    return (LinearSum){register_number(memory->base), register_number(memory->index), memory->scale,
                       memory->disp.value};
}

static LinearSum value_of(const ZydisDecodedOperand *operand) {
    if (operand->type == ZYDIS_OPERAND_TYPE_IMMEDIATE)
        return (LinearSum){STEP_NONE, STEP_NONE, 0, operand->imm.value.s};
    const bool is_loaded = operand->type == ZYDIS_OPERAND_TYPE_MEMORY;
    return (LinearSum){is_loaded ? STEP_LOADED : register_number(operand->reg.value), STEP_NONE, 0,
                       0};
}

// Sets the sum and the form for an instruction whose first operand is the register `own`. Returns
// false if the result has no such form.
static bool describe_result(const ZydisDecodedInstruction *instruction,
                            const ZydisDecodedOperand *operands, uint8_t own, uint64_t next_address,
                            AddressStep *step) {
    const unsigned count = instruction->operand_count_visible;
    const LinearSum last = count ? value_of(&operands[count - 1]) : (LinearSum){0};
    const bool is_constant = count && operands[count - 1].type == ZYDIS_OPERAND_TYPE_IMMEDIATE;
    if (count > 1 && !is_constant && last.base == STEP_NONE) return false;
    if (instruction->meta.category == ZYDIS_CATEGORY_CMOV) {
        step->form = RESULT_IS_EITHER;
        step->sum = (LinearSum){own, last.base, 1, 0};
        return true;
    }
    switch (instruction->mnemonic) {
    case ZYDIS_MNEMONIC_MOV:
    case ZYDIS_MNEMONIC_MOVSXD:
        step->sum = last;
        return true;
    case ZYDIS_MNEMONIC_LEA:
        step->sum = address_of(&operands[1].mem, next_address);
        return true;
    case ZYDIS_MNEMONIC_ADD:
        step->sum = (LinearSum){own, last.base, 1, last.constant};
        return true;
    case ZYDIS_MNEMONIC_SUB:
        step->sum = (LinearSum){own, last.base, -1, -last.constant};
        return true;
    case ZYDIS_MNEMONIC_INC:
    case ZYDIS_MNEMONIC_DEC:
        step->sum =
            (LinearSum){own, STEP_NONE, 0, instruction->mnemonic == ZYDIS_MNEMONIC_INC ? 1 : -1};
        return true;
    case ZYDIS_MNEMONIC_XOR:
        step->sum = (LinearSum){STEP_NONE, STEP_NONE, 0, 0};
        return last.base == own;
    case ZYDIS_MNEMONIC_SHL:
        step->sum = (LinearSum){STEP_NONE, own, INT64_C(1) << (last.constant & 31), 0};
        return is_constant && last.constant < 32;
    case ZYDIS_MNEMONIC_IMUL:
        if (count == 3)
            step->sum = (LinearSum){STEP_NONE, value_of(&operands[1]).base, last.constant, 0};
        return count == 3;
    case ZYDIS_MNEMONIC_AND: // as in an index that is masked after it has been scaled
        if (!is_constant || !last.constant || own == STEP_STACK_POINTER) return false;
        step->form = RESULT_IS_MULTIPLE;
        step->sum.scale = INT64_C(1) << (__builtin_ctzll((uint64_t)last.constant) & 31);
        return true;
    default:
        return false;
    }
}

static void describe_access(const ZydisDecodedInstruction *instruction,
                            const ZydisDecodedOperand *operands, uint64_t next_address,
                            AddressStep *step) {
    const ZydisInstructionCategory category = instruction->meta.category;
    if (step->is_padding || category == ZYDIS_CATEGORY_PREFETCH) return;
    for (unsigned i = 0; i < instruction->operand_count_visible; i++) {
        const ZydisDecodedOperand *operand = &operands[i];
        if (operand->type != ZYDIS_OPERAND_TYPE_MEMORY ||
            operand->mem.type != ZYDIS_MEMOP_TYPE_MEM ||
            operand->mem.segment == ZYDIS_REGISTER_FS || operand->mem.segment == ZYDIS_REGISTER_GS)
            continue;
        step->address = address_of(&operand->mem, next_address);
        step->access_bytes = operand->size / 8;
        step->writes = operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE;
        if (instruction->mnemonic == ZYDIS_MNEMONIC_MOV && step->writes &&
            operands[1].type == ZYDIS_OPERAND_TYPE_REGISTER)
            step->stored = register_number(operands[1].reg.value);
    }
}

bool address_step_decode_x86_64(const uint8_t *code, size_t size_bytes, uint64_t address,
                                AddressStep *step) {
    ZydisDecoder decoder;
    ZydisDecodedInstruction instruction;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT] = {0};
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    if (ZYAN_FAILED(ZydisDecoderDecodeFull(&decoder, code, size_bytes, &instruction, operands)))
        return false;
    const uint64_t next_address = address + instruction.length;
    const ZydisMnemonic mnemonic = instruction.mnemonic;
    *step = (AddressStep){
        .size_bytes = instruction.length,
        .branch = (uint8_t)branch_kind(&instruction),
        .is_padding = mnemonic == ZYDIS_MNEMONIC_NOP || mnemonic == ZYDIS_MNEMONIC_INT3,
        .target = next_address + (uint64_t)instruction.raw.imm[0].value.s,
        .stored = STEP_NONE,
        .result = STEP_NONE,
    };
    describe_access(&instruction, operands, next_address, step);
    for (unsigned i = 0; i < instruction.operand_count; i++)
        if (operands[i].type == ZYDIS_OPERAND_TYPE_REGISTER &&
            operands[i].actions & ZYDIS_OPERAND_ACTION_MASK_WRITE &&
            register_number(operands[i].reg.value) != STEP_NONE)
            step->clobbered |= 1U << register_number(operands[i].reg.value);
    if (instruction.meta.category == ZYDIS_CATEGORY_CALL) step->clobbered = CALL_CLOBBERS;
    if (mnemonic == ZYDIS_MNEMONIC_PUSH || mnemonic == ZYDIS_MNEMONIC_POP) {
        step->stack_change = mnemonic == ZYDIS_MNEMONIC_POP ? POINTER_BYTES : -POINTER_BYTES;
        step->clobbered &= ~(1U << STEP_STACK_POINTER);
    }
    // Widening an index leaves its value as it is.
    if (mnemonic == ZYDIS_MNEMONIC_CDQE) step->clobbered = 0;
    const bool has_register =
        operands[0].type == ZYDIS_OPERAND_TYPE_REGISTER && operands[0].size >= 32;
    const uint8_t own = has_register ? register_number(operands[0].reg.value) : STEP_NONE;
    if (own != STEP_NONE && describe_result(&instruction, operands, own, next_address, step))
        step->result = own;
    return true;
}
