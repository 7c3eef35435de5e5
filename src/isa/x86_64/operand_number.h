// x86-64's registers in the numbering of isa/macro_op.h.
#pragma once

#include "isa/macro_op.h"

#include <Zydis/Zydis.h>

enum { VECTOR_REGISTERS = 32 };

// The flags are not among these: each instruction lists the flags that it uses apart.
static inline uint8_t register_number(ZydisRegister reg) {
    if (reg >= ZYDIS_REGISTER_AL && reg <= ZYDIS_REGISTER_R15) {
        ZydisRegister whole = ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, reg);
        if (whole == ZYDIS_REGISTER_RSP) return OPERAND_STACK_POINTER;
        return (uint8_t)(OPERAND_FIRST_GENERAL + whole - ZYDIS_REGISTER_RAX);
    }
    if (reg >= ZYDIS_REGISTER_XMM0 && reg <= ZYDIS_REGISTER_ZMM31)
        return (uint8_t)(OPERAND_FIRST_VECTOR + (reg - ZYDIS_REGISTER_XMM0) % VECTOR_REGISTERS);
    if (reg >= ZYDIS_REGISTER_K0 && reg <= ZYDIS_REGISTER_K7)
        return (uint8_t)(OPERAND_FIRST_MASK + reg - ZYDIS_REGISTER_K0);
    return reg >= ZYDIS_REGISTER_ST0 && reg <= ZYDIS_REGISTER_ST7 ? OPERAND_FLOAT_STACK
                                                                  : OPERAND_NONE;
}

static inline OperandSet set_of(ZydisRegister reg) {
    bool is_flags = ZydisRegisterGetClass(reg) == ZYDIS_REGCLASS_FLAGS;
    uint8_t number = is_flags ? OPERAND_FLAGS : register_number(reg);
    return number == OPERAND_NONE ? 0 : UINT64_C(1) << number;
}
