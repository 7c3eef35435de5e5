#include "recorder/arch/x86_64/branches.h"

#include "recorder/arch/x86_64/link.h"
#include "recorder/core/fixed_targets.h"
#include "recorder/core/thread.h"

enum { SITE_BYTES = sizeof(int32_t) }; // a direct branch ends in its displacement

static void enter_phase(Builder *builder, BlockPhase phase) {
    builder->state.phase = phase;
    builder_add_point(builder);
}

// Where a branch of this size leads, if it is emitted next: to its target's translation, or else to
// a new stub.
static const uint8_t *destination(Builder *builder, Exit exit, unsigned branch_bytes) {
    const Fragment *own = &builder->fragment;
    const uint8_t *entry = NULL;
    if (exit.kind == EXIT_LINK && recorder_uses(OPTIMISATION_LINKING))
        entry = exit.pc == own->pc ? own->entry : builder->find_block(exit.pc);
    const uint8_t *site = builder->code.at + branch_bytes - SITE_BYTES;
    return entry ? entry : link_emit_stub(builder->space, exit, site);
}

static void emit_exit(Builder *builder, Exit exit) {
    enter_phase(builder, PHASE_LINK);
    builder->space->tail.start = builder->code.at;
    link_pad_for_patch(&builder->code, ASM_JMP_BYTES - SITE_BYTES, SITE_BYTES);
    builder->space->tail.jump = asm_jmp(&builder->code, destination(builder, exit, ASM_JMP_BYTES));
}

static void emit_link(Builder *builder, GuestAddress target) {
    emit_exit(builder, (Exit){.pc = target, .kind = EXIT_LINK});
}

void branches_emit_run_on(Builder *builder, GuestAddress next) {
    builder_need_cursor(builder);
    emit_link(builder, next);
}

static Exit exit_if_taken(const Instruction *jump) {
    return (Exit){.pc = jump->target, .kind = jump->repeats_wait ? EXIT_WAIT : EXIT_LINK};
}

static void emit_conditional(Builder *builder, const Instruction *instruction) {
    FlagCondition condition = instruction->decoded.opcode & 15;
    Exit taken = exit_if_taken(instruction);
    link_pad_for_patch(&builder->code, ASM_JCC_BYTES - SITE_BYTES, SITE_BYTES);
    builder->space->tail.conditional =
        asm_jcc(&builder->code, condition, destination(builder, taken, ASM_JCC_BYTES));
    emit_link(builder, instruction_end(instruction));
}

// The instruction reaches only 127 bytes, so it is copied to choose between two jumps.
static void emit_loop(Builder *builder, const Instruction *instruction) {
    asm_bytes(&builder->code, instruction->bytes, instruction->decoded.length);
    uint8_t *if_taken = builder->code.at - 1;
    emit_link(builder, instruction_end(instruction));
    asm_land_short_jump(&builder->code, if_taken);
    emit_link(builder, instruction->target);
}

static void emit_push_return_address(Assembler *code, const Instruction *instruction,
                                     Register scratch) {
    GuestAddress address = instruction_end(instruction);
    if (address <= INT32_MAX) {
        asm_push_i(code, (int32_t)address);
        return;
    }
    asm_mov_ri(code, QWORD, scratch, address);
    asm_push_r(code, scratch);
}

// Leaves an indirect branch's target in r10.
static void load_target(Builder *builder, const Instruction *instruction) {
    if (!instruction->has_operand_address) {
        Register reg =
            builder_read_register(builder, general_register(instruction->operands[0].reg.value));
        if (reg != R10) asm_mov_rr(&builder->code, QWORD, R10, reg);
        return;
    }
    OperandAddress address = instruction->operand_address;
    if (address.segment != SEGMENT_NONE || !fits_int32(address.memory.displacement) ||
        instruction->used & (1 << R10 | 1 << R11)) {
        builder_compute_address(builder, address);
        address.memory = memory_at(R10, 0);
    }
    asm_mov_rm(&builder->code, QWORD, R10, address.memory);
}

static bool find_fixed_target(const Builder *builder, const Instruction *instruction,
                              GuestAddress *target) {
    if (!instruction->has_operand_address) return false;
    const OperandAddress *slot = &instruction->operand_address;
    return slot->segment == SEGMENT_NONE && slot->memory.base == NO_REGISTER &&
           slot->memory.index == NO_REGISTER &&
           fixed_targets_read(builder->guest, instruction->pc,
                              (GuestAddress)slot->memory.displacement, target);
}

static void emit_indirect(Builder *builder, const Instruction *instruction) {
    Assembler *code = &builder->code;
    GuestAddress target;
    if (find_fixed_target(builder, instruction, &target)) {
        if (instruction->operation == OP_INDIRECT_CALL)
            emit_push_return_address(code, instruction, R10);
        emit_link(builder, target);
        return;
    }
    bool returns = instruction->operation == OP_RETURN;
    if (!returns) load_target(builder, instruction);
    builder_need_cursor(builder);
    builder_spill(builder, RCX);
    if (instruction->operation == OP_INDIRECT_CALL)
        emit_push_return_address(code, instruction, RCX);
    if (returns && instruction->decoded.raw.imm[0].size) {
        int64_t popped_bytes = 8 + instruction->decoded.raw.imm[0].value.s;
        asm_mov_rm(code, QWORD, R10, memory_at(RSP, 0));
        asm_lea(code, QWORD, RSP, memory_at(RSP, popped_bytes));
    } else if (returns) {
        asm_pop_r(code, R10);
    }
    enter_phase(builder, PHASE_LOOKUP);
    link_emit_lookup(builder->space, code);
}

// Whether the branch stores the count of instructions where the host can see it. Every loop has a
// backward or an indirect jump, so the count of a thread that is killed is recent.
static bool publishes_count(const Instruction *instruction) {
    if (recorder.settings.record_blocks || recorder.settings.switches_modes) return false;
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

void branches_emit(Builder *builder, const Instruction *instruction) {
    builder->facts.block.branch = branch_kind(instruction->operation);
    builder_need_cursor(builder);
    if (publishes_count(instruction))
        asm_mov_mr(&builder->code, QWORD,
                   memory_in_gs(THREAD_CONTROL_OFFSET + offsetof(SlotControl, instructions)), R11);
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
        asm_mov_ri(&builder->code, QWORD, RAX, 0);
        emit_link(builder, instruction->target);
        break;
    case OP_JUMP:
        emit_exit(builder, exit_if_taken(instruction));
        break;
    case OP_EMULATED:
        emit_exit(builder, instruction->exit);
        break;
    default:
        emit_indirect(builder, instruction);
    }
}
