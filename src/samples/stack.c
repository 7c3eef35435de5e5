#include "samples/stack.h"

// Code with no unwind rules is stepped over by its frame pointer, which JIT code usually keeps. But
// a binary that cannot be read here may well have none, so the walk ends there rather than guess.
void sampled_stack_unwind(SampledStack *stack, const AddressSpace *space, Unwinder *unwinder,
                          bool starts_in_caller) {
    SampleTally *tally = stack->tally;
    for (bool is_caller = starts_in_caller; stack->depth < SAMPLED_STACK_MAX_DEPTH;
         is_caller = true) {
        uint32_t id = sample_tally_instruction(tally, space, unwinder->pc, unwinder->is_return);
        const CodeModule *module = tally_instruction_at(tally, id)->module;
        if (!module) return;
        if (is_caller) sampled_stack_push(stack, id);
        const UnwindRules *rules = sample_tally_unwind_rules(tally, id, unwinder->machine);
        if (!rules && module->file && code_file_problem(module->file)) return;
        if (!unwinder_step(unwinder, rules)) return;
    }
}

uint32_t sampled_stack_to_frame(const SampledStack *stack, Task *task) {
    TallyFrame frame = {.thread = sample_tally_thread(stack->tally, task)};
    for (uint32_t depth = stack->depth; depth > 0; depth--) {
        frame.instruction = stack->instructions[depth - 1];
        frame.caller = sample_tally_frame(stack->tally, &frame);
    }
    return frame.caller;
}
