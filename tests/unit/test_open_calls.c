// A shadow stack that follows only the open calls of each batch must end it with the same frames as
// one that follows every block.
#include "collect/attribution/open_calls.h"

enum { FUNCTIONS = 6, MAX_DEPTH = 30, STACK_TOP = 0x800000 };

// Every function has these blocks.
enum { ENTRY, BODY, CALL, OTHER_CALL, JUMP, LONG_JUMP, RETURN, KINDS };
static const uint8_t branches[KINDS] = {
    BRANCH_NONE, BRANCH_CONDITIONAL,   BRANCH_CALL,  BRANCH_INDIRECT_CALL,
    BRANCH_JUMP, BRANCH_INDIRECT_JUMP, BRANCH_RETURN};
static CountedBlock states[FUNCTIONS * KINDS];

typedef struct {
    int function;
    uint64_t slot; // of its return address
} Activation;

typedef struct {
    GRand *random;
    Activation activations[MAX_DEPTH], *top;
    ShadowStack whole, open;
    int usual_batch; // in blocks
    uint32_t blocks[BATCH_MAX_BLOCKS], block_count, slot_count;
    uint64_t slots[BATCH_MAX_BLOCKS];
    SlotBlocks slot_blocks;
} Program;

static int choose(const Program *program, int limit) {
    return g_rand_int_range(program->random, 0, limit);
}

static void end_batch(Program *program) {
    const BatchResult result = {.blocks = program->blocks,
                                .block_count = program->block_count,
                                .return_slots = program->slots};
    g_assert_true(open_calls_suffice(&program->open, program->slots, program->slot_count));
    open_calls_follow(&program->open, &result, states, &program->slot_blocks);
    const FiberFrames *whole = &program->whole.current, *open = &program->open.current;
    g_assert_cmpuint(program->open.function, ==, program->whole.function);
    g_assert_cmpint(open->top - open->frames, ==, whole->top - whole->frames);
    for (ptrdiff_t i = 0; i <= whole->top - whole->frames; i++) {
        g_assert_cmpuint(open->frames[i].slot, ==, whole->frames[i].slot);
        g_assert_cmpuint(open->frames[i].function, ==, whole->frames[i].function);
        g_assert_cmpuint(open->frames[i].site, ==, whole->frames[i].site);
    }
    program->block_count = program->slot_count = 0;
    program->slot_blocks = (SlotBlocks){0};
}

static void run_block(Program *program, int kind, uint64_t slot) {
    const uint32_t number = (uint32_t)(program->top->function * KINDS + kind);
    const uint32_t position = program->block_count++;
    program->blocks[position] = number;
    shadow_stack_arrive(&program->whole, states[number].function, kind == ENTRY);
    if (slot) {
        program->slots[program->slot_count++] = slot;
        program->slot_blocks.words[position / 64] |= UINT64_C(1) << (63 - position % 64);
    }
    if (kind == RETURN)
        shadow_stack_return(&program->whole, slot);
    else if (slot)
        shadow_stack_call(&program->whole, slot, number);
    else
        shadow_stack_jump(&program->whole, kind == LONG_JUMP, number);
    if (program->block_count == BATCH_MAX_BLOCKS || !choose(program, program->usual_batch))
        end_batch(program);
}

// Frames have two sizes, so that a tail call may or may not change the slot of the next call. Some
// calls have arguments on the stack.
static void call(Program *program) {
    const uint64_t frame_bytes = program->top->function % 2 ? 48 : 96;
    const uint64_t slot = program->top->slot - frame_bytes - (choose(program, 8) ? 0 : 16);
    run_block(program, choose(program, 2) ? CALL : OTHER_CALL, slot);
    *++program->top = (Activation){choose(program, FUNCTIONS), slot};
    run_block(program, ENTRY, 0);
}

// To the innermost activation of a function further out, which then makes a call.
static void long_jump(Program *program, int depth) {
    const int target = program->activations[choose(program, depth)].function;
    if (target == program->top->function) return;
    run_block(program, LONG_JUMP, 0);
    while (program->top->function != target) program->top--;
    run_block(program, BODY, 0);
    call(program);
}

static void step(Program *program) {
    const int depth = (int)(program->top - program->activations), choice = choose(program, 100);
    const int later_functions = FUNCTIONS - 1 - program->top->function;
    if (choice < 35 && depth + 1 < MAX_DEPTH) {
        call(program);
    } else if (choice < 70 && depth) {
        run_block(program, RETURN, program->top->slot);
        program->top--;
    } else if (choice < 75 && depth && later_functions) {
        run_block(program, JUMP, 0);
        program->top->function += 1 + choose(program, later_functions);
        run_block(program, ENTRY, 0);
    } else if (choice == 75 && depth && !choose(program, 4)) {
        long_jump(program, depth);
    } else {
        run_block(program, BODY, 0);
    }
}

static void test_same_frames(const void *usual_batch) {
    g_autofree Program *program = g_new0(Program, 1);
    g_autoptr(GRand) random = program->random = g_rand_new_with_seed(1);
    program->usual_batch = GPOINTER_TO_INT(usual_batch);
    *(program->top = program->activations) = (Activation){0, STACK_TOP};
    shadow_stack_init(&program->whole, path_tree_new());
    shadow_stack_init(&program->open, path_tree_new());
    run_block(program, ENTRY, 0);
    for (int steps = 0; steps < 100000; steps++) step(program);
    // The calls that were passed over have made no paths.
    g_assert_cmpuint(program->open.tree->count, <, program->whole.tree->count);
    path_tree_free(program->whole.tree);
    path_tree_free(program->open.tree);
    shadow_stack_clear(&program->whole);
    shadow_stack_clear(&program->open);
}

static void test_switch_of_stacks(void) {
    ShadowStack stack;
    shadow_stack_init(&stack, NULL);
    const uint64_t large_frame[] = {STACK_TOP, STACK_TOP - 0x10000, STACK_TOP};
    const uint64_t other_stack[] = {STACK_TOP, STACK_TOP / 2, STACK_TOP};
    g_assert_true(open_calls_suffice(&stack, large_frame, 3));
    g_assert_false(open_calls_suffice(&stack, other_stack, 3));
    shadow_stack_clear(&stack);
}

int main(int argc, char **argv) {
    g_test_init(&argc, &argv, NULL);
    for (int i = 0; i < FUNCTIONS * KINDS; i++)
        states[i] = (CountedBlock){.branch = branches[i % KINDS],
                                   .is_entry = i % KINDS == ENTRY,
                                   .function = (FunctionId)(i / KINDS + 1) << FUNCTION_SHIFT};
    g_test_add_data_func("/open-calls/short-batches", GINT_TO_POINTER(12), test_same_frames);
    g_test_add_data_func("/open-calls/long-batches", GINT_TO_POINTER(500), test_same_frames);
    g_test_add_func("/open-calls/switch-of-stacks", test_switch_of_stacks);
    return g_test_run();
}
