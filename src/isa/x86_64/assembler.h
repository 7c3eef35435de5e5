// Writes x86-64 instructions into a buffer. The recorder's translator and the models' compiler both
// use it, so it needs nothing but memcpy: no GLib, no malloc and no thread-local storage.
//
// A function has its instruction's mnemonic, and takes the operands in Intel's order, with the
// destination first. A suffix gives their kinds: r for a register, m for memory, i for an
// immediate.
//
//     asm_add_rm(code, QWORD, RAX, memory_at(RSI, 8));      add rax, qword [rsi + 8]
//
// Displacements and immediates get their shortest encodings, unless a function says otherwise. For
// code that is patched later, MemoryOperand.displacement_bytes fixes a displacement's size. A
// displacement is the end of its instruction, unless an immediate follows; an immediate always is.
//
// Nothing is written past the buffer's end, and no operand is cut to fit: either fault calls the
// Assembler's `fail`.
#pragma once

#include "isa/x86_64/registers.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// The longest that any instruction can be. A buffer needs this much room before each instruction,
// however short that is, which makes the check a single comparison.
enum { ASM_MAX_INSTRUCTION_BYTES = 15 };

// Reports a fault of the assembler's user. It must not return.
typedef void AssemblerFailure(const char *reason);

typedef struct {
    uint8_t *at; // where the next instruction goes
    uint8_t *end;
    AssemblerFailure *fail;
} Assembler;

static inline Assembler asm_begin(uint8_t *start, size_t size_bytes, AssemblerFailure *fail) {
    return (Assembler){.at = start, .end = start + size_bytes, .fail = fail};
}

static inline size_t asm_room_bytes(const Assembler *code) {
    return (size_t)(code->end - code->at);
}

// ---- Operands ----

typedef enum { BYTE = 1, WORD = 2, DWORD = 4, QWORD = 8 } OperandWidth;

// base + index * scale + displacement. It fits in two registers, and is passed by value.
typedef struct {
    uint8_t base, index;        // each a Register, or NO_REGISTER
    uint8_t scale;              // 1, 2, 4 or 8, if there is an index
    bool address32;             // the sum is cut to 32 bits
    bool in_gs;                 // and then added to GS's base
    bool rip_relative;          // `displacement` is an address within 2 GiB of the instruction
    uint8_t displacement_bytes; // 1 or 4; or 0 for the fewest. With no base it always takes 4
    int64_t displacement;
} MemoryOperand;

static inline MemoryOperand memory_indexed(Register base, Register index, uint8_t scale,
                                           int64_t displacement) {
    return (MemoryOperand){
        .base = base, .index = index, .scale = scale, .displacement = displacement};
}

static inline MemoryOperand memory_at(Register base, int64_t displacement) {
    return memory_indexed(base, NO_REGISTER, 0, displacement);
}

static inline MemoryOperand memory_in_gs(uint32_t offset) {
    MemoryOperand memory = memory_at(NO_REGISTER, offset);
    memory.in_gs = true;
    return memory;
}

static inline MemoryOperand memory_rip_relative(const void *address) {
    MemoryOperand memory = memory_at(NO_REGISTER, (intptr_t)address);
    memory.rip_relative = true;
    return memory;
}

static inline MemoryOperand memory_with_displacement_bytes(MemoryOperand memory, uint8_t bytes) {
    memory.displacement_bytes = bytes;
    return memory;
}

static inline bool fits_int32(int64_t value) {
    return value == (int32_t)value;
}

// In the order of their encodings, so these are also the low four bits of any Jcc's opcode.
// clang-format off
typedef enum {
    IF_OVERFLOW, IF_NOT_OVERFLOW, IF_BELOW, IF_NOT_BELOW,
    IF_ZERO, IF_NOT_ZERO, IF_NOT_ABOVE, IF_ABOVE,
    IF_SIGN, IF_NOT_SIGN, IF_PARITY, IF_NOT_PARITY,
    IF_LESS, IF_NOT_LESS, IF_NOT_GREATER, IF_GREATER,
    IF_EQUAL = IF_ZERO, IF_NOT_EQUAL = IF_NOT_ZERO,
} FlagCondition;
// clang-format on

// An immediate for a BYTE, WORD or DWORD may be signed or unsigned. One for a QWORD must fit in 32
// signed bits, except in asm_mov_ri.

// ---- Instructions that leave the flags alone ----

void asm_mov_rr(Assembler *code, OperandWidth width, Register to, Register from);
void asm_mov_rm(Assembler *code, OperandWidth width, Register to, MemoryOperand from);
void asm_mov_mr(Assembler *code, OperandWidth width, MemoryOperand to, Register from);
// A QWORD below 2^32 is written as a DWORD, since that clears the register's upper half.
void asm_mov_ri(Assembler *code, OperandWidth width, Register to, uint64_t value);
// The immediate is as wide as the operand, but at most 4 bytes, whatever its value.
void asm_mov_mi(Assembler *code, OperandWidth width, MemoryOperand to, int64_t value);
// These fill the whole of `to` from a BYTE or a WORD.
void asm_movzx_rr(Assembler *code, OperandWidth from_width, Register to, Register from);
void asm_movzx_rm(Assembler *code, OperandWidth from_width, Register to, MemoryOperand from);
void asm_cmov_rm(Assembler *code, FlagCondition condition, OperandWidth width, Register to,
                 MemoryOperand from);
void asm_lea(Assembler *code, OperandWidth width, Register to, MemoryOperand address);

void asm_push_r(Assembler *code, Register from);
void asm_push_i(Assembler *code, int32_t value); // the immediate always takes 4 bytes
void asm_pop_r(Assembler *code, Register to);

void asm_lahf(Assembler *code);
void asm_setcc(Assembler *code, FlagCondition condition, Register to);

// These need BMI2, and work on a DWORD or a QWORD.
void asm_shrx(Assembler *code, OperandWidth width, Register to, Register from, Register count);
void asm_rorx(Assembler *code, OperandWidth width, Register to, Register from, uint8_t count);
void asm_pext(Assembler *code, OperandWidth width, Register to, Register from, MemoryOperand mask);
void asm_pdep(Assembler *code, OperandWidth width, Register to, Register from, MemoryOperand mask);

// Stores 16, 32 or 64 bytes of the vector register with that number. Where that needs AVX-512, it
// is vmovdqu32, and the displacement takes 4 bytes.
void asm_vmovdqu_mr(Assembler *code, unsigned size_bytes, MemoryOperand to, unsigned vector);
// Stores a WORD or a QWORD of the mask register with that number.
void asm_kmov_mr(Assembler *code, OperandWidth width, MemoryOperand to, unsigned mask);

void asm_prefetcht0(Assembler *code, MemoryOperand address);
void asm_prefetchnta(Assembler *code, MemoryOperand address);
void asm_prefetchw(Assembler *code, MemoryOperand address);

void asm_wrfsbase(Assembler *code, Register from);

// One instruction of 1 to 8 bytes. None of them is ASM_JMP_OPCODE.
void asm_nop(Assembler *code, unsigned size_bytes);
// Pads with nops up to a multiple of `alignment_bytes`, which is a power of two.
void asm_align(Assembler *code, unsigned alignment_bytes);

// ---- Instructions that change the flags ----

void asm_add_rr(Assembler *code, OperandWidth width, Register to, Register from);
void asm_add_rm(Assembler *code, OperandWidth width, Register to, MemoryOperand from);
void asm_add_ri(Assembler *code, OperandWidth width, Register to, int64_t value);
void asm_add_mi(Assembler *code, OperandWidth width, MemoryOperand to, int8_t value); // not a BYTE
void asm_sub_rm(Assembler *code, OperandWidth width, Register to, MemoryOperand from);
void asm_dec_m(Assembler *code, OperandWidth width, MemoryOperand operand);
void asm_and_mi(Assembler *code, OperandWidth width, MemoryOperand to, int64_t value);
void asm_sbb_rr(Assembler *code, OperandWidth width, Register to, Register from);
void asm_and_rr(Assembler *code, OperandWidth width, Register to, Register from);
void asm_or_rm(Assembler *code, OperandWidth width, Register to, MemoryOperand from);
void asm_xor_ri(Assembler *code, OperandWidth width, Register to, int64_t value);
void asm_or_mi(Assembler *code, OperandWidth width, MemoryOperand to, int64_t value);
void asm_or_rr(Assembler *code, OperandWidth width, Register to, Register from);
void asm_xor_rr(Assembler *code, OperandWidth width, Register to, Register from);
void asm_shl_ri(Assembler *code, OperandWidth width, Register to, uint8_t count);
void asm_shr_ri(Assembler *code, OperandWidth width, Register to, uint8_t count);

void asm_cmp_rr(Assembler *code, OperandWidth width, Register left, Register right);
void asm_cmp_rm(Assembler *code, OperandWidth width, Register left, MemoryOperand right);
void asm_cmp_ri(Assembler *code, OperandWidth width, Register left, int64_t right);
void asm_cmp_mi(Assembler *code, OperandWidth width, MemoryOperand left, int64_t right);
// The immediate is as wide as the operand, but at most 4 bytes, whatever its value.
void asm_cmp_mi_full(Assembler *code, OperandWidth width, MemoryOperand left, int64_t right);
void asm_test_rr(Assembler *code, OperandWidth width, Register left, Register right);
void asm_test_ri(Assembler *code, OperandWidth width, Register left, int64_t right);
void asm_test_mi(Assembler *code, OperandWidth width, MemoryOperand left, int64_t right);

// This needs BMI1. The low byte of `control` is the field's first bit, and the next is its length.
void asm_bextr(Assembler *code, OperandWidth width, Register to, Register from, Register control);

void asm_sahf(Assembler *code);

// ---- Branches, which leave the flags alone too ----

enum { ASM_JMP_OPCODE = 0xe9, ASM_JMP_BYTES = 5, ASM_JCC_BYTES = 6 };

// These end in a 4-byte displacement, however near the target is, and return its address: the
// branch's *site*. If `target` is NULL, asm_set_target must give it before the branch runs.
uint8_t *asm_jmp(Assembler *code, const uint8_t *target);
uint8_t *asm_jcc(Assembler *code, FlagCondition condition, const uint8_t *target);
uint8_t *asm_call(Assembler *code, const uint8_t *target);

// These work on code that has been written. They are not atomic: where another thread may be
// running it, store the result of asm_displacement yourself.
int32_t asm_displacement(const Assembler *code, const uint8_t *site, const uint8_t *target);
void asm_set_target(const Assembler *code, uint8_t *site, const uint8_t *target);
uint8_t *asm_target(const uint8_t *site);
void asm_invert_jcc(uint8_t *site);

// Ends in a 1-byte displacement, and returns its address for asm_land_short_jump.
uint8_t *asm_jrcxz(Assembler *code);
// Makes the branch whose 1-byte displacement is at `site` lead to whatever is written next.
void asm_land_short_jump(const Assembler *code, uint8_t *site);

// Takes 1 from rcx, and branches unless that leaves 0. Its displacement has only 1 byte.
void asm_loop(Assembler *code, const uint8_t *target);

void asm_jmp_r(Assembler *code, Register target);
void asm_jmp_m(Assembler *code, MemoryOperand target);
void asm_call_r(Assembler *code, Register target);
void asm_ret(Assembler *code);

// ---- Data, and instructions that are copied from a program ----

// These three need only as much room as they take.
void asm_bytes(Assembler *code, const void *bytes, size_t size_bytes);
void asm_byte(Assembler *code, uint8_t byte);
// Leaves a gap for the caller to fill, and returns it.
void *asm_reserve(Assembler *code, size_t size_bytes);

// Writes only an operand's ModRM byte, SIB byte and displacement, after a copied opcode. The copied
// prefixes must supply the registers' fourth bits, the segment and the address size.
void asm_modrm(Assembler *code, unsigned reg_field, MemoryOperand memory);
// Writes `0f opcode /reg_field` with a new operand, for xsave and its kin. A QWORD sets REX.W.
void asm_0f_group(Assembler *code, OperandWidth width, uint8_t opcode, unsigned reg_field,
                  MemoryOperand memory);
