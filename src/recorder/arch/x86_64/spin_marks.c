#include "recorder/arch/x86_64/spin_marks.h"

#include "recorder/arch/x86_64/hook_site.h"
#include "recorder/arch/x86_64/store_check.h"
#include "recorder/arch/x86_64/wait_loops.h"
#include "recorder/core/active_tools.h"
#include "recorder/core/spin_sites.h"
#include "recorder/core/sync_points.h"

#define SPIN_FIELD(field) memory_in_gs(offsetof(Thread, spin.field))

void spin_marks_classify(Instruction *instruction) {
    instruction->repeats_wait = instruction->repeats_work = false;
    if (!sync_points_are_on() || (tool_needs.leaves_wait_loops && !tools_clock_keeper())) return;
    if (instruction->operation == OP_JUMP || instruction->operation == OP_CONDITIONAL) {
        const LoopKind kind = wait_loops_kind(instruction);
        instruction->repeats_wait = kind == LOOP_ONLY_REREADS;
        instruction->repeats_work = kind == LOOP_WORKS_BETWEEN_WAITS;
    } else if (instruction->decoded.mnemonic == ZYDIS_MNEMONIC_PAUSE &&
               !wait_loops_pause_is_amid_work(instruction)) {
        instruction->operation = OP_EMULATED;
        instruction->exit = (Exit){.pc = instruction_end(instruction), .kind = EXIT_WAIT};
    }
}

// The instruction's store, unless it has none that another thread could be meant to see.
static const Access *visible_store(const Instruction *instruction) {
    for (unsigned i = 0; i < instruction->access_count; i++) {
        const Access *access = &instruction->accesses[i];
        if (access->definition.kind == ACCESS_LOAD || instruction_is_fence(instruction)) continue;
        const MemoryOperand memory = access->address.memory;
        const bool is_in_frame =
            memory.index == NO_REGISTER && access->address.segment == SEGMENT_NONE &&
            (memory.base == RSP || (memory.base == RBP && memory.displacement < 0));
        if (!is_in_frame || instruction_is_atomic(instruction)) return access;
    }
    return NULL;
}

static bool is_checked_store(const Instruction *instruction) {
    return visible_store(instruction) &&
           (spin_sites_find(instruction->pc).flags & SITE_CHECKED_STORE);
}

// A signal can take the thread out of the cache at the check, which must not leave half a record.
bool spin_marks_start_block(const Instruction *instruction) {
    return sync_points_are_on() && is_checked_store(instruction);
}

static void describe_value(StoreCheck *check, const ZydisDecodedOperand *source) {
    const ZydisRegister reg = source->reg.value;
    if (source->type == ZYDIS_OPERAND_TYPE_IMMEDIATE) {
        check->is_value_known = true;
        check->constant = source->imm.value.u;
    } else if (source->type == ZYDIS_OPERAND_TYPE_REGISTER &&
               (reg < ZYDIS_REGISTER_AH || reg > ZYDIS_REGISTER_BH)) {
        check->source = general_register(reg);
        check->is_value_known = check->source != NO_REGISTER;
    }
}

static StoreCheck describe_store(const Instruction *instruction, const Access *store) {
    const ZydisDecodedOperand *first = &instruction->operands[0], *second = first + 1;
    StoreCheck check = {
        .address = store->address,
        .size_bytes = store->definition.size_bytes,
        .source = NO_REGISTER,
        .may_be_local =
            !instruction_is_atomic(instruction) && store->address.memory.index == NO_REGISTER,
    };
    switch (instruction->decoded.mnemonic) {
    case ZYDIS_MNEMONIC_MOV:
    case ZYDIS_MNEMONIC_XCHG:
        check.effect = STORE_REPLACES;
        break;
    case ZYDIS_MNEMONIC_CMPXCHG:
        check.effect = STORE_REPLACES_IF_EXPECTED;
        break;
    case ZYDIS_MNEMONIC_OR:
        check.effect = STORE_SETS_BITS;
        break;
    case ZYDIS_MNEMONIC_BTS:
        check.effect = STORE_SETS_NUMBERED_BIT;
        if (second->type != ZYDIS_OPERAND_TYPE_IMMEDIATE) return check;
        break;
    default:
        return check;
    }
    describe_value(&check, first->type == ZYDIS_OPERAND_TYPE_MEMORY ? second : first);
    return check;
}

// r10 is free at the start of a block.
void spin_marks_emit(Builder *builder, const Instruction *instructions, unsigned count) {
    if (!sync_points_are_on()) return;
    const Instruction *first = instructions, *end = instructions + count;
    const uint8_t ended_loop = spin_sites_find(first->pc).ended_loop;
    if (ended_loop) {
        MemoryOperand mark = SPIN_FIELD(has_left_loop);
        mark.displacement += ended_loop;
        asm_mov_mi(&builder->code, BYTE, mark, true);
    }
    if (end[-1].repeats_work) asm_mov_mi(&builder->code, BYTE, SPIN_FIELD(has_progressed), true);
    if (is_checked_store(first)) {
        const StoreCheck check = describe_store(first, visible_store(first));
        hook_site_emit(builder, (Hook){store_check_run, &check}, sizeof check);
        first++;
    }
    while (end > first && !visible_store(end - 1)) end--;
    if (end == first) return;
    asm_mov_ri(&builder->code, QWORD, R10, end[-1].pc);
    asm_mov_mr(&builder->code, QWORD, SPIN_FIELD(unchecked_store), R10);
}
