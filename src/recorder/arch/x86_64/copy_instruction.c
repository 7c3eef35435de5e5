#include "recorder/arch/x86_64/copy_instruction.h"

#include "recorder/arch/x86_64/cpuid.h"
#include "recorder/core/assert.h"
#include "recorder/core/numbers.h"

// In 64-bit mode, the prefix for DS has no effect.
enum {
    PREFIX_DS = 0x3e,
    PREFIX_REX_B = 0x41,
    PREFIX_FS = 0x64,
    PREFIX_GS = 0x65,
    PREFIX_ADDRESS32 = 0x67
};

// Where an encoding keeps the fourth bits of its base and index registers. They are both 0 if it
// has none, and so cannot name r8 to r15.
typedef struct {
    unsigned offset; // of their byte in the instruction
    uint8_t base_bit, index_bit;
    bool inverted;
} RegisterExtension;

static RegisterExtension find_extension(const ZydisDecodedInstruction *decoded) {
    enum { REX_B = 0x01, REX_X = 0x02, VEX_B = 0x20, VEX_X = 0x40, SHORT_VEX_BYTES = 2 };
    switch (decoded->encoding) {
    case ZYDIS_INSTRUCTION_ENCODING_VEX:
        if (decoded->raw.vex.size == SHORT_VEX_BYTES) return (RegisterExtension){0};
        return (RegisterExtension){decoded->raw.vex.offset + 1U, VEX_B, VEX_X, true};
    case ZYDIS_INSTRUCTION_ENCODING_XOP:
        return (RegisterExtension){decoded->raw.xop.offset + 1U, VEX_B, VEX_X, true};
    case ZYDIS_INSTRUCTION_ENCODING_EVEX:
        return (RegisterExtension){decoded->raw.evex.offset + 1U, VEX_B, VEX_X, true};
    default:
        if (!(decoded->attributes & ZYDIS_ATTRIB_HAS_REX)) return (RegisterExtension){0};
        return (RegisterExtension){decoded->raw.rex.offset, REX_B, REX_X, false};
    }
}

// Makes the byte with the extension's bits fit an operand with this base and no index.
static uint8_t extend_to_base(uint8_t byte, RegisterExtension extension, Register base) {
    unsigned both = extension.base_bit | extension.index_bit;
    unsigned wanted = base >= R8 && base != NO_REGISTER ? extension.base_bit : 0;
    return (uint8_t)((byte & ~both) | (extension.inverted ? wanted ^ both : wanted));
}

// With a REX prefix, the numbers of ah, ch, dh and bh would name other registers.
static bool can_take_rex(const Instruction *instruction) {
    const ZydisDecodedInstruction *decoded = &instruction->decoded;
    for (unsigned i = 0; i < decoded->operand_count; i++) {
        const ZydisDecodedOperand *operand = &instruction->operands[i];
        if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER &&
            operand->reg.value >= ZYDIS_REGISTER_AH && operand->reg.value <= ZYDIS_REGISTER_BH)
            return false;
    }
    return decoded->encoding == ZYDIS_INSTRUCTION_ENCODING_LEGACY &&
           recorder_uses(OPTIMISATION_RENAMED_REGISTERS);
}

// Emits the instruction with its memory operand replaced by [base], or, if there is no base, by its
// absolute address. Only an FS prefix still applies to that.
static void emit_with_base(Assembler *code, const Instruction *instruction, Register base) {
    const ZydisDecodedInstruction *decoded = &instruction->decoded;
    RegisterExtension extension = find_extension(decoded);
    bool is_gs = instruction->operand_address.segment == SEGMENT_GS;
    for (unsigned i = 0; i < decoded->raw.modrm.offset; i++) {
        if (i == decoded->raw.prefix_count && base == R10 && !extension.base_bit)
            asm_byte(code, PREFIX_REX_B);
        uint8_t byte = instruction->bytes[i];
        bool is_segment = byte == PREFIX_FS || byte == PREFIX_GS;
        // Such a prefix is replaced. To drop it could make an ignored REX before it take effect.
        if (i < decoded->raw.prefix_count && (byte == PREFIX_ADDRESS32 || (is_gs && is_segment)))
            byte = PREFIX_DS;
        if (extension.base_bit && i == extension.offset)
            byte = extend_to_base(byte, extension, base);
        asm_byte(code, byte);
    }
    int64_t address = base == NO_REGISTER ? instruction->operand_address.memory.displacement : 0;
    asm_modrm(code, decoded->raw.modrm.reg, memory_at(base, address));
    unsigned sib_bytes = decoded->attributes & ZYDIS_ATTRIB_HAS_SIB ? 1 : 0;
    unsigned operand_end = decoded->raw.modrm.offset + 1U + sib_bytes + decoded->raw.disp.size / 8U;
    asm_bytes(code, instruction->bytes + operand_end, decoded->length - operand_end);
}

// Returns a register that the instruction does not use, and that any encoding can name as a base.
static Register spare_register(const Instruction *instruction) {
    static const Register candidates[] = {RSI, RDI, RBX, RDX, RCX};
    for (size_t i = 0; i < COUNT_OF(candidates); i++)
        if (!register_in(instruction->used, candidates[i])) return candidates[i];
    return RAX;
}

static void emit_gs_relative(Builder *builder, const Instruction *instruction) {
    OperandAddress address = instruction->operand_address;
    // The address of its store allows for the stack pointer that a pop leaves.
    if (instruction->decoded.mnemonic == ZYDIS_MNEMONIC_POP)
        address = instruction->accesses[1].address;
    Register base = spare_register(instruction);
    builder_compute_address(builder, address);
    builder_spill(builder, base);
    asm_mov_rr(&builder->code, QWORD, base, R10);
    builder_need_registers(builder, instruction->used, instruction->needed);
    emit_with_base(&builder->code, instruction, base);
}

static void emit_set_fs_base(Builder *builder, Segment from) {
    asm_mov_rm(&builder->code, QWORD, R10, context_segment_base(from));
    asm_wrfsbase(&builder->code, R10);
    builder->r10_holds = NO_REGISTER;
}

// For an operand that cannot be rewritten, FS gets the program's GS base for one instruction. That
// is slow, but rare.
static void emit_gs_through_fs(Builder *builder, const Instruction *instruction) {
    builder_set_flags(builder, STATE_FS_BORROWED, 0);
    emit_set_fs_base(builder, SEGMENT_GS);
    builder_need_registers(builder, instruction->used, instruction->needed);
    for (unsigned i = 0; i < instruction->decoded.length; i++) {
        bool is_gs =
            i < instruction->decoded.raw.prefix_count && instruction->bytes[i] == PREFIX_GS;
        asm_byte(&builder->code, is_gs ? PREFIX_FS : instruction->bytes[i]);
    }
}

// The code cache is more than 2 GiB from the program, so the address becomes a constant. These are
// the ways to use that, from the cheapest.
static void emit_rip_relative(Builder *builder, const Instruction *instruction) {
    const ZydisDecodedInstruction *decoded = &instruction->decoded;
    int64_t address = instruction->operand_address.memory.displacement;
    Assembler *code = &builder->code;
    if (decoded->mnemonic == ZYDIS_MNEMONIC_LEA && decoded->operand_width == 64) {
        asm_mov_ri(code, QWORD, general_register(instruction->operands[0].reg.value),
                   (uint64_t)address);
        return;
    }
    // An absolute operand is one byte longer.
    if (fits_int32(address) && decoded->length < ZYDIS_MAX_INSTRUCTION_LENGTH) {
        emit_with_base(code, instruction, NO_REGISTER);
        return;
    }
    Register base = spare_register(instruction);
    if (register_in(instruction->used, R10)) {
        builder_spill(builder, base);
    } else if (find_extension(decoded).base_bit || can_take_rex(instruction)) {
        base = R10;
        builder->r10_holds = NO_REGISTER;
    } else {
        builder_borrow_into_r10(builder, base);
    }
    asm_mov_ri(code, QWORD, base, (uint64_t)address);
    emit_with_base(code, instruction, base);
}

static bool takes_component_mask(const ZydisDecodedInstruction *decoded) {
    enum { MOD_REGISTER = 3 };
    return (decoded->meta.category == ZYDIS_CATEGORY_XSAVE ||
            decoded->meta.category == ZYDIS_CATEGORY_XSAVEOPT) &&
           decoded->raw.modrm.mod != MOD_REGISTER; // which leaves out xgetbv and xsetbv
}

// pinned_state.h says why. No component has a bit in edx, so only eax needs narrowing. Extracting
// bits and depositing them again is an AND that keeps the flags; a pinned processor has both.
static void emit_with_pinned_components(Builder *builder, const Instruction *instruction) {
    const ZydisDecodedInstruction *decoded = &instruction->decoded;
    Assembler *code = &builder->code;
    builder_compute_address(builder, instruction->operand_address);
    builder_spill(builder, RAX);
    asm_pext(code, DWORD, RAX, RAX, CONTEXT_FIELD(pinned_components));
    asm_pdep(code, DWORD, RAX, RAX, CONTEXT_FIELD(pinned_components));
    asm_0f_group(code, decoded->raw.rex.W ? QWORD : DWORD, decoded->opcode, decoded->raw.modrm.reg,
                 memory_at(R10, 0));
}

// To make room for the program's r11, the cursor must go to memory and back, which takes longer
// than most blocks do. So an instruction works on r10 instead, unless the two would take turns
// there.
static bool can_rename_r11(const Builder *builder, const Instruction *instruction) {
    return register_in(instruction->used, R11) && !builder->block_uses_r10 &&
           !instruction->rip_relative && !(builder->state.flags & STATE_CURSOR_IN_CONTEXT) &&
           recorder_uses(OPTIMISATION_RENAMED_REGISTERS);
}

// The numbers of the two registers differ only in their lowest bit. This flips that bit in each
// field of `bytes` that names r11, which no copied instruction uses without naming it.
static void rename_r11(const Instruction *instruction, uint8_t *bytes) {
    enum { LOW_FIELD = 1, MIDDLE_FIELD = 1 << 3 }; // of ModRM and SIB, and of VEX's last byte
    const ZydisDecodedInstruction *decoded = &instruction->decoded;
    uint8_t *modrm = bytes + decoded->raw.modrm.offset;
    const bool has_sib = decoded->attributes & ZYDIS_ATTRIB_HAS_SIB; // which follows ModRM
    for (unsigned i = 0; i < decoded->operand_count_visible; i++) {
        const ZydisDecodedOperand *operand = &instruction->operands[i];
        if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY) {
            if (general_register(operand->mem.base) == R11) modrm[has_sib] ^= LOW_FIELD;
            if (general_register(operand->mem.index) == R11) modrm[1] ^= MIDDLE_FIELD;
        }
        if (operand->type != ZYDIS_OPERAND_TYPE_REGISTER ||
            general_register(operand->reg.value) != R11)
            continue;
        switch (operand->encoding) {
        case ZYDIS_OPERAND_ENCODING_MODRM_REG:
            *modrm ^= MIDDLE_FIELD;
            break;
        case ZYDIS_OPERAND_ENCODING_MODRM_RM:
            *modrm ^= LOW_FIELD;
            break;
        case ZYDIS_OPERAND_ENCODING_NDSNDD: // only the opcode is between VEX and ModRM
            modrm[-2] ^= MIDDLE_FIELD;
            break;
        default:
            recorder_assert(operand->encoding == ZYDIS_OPERAND_ENCODING_OPCODE);
            bytes[decoded->length - decoded->raw.imm[0].size / 8 - 1] ^= LOW_FIELD;
        }
    }
}

static void emit_renamed(Builder *builder, const Instruction *instruction) {
    if (register_in(instruction->needed, R11)) builder_read_register(builder, R11);
    uint8_t *copy = builder->code.at;
    asm_bytes(&builder->code, instruction->bytes, instruction->decoded.length);
    rename_r11(instruction, copy);
}

// Undoes what the instruction needed. A new value of the program's r10 or r11 goes to the Context
// at once, since the translator may use either register for the next instruction.
static void put_registers_back(Builder *builder) {
    const BuilderState *state = &builder->state;
    builder_return_borrowed(builder);
    if (state->flags & STATE_R10_UNSAVED) {
        asm_mov_mr(&builder->code, QWORD, context_register(R10), R10);
        builder->r10_holds = R10;
        builder_set_flags(builder, 0, STATE_R10_UNSAVED);
    }
    if (state->flags & STATE_R11_UNSAVED) {
        const Register holder = state->flags & STATE_CURSOR_IN_CONTEXT ? R11 : R10;
        asm_mov_mr(&builder->code, QWORD, context_register(R11), holder);
        builder->r11_is_programs = holder == R11;
        if (holder == R10)
            builder->r10_holds = R11;
        else if (builder->r10_holds == R11)
            builder->r10_holds = NO_REGISTER;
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
        // It is counted, but there is nothing to run.
    } else if (takes_component_mask(decoded) && cpuid_is_pinned()) {
        emit_with_pinned_components(builder, instruction);
    } else if (instruction->gs_through_fs) {
        emit_gs_through_fs(builder, instruction);
    } else if (instruction->has_operand_address &&
               instruction->operand_address.segment == SEGMENT_GS) {
        emit_gs_relative(builder, instruction);
    } else if (can_rename_r11(builder, instruction)) {
        emit_renamed(builder, instruction);
    } else {
        builder_need_registers(builder, instruction->used, instruction->needed);
        if (instruction->rip_relative)
            emit_rip_relative(builder, instruction);
        else
            asm_bytes(&builder->code, instruction->bytes, decoded->length);
    }
    builder->state.completed++;
    builder->state.completed_bytes += decoded->length;
    builder_set_flags(builder,
                      (register_in(instruction->written, R10) ? STATE_R10_UNSAVED : 0) |
                          (register_in(instruction->written, R11) ? STATE_R11_UNSAVED : 0),
                      0);
    put_registers_back(builder);
}
