#include "recorder/arch/x86_64/emit.h"

enum { REX_W = 0x48, RM_SIB = 4, SIB_NO_INDEX = 4, SIB_NO_BASE = 5 };

static unsigned high_bit(Register reg) {
    return reg >> 3 & 1; // NO_REGISTER has none
}

void emit_memory(Emitter *code, unsigned opcode, Register reg, Memory memory) {
    if (memory.address32) emit_8(code, 0x67);
    emit_8(code, REX_W | high_bit(reg) << 2 | high_bit(memory.index) << 1 | high_bit(memory.base));
    emit_8(code, opcode);
    bool has_base = memory.base != NO_REGISTER, has_index = memory.index != NO_REGISTER;
    unsigned mode = 2;
    if (memory.displacement == (int8_t)memory.displacement) mode = 1;
    if (!has_base || (memory.displacement == 0 && (memory.base & 7) != RBP)) mode = 0;
    if (has_base && !has_index && (memory.base & 7) != RSP) {
        emit_8(code, modrm(mode, reg, memory.base));
    } else {
        emit_8(code, modrm(mode, reg, RM_SIB));
        emit_8(code, modrm(has_index ? (unsigned)__builtin_ctz(memory.scale) : 0,
                           has_index ? memory.index : SIB_NO_INDEX,
                           has_base ? memory.base : SIB_NO_BASE));
    }
    if (mode == 1) emit_8(code, (unsigned)memory.displacement);
    if (mode == 2 || !has_base) emit_32(code, (uint64_t)memory.displacement);
}

void emit_slot(Emitter *code, unsigned opcode, Register reg, uint32_t offset) {
    emit_8(code, 0x65);
    emit_memory(code, opcode, reg, memory_at(NO_REGISTER, offset));
}

void emit_move(Emitter *code, Register to, Register from) {
    emit_8(code, REX_W | high_bit(to) << 2 | high_bit(from));
    emit_8(code, OPCODE_LOAD);
    emit_8(code, modrm(3, to, from));
}

void emit_constant(Emitter *code, Register to, uint64_t value) {
    bool wide = value >> 32;
    if (wide || high_bit(to)) emit_8(code, (wide ? REX_W : 0x40) | high_bit(to));
    emit_8(code, 0xb8 | (to & 7));
    emit_bytes(code, &value, wide ? 8 : 4);
}

uint8_t *emit_displacement(Emitter *code, const uint8_t *target) {
    emit_32(code, (uint64_t)(target - (code->at + 4)));
    return code->at - 4;
}

void emit_patch_padding(Emitter *code, unsigned skip_bytes, unsigned size_bytes) {
    static const uint8_t nops[][4] = {{0x90}, {0x66, 0x90}, {0x0f, 0x1f, 0}, {0x0f, 0x1f, 0x40, 0}};
    size_t room = FETCH_WINDOW_BYTES - ((uintptr_t)code->at + skip_bytes) % FETCH_WINDOW_BYTES;
    if (room < size_bytes) emit_bytes(code, nops[room - 1], room);
}
