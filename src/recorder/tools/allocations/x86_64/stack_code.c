#include "recorder/tools/allocations/stack_sizes.h"

#include "recorder/arch/x86_64/hook_site.h"
#include "recorder/tools/allocations/hook_filters.h"

// Of several instructions in a row that raise it, only the first can be at a deepest point.
void stack_sizes_emit(Builder *builder, const Instruction *instruction, const Instruction *end) {
    static const Hook look = {stack_sizes_look, NULL};
    static bool is_rising;
    (void)end;
    if (!builder->state.completed) is_rising = false;
    if (!register_in(instruction->written, RSP)) return;
    const ZydisMnemonic mnemonic = instruction->decoded.mnemonic;
    const ZydisDecodedOperand *amount = &instruction->operands[1];
    const bool subtracts =
        mnemonic == ZYDIS_MNEMONIC_SUB &&
        (amount->type != ZYDIS_OPERAND_TYPE_IMMEDIATE || amount->imm.value.s >= 0);
    const bool may_raise = !subtracts && mnemonic != ZYDIS_MNEMONIC_PUSH &&
                           mnemonic != ZYDIS_MNEMONIC_CALL && mnemonic != ZYDIS_MNEMONIC_AND;
    if (may_raise && !is_rising) hook_site_emit(builder, (Hook){stack_filter, &look}, 0);
    is_rising = mnemonic == ZYDIS_MNEMONIC_POP || mnemonic == ZYDIS_MNEMONIC_LEAVE;
}
