// Collects the callers of one sample, innermost first, and turns them into frames of a tally.
#pragma once

#include "samples/tally.h"

enum { SAMPLED_STACK_MAX_DEPTH = 2048 }; // callers further out are left off

typedef struct {
    SampleTally *tally;
    uint32_t depth;
    uint32_t instructions[SAMPLED_STACK_MAX_DEPTH];
} SampledStack;

// This runs for every sample, so it does not clear the large array as an initialiser would.
static inline void sampled_stack_init(SampledStack *stack, SampleTally *tally) {
    stack->tally = tally;
    stack->depth = 0;
}

// Adds the next caller, by the tally's id of its instruction. Unknown callers in a row become one.
static inline void sampled_stack_push(SampledStack *stack, uint32_t instruction) {
    bool repeats_unknown = !instruction && stack->depth && !stack->instructions[stack->depth - 1];
    if (stack->depth < SAMPLED_STACK_MAX_DEPTH && !repeats_unknown)
        stack->instructions[stack->depth++] = instruction;
}

// Adds the callers that the unwinder finds in a process's `space`. The function in which it starts
// is one of them only if `starts_in_caller`, as when the sample itself fell in the kernel.
void sampled_stack_unwind(SampledStack *stack, const AddressSpace *space, Unwinder *unwinder,
                          bool starts_in_caller);

// The tally's frame for the innermost caller, or 0 if there is none.
uint32_t sampled_stack_to_frame(const SampledStack *stack, Task *task);
