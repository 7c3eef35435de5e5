// Copies an instruction as it is, but for a memory operand that would not mean the same here:
// one relative to rip, or to GS. Under a pinned CPUID, xsave and its kin also get a narrower mask.
#include "recorder/arch/x86_64/builder.h"

#include "recorder/arch/x86_64/emulate.h"

// Where the encoding keeps the bit that extends the base register, or 0 if it has none.
typedef struct {
    unsigned offset;
    uint8_t base_bit, index_bit;
    bool inverted;
} Extension;

static Extension find_extension(const ZydisDecodedInstruction *decoded) {
    switch (decoded->encoding) {
    case ZYDIS_INSTRUCTION_ENCODING_VEX:
        if (decoded->raw.vex.size == 2) return (Extension){0};
        return (Extension){decoded->raw.vex.offset + 1U, 0x20, 0x40, true};
    case ZYDIS_INSTRUCTION_ENCODING_XOP:
        return (Extension){decoded->raw.xop.offset + 1U, 0x20, 0x40, true};
    case ZYDIS_INSTRUCTION_ENCODING_EVEX:
        return (Extension){decoded->raw.evex.offset + 1U, 0x20, 0x40, true};
    default:
        if (!(decoded->attributes & ZYDIS_ATTRIB_HAS_REX)) return (Extension){0};
        return (Extension){decoded->raw.rex.offset, 0x01, 0x02, false};
    }
}

// Emits the instruction with its memory operand replaced by [base], or, if there is no base, by
// its absolute address. Only an FS prefix still applies to that.
static void emit_with_base(Emitter *code, const Instruction *instruction, Register base) {
    const ZydisDecodedInstruction *decoded = &instruction->decoded;
    Extension extension = find_extension(decoded);
    bool is_gs = instruction->operand_address.segment == SEGMENT_GS;
    for (unsigned i = 0; i < decoded->raw.modrm.offset; i++) {
        unsigned byte = instruction->bytes[i];
        if (i < decoded->raw.prefix_count && (byte == 0x67 || (is_gs && (byte | 1) == 0x65)))
            byte = 0x3e; // harmless, and keeps an earlier REX from taking effect
        if (extension.base_bit && i == extension.offset) {
            unsigned both = extension.base_bit | extension.index_bit;
            unsigned wanted = base >= R8 && base != NO_REGISTER ? extension.base_bit : 0;
            byte = (byte & ~both) | (extension.inverted ? wanted ^ both : wanted);
        }
        emit_8(code, byte);
    }
    if (base == NO_REGISTER) {
        EMIT(code, (uint8_t)modrm(0, decoded->raw.modrm.reg, 4), 0x25);
        emit_32(code, (uint64_t)instruction->operand_address.memory.displacement);
    } else {
        emit_8(code, modrm(0, decoded->raw.modrm.reg, base));
    }
    unsigned tail = decoded->raw.modrm.offset + 1U + decoded->raw.disp.size / 8U +
                    (decoded->attributes & ZYDIS_ATTRIB_HAS_SIB ? 1 : 0);
    emit_bytes(code, instruction->bytes + tail, decoded->length - tail);
}

// One that the instruction does not use, and that any encoding can name as a base.
static Register spare_register(const Instruction *instruction) {
    static const Register candidates[] = {RSI, RDI, RBX, RDX, RCX};
    for (size_t i = 0; i < sizeof candidates / sizeof *candidates; i++)
        if (!register_in(instruction->used, candidates[i])) return candidates[i];
    return RAX;
}

static void emit_gs_relative(Builder *builder, const Instruction *instruction) {
    Address address = instruction->operand_address;
    if (instruction->decoded.mnemonic == ZYDIS_MNEMONIC_POP)
        address = instruction->accesses[1].address;
    Register base = spare_register(instruction);
    builder_compute_address(builder, address);
    builder_spill(builder, base);
    emit_move(&builder->code, base, R10);
    builder_need_registers(builder, instruction->used, instruction->needed);
    emit_with_base(&builder->code, instruction, base);
}

static void emit_set_fs_base(Builder *builder, Segment from) {
    emit_slot(&builder->code, OPCODE_LOAD, R10, segment_slot(from));
    EMIT(&builder->code, 0xf3, 0x49, 0x0f, 0xae, 0xd2); // wrfsbase r10
    builder->r10_is_programs = false;
}

// Slow, and rare: FS stands in for GS.
static void emit_gs_through_fs(Builder *builder, const Instruction *instruction) {
    builder_set_flags(builder, STATE_FS_BORROWED, 0);
    emit_set_fs_base(builder, SEGMENT_GS);
    builder_need_registers(builder, instruction->used, instruction->needed);
    for (unsigned i = 0; i < instruction->decoded.length; i++) {
        bool is_gs = i < instruction->decoded.raw.prefix_count && instruction->bytes[i] == 0x65;
        emit_8(&builder->code, is_gs ? 0x64 : instruction->bytes[i]);
    }
}

static void emit_rip_relative(Builder *builder, const Instruction *instruction) {
    const ZydisDecodedInstruction *decoded = &instruction->decoded;
    int64_t address = instruction->operand_address.memory.displacement;
    Emitter *code = &builder->code;
    if (decoded->mnemonic == ZYDIS_MNEMONIC_LEA && decoded->operand_width == 64) {
        emit_constant(code, general_register(instruction->operands[0].reg.value),
                      (uint64_t)address);
        return;
    }
    if (fits_int32(address) && decoded->length < ZYDIS_MAX_INSTRUCTION_LENGTH) {
        emit_with_base(code, instruction, NO_REGISTER);
        return;
    }
    Register base = spare_register(instruction);
    if (register_in(instruction->used, R10)) {
        builder_spill(builder, base);
    } else if (find_extension(decoded).base_bit) {
        base = R10;
        builder->r10_is_programs = false;
    } else {
        emit_move(code, R10, base);
        builder->r10_is_programs = false;
        builder->state.borrowed = base & 31;
        builder_set_flags(builder, STATE_BORROWED_IN_R10, 0);
    }
    emit_constant(code, base, (uint64_t)address);
    emit_with_base(code, instruction, base);
}

static bool takes_component_mask(const ZydisDecodedInstruction *decoded) {
    return (decoded->meta.category == ZYDIS_CATEGORY_XSAVE ||
            decoded->meta.category == ZYDIS_CATEGORY_XSAVEOPT) &&
           decoded->raw.modrm.mod != 3; // which leaves out xgetbv and xsetbv
}

// pinned_state.h says why. No component has a bit in edx, so only eax needs narrowing. Extracting
// bits and depositing them again is an AND that keeps the flags; a pinned processor has both.
static void emit_with_pinned_components(Builder *builder, const Instruction *instruction) {
    enum { PEXT = 0x7a, PDEP = 0x7b, REX_B = 0x41 };
    const ZydisDecodedInstruction *decoded = &instruction->decoded;
    Emitter *code = &builder->code;
    builder_compute_address(builder, instruction->operand_address);
    builder_spill(builder, RAX);
    for (unsigned operation = PEXT; operation <= PDEP; operation++) {
        EMIT(code, 0x65, 0xc4, 0xe2, (uint8_t)operation, 0xf5, 0x04, 0x25); // eax, eax, gs:[disp32]
        emit_32(code, SLOT(pinned_components));
    }
    EMIT(code, (uint8_t)(REX_B | decoded->raw.rex.W << 3), 0x0f, decoded->opcode,
         (uint8_t)modrm(0, decoded->raw.modrm.reg, R10));
}

// The slots are the only lasting home of the program's r10 and r11.
static void put_registers_back(Builder *builder) {
    Mark *state = &builder->state;
    if (state->borrowed != NO_REGISTER) {
        if (state->flags & STATE_BORROWED_IN_R10)
            emit_move(&builder->code, state->borrowed, R10);
        else
            emit_slot(&builder->code, OPCODE_LOAD, state->borrowed, SLOT(spill));
        state->borrowed = NO_REGISTER;
        builder_mark(builder);
    }
    if (state->flags & STATE_R10_UNSAVED) {
        emit_slot(&builder->code, OPCODE_STORE, R10, REGISTER_SLOT(R10));
        builder->r10_is_programs = true;
        builder_set_flags(builder, 0, STATE_R10_UNSAVED);
    }
    if (state->flags & STATE_R11_UNSAVED) {
        emit_slot(&builder->code, OPCODE_STORE, R11, REGISTER_SLOT(R11));
        builder->r11_is_programs = true;
        builder_set_flags(builder, 0, STATE_R11_UNSAVED);
    }
    if (state->flags & STATE_FS_BORROWED) {
        emit_set_fs_base(builder, SEGMENT_FS);
        builder_set_flags(builder, 0, STATE_FS_BORROWED);
    }
}

void copy_instruction(Builder *builder, const Instruction *instruction) {
    const ZydisDecodedInstruction *decoded = &instruction->decoded;
    if (decoded->mnemonic == ZYDIS_MNEMONIC_NOP || decoded->mnemonic == ZYDIS_MNEMONIC_ENDBR64) {
        // Counted, but with nothing to run.
    } else if (takes_component_mask(decoded) && cpuid_is_pinned()) {
        emit_with_pinned_components(builder, instruction);
    } else if (instruction->gs_through_fs) {
        emit_gs_through_fs(builder, instruction);
    } else if (instruction->has_operand_address &&
               instruction->operand_address.segment == SEGMENT_GS) {
        emit_gs_relative(builder, instruction);
    } else {
        builder_need_registers(builder, instruction->used, instruction->needed);
        if (instruction->rip_relative)
            emit_rip_relative(builder, instruction);
        else
            emit_bytes(&builder->code, instruction->bytes, decoded->length);
    }
    builder->state.completed++;
    builder->state.completed_bytes = (uint8_t)(builder->state.completed_bytes + decoded->length);
    builder_set_flags(builder,
                      (register_in(instruction->written, R10) ? STATE_R10_UNSAVED : 0) |
                          (register_in(instruction->written, R11) ? STATE_R11_UNSAVED : 0),
                      0);
    put_registers_back(builder);
}
