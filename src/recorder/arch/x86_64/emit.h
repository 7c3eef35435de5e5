// Encodes the few instructions that the translator adds. None changes the flags.
#pragma once

#include "recorder/arch/x86_64/context.h"

#include <string.h>

typedef struct {
    uint8_t *at;
} Emitter;

typedef struct {
    Register base, index; // either may be NO_REGISTER
    uint8_t scale;
    bool address32;
    int64_t displacement;
} Memory;

enum { OPCODE_STORE = 0x89, OPCODE_LOAD = 0x8b, OPCODE_LEA = 0x8d, OPCODE_JUMP = 0xe9 };

#define SLOT(field) ((uint32_t)offsetof(Context, field))
#define REGISTER_SLOT(reg) (SLOT(registers) + 8 * (uint32_t)(reg))

static inline bool fits_int32(int64_t value) {
    return value == (int32_t)value;
}

static inline Memory memory_at(Register base, int64_t displacement) {
    return (Memory){.base = base, .index = NO_REGISTER, .displacement = displacement};
}

static inline Memory memory_sum(Register base, Register index) {
    return (Memory){.base = base, .index = index, .scale = 1};
}

static inline void emit_bytes(Emitter *code, const void *bytes, size_t count) {
    memcpy(code->at, bytes, count);
    code->at += count;
}

#define EMIT(code, ...)                                                                            \
    emit_bytes(code, (const uint8_t[]){__VA_ARGS__}, sizeof((const uint8_t[]){__VA_ARGS__}))

static inline void emit_8(Emitter *code, unsigned value) {
    *code->at++ = (uint8_t)value;
}

static inline void emit_32(Emitter *code, uint64_t value) {
    emit_bytes(code, &value, 4);
}

static inline void emit_64(Emitter *code, uint64_t value) {
    emit_bytes(code, &value, 8);
}

static inline unsigned modrm(unsigned mode, unsigned reg, unsigned rm) {
    return mode << 6 | (reg & 7) << 3 | (rm & 7);
}

// A 64-bit `opcode` between a register and memory. The displacement fits in 32 bits.
void emit_memory(Emitter *code, unsigned opcode, Register reg, Memory memory);
// The same, with a field of the thread's Context as the memory.
void emit_slot(Emitter *code, unsigned opcode, Register reg, uint32_t offset);
void emit_move(Emitter *code, Register to, Register from);
void emit_constant(Emitter *code, Register to, uint64_t value);
// The 32-bit displacement that ends a branch. Returns where it is.
uint8_t *emit_displacement(Emitter *code, const uint8_t *target);
// Pads, so that `size_bytes` starting `skip_bytes` further on can be changed atomically.
void emit_patch_padding(Emitter *code, unsigned skip_bytes, unsigned size_bytes);

// Processors fetch code in aligned windows of this size, each seen whole.
enum { FETCH_WINDOW_BYTES = 32 };
