#include "collect/patterns/dependence.h"

#include "isa/macro_op.h"

// The general registers have a slot each, then come the flags, and the vectors share the rest.
enum {
    FLAGS_SLOT = OPERAND_FIRST_MASK - OPERAND_FIRST_GENERAL,
    FIRST_VECTOR_SLOT,
    VECTOR_SLOTS = DEPENDENCE_REGISTERS - FIRST_VECTOR_SLOT,
};

// The stack pointer, masks and x87's registers have none: loaded pointers seldom pass there.
static uint32_t slot_bit(unsigned operand) {
    if (operand == OPERAND_FLAGS) return 1U << FLAGS_SLOT;
    if (operand >= OPERAND_FIRST_VECTOR)
        return 1U << (FIRST_VECTOR_SLOT + (operand - OPERAND_FIRST_VECTOR) % VECTOR_SLOTS);
    bool is_general = operand >= OPERAND_FIRST_GENERAL && operand < OPERAND_FIRST_MASK;
    return is_general ? 1U << (operand - OPERAND_FIRST_GENERAL) : 0;
}

static uint32_t slot_bits(OperandSet operands) {
    uint32_t bits = 0;
    for (; operands; operands &= operands - 1)
        bits |= slot_bit((unsigned)__builtin_ctzll(operands));
    return bits;
}

InstructionRegisters instruction_registers(const uint8_t *code, size_t size_bytes) {
    RegisterFlow flow = macro_op_decode(code, size_bytes, NULL).registers;
    return (InstructionRegisters){slot_bits(flow.address), slot_bits(flow.read),
                                  slot_bits(flow.written)};
}
