#include "recorder/arch/x86_64/decode.h"

#include "recorder/arch/x86_64/cpuid.h"
#include "recorder/arch/x86_64/decode_accesses.h"
#include "recorder/arch/x86_64/pinned_state.h"
#include "recorder/core/active_tools.h"
#include "recorder/core/assert.h"

#include <string.h>

// A client request (valgrind.h) is four rotations of rdi that add up to nothing, and `xchg rbx,
// rbx`.
static const uint8_t client_request[] = {0x48, 0xc1, 0xc7, 3,    0x48, 0xc1, 0xc7, 13,   0x48, 0xc1,
                                         0xc7, 61,   0x48, 0xc1, 0xc7, 51,   0x48, 0x87, 0xdb};
enum { CLIENT_REQUEST_ROTATIONS = 4 };

static uint16_t register_bit(ZydisRegister reg) {
    return (uint16_t)(1U << general_register(reg)); // NO_REGISTER falls off the end
}

// Whether the destination's old value is sure not to matter. Other instructions, such as bsf, keep
// it in cases that Zydis does not describe.
static bool replaces_destination(ZydisMnemonic mnemonic) {
    return mnemonic == ZYDIS_MNEMONIC_MOV || mnemonic == ZYDIS_MNEMONIC_LEA ||
           mnemonic == ZYDIS_MNEMONIC_MOVZX || mnemonic == ZYDIS_MNEMONIC_MOVSX ||
           mnemonic == ZYDIS_MNEMONIC_MOVSXD || mnemonic == ZYDIS_MNEMONIC_POP;
}

// `xor r, r` is how compilers set a register to zero.
static bool is_zeroing(const Instruction *instruction) {
    const ZydisDecodedOperand *first = &instruction->operands[0], *second = first + 1;
    return instruction->decoded.mnemonic == ZYDIS_MNEMONIC_XOR && first->size >= 32 &&
           first->type == ZYDIS_OPERAND_TYPE_REGISTER &&
           second->type == ZYDIS_OPERAND_TYPE_REGISTER && first->reg.value == second->reg.value;
}

static void find_registers(Instruction *instruction) {
    uint16_t needed = 0, written = 0;
    for (unsigned i = 0; i < instruction->decoded.operand_count; i++) {
        const ZydisDecodedOperand *operand = &instruction->operands[i];
        if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY)
            needed |= register_bit(operand->mem.base) | register_bit(operand->mem.index);
        if (operand->type != ZYDIS_OPERAND_TYPE_REGISTER) continue;
        uint16_t bit = register_bit(operand->reg.value);
        if (operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) written |= bit;
        if (operand->actions != ZYDIS_OPERAND_ACTION_WRITE || operand->size < 32 ||
            !replaces_destination(instruction->decoded.mnemonic))
            needed |= bit;
    }
    // The decoder leaves out the pointers that some string instructions move.
    if (instruction->decoded.meta.category == ZYDIS_CATEGORY_STRINGOP)
        written |= needed & (1 << RSI | 1 << RDI);
    if (instruction->decoded.mnemonic == ZYDIS_MNEMONIC_XLAT) needed |= 1 << RAX;
    if (is_zeroing(instruction)) needed = 0;
    instruction->needed = needed;
    instruction->written = written;
    instruction->used = needed | written;
}

static Operation leaves_cache(Instruction *instruction, ExitKind kind) {
    instruction->exit = (Exit){.pc = instruction_end(instruction), .kind = kind};
    return OP_EMULATED;
}

static Operation emulated(Instruction *instruction, EmulatedKind kind) {
    const ZydisDecodedOperand *first = &instruction->operands[0];
    leaves_cache(instruction, EXIT_EMULATE);
    EmulatedInstruction *emulated = &instruction->exit.emulated;
    emulated->kind = kind;
    if (instruction->decoded.operand_count && first->type == ZYDIS_OPERAND_TYPE_REGISTER) {
        emulated->operand = general_register(first->reg.value);
        emulated->operand_32 = first->size == 32;
    }
    return OP_EMULATED;
}

static Operation classify_clock(Instruction *instruction, EmulatedKind kind) {
    return tools_clock_keeper() ? emulated(instruction, kind) : OP_COPY;
}

static Operation classify_nop(Instruction *instruction) {
    // include/misscope.h marks a region's ends with long nops that have these displacements.
    static const uint8_t begin[] = {0x0f, 0x1f, 0x80, 1, 'M', 'S', 'C'};
    static const uint8_t end[] = {0x0f, 0x1f, 0x80, 2, 'M', 'S', 'C'};
    if (instruction->decoded.length != sizeof begin) return OP_COPY;
    if (memcmp(instruction->bytes, begin, sizeof begin) == 0)
        return emulated(instruction, EMULATE_REGION_BEGIN);
    if (memcmp(instruction->bytes, end, sizeof end) == 0)
        return emulated(instruction, EMULATE_REGION_END);
    return OP_COPY;
}

// The rotations may lie in the block before, so this reads the program's memory.
static bool ends_client_request(const Instruction *instruction) {
    uint8_t found[sizeof client_request];
    return instruction->used == 1 << RBX &&
           guest_read(found, instruction_end(instruction) - sizeof found, sizeof found) &&
           memcmp(found, client_request, sizeof found) == 0;
}

unsigned instruction_request_prefix_count(const Instruction *instruction) {
    bool is_request = instruction->operation == OP_EMULATED &&
                      instruction->exit.kind == EXIT_EMULATE &&
                      instruction->exit.emulated.kind == EMULATE_CLIENT_REQUEST;
    return is_request ? CLIENT_REQUEST_ROTATIONS : 0;
}

// To load a selector would change the segment's base behind the recorder's back.
static bool loads_fs_or_gs(const Instruction *instruction) {
    const ZydisDecodedOperand *first = &instruction->operands[0];
    return first->type == ZYDIS_OPERAND_TYPE_REGISTER &&
           (first->reg.value == ZYDIS_REGISTER_FS || first->reg.value == ZYDIS_REGISTER_GS);
}

static Operation classify_branch(Instruction *instruction) {
    enum { FIRST_LOOP_OPCODE = 0xe0 }; // loopne, loope, loop and jrcxz; every jcc is lower
    const ZydisDecodedInstruction *decoded = &instruction->decoded;
    if (decoded->meta.branch_type == ZYDIS_BRANCH_TYPE_FAR) return OP_UNSUPPORTED;
    bool direct = decoded->raw.imm[0].is_relative;
    instruction->target = instruction_end(instruction) + decoded->raw.imm[0].value.u;
    switch (decoded->mnemonic) {
    case ZYDIS_MNEMONIC_JMP:
        return direct ? OP_JUMP : OP_INDIRECT_JUMP;
    case ZYDIS_MNEMONIC_CALL:
        return direct ? OP_CALL : OP_INDIRECT_CALL;
    case ZYDIS_MNEMONIC_RET:
        return OP_RETURN;
    case ZYDIS_MNEMONIC_XBEGIN:
        return OP_XBEGIN;
    default:
        if (!direct) return OP_COPY; // xend and xabort, outside any transaction
        return decoded->opcode >= FIRST_LOOP_OPCODE ? OP_LOOP : OP_CONDITIONAL;
    }
}

static Operation classify(Instruction *instruction) {
    const ZydisDecodedInstruction *decoded = &instruction->decoded;
    switch (decoded->mnemonic) {
    case ZYDIS_MNEMONIC_SYSCALL:
        return leaves_cache(instruction, EXIT_SYSCALL);
    case ZYDIS_MNEMONIC_CPUID:
        return emulated(instruction, EMULATE_CPUID);
    case ZYDIS_MNEMONIC_RDTSC:
        return classify_clock(instruction, EMULATE_RDTSC);
    case ZYDIS_MNEMONIC_RDTSCP:
        return classify_clock(instruction, EMULATE_RDTSCP);
    case ZYDIS_MNEMONIC_XGETBV:
        return cpuid_is_pinned() ? emulated(instruction, EMULATE_XGETBV) : OP_COPY;
    case ZYDIS_MNEMONIC_RDGSBASE:
        return emulated(instruction, EMULATE_RDGSBASE);
    case ZYDIS_MNEMONIC_WRGSBASE:
        return emulated(instruction, EMULATE_WRGSBASE);
    case ZYDIS_MNEMONIC_WRFSBASE:
        return emulated(instruction, EMULATE_WRFSBASE);
    case ZYDIS_MNEMONIC_NOP:
        return classify_nop(instruction);
    case ZYDIS_MNEMONIC_XCHG:
        return ends_client_request(instruction) ? emulated(instruction, EMULATE_CLIENT_REQUEST)
                                                : OP_COPY;
    case ZYDIS_MNEMONIC_MOV:
    case ZYDIS_MNEMONIC_POP:
        return loads_fs_or_gs(instruction) ? OP_UNSUPPORTED : OP_COPY;
    case ZYDIS_MNEMONIC_INT: // int 0x80 is a 32-bit system call
        return decoded->raw.imm[0].value.u == 0x80 ? OP_UNSUPPORTED : OP_TRAP;
    case ZYDIS_MNEMONIC_INT1:
    case ZYDIS_MNEMONIC_INT3:
    case ZYDIS_MNEMONIC_UD0:
    case ZYDIS_MNEMONIC_UD1:
    case ZYDIS_MNEMONIC_UD2:
    case ZYDIS_MNEMONIC_HLT:
        return OP_TRAP;
    case ZYDIS_MNEMONIC_IRET:
    case ZYDIS_MNEMONIC_IRETD:
    case ZYDIS_MNEMONIC_IRETQ:
    case ZYDIS_MNEMONIC_UIRET:
    case ZYDIS_MNEMONIC_SYSENTER:
    case ZYDIS_MNEMONIC_LFS:
    case ZYDIS_MNEMONIC_LGS:
        return OP_UNSUPPORTED;
    default:
        break;
    }
    switch (decoded->meta.category) {
    case ZYDIS_CATEGORY_COND_BR:
    case ZYDIS_CATEGORY_UNCOND_BR:
    case ZYDIS_CATEGORY_CALL:
    case ZYDIS_CATEGORY_RET:
        return classify_branch(instruction);
    case ZYDIS_CATEGORY_STRINGOP:
        return decoded->attributes &
                       (ZYDIS_ATTRIB_HAS_REP | ZYDIS_ATTRIB_HAS_REPE | ZYDIS_ATTRIB_HAS_REPNE)
                   ? OP_STRING
                   : OP_COPY;
    default:
        return OP_COPY;
    }
}

// New instructions appear only behind EVEX, VEX or REX2, or in a few groups of two-byte opcodes. So
// whatever else fails to decode is invalid.
static bool may_be_new(const uint8_t *bytes, size_t size_bytes) {
    static const uint8_t prefixes[] = {0x26, 0x2e, 0x36, 0x3e, 0x64, 0x65, 0x66, 0x67, 0xf2, 0xf3};
    static const uint8_t escapes[] = {0x62, 0xc4, 0xc5, 0xd5};
    static const uint8_t second_bytes[] = {0x00, 0x01, 0x38, 0x3a, 0xae, 0xc7};
    enum { REX = 0x40, REX_MASK = 0xf0, TWO_BYTE_ESCAPE = 0x0f };
    size_t i = 0;
    while (i + 1 < size_bytes &&
           ((bytes[i] & REX_MASK) == REX || memchr(prefixes, bytes[i], sizeof prefixes)))
        i++;
    return memchr(escapes, bytes[i], sizeof escapes) ||
           (bytes[i] == TWO_BYTE_ESCAPE && i + 1 < size_bytes &&
            memchr(second_bytes, bytes[i + 1], sizeof second_bytes));
}

static const ZydisDecoder *the_decoder(void) {
    static ZydisDecoder decoder;
    static bool is_ready;
    if (!is_ready) {
        ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
        // No current processor has MPX; its instructions are no-ops.
        ZydisDecoderEnableMode(&decoder, ZYDIS_DECODER_MODE_MPX, ZYAN_FALSE);
        is_ready = true;
    }
    return &decoder;
}

unsigned instruction_length(const uint8_t *bytes, size_t size_bytes) {
    ZydisDecodedInstruction decoded;
    ZyanStatus status =
        ZydisDecoderDecodeInstruction(the_decoder(), NULL, bytes, size_bytes, &decoded);
    return ZYAN_SUCCESS(status) ? decoded.length : 0;
}

static DecodeResult run_decoder(Instruction *instruction, const uint8_t *bytes, size_t size_bytes) {
    const ZydisDecoder *decoder = the_decoder();
    ZydisDecoderContext context;
    ZydisDecodedInstruction *decoded = &instruction->decoded;
    ZyanStatus status =
        ZydisDecoderDecodeInstruction(decoder, &context, bytes, size_bytes, decoded);
    if (status == ZYDIS_STATUS_NO_MORE_DATA) return DECODE_TRUNCATED;
    if (ZYAN_FAILED(status) ||
        ZYAN_FAILED(ZydisDecoderDecodeOperands(decoder, &context, decoded, instruction->operands,
                                               decoded->operand_count)))
        return may_be_new(bytes, size_bytes) ? DECODE_UNKNOWN : DECODE_INVALID;
    return DECODE_OK;
}

// Zydis clears its results first, so even their padding can be compared.
static bool decoder_agrees(const Instruction *instruction, const uint8_t *bytes) {
    Instruction again;
    return run_decoder(&again, bytes, instruction->decoded.length) == DECODE_OK &&
           // NOLINTNEXTLINE(bugprone-suspicious-memory-comparison,cert-exp42-c,cert-flp37-c)
           memcmp(&again.decoded, &instruction->decoded, sizeof again.decoded) == 0 &&
           memcmp(again.operands, instruction->operands,
                  again.decoded.operand_count * sizeof *again.operands) == 0;
}

DecodeResult instruction_decode(Instruction *instruction, GuestAddress pc, const uint8_t *bytes,
                                size_t size_bytes) {
    return instruction_decode_with(NULL, instruction, pc, bytes, size_bytes);
}

DecodeResult instruction_decode_with(KnownEncodings *known, Instruction *instruction,
                                     GuestAddress pc, const uint8_t *bytes, size_t size_bytes) {
    if (known && known_encodings_find(known, bytes, size_bytes, instruction)) {
        recorder_slow_assert(decoder_agrees(instruction, bytes));
    } else {
        const DecodeResult result = run_decoder(instruction, bytes, size_bytes);
        if (result != DECODE_OK) return result;
        if (known) known_encodings_add(known, bytes, instruction);
    }
    const ZydisDecodedInstruction *decoded = &instruction->decoded;
    instruction->pc = pc;
    instruction->bytes = bytes;
    find_registers(instruction);
    instruction->operation = classify(instruction);
    decode_accesses(instruction);
    if ((decoded->meta.isa_ext == ZYDIS_ISA_EXT_AVX512EVEX ||
         decoded->meta.isa_ext == ZYDIS_ISA_EXT_AVX512VEX) &&
        cpuid_is_pinned())
        pinned_state_add_avx512();
    if (instruction->gs_through_fs && !context_has_base_instructions())
        instruction->operation = OP_UNSUPPORTED;
    return DECODE_OK;
}
