// The ends of blocks. The program's stack only ever holds the program's own return addresses, and
// nothing of the program's state changes before the last access that can fault.
#include "recorder/arch/x86_64/builder.h"
#include "recorder/arch/x86_64/link.h"
#include "recorder/core/code_cache.h"
#include "recorder/core/recorder.h"
#include "recorder/core/thread.h"

static void enter_place(Builder *builder, Place place) {
    builder->state.place = place & 7;
    builder_mark(builder);
}

// The displacement of a branch whose opcode has just been emitted.
static uint8_t *emit_destination(Builder *builder, Exit exit) {
    const uint8_t *target = NULL;
    if (exit.kind == EXIT_LINK && recorder_uses(OPTIMISATION_LINKING))
        target = exit.pc == builder->fragment.pc ? builder->fragment.entry : cache_find(exit.pc);
    if (!target) target = link_stub(builder->space, exit, builder->code.at);
    return emit_displacement(&builder->code, target);
}

static void emit_exit(Builder *builder, Exit exit) {
    enter_place(builder, PLACE_LINK);
    builder->space->tail.start = builder->code.at;
    emit_patch_padding(&builder->code, 1, 4);
    emit_8(&builder->code, OPCODE_JUMP);
    builder->space->tail.jump = emit_destination(builder, exit);
}

static void emit_link(Builder *builder, GuestAddress target) {
    emit_exit(builder, (Exit){.pc = target, .kind = EXIT_LINK});
}

void branch_fall_through(Builder *builder, GuestAddress next) {
    builder_need_cursor(builder);
    emit_link(builder, next);
}

static void emit_conditional(Builder *builder, const Instruction *instruction) {
    emit_patch_padding(&builder->code, 2, 4);
    EMIT(&builder->code, 0x0f, 0x80 | (instruction->decoded.opcode & 15));
    builder->space->tail.conditional =
        emit_destination(builder, (Exit){.pc = instruction->target, .kind = EXIT_LINK});
    emit_link(builder, instruction_end(instruction));
}

static void emit_loop(Builder *builder, const Instruction *instruction) {
    emit_bytes(&builder->code, instruction->bytes, instruction->decoded.length);
    uint8_t *after = builder->code.at;
    emit_link(builder, instruction_end(instruction));
    after[-1] = (uint8_t)(builder->code.at - after);
    emit_link(builder, instruction->target);
}

static void emit_push_return_address(Emitter *code, const Instruction *instruction,
                                     Register scratch) {
    GuestAddress address = instruction_end(instruction);
    if (address <= INT32_MAX) {
        emit_8(code, 0x68);
        emit_32(code, address);
        return;
    }
    emit_constant(code, scratch, address);
    if (scratch >= R8) emit_8(code, 0x41);
    emit_8(code, 0x50 | (scratch & 7));
}

static void load_target(Builder *builder, const Instruction *instruction) {
    if (!instruction->has_operand_address) {
        Register reg =
            builder_read_register(builder, general_register(instruction->operands[0].reg.value));
        if (reg != R10) emit_move(&builder->code, R10, reg);
        return;
    }
    Address address = instruction->operand_address;
    if (address.segment != SEGMENT_NONE || !fits_int32(address.memory.displacement) ||
        instruction->used & (1 << R10 | 1 << R11)) {
        builder_compute_address(builder, address);
        address.memory = memory_at(R10, 0);
    }
    emit_memory(&builder->code, OPCODE_LOAD, R10, address.memory);
}

static void emit_indirect(Builder *builder, const Instruction *instruction) {
    Emitter *code = &builder->code;
    bool returns = instruction->operation == OP_RETURN;
    if (!returns) load_target(builder, instruction);
    builder_need_cursor(builder);
    builder_spill(builder, RCX);
    if (instruction->operation == OP_INDIRECT_CALL)
        emit_push_return_address(code, instruction, RCX);
    if (returns && instruction->decoded.raw.imm[0].size) {
        int64_t popped_bytes = 8 + instruction->decoded.raw.imm[0].value.s;
        emit_memory(code, OPCODE_LOAD, R10, memory_at(RSP, 0));
        emit_memory(code, OPCODE_LEA, RSP, memory_at(RSP, popped_bytes));
    } else if (returns) {
        EMIT(code, 0x41, 0x5a); // pop r10
    }
    enter_place(builder, PLACE_LOOKUP);
    lookup_emit_jump(builder->space, code);
}

// Every loop passes one of these, so the count of a thread that is killed is recent.
static bool publishes_count(const Instruction *instruction) {
    if (recorder.settings.record_blocks) return false;
    if (instruction->operation == OP_INDIRECT_JUMP) return true;
    return instruction->decoded.raw.imm[0].is_relative && instruction->target <= instruction->pc;
}

static BranchKind branch_kind(Operation operation) {
    static const BranchKind kinds[OP_UNSUPPORTED] = {
        [OP_JUMP] = BRANCH_JUMP,
        [OP_XBEGIN] = BRANCH_JUMP,
        [OP_CONDITIONAL] = BRANCH_CONDITIONAL,
        [OP_LOOP] = BRANCH_CONDITIONAL,
        [OP_CALL] = BRANCH_CALL,
        [OP_INDIRECT_JUMP] = BRANCH_INDIRECT_JUMP,
        [OP_INDIRECT_CALL] = BRANCH_INDIRECT_CALL,
        [OP_RETURN] = BRANCH_RETURN,
    };
    return kinds[operation];
}

void branch_translate(Builder *builder, const Instruction *instruction) {
    builder->facts.block.branch = branch_kind(instruction->operation);
    builder_need_cursor(builder);
    if (publishes_count(instruction))
        emit_slot(&builder->code, OPCODE_STORE, R11,
                  THREAD_CONTROL_OFFSET + offsetof(SlotControl, instructions));
    switch (instruction->operation) {
    case OP_CONDITIONAL:
        emit_conditional(builder, instruction);
        break;
    case OP_LOOP:
        emit_loop(builder, instruction);
        break;
    case OP_CALL:
        emit_push_return_address(&builder->code, instruction, R10);
        emit_link(builder, instruction->target);
        break;
    case OP_XBEGIN: // a transaction may always abort, with no reason given
        emit_constant(&builder->code, RAX, 0);
        emit_link(builder, instruction->target);
        break;
    case OP_JUMP:
        emit_link(builder, instruction->target);
        break;
    case OP_EMULATED:
        emit_exit(builder, instruction->exit);
        break;
    default:
        emit_indirect(builder, instruction);
    }
}
