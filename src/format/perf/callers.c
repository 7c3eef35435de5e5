#include "format/perf/callers.h"

#include "samples/stack.h"

typedef struct {
    const AddressSpace *kernel, *user;
    const AddressSpace *sampled; // one of those two, or NULL
} SampleSpaces;

static void push(SampledStack *stack, const AddressSpace *space, uint64_t address, bool is_return) {
    sampled_stack_push(stack, sample_tally_instruction(stack->tally, space, address, is_return));
}

// A call chain has a part for each mode, after a marker:
//
//     PERF_CONTEXT_KERNEL  pc  return  return  PERF_CONTEXT_USER  pc  return  return ...
//
// Each part starts with the address at which that mode was interrupted. In the sample's own mode
// that is in the sampled function, which is no caller, so it is left out.
static void add_chain(SampledStack *stack, SampleSpaces spaces, ByteCursor chain, bool with_user) {
    const AddressSpace *space = spaces.sampled;
    for (bool is_first = true; cursor_left(&chain);) {
        uint64_t address = cursor_u64(&chain);
        if (address >= (uint64_t)PERF_CONTEXT_MAX) {
            space = address == (uint64_t)PERF_CONTEXT_KERNEL ? spaces.kernel
                    : address == (uint64_t)PERF_CONTEXT_USER ? spaces.user
                                                             : NULL;
            is_first = true;
            continue;
        }
        bool is_wanted = space && (with_user || space != spaces.user);
        bool is_sampled_function = is_first && space == spaces.sampled;
        if (address && is_wanted && !is_sampled_function) push(stack, space, address, !is_first);
        is_first = false;
    }
}

// Intel's branch stack can hold the calls that are in progress in user mode, innermost first.
static void add_recorded_calls(SampledStack *stack, SampleSpaces spaces, ByteCursor branches) {
    for (bool is_first = true; cursor_left(&branches); is_first = false) {
        PerfBranch call = perf_sample_next_branch(&branches);
        // For a sample in the kernel, the function that entered it is a caller too.
        if (is_first && spaces.sampled != spaces.user) push(stack, spaces.user, call.to, false);
        push(stack, spaces.user, call.from, false);
    }
}

// False if the sample has no copy of the stack that can be walked.
static bool start_unwinder(Unwinder *unwinder, const UnwindMachine *machine,
                           const struct perf_event_attr *attr, const PerfSample *sample) {
    return machine && cursor_left(&sample->registers) && cursor_left(&sample->stack) &&
           unwinder_start(unwinder, machine, attr->sample_regs_user, sample->registers.at,
                          sample->stack.at, cursor_left(&sample->stack));
}

// The kernel's callers always come from the chain. Those of user mode come from it only as a last
// resort, since most code is built without frame pointers.
uint32_t perf_sample_callers(SampledSystem *system, const struct perf_event_attr *attr,
                             const PerfSample *sample, Task *task,
                             const AddressSpace *sampled_space) {
    SampleSpaces spaces = {system->tally.kernel_space, task->space, sampled_space};
    SampledStack stack;
    sampled_stack_init(&stack, &system->tally);
    Unwinder unwinder;
    bool has_calls =
        attr->branch_sample_type & PERF_SAMPLE_BRANCH_CALL_STACK && cursor_left(&sample->branches);
    bool has_copy = start_unwinder(&unwinder, system->unwind_machine, attr, sample);
    add_chain(&stack, spaces, sample->chain, !has_calls && !has_copy);
    if (has_calls)
        add_recorded_calls(&stack, spaces, sample->branches);
    else if (has_copy)
        sampled_stack_unwind(&stack, spaces.user, &unwinder, spaces.sampled != spaces.user);
    return sampled_stack_to_frame(&stack, task);
}
