#include "recorder/tools/definedness/x86_64/shadow_code.h"

#include "recorder/arch/x86_64/link.h"
#include "recorder/tools/definedness/shadow_memory.h"

// Leaves in r11 how far the shadow is from the address in the register, by a part of the UnitTable.
static void emit_distance(Assembler *code, Register address, const uint64_t *distances) {
    asm_rorx(code, QWORD, R11, address, UNIT_SHIFT);
    asm_movzx_rr(code, BYTE, R11, R11);
    asm_mov_rm(code, QWORD, R11,
               memory_indexed(NO_REGISTER, R11, sizeof *distances, (intptr_t)distances));
}

static bool is_near_base(OperandAddress address) {
    const MemoryOperand *memory = &address.memory;
    return address.segment == SEGMENT_NONE && !memory->address32 && memory->index == NO_REGISTER &&
           memory->base != R10 && memory->base != R11 && memory->displacement < UNIT_MARGIN_BYTES &&
           memory->displacement > -UNIT_MARGIN_BYTES;
}

// Returns the operand for the address's shadow. Accesses near one register share its distance.
static MemoryOperand emit_shadow_address(Builder *builder, OperandAddress address) {
    const MemoryOperand memory = address.memory;
    if (address.segment == SEGMENT_NONE && memory.base == NO_REGISTER &&
        memory.index == NO_REGISTER) {
        builder_take_scratch(builder);
        asm_mov_ri(&builder->code, QWORD, R11,
                   (uint64_t)memory_blind_shadow((GuestAddress)memory.displacement));
        return memory_at(R11, 0);
    }
    if (!is_near_base(address)) {
        builder_compute_address(builder, address);
        builder_take_scratch(builder);
        emit_distance(&builder->code, R10, UNIT_TABLE->distances);
        return memory_indexed(R10, R11, 1, 0);
    }
    if (builder->r11_serves != memory.base) {
        builder->r11_is_programs = false;
        builder->r11_serves = memory.base;
        emit_distance(&builder->code, memory.base, UNIT_TABLE->distances);
    }
    return memory_indexed(memory.base, R11, 1, memory.displacement);
}

static MemoryOperand without_r10(Builder *builder, MemoryOperand shadow) {
    builder->r10_holds = NO_REGISTER;
    if (shadow.base != R10) return shadow;
    asm_lea(&builder->code, QWORD, R11, shadow);
    return memory_at(R11, 0);
}

// Frees r10, and returns an operand that still works when `borrowed` has moved there.
static MemoryOperand borrow_beside(Builder *builder, Register borrowed, MemoryOperand shadow) {
    shadow = without_r10(builder, shadow);
    builder_borrow_into_r10(builder, borrowed);
    if (shadow.base == borrowed) shadow.base = R10;
    return shadow;
}

// A stub that undoes a borrowing, and goes on to the target.
static const uint8_t *emit_undoing_stub(Builder *builder, const uint8_t *target) {
    Assembler code = link_assembler(&builder->space->stubs);
    const uint8_t *stub = code.at;
    if (builder->state.flags & STATE_FLAGS_IN_AX) builder_restore_flags_in_stub(&code);
    asm_mov_rr(&code, QWORD, builder->state.borrowed, R10);
    asm_jmp(&code, target);
    asm_align(&code, LINK_STUB_ALIGNMENT_BYTES);
    builder->space->stubs.next = code.at;
    return stub;
}

void put_flags_aside(Builder *builder) {
    builder_borrow_into_r10(builder, RAX);
    builder_save_flags(builder);
}

void put_flags_back(Builder *builder) {
    builder_restore_flags(builder);
    builder_return_borrowed(builder);
}

MemoryOperand registers_field(size_t offset) {
    return memory_in_gs(
        (uint32_t)(offsetof(Thread, tool_state) + definedness_self->thread_state_offset + offset));
}

MemoryOperand tainted_half(unsigned half) {
    return registers_field(offsetof(ShadowRegisters, tainted) + sizeof(uint32_t) * half);
}

void emit_test_registers(Builder *builder, RegisterSet registers, bool flags_are_live,
                         const uint8_t *target) {
    if (!registers) return;
    if (flags_are_live) {
        put_flags_aside(builder);
        target = emit_undoing_stub(builder, target);
    }
    for (unsigned half = 0; half < 2; half++, registers >>= 32) {
        if (!(uint32_t)registers) continue;
        asm_test_mi(&builder->code, DWORD, tainted_half(half), (uint32_t)registers);
        asm_jcc(&builder->code, IF_NOT_ZERO, target);
    }
    if (flags_are_live) put_flags_back(builder);
}

void emit_define_registers(Builder *builder, RegisterSet registers, bool flags_are_live) {
    if (!registers) return;
    if (flags_are_live) put_flags_aside(builder);
    for (unsigned half = 0; half < 2; half++, registers >>= 32)
        if ((uint32_t)registers)
            asm_and_mi(&builder->code, DWORD, tainted_half(half), ~(uint32_t)registers);
    if (flags_are_live) put_flags_back(builder);
}

OperandWidth widest_within(unsigned size_bytes) {
    return size_bytes >= QWORD   ? QWORD
           : size_bytes >= DWORD ? DWORD
           : size_bytes >= WORD  ? WORD
                                 : BYTE;
}

// jrcxz is the one test that leaves the flags alone, and it is cheaper than saving them.
static void emit_test_in_rcx(Builder *builder, MemoryOperand shadow, OperandWidth width,
                             const uint8_t *target) {
    Assembler *code = &builder->code;
    shadow = borrow_beside(builder, RCX, shadow);
    if (width >= DWORD)
        asm_mov_rm(code, width, RCX, shadow);
    else
        asm_movzx_rm(code, width, RCX, shadow);
    uint8_t *if_defined = asm_jrcxz(code);
    asm_jmp(code, emit_undoing_stub(builder, target));
    asm_land_short_jump(code, if_defined);
    builder_return_borrowed(builder);
}

void emit_test_memory(Builder *builder, OperandAddress address, unsigned size_bytes,
                      bool flags_are_live, const uint8_t *target) {
    MemoryOperand shadow = emit_shadow_address(builder, address);
    if (flags_are_live && widest_within(size_bytes) == size_bytes)
        return emit_test_in_rcx(builder, shadow, widest_within(size_bytes), target);
    if (flags_are_live) {
        shadow = borrow_beside(builder, RAX, shadow);
        builder_save_flags(builder);
        target = emit_undoing_stub(builder, target);
    }
    for (OperandWidth width; size_bytes; size_bytes -= width, shadow.displacement += width) {
        width = widest_within(size_bytes);
        asm_cmp_mi(&builder->code, width, shadow, 0);
        asm_jcc(&builder->code, IF_NOT_EQUAL, target);
    }
    if (flags_are_live) put_flags_back(builder);
}

void emit_define_memory(Builder *builder, OperandAddress address, unsigned size_bytes) {
    MemoryOperand shadow = emit_shadow_address(builder, address);
    for (OperandWidth width; size_bytes; size_bytes -= width, shadow.displacement += width) {
        width = widest_within(size_bytes);
        asm_mov_mi(&builder->code, width, shadow, 0);
    }
}

// With its address in the middle of the range, each store needs only one byte of displacement.
void emit_undefine_memory(Builder *builder, OperandAddress address, unsigned size_bytes) {
    Assembler *code = &builder->code;
    MemoryOperand shadow = emit_shadow_address(builder, address);
    recorder_assert(shadow.base != R10);
    builder->r10_holds = NO_REGISTER;
    if (size_bytes >= 4 * QWORD && shadow.displacement < INT8_MIN) {
        shadow.displacement -= INT8_MIN;
        asm_lea(code, QWORD, R11, shadow);
        builder_take_scratch(builder);
        shadow = memory_at(R11, INT8_MIN);
    }
    asm_mov_ri(code, QWORD, R10, UINT64_MAX);
    for (unsigned done = 0; done < size_bytes; done += QWORD, shadow.displacement += QWORD)
        asm_mov_mr(code, QWORD, shadow, R10);
}

MemoryOperand emit_shadow_to_read(Builder *builder, OperandAddress address) {
    builder_compute_address(builder, address);
    builder_take_scratch(builder);
    emit_distance(&builder->code, R10, UNIT_TABLE->distances_to_read);
    return without_r10(builder, memory_indexed(R10, R11, 1, 0));
}

MemoryOperand emit_shadow_to_write(Builder *builder, OperandAddress address) {
    return without_r10(builder, emit_shadow_address(builder, address));
}
