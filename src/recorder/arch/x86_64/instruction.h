// What the translator needs to know about one instruction of the program.
#pragma once

#include "recorder/arch/x86_64/context.h"
#include "recorder/core/fragment.h"
#include "trace/definition.h"

#include <Zydis/Zydis.h>

typedef enum {
    OP_COPY,
    OP_TRAP,   // copied, and probably raises a signal, so what follows may not be code
    OP_STRING, // copied, and has a REP prefix
    OP_JUMP,
    OP_CONDITIONAL,
    OP_LOOP, // loop and jrcxz, which have only short forms
    OP_XBEGIN,
    OP_CALL,
    OP_INDIRECT_JUMP,
    OP_INDIRECT_CALL,
    OP_RETURN,
    OP_EMULATED, // it is left to the recorder, after an exit
    OP_UNSUPPORTED,
} Operation;

// A memory operand of the program. One that is relative to rip has been made absolute: it has no
// registers, and a displacement of any size.
typedef struct {
    MemoryOperand memory;
    Segment segment;
} OperandAddress;

// Where it points, while the program's registers are in the Context.
static inline GuestAddress context_address(const Context *context, const OperandAddress *operand) {
    const MemoryOperand *memory = &operand->memory;
    uint64_t address = (uint64_t)memory->displacement;
    if (memory->base != NO_REGISTER) address += context->registers[memory->base];
    if (memory->index != NO_REGISTER) address += context->registers[memory->index] * memory->scale;
    if (memory->address32) address = (uint32_t)address;
    if (operand->segment == SEGMENT_NONE) return address;
    return address + (operand->segment == SEGMENT_FS ? context->fs_base : context->gs_base);
}

typedef struct {
    OperandAddress address;
    bool adds_al; // xlat adds that register to the address
    // Its size, kind, form, and the shape of its lanes.
    AccessDefinition definition;
    ZydisRegister second; // the bit offset, or the vector of indices
    ZydisRegister mask;
} Access;

enum { INSTRUCTION_MAX_ACCESSES = 3 }; // more than any instruction is known to need

typedef struct Instruction {
    GuestAddress pc;
    const uint8_t *bytes;
    ZydisDecodedInstruction decoded;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
    Operation operation;
    Exit exit;           // for OP_EMULATED
    GuestAddress target; // of a direct branch
    bool repeats_wait;   // it is a jump that is a waiting point (core/spin.h) when it is taken
    bool repeats_work;   // it closes a loop whose rounds are progress, though they store nothing
    // Sets of general registers. `needed` are those whose old value matters.
    uint16_t used, needed, written;
    // The memory operand that the instruction spells out, if any.
    bool has_operand_address, rip_relative;
    OperandAddress operand_address;
    bool gs_through_fs; // it is relative to GS, with no operand that could be rewritten
    Access accesses[INSTRUCTION_MAX_ACCESSES]; // loads first
    unsigned access_count;
} Instruction;

// The general register that `reg` is part of, or NO_REGISTER.
static inline Register general_register(ZydisRegister reg) {
    if (reg >= ZYDIS_REGISTER_RAX && reg <= ZYDIS_REGISTER_R15) return reg - ZYDIS_REGISTER_RAX;
    if (reg >= ZYDIS_REGISTER_EAX && reg <= ZYDIS_REGISTER_R15D) return reg - ZYDIS_REGISTER_EAX;
    if (reg >= ZYDIS_REGISTER_AX && reg <= ZYDIS_REGISTER_R15W) return reg - ZYDIS_REGISTER_AX;
    // Zydis lists the bytes as al to bl, ah to bh, and then spl to r15b.
    if (reg >= ZYDIS_REGISTER_AH && reg <= ZYDIS_REGISTER_R15B) return reg - ZYDIS_REGISTER_AH;
    if (reg >= ZYDIS_REGISTER_AL && reg <= ZYDIS_REGISTER_BL) return reg - ZYDIS_REGISTER_AL;
    return NO_REGISTER;
}

// Any other instruction ends its block.
static inline bool instruction_is_copied(const Instruction *instruction) {
    Operation operation = instruction->operation;
    return operation == OP_COPY || operation == OP_TRAP || operation == OP_STRING;
}

static inline bool instruction_is_call(const Instruction *instruction) {
    return instruction->operation == OP_CALL || instruction->operation == OP_INDIRECT_CALL;
}

// A locked instruction that adds or sets nothing, which is how compilers write a fence.
static inline bool instruction_is_fence(const Instruction *instruction) {
    const ZydisMnemonic mnemonic = instruction->decoded.mnemonic;
    const ZydisDecodedOperand *second = &instruction->operands[1];
    return (instruction->decoded.attributes & ZYDIS_ATTRIB_HAS_LOCK) &&
           (mnemonic == ZYDIS_MNEMONIC_OR || mnemonic == ZYDIS_MNEMONIC_ADD) &&
           second->type == ZYDIS_OPERAND_TYPE_IMMEDIATE && !second->imm.value.u;
}

static inline bool instruction_is_atomic(const Instruction *instruction) {
    return (instruction->decoded.attributes & ZYDIS_ATTRIB_HAS_LOCK) ||
           (instruction->decoded.mnemonic == ZYDIS_MNEMONIC_XCHG && instruction->access_count);
}

static inline GuestAddress instruction_end(const Instruction *instruction) {
    return instruction->pc + instruction->decoded.length;
}

static inline bool register_in(unsigned set, Register reg) {
    return set >> reg & 1;
}
