#include "recorder/arch/x86_64/builder.h"

void builder_mark(Builder *builder) {
    Fragment *fragment = &builder->fragment;
    Mark *marks = builder->space->marks;
    builder->state.offset = (uint16_t)(builder->code.at - fragment->start);
    if (fragment->mark_count && marks[fragment->mark_count - 1].offset == builder->state.offset)
        fragment->mark_count--;
    marks[fragment->mark_count++] = builder->state;
}

void builder_set_flags(Builder *builder, unsigned set, unsigned clear) {
    builder->state.flags = (uint8_t)((builder->state.flags & ~clear) | set);
    builder_mark(builder);
}

void builder_spill(Builder *builder, Register reg) {
    emit_slot(&builder->code, OPCODE_STORE, reg, SLOT(spill));
    builder->state.borrowed = reg & 31;
    builder_set_flags(builder, 0, STATE_BORROWED_IN_R10);
}

void builder_need_cursor(Builder *builder) {
    if (!(builder->state.flags & STATE_CURSOR_IN_SLOT)) return;
    emit_slot(&builder->code, OPCODE_LOAD, R11, SLOT(cursor));
    builder->r11_is_programs = false;
    builder_set_flags(builder, 0, STATE_CURSOR_IN_SLOT);
}

// The cursor does not move within a block, so it is saved at most once.
static void free_r11(Builder *builder) {
    if (builder->state.flags & STATE_CURSOR_IN_SLOT) return;
    if (!builder->cursor_slot_is_current)
        emit_slot(&builder->code, OPCODE_STORE, R11, SLOT(cursor));
    builder->cursor_slot_is_current = true;
    builder_set_flags(builder, STATE_CURSOR_IN_SLOT, 0);
}

void builder_need_registers(Builder *builder, unsigned used, unsigned needed) {
    if (register_in(needed, R10) && !builder->r10_is_programs) {
        emit_slot(&builder->code, OPCODE_LOAD, R10, REGISTER_SLOT(R10));
        builder->r10_is_programs = true;
    }
    if (register_in(used, R11)) free_r11(builder);
    if (register_in(needed, R11) && !builder->r11_is_programs) {
        emit_slot(&builder->code, OPCODE_LOAD, R11, REGISTER_SLOT(R11));
        builder->r11_is_programs = true;
    }
}

Register builder_read_register(Builder *builder, Register reg) {
    if (reg == R10) builder_need_registers(builder, 1 << R10, 1 << R10);
    if (reg != R11) return reg;
    if (builder->r11_is_programs)
        emit_move(&builder->code, R10, R11);
    else
        emit_slot(&builder->code, OPCODE_LOAD, R10, REGISTER_SLOT(R11));
    builder->r10_is_programs = false;
    return R10;
}

static void compute_offset(Builder *builder, Memory memory) {
    unsigned registers = 1U << memory.base | 1U << memory.index;
    if (registers == 1U << NO_REGISTER) {
        emit_constant(&builder->code, R10, (uint64_t)memory.displacement);
        return;
    }
    if (register_in(registers, R11) && !register_in(registers, R10) && !builder->r11_is_programs) {
        Register stand_in = builder_read_register(builder, R11);
        if (memory.base == R11) memory.base = stand_in;
        if (memory.index == R11) memory.index = stand_in;
    } else {
        builder_need_registers(builder, registers, registers);
    }
    emit_memory(&builder->code, OPCODE_LEA, R10, memory);
}

void builder_compute_address(Builder *builder, Address address) {
    compute_offset(builder, address.memory);
    builder->r10_is_programs = false;
    if (address.segment == SEGMENT_NONE) return;
    free_r11(builder);
    builder->r11_is_programs = false;
    emit_slot(&builder->code, OPCODE_LOAD, R11, segment_slot(address.segment));
    emit_memory(&builder->code, OPCODE_LEA, R10, memory_sum(R10, R11));
}
