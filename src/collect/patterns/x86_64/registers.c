#include "collect/patterns/dependence.h"

#include <Zydis/Zydis.h>

enum { FLAGS_BIT = 16, FIRST_VECTOR_BIT = 17 };

// The stack pointer depends on nothing that matters here.
static uint32_t bit_of(ZydisRegister name) {
    if (ZydisRegisterGetClass(name) == ZYDIS_REGCLASS_FLAGS) return 1U << FLAGS_BIT;
    ZydisRegister whole = ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, name);
    unsigned id = (uint8_t)ZydisRegisterGetId(whole);
    if (ZydisRegisterGetClass(whole) == ZYDIS_REGCLASS_ZMM)
        return 1U << (FIRST_VECTOR_BIT + id % (DEPENDENCE_REGISTERS - FIRST_VECTOR_BIT));
    bool is_general = ZydisRegisterGetClass(whole) == ZYDIS_REGCLASS_GPR64;
    return is_general && whole != ZYDIS_REGISTER_RSP ? 1U << id : 0;
}

static bool only_zeroes(const ZydisDecodedInstruction *instruction,
                        const ZydisDecodedOperand *operands) {
    return (instruction->mnemonic == ZYDIS_MNEMONIC_XOR ||
            instruction->mnemonic == ZYDIS_MNEMONIC_PXOR) &&
           operands[0].type == ZYDIS_OPERAND_TYPE_REGISTER &&
           operands[1].type == ZYDIS_OPERAND_TYPE_REGISTER &&
           operands[0].reg.value == operands[1].reg.value;
}

InstructionRegisters instruction_registers(const uint8_t *code, size_t size_bytes) {
    ZydisDecoder decoder;
    ZydisDecodedInstruction instruction;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
    InstructionRegisters registers = {0};
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    if (ZYAN_FAILED(ZydisDecoderDecodeFull(&decoder, code, size_bytes, &instruction, operands)))
        return registers;
    for (const ZydisDecodedOperand *operand = operands;
         operand < operands + instruction.operand_count; operand++) {
        if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY) {
            uint32_t bits = bit_of(operand->mem.base) | bit_of(operand->mem.index);
            *(operand->mem.type == ZYDIS_MEMOP_TYPE_AGEN ? &registers.read : &registers.address) |=
                bits;
        } else if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER) {
            uint32_t bit = bit_of(operand->reg.value);
            if (operand->actions &
                (ZYDIS_OPERAND_ACTION_MASK_READ | ZYDIS_OPERAND_ACTION_CONDWRITE))
                registers.read |= bit;
            if (operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) registers.written |= bit;
        }
    }
    if (only_zeroes(&instruction, operands)) registers.read = 0;
    return registers;
}
