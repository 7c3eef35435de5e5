#include "recorder/tools/definedness/x86_64/paired_branch.h"

#include "recorder/arch/x86_64/decode.h"
#include "recorder/tools/definedness/x86_64/plan.h"

enum { MOST_INSTRUCTIONS = 4 }; // with the second branch

static bool decode_at(GuestAddress pc, uint8_t bytes[ZYDIS_MAX_INSTRUCTION_LENGTH],
                      Instruction *instruction) {
    const size_t size_bytes =
        ZYDIS_MAX_INSTRUCTION_LENGTH -
        arch_copy_until_fault(bytes, (const void *)pc, ZYDIS_MAX_INSTRUCTION_LENGTH);
    arch_enter_library();
    const DecodeResult result = instruction_decode(instruction, pc, bytes, size_bytes);
    arch_leave_library();
    return result == DECODE_OK;
}

// `changed` are the registers that were written between the first branch and this step.
static LaterTest kind_of_test(const Step *test, RegisterSet changed) {
    if (test->reads & changed) return LATER_UNKNOWN;
    if (test->rule == RULE_SUBTRACT && test->input_count == 2 &&
        !(test->reads & set_of(FLAGS_INDEX)))
        return LATER_COMPARES;
    return test->rule == RULE_LOGIC && test->variant == LOGIC_AND ? LATER_TESTS : LATER_UNKNOWN;
}

static void add_test(Step *step, const Step *test, LaterTest kind, FlagCondition condition) {
    const unsigned exact =
        kind == LATER_TESTS
            ? ALL_CONDITIONS & ~CONDITION_PARITY
            : ALL_CONDITIONS & ~(CONDITION_PARITY | CONDITION_SIGN | CONDITION_OVERFLOW);
    step->later_test = (uint8_t)(condition_bit(condition) & exact ? kind : LATER_UNKNOWN);
    step->later_condition = condition;
    step->inputs[0] = test->inputs[0];
    step->inputs[1] = test->inputs[1];
    step->immediate = test->immediate;
}

// Whether the way that starts at `pc` has a second branch, which may lead to `other_way`.
static bool plan_way(Step *step, GuestAddress pc, GuestAddress other_way) {
    uint8_t bytes[ZYDIS_MAX_INSTRUCTION_LENGTH];
    Instruction next;
    Step each, test;
    LaterTest kind = LATER_NOTHING;
    RegisterSet changed = 0;
    for (unsigned i = 0; i < MOST_INSTRUCTIONS && decode_at(pc, bytes, &next); i++) {
        pc = instruction_end(&next);
        if (next.operation == OP_CONDITIONAL) {
            if (kind == LATER_NOTHING || (next.target != other_way && pc != other_way))
                return false;
            add_test(step, &test, kind, (next.decoded.opcode % 16) ^ (next.target != other_way));
            return true;
        }
        if (next.operation != OP_COPY || next.access_count) return false;
        plan_step(&next, false, &each);
        if (each.writes & set_of(FLAGS_INDEX)) {
            kind = kind_of_test(&each, changed);
            test = each;
        }
        changed |= each.writes;
    }
    return false;
}

void paired_branch_plan(const Instruction *branch, Step *step) {
    if (!plan_way(step, instruction_end(branch), branch->target))
        plan_way(step, branch->target, instruction_end(branch));
}
