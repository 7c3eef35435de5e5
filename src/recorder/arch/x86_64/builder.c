#include "recorder/arch/x86_64/builder.h"

#include "recorder/arch/x86_64/link.h"
#include "recorder/core/assert.h"

#include <string.h>

// Field by field, since the arrays that need no clearing are most of a Builder.
void builder_start(Builder *builder, CodeSpace *space, BlockFinder *find_block,
                   const GuestCode *guest, const Instruction *instructions, unsigned count) {
    builder->space = space;
    builder->find_block = find_block;
    builder->guest = guest;
    builder->code = link_assembler(&space->code);
    builder->fragment = (Fragment){
        .start = builder->code.at,
        .pc = instructions[0].pc,
        .points = space->next_point,
        .size_bytes = (uint8_t)(instruction_end(&instructions[count - 1]) - instructions[0].pc),
        .instruction_count = (uint8_t)count,
        .record_words = 1,
        .details.string_registers = {NO_REGISTER, NO_REGISTER},
    };
    builder->state = (BuilderState){.phase = PHASE_BODY, .borrowed = NO_REGISTER};
    builder->facts.block = (BlockDefinition){0};
    builder->r10_holds = builder->r11_serves = NO_REGISTER;
    builder->r11_is_programs = builder->cursor_is_saved = false;
    builder->block_uses_r10 = false;
    for (unsigned i = 0; i < count; i++)
        builder->block_uses_r10 |= register_in(instructions[i].used, R10);
    memset(builder->known, 0, sizeof builder->known);
    memset(builder->known_segment, 0, sizeof builder->known_segment);
    builder->record_displacement_count = builder->inline_data_count = 0;
    space->tail = (BranchTail){0};
    builder_add_point(builder);
    link_pad_for_patch(&builder->code, 0, ASM_JMP_BYTES); // for arch_divert_entry()
    builder->fragment.entry = builder->code.at;
}

void builder_finish(Builder *builder) {
    builder->space->code.next = builder->code.at;
    builder->space->next_point += builder->fragment.point_count;
}

void builder_add_point(Builder *builder) {
    Fragment *fragment = &builder->fragment;
    const BuilderState *state = &builder->state;
    RecoveryPoint *next = builder->space->next_point + fragment->point_count;
    ptrdiff_t offset = builder->code.at - fragment->start;
    if (fragment->point_count) {
        const RecoveryPoint *last = next - 1;
        recorder_assert(last->offset <= offset && last->completed <= state->completed);
        if (last->offset == offset) next--; // no thread can ever be in that state
    }
    recorder_assert(offset <= UINT16_MAX && next < builder->space->points_end);
    *next = (RecoveryPoint){
        .offset = (uint16_t)offset,
        .completed = (uint8_t)state->completed,
        .completed_bytes = (uint8_t)state->completed_bytes,
        .flags = (uint8_t)state->flags,
        .phase = state->phase & 7,
        .borrowed = state->borrowed & 31,
    };
    fragment->point_count = (uint16_t)(next + 1 - fragment->points);
}

void builder_set_flags(Builder *builder, unsigned set, unsigned clear) {
    builder->state.flags = (builder->state.flags & ~clear) | set;
    builder_add_point(builder);
}

static void note_borrowed(Builder *builder, Register reg) {
    recorder_assert(builder->state.borrowed == NO_REGISTER);
    builder->state.borrowed = reg;
}

void builder_spill(Builder *builder, Register reg) {
    asm_mov_mr(&builder->code, QWORD, CONTEXT_FIELD(spill), reg);
    note_borrowed(builder, reg);
    builder_set_flags(builder, 0, STATE_BORROWED_IN_R10);
}

void builder_borrow_into_r10(Builder *builder, Register reg) {
    asm_mov_rr(&builder->code, QWORD, R10, reg);
    builder->r10_holds = NO_REGISTER;
    note_borrowed(builder, reg);
    builder_set_flags(builder, STATE_BORROWED_IN_R10, 0);
}

void builder_return_borrowed(Builder *builder) {
    BuilderState *state = &builder->state;
    if (state->borrowed == NO_REGISTER) return;
    if (state->flags & STATE_BORROWED_IN_R10)
        asm_mov_rr(&builder->code, QWORD, state->borrowed, R10);
    else
        asm_mov_rm(&builder->code, QWORD, state->borrowed, CONTEXT_FIELD(spill));
    state->borrowed = NO_REGISTER;
    builder_add_point(builder);
}

void builder_save_flags(Builder *builder) {
    recorder_assert(builder->state.borrowed == RAX);
    asm_lahf(&builder->code);
    asm_setcc(&builder->code, IF_OVERFLOW, RAX);
    builder_set_flags(builder, STATE_FLAGS_IN_AX, 0);
}

void builder_restore_flags_in_stub(Assembler *stub) {
    asm_cmp_ri(stub, BYTE, RAX, -INT8_MAX); // overflows if al is 1, and not if it is 0
    asm_sahf(stub);
}

void builder_restore_flags(Builder *builder) {
    builder_restore_flags_in_stub(&builder->code);
    builder_set_flags(builder, 0, STATE_FLAGS_IN_AX);
}

void builder_take_scratch(Builder *builder) {
    builder->r10_holds = builder->r11_serves = NO_REGISTER;
    builder->r11_is_programs = false;
}

void builder_need_cursor(Builder *builder) {
    if (!(builder->state.flags & STATE_CURSOR_IN_CONTEXT)) return;
    asm_mov_rm(&builder->code, QWORD, R11, CONTEXT_FIELD(cursor));
    builder->r11_is_programs = false;
    builder->r11_serves = NO_REGISTER;
    builder_set_flags(builder, 0, STATE_CURSOR_IN_CONTEXT);
}

// The cursor does not move after a block's prologue, so it is saved at most once.
static void free_r11(Builder *builder) {
    builder->r11_serves = NO_REGISTER;
    if (builder->state.flags & STATE_CURSOR_IN_CONTEXT) return;
    if (!builder->cursor_is_saved) asm_mov_mr(&builder->code, QWORD, CONTEXT_FIELD(cursor), R11);
    builder->cursor_is_saved = true;
    builder_set_flags(builder, STATE_CURSOR_IN_CONTEXT, 0);
}

void builder_need_registers(Builder *builder, unsigned used, unsigned needed) {
    if (register_in(needed, R10) && builder->r10_holds != R10) {
        asm_mov_rm(&builder->code, QWORD, R10, context_register(R10));
        builder->r10_holds = R10;
    }
    if (register_in(used, R11)) free_r11(builder);
    if (register_in(needed, R11) && !builder->r11_is_programs) {
        asm_mov_rm(&builder->code, QWORD, R11, context_register(R11));
        builder->r11_is_programs = true;
    }
}

Register builder_read_register(Builder *builder, Register reg) {
    if (reg == R10) builder_need_registers(builder, 1 << R10, 1 << R10);
    if (reg != R11) return reg;
    if (builder->r10_holds == R11) return R10;
    if (builder->r11_is_programs)
        asm_mov_rr(&builder->code, QWORD, R10, R11);
    else
        asm_mov_rm(&builder->code, QWORD, R10, context_register(R11));
    builder->r10_holds = R11;
    return R10;
}

// Leaves the address within its segment in r10.
static void compute_offset(Builder *builder, MemoryOperand memory) {
    unsigned registers = 1U << memory.base | 1U << memory.index;
    if (registers == 1U << NO_REGISTER) {
        asm_mov_ri(&builder->code, QWORD, R10, (uint64_t)memory.displacement);
        return;
    }
    if (register_in(registers, R11) && !register_in(registers, R10) && !builder->r11_is_programs) {
        // The program's r11 is read into r10, so that the cursor can stay where it is.
        Register substitute = builder_read_register(builder, R11);
        if (memory.base == R11) memory.base = substitute;
        if (memory.index == R11) memory.index = substitute;
    } else {
        builder_need_registers(builder, registers, registers);
    }
    // The address of a pop has had the operand's size added, which may leave it too large to
    // encode.
    if (memory.displacement > INT32_MAX) {
        int64_t excess = memory.displacement - INT32_MAX;
        memory.displacement = INT32_MAX;
        asm_lea(&builder->code, QWORD, R10, memory);
        memory = (MemoryOperand){R10, NO_REGISTER, .address32 = memory.address32,
                                 .displacement = excess};
    }
    asm_lea(&builder->code, QWORD, R10, memory);
}

void builder_compute_address(Builder *builder, OperandAddress address) {
    compute_offset(builder, address.memory);
    builder->r10_holds = NO_REGISTER;
    if (address.segment == SEGMENT_NONE) return;
    free_r11(builder);
    builder->r11_is_programs = false;
    asm_mov_rm(&builder->code, QWORD, R11, context_segment_base(address.segment));
    asm_lea(&builder->code, QWORD, R10, memory_indexed(R10, R11, 1, 0));
}

void builder_note_data(Builder *builder, const uint8_t *start) {
    recorder_assert(builder->inline_data_count < BLOCK_MAX_INLINE_DATA);
    builder->inline_data[builder->inline_data_count++] = (InlineData){start, builder->code.at};
}
