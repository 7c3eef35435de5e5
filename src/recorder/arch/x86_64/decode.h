// What the translator needs to know about one instruction of the program.
#pragma once

#include "recorder/arch/x86_64/emit.h"
#include "recorder/arch/x86_64/fragment.h"
#include "trace/definition.h"

#include <Zydis/Zydis.h>

typedef enum {
    OP_COPY,
    OP_TRAP,   // copied, and probably raises a signal, so what follows may not be code
    OP_STRING, // with a REP prefix
    OP_JUMP,
    OP_CONDITIONAL,
    OP_LOOP, // loop and jrcxz, which have only short forms
    OP_XBEGIN,
    OP_CALL,
    OP_INDIRECT_JUMP,
    OP_INDIRECT_CALL,
    OP_RETURN,
    OP_EMULATED, // by the recorder, after an exit
    OP_UNSUPPORTED,
} Operation;

typedef enum { SEGMENT_NONE, SEGMENT_FS, SEGMENT_GS } Segment;

static inline uint32_t segment_slot(Segment segment) {
    return segment == SEGMENT_FS ? SLOT(fs_base) : SLOT(gs_base);
}

// A rip-relative operand has been made absolute: no registers, and a displacement of any size.
typedef struct {
    Memory memory;
    Segment segment;
} Address;

typedef struct {
    Address address;
    bool adds_al; // xlat
    // Its size, kind, form, and the shape of its lanes.
    AccessDefinition definition;
    ZydisRegister second; // the bit offset, or the vector of indices
    ZydisRegister mask;
} Access;

// A client request on x86-64: rotations of rdi that add up to nothing, then `xchg rbx, rbx`.
#define VALGRIND_REQUEST_CODE                                                                      \
    "\x48\xc1\xc7\x03\x48\xc1\xc7\x0d\x48\xc1\xc7\x3d\x48\xc1\xc7\x33\x48\x87\xdb"
enum { VALGRIND_REQUEST_BYTES = sizeof VALGRIND_REQUEST_CODE - 1, VALGRIND_REQUEST_ROTATIONS = 4 };

enum { INSTRUCTION_MAX_ACCESSES = 3 };

typedef struct Instruction {
    GuestAddress pc;
    const uint8_t *bytes;
    ZydisDecodedInstruction decoded;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
    Operation operation;
    Exit exit;           // for OP_EMULATED
    GuestAddress target; // of a direct branch
    // Sets of general registers. `needed` are those whose old value matters.
    uint16_t used, needed, written;
    // The memory operand that the instruction spells out, if any.
    bool has_operand_address, rip_relative;
    Address operand_address;
    bool gs_through_fs; // it is relative to GS, with no operand that could be rewritten
    Access accesses[INSTRUCTION_MAX_ACCESSES]; // loads first
    unsigned access_count;
} Instruction;

typedef enum {
    DECODE_OK,
    DECODE_TRUNCATED,
    DECODE_INVALID, // on every processor
    DECODE_UNKNOWN, // perhaps newer than the decoder
} DecodeResult;

// Call between library_enter and library_leave.
DecodeResult instruction_decode(Instruction *instruction, GuestAddress pc, const uint8_t *bytes,
                                size_t size_bytes);

// The general register that `reg` is part of, or NO_REGISTER.
Register general_register(ZydisRegister reg);

static inline GuestAddress instruction_end(const Instruction *instruction) {
    return instruction->pc + instruction->decoded.length;
}

static inline bool register_in(unsigned set, Register reg) {
    return set >> reg & 1;
}

// In decode_accesses.c: fills in the operand address and the accesses.
void instruction_find_accesses(Instruction *instruction);
