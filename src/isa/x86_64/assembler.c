// An instruction's bytes come in this order, and all but the opcode are optional:
//
//     legacy prefixes | REX, VEX or EVEX | opcode | ModRM | SIB | displacement | immediate
//
// ModRM has a `reg` field, which names a register or extends the opcode, and an `rm` field, which
// names a register or, with SIB and the displacement, memory. Each register field has three bits,
// and its fourth is in the REX, VEX or EVEX prefix.
//
// The encoders take the address to write at and return the next, so that it stays in a register.
#include "isa/x86_64/assembler.h"

#include <string.h>

// Every instruction gets its own copy of the encoders, in which its opcode is a constant.
#define ENCODER static inline __attribute__((always_inline))

enum {
    PREFIX_GS = 0x65,
    PREFIX_WORD = 0x66,
    PREFIX_ADDRESS32 = 0x67,
    PREFIX_F3 = 0xf3,
    PREFIX_REX = 0x40,
    PREFIX_VEX3 = 0xc4,
    PREFIX_EVEX = 0x62,
    REX_W = 8,
};

enum { MOD_NO_DISPLACEMENT, MOD_DISPLACEMENT8, MOD_DISPLACEMENT32, MOD_REGISTER };
// These values of a field name no register, so rsp, rbp, r12 and r13 need longer encodings.
enum { RM_SIB = 4, RM_RIP_RELATIVE = 5, SIB_NO_INDEX = 4, SIB_NO_BASE = 5 };

// An opcode above 0xff has two bytes. One that has a form for bytes is given in its wider form.
enum {
    OPCODE_ARITHMETIC_R_RM = 0x03, // these two are combined with an Arithmetic
    OPCODE_ARITHMETIC_RAX_I = 0x05,
    OPCODE_PUSH_R = 0x50,
    OPCODE_POP_R = 0x58,
    OPCODE_PUSH_I = 0x68,
    OPCODE_ARITHMETIC_RM_I = 0x81,
    OPCODE_ARITHMETIC_RM_I8 = 0x83,
    OPCODE_TEST_RM_R = 0x85,
    OPCODE_MOV_RM_R = 0x89,
    OPCODE_MOV_R_RM = 0x8b,
    OPCODE_LEA = 0x8d,
    OPCODE_SAHF = 0x9e,
    OPCODE_LAHF = 0x9f,
    OPCODE_TEST_RAX_I = 0xa9,
    OPCODE_MOV_R8_I = 0xb0,
    OPCODE_MOV_R_I = 0xb8,
    OPCODE_SHIFT_RM_I8 = 0xc1,
    OPCODE_RET = 0xc3,
    OPCODE_MOV_RM_I = 0xc7,
    OPCODE_LOOP = 0xe2,
    OPCODE_JRCXZ = 0xe3,
    OPCODE_CALL = 0xe8,
    OPCODE_TEST_RM_I = 0xf7,
    OPCODE_INC_DEC_RM = 0xff,
    OPCODE_BRANCH_RM = 0xff,
    OPCODE_ESCAPE = 0x0f00,
    OPCODE_PREFETCHW = 0x0f0d,
    OPCODE_PREFETCH = 0x0f18,
    OPCODE_CMOV = 0x0f40,
    OPCODE_JCC = 0x0f80,
    OPCODE_SETCC = 0x0f90,
    OPCODE_SEGMENT_BASE = 0x0fae,
    OPCODE_MOVZX_BYTE = 0x0fb6,
    OPCODE_MOVZX_WORD = 0x0fb7,
};

// What the `reg` field holds where it extends the opcode.
typedef enum { ADD = 0, OR = 1, SBB = 3, AND = 4, SUB = 5, XOR = 6, CMP = 7 } Arithmetic;
enum { SHIFT_LEFT = 4, SHIFT_RIGHT = 5 };
enum { BRANCH_RM_CALL = 2, BRANCH_RM_JMP = 4 };
enum { PREFETCH_NTA = 0, PREFETCH_T0 = 1, PREFETCH_W = 1 };
enum { WRITE_FS_BASE = 2 };

// VEX and EVEX hold the opcode's escape bytes and its mandatory prefix as small numbers.
typedef struct {
    enum { MAP_0F = 1, MAP_0F38 = 2, MAP_0F3A = 3 } map;
    enum { IMPLIES_NOTHING = 0, IMPLIES_F3 = 2, IMPLIES_F2 = 3 } prefix;
    uint8_t byte;
} VexOpcode;

static const VexOpcode VEX_BEXTR = {MAP_0F38, IMPLIES_NOTHING, 0xf7},
                       VEX_SHRX = {MAP_0F38, IMPLIES_F2, 0xf7},
                       VEX_RORX = {MAP_0F3A, IMPLIES_F2, 0xf0},
                       VEX_PEXT = {MAP_0F38, IMPLIES_F3, 0xf5},
                       VEX_PDEP = {MAP_0F38, IMPLIES_F2, 0xf5},
                       VEX_MOVDQU_STORE = {MAP_0F, IMPLIES_F3, 0x7f},
                       VEX_KMOV_STORE = {MAP_0F, IMPLIES_NOTHING, 0x91};

// ---- Checks ----

ENCODER void require(const Assembler *code, bool holds, const char *reason) {
    if (__builtin_expect(holds, true)) return;
    code->fail(reason);
    __builtin_trap();
}

ENCODER uint8_t *room_for(const Assembler *code, size_t size_bytes) {
    require(code, code->end - code->at >= (ptrdiff_t)size_bytes, "the code's buffer is full");
    return code->at;
}

ENCODER uint8_t *start_instruction(const Assembler *code) {
    return room_for(code, ASM_MAX_INSTRUCTION_BYTES);
}

// ---- The parts of an instruction ----

ENCODER bool fits_int8(int64_t value) {
    return value == (int8_t)value;
}

ENCODER uint8_t *put_byte(uint8_t *at, unsigned byte) {
    *at = (uint8_t)byte;
    return at + 1;
}

ENCODER uint8_t *put_number(uint8_t *at, int64_t value, unsigned size_bytes) {
    if (size_bytes == 1) memcpy(at, &value, 1);
    if (size_bytes == 2) memcpy(at, &value, 2);
    if (size_bytes == 4) memcpy(at, &value, 4);
    if (size_bytes == 8) memcpy(at, &value, 8);
    return at + size_bytes;
}

ENCODER uint8_t *put_opcode(uint8_t *at, unsigned opcode) {
    if (opcode >> 8) at = put_byte(at, opcode >> 8);
    return put_byte(at, opcode);
}

// The form for bytes differs from the wider one in its lowest bit.
ENCODER unsigned sized(unsigned opcode, OperandWidth width) {
    return width == BYTE ? opcode & ~1U : opcode;
}

ENCODER unsigned immediate_bytes(OperandWidth width) {
    return width == QWORD ? 4 : width;
}

// Returns the signed number that an immediate with this value stands for.
ENCODER int64_t checked_immediate(const Assembler *code, OperandWidth width, int64_t value) {
    int64_t as_signed = width == BYTE   ? (int8_t)value
                        : width == WORD ? (int16_t)value
                                        : (int32_t)value;
    bool fits_unsigned = width != QWORD && (uint64_t)value >> 8 * width == 0;
    require(code, value == as_signed || fits_unsigned, "an immediate is too large for its operand");
    return as_signed;
}

// The fourth bits of the three register fields, in REX's order. NO_REGISTER's is 0.
ENCODER unsigned fourth_bits(unsigned reg, unsigned index, unsigned base) {
    return (reg >> 3 & 1) << 2 | (index >> 3 & 1) << 1 | (base >> 3 & 1);
}

// Without a REX prefix, the byte registers 4 to 7 are ah to bh, and not spl to dil.
ENCODER unsigned rex_to_name(OperandWidth width, unsigned reg) {
    return width == BYTE && reg >= RSP ? PREFIX_REX : 0;
}

ENCODER uint8_t *put_width_and_rex(uint8_t *at, OperandWidth width, unsigned rex) {
    if (width == WORD) at = put_byte(at, PREFIX_WORD);
    if (width == QWORD) rex |= REX_W;
    return rex ? put_byte(at, PREFIX_REX | rex) : at;
}

ENCODER uint8_t *put_memory_prefixes(uint8_t *at, MemoryOperand memory) {
    if (memory.in_gs) at = put_byte(at, PREFIX_GS);
    return memory.address32 ? put_byte(at, PREFIX_ADDRESS32) : at;
}

// ModRM and SIB have the same layout: fields of two, three and three bits.
ENCODER uint8_t *put_fields(uint8_t *at, unsigned top, unsigned middle, unsigned bottom) {
    return put_byte(at, top << 6 | (middle & 7) << 3 | (bottom & 7));
}

ENCODER uint8_t *put_sib(const Assembler *code, uint8_t *at, MemoryOperand memory) {
    unsigned base = memory.base == NO_REGISTER ? SIB_NO_BASE : memory.base;
    if (memory.index == NO_REGISTER) return put_fields(at, 0, SIB_NO_INDEX, base);
    unsigned shift = (unsigned)__builtin_ctz(memory.scale | 8U);
    require(code, memory.index != RSP && memory.scale == 1U << shift, "no such index or scale");
    return put_fields(at, shift, memory.index, base);
}

ENCODER unsigned displacement_bytes(MemoryOperand memory) {
    if (memory.base == NO_REGISTER) return 4;
    if (memory.displacement_bytes) return memory.displacement_bytes;
    if (memory.displacement == 0 && (memory.base & 7) != SIB_NO_BASE) return 0;
    return fits_int8(memory.displacement) ? 1 : 4;
}

// Writes ModRM, SIB and the displacement. `trailing_bytes` of the instruction follow them.
ENCODER uint8_t *put_memory(const Assembler *code, uint8_t *at, unsigned reg, MemoryOperand memory,
                            unsigned trailing_bytes) {
    unsigned size_bytes = displacement_bytes(memory);
    unsigned mod = memory.base == NO_REGISTER || size_bytes == 0 ? MOD_NO_DISPLACEMENT
                   : size_bytes == 1                             ? MOD_DISPLACEMENT8
                                                                 : MOD_DISPLACEMENT32;
    int64_t displacement = memory.displacement;
    if (memory.rip_relative) {
        at = put_fields(at, mod, reg, RM_RIP_RELATIVE);
        displacement -= (intptr_t)(at + size_bytes + trailing_bytes);
    } else if (memory.base == NO_REGISTER || memory.index != NO_REGISTER ||
               (memory.base & 7) == RM_SIB) {
        at = put_sib(code, put_fields(at, mod, reg, RM_SIB), memory);
    } else {
        at = put_fields(at, mod, reg, memory.base);
    }
    if (size_bytes == 0) return at;
    require(code, size_bytes == 1 ? fits_int8(displacement) : fits_int32(displacement),
            "a displacement is too large");
    return size_bytes == 1 ? put_number(at, displacement, 1) : put_number(at, displacement, 4);
}

// ---- The forms of instructions ----

ENCODER void encode_bare(Assembler *code, unsigned opcode) {
    code->at = put_opcode(start_instruction(code), opcode);
}

// The register is in the opcode's low bits. Returns where an immediate would go.
ENCODER uint8_t *put_opcode_with_register(const Assembler *code, OperandWidth width,
                                          unsigned opcode, Register reg) {
    unsigned rex = fourth_bits(0, 0, reg) | rex_to_name(width, reg);
    return put_opcode(put_width_and_rex(start_instruction(code), width, rex), opcode | (reg & 7));
}

// `rm` is a register, and `rex` is what either operand needs to be named as a byte.
ENCODER uint8_t *put_register_form(uint8_t *at, OperandWidth width, unsigned opcode, unsigned reg,
                                   Register rm, unsigned rex) {
    at = put_width_and_rex(at, width, rex | fourth_bits(reg, 0, rm));
    return put_fields(put_opcode(at, opcode), MOD_REGISTER, reg, rm);
}

ENCODER uint8_t *put_memory_form(const Assembler *code, OperandWidth width, unsigned opcode,
                                 unsigned reg, MemoryOperand memory, unsigned rex,
                                 unsigned trailing_bytes) {
    uint8_t *at = put_memory_prefixes(start_instruction(code), memory);
    at = put_width_and_rex(at, width, rex | fourth_bits(reg, memory.index, memory.base));
    return put_memory(code, put_opcode(at, opcode), reg, memory, trailing_bytes);
}

ENCODER void encode_rr(Assembler *code, OperandWidth width, unsigned opcode, Register reg,
                       Register rm) {
    code->at = put_register_form(start_instruction(code), width, opcode, reg, rm,
                                 rex_to_name(width, reg) | rex_to_name(width, rm));
}

ENCODER void encode_rm(Assembler *code, OperandWidth width, unsigned opcode, Register reg,
                       MemoryOperand memory) {
    code->at = put_memory_form(code, width, opcode, reg, memory, rex_to_name(width, reg), 0);
}

// In these two, `reg` extends the opcode, and an immediate of `value_bytes` follows.
ENCODER void encode_ri(Assembler *code, OperandWidth width, unsigned opcode, unsigned extension,
                       Register rm, int64_t value, unsigned value_bytes) {
    uint8_t *at = put_register_form(start_instruction(code), width, opcode, extension, rm,
                                    rex_to_name(width, rm));
    code->at = put_number(at, value, value_bytes);
}

ENCODER void encode_mi(Assembler *code, OperandWidth width, unsigned opcode, unsigned extension,
                       MemoryOperand memory, int64_t value, unsigned value_bytes) {
    uint8_t *at = put_memory_form(code, width, opcode, extension, memory, 0, value_bytes);
    code->at = put_number(at, value, value_bytes);
}

// These have one operand and no width. They are encoded as a DWORD is, with no prefix for it.
ENCODER void encode_r(Assembler *code, unsigned opcode, unsigned extension, Register rm) {
    encode_ri(code, DWORD, opcode, extension, rm, 0, 0);
}

ENCODER void encode_m(Assembler *code, unsigned opcode, unsigned extension, MemoryOperand memory) {
    encode_mi(code, DWORD, opcode, extension, memory, 0, 0);
}

// Some operations on rax and an immediate have a shorter form, with no ModRM.
ENCODER void encode_rax_i(Assembler *code, OperandWidth width, unsigned opcode, int64_t value) {
    uint8_t *at = put_opcode_with_register(code, width, sized(opcode, width), RAX);
    code->at = put_number(at, value, immediate_bytes(width));
}

// `source` is the extra register that VEX can name, or 0. The prefix stores register bits inverted.
ENCODER uint8_t *put_vex(uint8_t *at, VexOpcode opcode, bool wide, bool is_256_bits,
                         unsigned source, unsigned fourth) {
    at = put_byte(at, PREFIX_VEX3);
    at = put_byte(at, (~fourth & 7) << 5 | opcode.map);
    at = put_byte(at, (unsigned)wide << 7 | (~source & 15) << 3 | (unsigned)is_256_bits << 2 |
                          opcode.prefix);
    return put_byte(at, opcode.byte);
}

ENCODER void encode_vex_rr(Assembler *code, VexOpcode opcode, bool wide, unsigned reg,
                           unsigned source, Register rm) {
    uint8_t *at =
        put_vex(start_instruction(code), opcode, wide, false, source, fourth_bits(reg, 0, rm));
    code->at = put_fields(at, MOD_REGISTER, reg, rm);
}

ENCODER void encode_vex_rm(Assembler *code, VexOpcode opcode, bool wide, bool is_256_bits,
                           unsigned reg, unsigned source, MemoryOperand memory) {
    uint8_t *at = put_memory_prefixes(start_instruction(code), memory);
    at =
        put_vex(at, opcode, wide, is_256_bits, source, fourth_bits(reg, memory.index, memory.base));
    code->at = put_memory(code, at, reg, memory, 0);
}

// With no extra source, no mask and no broadcast. `reg` has five bits.
static void encode_evex_rm(Assembler *code, VexOpcode opcode, unsigned size_bytes, unsigned reg,
                           MemoryOperand memory) {
    enum { NO_SOURCE = 0x7c, NO_SOURCE_FIFTH_BIT = 0x08 };
    // EVEX multiplies a 1-byte displacement by the operand's size.
    require(code, memory.displacement_bytes != 1, "this instruction needs a 4-byte displacement");
    memory.displacement_bytes = 4;
    unsigned fourth = fourth_bits(reg, memory.index, memory.base), length = size_bytes / 32;
    uint8_t *at = put_byte(put_memory_prefixes(start_instruction(code), memory), PREFIX_EVEX);
    at = put_byte(at, (~fourth & 7) << 5 | (~reg & 16) | opcode.map);
    at = put_byte(at, NO_SOURCE | opcode.prefix);
    at = put_byte(at, length << 5 | NO_SOURCE_FIFTH_BIT);
    code->at = put_memory(code, put_byte(at, opcode.byte), reg, memory, 0);
}

// ---- Instructions that leave the flags alone ----

void asm_mov_rr(Assembler *code, OperandWidth width, Register to, Register from) {
    encode_rr(code, width, sized(OPCODE_MOV_R_RM, width), to, from);
}

void asm_mov_rm(Assembler *code, OperandWidth width, Register to, MemoryOperand from) {
    encode_rm(code, width, sized(OPCODE_MOV_R_RM, width), to, from);
}

void asm_mov_mr(Assembler *code, OperandWidth width, MemoryOperand to, Register from) {
    encode_rm(code, width, sized(OPCODE_MOV_RM_R, width), from, to);
}

void asm_mov_ri(Assembler *code, OperandWidth width, Register to, uint64_t value) {
    if (width == QWORD && value <= UINT32_MAX) width = DWORD;
    if (width != QWORD) checked_immediate(code, width, (int64_t)value);
    unsigned opcode = width == BYTE ? OPCODE_MOV_R8_I : OPCODE_MOV_R_I;
    code->at = put_number(put_opcode_with_register(code, width, opcode, to), (int64_t)value, width);
}

void asm_mov_mi(Assembler *code, OperandWidth width, MemoryOperand to, int64_t value) {
    encode_mi(code, width, sized(OPCODE_MOV_RM_I, width), 0, to,
              checked_immediate(code, width, value), immediate_bytes(width));
}

ENCODER unsigned movzx_opcode(const Assembler *code, OperandWidth from_width) {
    require(code, from_width <= WORD, "movzx extends only a byte or a word");
    return from_width == BYTE ? OPCODE_MOVZX_BYTE : OPCODE_MOVZX_WORD;
}

void asm_movzx_rr(Assembler *code, OperandWidth from_width, Register to, Register from) {
    code->at = put_register_form(start_instruction(code), DWORD, movzx_opcode(code, from_width), to,
                                 from, rex_to_name(from_width, from));
}

void asm_movzx_rm(Assembler *code, OperandWidth from_width, Register to, MemoryOperand from) {
    encode_rm(code, DWORD, movzx_opcode(code, from_width), to, from);
}

void asm_cmov_rm(Assembler *code, FlagCondition condition, OperandWidth width, Register to,
                 MemoryOperand from) {
    require(code, width != BYTE, "cmov has no form for bytes");
    encode_rm(code, width, OPCODE_CMOV | condition, to, from);
}

void asm_lea(Assembler *code, OperandWidth width, Register to, MemoryOperand address) {
    require(code, width != BYTE && !address.in_gs, "lea has no form for bytes or segments");
    encode_rm(code, width, OPCODE_LEA, to, address);
}

// The stack's operands are 64 bits wide with no REX.W.
void asm_push_r(Assembler *code, Register from) {
    code->at = put_opcode_with_register(code, DWORD, OPCODE_PUSH_R, from);
}

void asm_push_i(Assembler *code, int32_t value) {
    code->at = put_number(put_opcode(start_instruction(code), OPCODE_PUSH_I), value, 4);
}

void asm_pop_r(Assembler *code, Register to) {
    code->at = put_opcode_with_register(code, DWORD, OPCODE_POP_R, to);
}

void asm_lahf(Assembler *code) {
    encode_bare(code, OPCODE_LAHF);
}

void asm_setcc(Assembler *code, FlagCondition condition, Register to) {
    encode_ri(code, BYTE, OPCODE_SETCC | condition, 0, to, 0, 0);
}

ENCODER bool bmi_is_wide(const Assembler *code, OperandWidth width) {
    require(code, width >= DWORD, "this instruction has no form for bytes or words");
    return width == QWORD;
}

void asm_shrx(Assembler *code, OperandWidth width, Register to, Register from, Register count) {
    encode_vex_rr(code, VEX_SHRX, bmi_is_wide(code, width), to, count, from);
}

void asm_rorx(Assembler *code, OperandWidth width, Register to, Register from, uint8_t count) {
    encode_vex_rr(code, VEX_RORX, bmi_is_wide(code, width), to, RAX, from); // RAX stands for none
    asm_byte(code, count);
}

void asm_pext(Assembler *code, OperandWidth width, Register to, Register from, MemoryOperand mask) {
    encode_vex_rm(code, VEX_PEXT, bmi_is_wide(code, width), false, to, from, mask);
}

void asm_pdep(Assembler *code, OperandWidth width, Register to, Register from, MemoryOperand mask) {
    encode_vex_rm(code, VEX_PDEP, bmi_is_wide(code, width), false, to, from, mask);
}

void asm_vmovdqu_mr(Assembler *code, unsigned size_bytes, MemoryOperand to, unsigned vector) {
    require(code, (size_bytes == 16 || size_bytes == 32 || size_bytes == 64) && vector < 32,
            "no such vector register");
    if (size_bytes == 64 || vector >= 16)
        encode_evex_rm(code, VEX_MOVDQU_STORE, size_bytes, vector, to);
    else
        encode_vex_rm(code, VEX_MOVDQU_STORE, false, size_bytes == 32, vector, 0, to);
}

void asm_kmov_mr(Assembler *code, OperandWidth width, MemoryOperand to, unsigned mask) {
    require(code, (width == WORD || width == QWORD) && mask < 8, "no such mask register");
    encode_vex_rm(code, VEX_KMOV_STORE, width == QWORD, false, mask, 0, to);
}

void asm_prefetcht0(Assembler *code, MemoryOperand address) {
    encode_m(code, OPCODE_PREFETCH, PREFETCH_T0, address);
}

void asm_prefetchnta(Assembler *code, MemoryOperand address) {
    encode_m(code, OPCODE_PREFETCH, PREFETCH_NTA, address);
}

void asm_prefetchw(Assembler *code, MemoryOperand address) {
    encode_m(code, OPCODE_PREFETCHW, PREFETCH_W, address);
}

void asm_wrfsbase(Assembler *code, Register from) {
    uint8_t *at = put_byte(start_instruction(code), PREFIX_F3);
    code->at = put_register_form(at, QWORD, OPCODE_SEGMENT_BASE, WRITE_FS_BASE, from, 0);
}

enum { LONGEST_NOP_BYTES = 8 };

void asm_nop(Assembler *code, unsigned size_bytes) {
    // From three bytes on it is `nop [memory]`, with ever longer ways to name rax.
    static const uint8_t nops[LONGEST_NOP_BYTES][LONGEST_NOP_BYTES] = {
        {0x90},
        {PREFIX_WORD, 0x90},
        {0x0f, 0x1f, 0x00},
        {0x0f, 0x1f, 0x40, 0},
        {0x0f, 0x1f, 0x44, 0x00, 0},
        {PREFIX_WORD, 0x0f, 0x1f, 0x44, 0x00, 0},
        {0x0f, 0x1f, 0x80, 0, 0, 0, 0},
        {0x0f, 0x1f, 0x84, 0x00, 0, 0, 0, 0},
    };
    require(code, size_bytes >= 1 && size_bytes <= LONGEST_NOP_BYTES, "no nop has that size");
    asm_bytes(code, nops[size_bytes - 1], size_bytes);
}

void asm_align(Assembler *code, unsigned alignment_bytes) {
    unsigned gap_bytes;
    while ((gap_bytes = (unsigned)-(uintptr_t)code->at & (alignment_bytes - 1)))
        asm_nop(code, gap_bytes < LONGEST_NOP_BYTES ? gap_bytes : LONGEST_NOP_BYTES);
}

// ---- Instructions that change the flags ----

ENCODER unsigned arithmetic_opcode(Arithmetic operation, OperandWidth width) {
    return sized(operation << 3 | OPCODE_ARITHMETIC_R_RM, width);
}

static void arithmetic_rr(Assembler *code, Arithmetic operation, OperandWidth width, Register left,
                          Register right) {
    encode_rr(code, width, arithmetic_opcode(operation, width), left, right);
}

static void arithmetic_rm(Assembler *code, Arithmetic operation, OperandWidth width, Register left,
                          MemoryOperand right) {
    encode_rm(code, width, arithmetic_opcode(operation, width), left, right);
}

static void arithmetic_ri(Assembler *code, Arithmetic operation, OperandWidth width, Register left,
                          int64_t right) {
    right = checked_immediate(code, width, right);
    if (width != BYTE && fits_int8(right))
        encode_ri(code, width, OPCODE_ARITHMETIC_RM_I8, operation, left, right, 1);
    else if (left == RAX)
        encode_rax_i(code, width, operation << 3 | OPCODE_ARITHMETIC_RAX_I, right);
    else
        encode_ri(code, width, sized(OPCODE_ARITHMETIC_RM_I, width), operation, left, right,
                  immediate_bytes(width));
}

void asm_add_rr(Assembler *code, OperandWidth width, Register to, Register from) {
    arithmetic_rr(code, ADD, width, to, from);
}

void asm_add_rm(Assembler *code, OperandWidth width, Register to, MemoryOperand from) {
    arithmetic_rm(code, ADD, width, to, from);
}

void asm_add_ri(Assembler *code, OperandWidth width, Register to, int64_t value) {
    arithmetic_ri(code, ADD, width, to, value);
}

void asm_add_mi(Assembler *code, OperandWidth width, MemoryOperand to, int8_t value) {
    encode_mi(code, width, OPCODE_ARITHMETIC_RM_I8, ADD, to, value, 1);
}

void asm_sub_rm(Assembler *code, OperandWidth width, Register to, MemoryOperand from) {
    arithmetic_rm(code, SUB, width, to, from);
}

void asm_dec_m(Assembler *code, OperandWidth width, MemoryOperand operand) {
    enum { DEC = 1 }; // in the ModRM byte
    encode_mi(code, width, sized(OPCODE_INC_DEC_RM, width), DEC, operand, 0, 0);
}

void asm_and_mi(Assembler *code, OperandWidth width, MemoryOperand to, int64_t value) {
    encode_mi(code, width, sized(OPCODE_ARITHMETIC_RM_I, width), AND, to,
              checked_immediate(code, width, value), immediate_bytes(width));
}

void asm_sbb_rr(Assembler *code, OperandWidth width, Register to, Register from) {
    arithmetic_rr(code, SBB, width, to, from);
}

void asm_and_rr(Assembler *code, OperandWidth width, Register to, Register from) {
    arithmetic_rr(code, AND, width, to, from);
}

void asm_or_rm(Assembler *code, OperandWidth width, Register to, MemoryOperand from) {
    arithmetic_rm(code, OR, width, to, from);
}

void asm_xor_ri(Assembler *code, OperandWidth width, Register to, int64_t value) {
    arithmetic_ri(code, XOR, width, to, value);
}

void asm_or_mi(Assembler *code, OperandWidth width, MemoryOperand to, int64_t value) {
    encode_mi(code, width, sized(OPCODE_ARITHMETIC_RM_I, width), OR, to,
              checked_immediate(code, width, value), immediate_bytes(width));
}

void asm_or_rr(Assembler *code, OperandWidth width, Register to, Register from) {
    arithmetic_rr(code, OR, width, to, from);
}

void asm_xor_rr(Assembler *code, OperandWidth width, Register to, Register from) {
    arithmetic_rr(code, XOR, width, to, from);
}

void asm_shl_ri(Assembler *code, OperandWidth width, Register to, uint8_t count) {
    encode_ri(code, width, sized(OPCODE_SHIFT_RM_I8, width), SHIFT_LEFT, to, count, 1);
}

void asm_shr_ri(Assembler *code, OperandWidth width, Register to, uint8_t count) {
    encode_ri(code, width, sized(OPCODE_SHIFT_RM_I8, width), SHIFT_RIGHT, to, count, 1);
}

void asm_cmp_rr(Assembler *code, OperandWidth width, Register left, Register right) {
    arithmetic_rr(code, CMP, width, left, right);
}

void asm_cmp_rm(Assembler *code, OperandWidth width, Register left, MemoryOperand right) {
    arithmetic_rm(code, CMP, width, left, right);
}

void asm_cmp_ri(Assembler *code, OperandWidth width, Register left, int64_t right) {
    arithmetic_ri(code, CMP, width, left, right);
}

void asm_cmp_mi_full(Assembler *code, OperandWidth width, MemoryOperand left, int64_t right) {
    encode_mi(code, width, sized(OPCODE_ARITHMETIC_RM_I, width), CMP, left,
              checked_immediate(code, width, right), immediate_bytes(width));
}

void asm_cmp_mi(Assembler *code, OperandWidth width, MemoryOperand left, int64_t right) {
    right = checked_immediate(code, width, right);
    if (width != BYTE && fits_int8(right))
        encode_mi(code, width, OPCODE_ARITHMETIC_RM_I8, CMP, left, right, 1);
    else
        asm_cmp_mi_full(code, width, left, right);
}

void asm_test_rr(Assembler *code, OperandWidth width, Register left, Register right) {
    encode_rr(code, width, sized(OPCODE_TEST_RM_R, width), right, left);
}

void asm_test_ri(Assembler *code, OperandWidth width, Register left, int64_t right) {
    right = checked_immediate(code, width, right);
    if (left == RAX)
        encode_rax_i(code, width, OPCODE_TEST_RAX_I, right);
    else
        encode_ri(code, width, sized(OPCODE_TEST_RM_I, width), 0, left, right,
                  immediate_bytes(width));
}

void asm_test_mi(Assembler *code, OperandWidth width, MemoryOperand left, int64_t right) {
    encode_mi(code, width, sized(OPCODE_TEST_RM_I, width), 0, left,
              checked_immediate(code, width, right), immediate_bytes(width));
}

void asm_bextr(Assembler *code, OperandWidth width, Register to, Register from, Register control) {
    encode_vex_rr(code, VEX_BEXTR, bmi_is_wide(code, width), to, control, from);
}

void asm_sahf(Assembler *code) {
    encode_bare(code, OPCODE_SAHF);
}

// ---- Branches ----

int32_t asm_displacement(const Assembler *code, const uint8_t *site, const uint8_t *target) {
    int64_t displacement = (intptr_t)target - (intptr_t)(site + sizeof(int32_t));
    require(code, fits_int32(displacement), "a branch's target is out of reach");
    return (int32_t)displacement;
}

void asm_set_target(const Assembler *code, uint8_t *site, const uint8_t *target) {
    put_number(site, asm_displacement(code, site, target), sizeof(int32_t));
}

uint8_t *asm_target(const uint8_t *site) {
    int32_t displacement;
    memcpy(&displacement, site, sizeof displacement);
    return (uint8_t *)((intptr_t)(site + sizeof displacement) + displacement);
}

// Opposite conditions differ in their lowest bit.
void asm_invert_jcc(uint8_t *site) {
    site[-1] ^= 1;
}

ENCODER uint8_t *encode_branch(Assembler *code, unsigned opcode, const uint8_t *target) {
    uint8_t *site = put_opcode(start_instruction(code), opcode);
    code->at = put_number(site, target ? asm_displacement(code, site, target) : 0, sizeof(int32_t));
    return site;
}

uint8_t *asm_jmp(Assembler *code, const uint8_t *target) {
    return encode_branch(code, ASM_JMP_OPCODE, target);
}

uint8_t *asm_jcc(Assembler *code, FlagCondition condition, const uint8_t *target) {
    return encode_branch(code, OPCODE_JCC | condition, target);
}

uint8_t *asm_call(Assembler *code, const uint8_t *target) {
    return encode_branch(code, OPCODE_CALL, target);
}

uint8_t *asm_jrcxz(Assembler *code) {
    uint8_t *site = put_opcode(start_instruction(code), OPCODE_JRCXZ);
    code->at = put_byte(site, 0);
    return site;
}

void asm_land_short_jump(const Assembler *code, uint8_t *site) {
    ptrdiff_t displacement = code->at - (site + 1);
    require(code, fits_int8(displacement), "a short branch's target is out of reach");
    put_number(site, displacement, 1);
}

void asm_loop(Assembler *code, const uint8_t *target) {
    uint8_t *site = put_opcode(start_instruction(code), OPCODE_LOOP);
    require(code, fits_int8(target - (site + 1)), "a short branch's target is out of reach");
    code->at = put_number(site, target - (site + 1), 1);
}

void asm_jmp_r(Assembler *code, Register target) {
    encode_r(code, OPCODE_BRANCH_RM, BRANCH_RM_JMP, target);
}

void asm_jmp_m(Assembler *code, MemoryOperand target) {
    encode_m(code, OPCODE_BRANCH_RM, BRANCH_RM_JMP, target);
}

void asm_call_r(Assembler *code, Register target) {
    encode_r(code, OPCODE_BRANCH_RM, BRANCH_RM_CALL, target);
}

void asm_ret(Assembler *code) {
    encode_bare(code, OPCODE_RET);
}

// ---- Data, and instructions that are copied from a program ----

void *asm_reserve(Assembler *code, size_t size_bytes) {
    uint8_t *gap = room_for(code, size_bytes);
    code->at = gap + size_bytes;
    return gap;
}

void asm_bytes(Assembler *code, const void *bytes, size_t size_bytes) {
    memcpy(asm_reserve(code, size_bytes), bytes, size_bytes);
}

void asm_byte(Assembler *code, uint8_t byte) {
    code->at = put_byte(room_for(code, 1), byte);
}

void asm_modrm(Assembler *code, unsigned reg_field, MemoryOperand memory) {
    require(code, !memory.rip_relative, "a copied instruction's end is not known");
    code->at = put_memory(code, start_instruction(code), reg_field, memory, 0);
}

void asm_0f_group(Assembler *code, OperandWidth width, uint8_t opcode, unsigned reg_field,
                  MemoryOperand memory) {
    encode_mi(code, width, OPCODE_ESCAPE | opcode, reg_field, memory, 0, 0);
}
