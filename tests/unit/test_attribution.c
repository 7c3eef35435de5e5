// Made-up programs, whose true stacks the test knows, run through the attribution. A naive counter
// that walks the true stack at each block gives the expected costs.
#include "collect/attribution/attribution.h"
#include "profile/builder.h"
#include "profile/finish.h"

#include <glib/gstdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { FUNCTIONS = 7, FUNCTION_BYTES = 0x100, BLOCK_BYTES = 4, MAX_DEPTH = 40, FIBERS = 3 };

// Every function has these blocks, in this order in memory.
enum { ENTRY, TEST, WIDE, CALL, CALL_INDIRECT, JUMP, JUMP_INDIRECT, RETURN, KINDS };
static const uint8_t branches[KINDS] = {BRANCH_NONE,          BRANCH_CONDITIONAL,   BRANCH_NONE,
                                        BRANCH_CALL,          BRANCH_INDIRECT_CALL, BRANCH_JUMP,
                                        BRANCH_INDIRECT_JUMP, BRANCH_RETURN};

static const CpuModel model = {.l2 = {1, 1}};
static const BlockInstruction plain[] = {{1, 1, 0, false}, {3, 0, 2, false}},
                              wide[] = {{2, 255, 9, false}, {2, 200, 0, false}};
static Block blocks[FUNCTIONS * KINDS];
static const Block *table[FUNCTIONS * KINDS];
static char *map_path;

typedef struct {
    SimCounts all, instruction[FUNCTIONS * KINDS][2], total[FUNCTIONS], pair[FUNCTIONS][FUNCTIONS];
    uint64_t calls[FUNCTIONS][FUNCTIONS], taken[FUNCTIONS], targets[FUNCTIONS][FUNCTIONS];
} Expected;

typedef struct {
    int functions[2 * MAX_DEPTH], depth;
    uint64_t base; // each level has 64 bytes below this
} Stack;

typedef struct {
    GRand *random;
    const SimObserver *observer;
    void *state;
    SimThread thread;
    GArray *blocks, *slots, *charges, *work;
    Stack *stack, fibers[FIBERS];
    int only_in; // a function, or -1
    bool needs_region, in_region;
    Expected expected;
} Program;

static uint64_t address_of(int function, int kind) {
    return 0x10000 + (uint64_t)(function * FUNCTION_BYTES + kind * BLOCK_BYTES);
}

static int choose(Program *program, int limit) {
    return g_rand_int_range(program->random, 0, limit);
}

static int running(const Program *program) {
    return program->stack->functions[program->stack->depth - 1];
}

// Of a call from the running function.
static uint64_t call_slot(const Stack *stack) {
    return stack->base - 64 * (uint64_t)stack->depth;
}

static bool is_counted(const Program *program) {
    bool inside = program->only_in < 0;
    for (int i = 0; i < program->stack->depth; i++)
        inside |= program->stack->functions[i] == program->only_in;
    return inside && (program->in_region || !program->needs_region);
}

static void expect(Program *program, int number, unsigned instruction, const SimCounts *counts) {
    sim_counts_add(&program->thread.counts, counts);
    if (!is_counted(program)) return;
    Expected *expected = &program->expected;
    sim_counts_add(&expected->all, counts);
    sim_counts_add(&expected->instruction[number][instruction], counts);
    // Few events are not zero, and a stack is deep.
    unsigned events[SIM_PRIMARY_COUNT], event_count = 0;
    for (unsigned event = 0; event < SIM_PRIMARY_COUNT; event++)
        if (counts->of[event]) events[event_count++] = event;
    bool seen[FUNCTIONS] = {0}, seen_pair[FUNCTIONS][FUNCTIONS] = {0};
    for (int i = 0, caller = -1; i < program->stack->depth; i++) {
        int callee = program->stack->functions[i];
        for (unsigned e = 0; !seen[callee] && e < event_count; e++)
            expected->total[callee].of[events[e]] += counts->of[events[e]];
        for (unsigned e = 0; i && !seen_pair[caller][callee] && e < event_count; e++)
            expected->pair[caller][callee].of[events[e]] += counts->of[events[e]];
        if (i) seen_pair[caller][callee] = true;
        seen[callee] = true;
        caller = callee;
    }
}

static void flush(Program *program, uint64_t next_address) {
    BatchResult batch_result = {table,
                                (void *)program->blocks->data,
                                program->blocks->len,
                                next_address,
                                (void *)program->slots->data,
                                (void *)program->charges->data,
                                program->charges->len,
                                (void *)program->work->data};
    SimBatch batch = {&batch_result, .is_excluded = program->needs_region && !program->in_region};
    if (batch_result.block_count) program->observer->batch(program->state, &batch);
    program->blocks->len = program->slots->len = program->charges->len = program->work->len = 0;
}

static void run_block(Program *program, int kind) {
    uint32_t number = (uint32_t)(running(program) * KINDS + kind);
    if (!choose(program, 300)) flush(program, blocks[number].address);
    // Even, so that the two instructions, which are alike, have half each.
    uint32_t work = 2 * (uint32_t)choose(program, 300);
    g_array_append_val(program->work, work);
    for (uint8_t i = 0; i < 2; i++) {
        SimCounts counts = {.of[SIM_WORK_CYCLES] = work / 2};
        block_instruction_counts(&blocks[number], i, 1, &counts);
        if (!choose(program, 4)) {
            AttributedEvent charge = {(uint16_t)program->blocks->len, i,
                                      (uint8_t)choose(program, SIM_PRIMARY_COUNT),
                                      1U + (uint32_t)choose(program, 3)};
            g_array_append_val(program->charges, charge);
            counts.of[charge.event] += charge.count;
        }
        expect(program, (int)number, i, &counts);
    }
    g_array_append_val(program->blocks, number);
}

static void run_with_slot(Program *program, int kind, uint64_t slot) {
    run_block(program, kind);
    g_array_append_val(program->slots, slot);
}

static void send_event(Program *program, uint64_t next_address, ThreadEvent event) {
    flush(program, next_address);
    program->observer->thread_event(program->state, &event);
}

static void enter(Program *program, int callee) {
    int caller = running(program);
    program->stack->functions[program->stack->depth++] = callee;
    program->expected.calls[caller][callee] += is_counted(program);
    run_block(program, ENTRY);
}

static void call(Program *program, int callee, bool is_indirect) {
    run_with_slot(program, is_indirect ? CALL_INDIRECT : CALL, call_slot(program->stack));
    program->expected.targets[running(program)][callee] += is_indirect && is_counted(program);
    enter(program, callee);
}

static void leave(Program *program) {
    run_with_slot(program, RETURN, call_slot(program->stack) + 64);
    program->stack->depth--;
}

static void test_and_branch(Program *program) {
    bool taken = choose(program, 2);
    run_block(program, TEST);
    program->expected.taken[running(program)] += taken && is_counted(program);
    run_block(program, taken ? JUMP : WIDE);
}

// To the innermost activation of a function further out, as a longjmp or an exception does.
static void unwind(Program *program) {
    Stack *stack = program->stack;
    int target = stack->functions[choose(program, stack->depth)];
    if (target == running(program)) return;
    run_block(program, JUMP_INDIRECT);
    while (running(program) != target) stack->depth--;
    run_block(program, WIDE);
    call(program, choose(program, FUNCTIONS), false);
}

static void tail_call(Program *program) {
    int callee = (running(program) + 1 + choose(program, FUNCTIONS - 1)) % FUNCTIONS;
    uint64_t slot = call_slot(program->stack) + 64;
    run_block(program, JUMP);
    enter(program, callee);
    run_with_slot(program, RETURN, slot);
    program->stack->depth -= 2;
}

// The handler has a stack of its own, above or below the thread's.
static void take_signal(Program *program) {
    uint64_t base = program->stack->base, resume = address_of(running(program), WIDE);
    program->stack->base = choose(program, 2) ? 0x9000000 : 0x1000000;
    send_event(program, resume,
               (ThreadEvent){THREAD_ENTERS_HANDLER, .address = call_slot(program->stack)});
    enter(program, choose(program, FUNCTIONS));
    call(program, choose(program, FUNCTIONS), false);
    leave(program);
    leave(program);
    program->stack->base = base;
    send_event(program, 0,
               (ThreadEvent){THREAD_LEAVES_HANDLER, .address = call_slot(program->stack)});
    run_block(program, WIDE);
}

// As swapcontext does: a call, and a return on another stack.
static void switch_fiber(Program *program) {
    Stack *next = &program->fibers[choose(program, FIBERS)];
    call(program, FUNCTIONS - 1, false);
    bool is_new = !next->depth;
    run_with_slot(program, RETURN, call_slot(next) + (is_new ? 0 : 64));
    program->stack = next;
    next->depth += is_new ? 1 : -1;
    run_block(program, is_new ? ENTRY : WIDE);
}

static void step(Program *program) {
    int depth = program->stack->depth, choice = choose(program, 100);
    if (choice < 35 && depth < MAX_DEPTH)
        call(program, choose(program, FUNCTIONS), choice < 10);
    else if (choice < 65 && depth > 1)
        leave(program);
    else if (choice < 68 && depth > 1)
        tail_call(program);
    else if (choice == 70)
        unwind(program);
    else if (choice == 71)
        take_signal(program);
    else if (choice == 72)
        switch_fiber(program);
    else if (choice == 73) {
        flush(program, address_of(running(program), WIDE));
        program->in_region = !program->in_region;
        run_block(program, WIDE);
    } else
        test_and_branch(program);
}

static void run_thread(Program *program, pid_t tid, int steps) {
    program->thread = (SimThread){.pid = 1, .tid = tid, .name = "made-up"};
    program->state =
        program->observer->thread_begin(program->observer->self, &program->thread, NULL);
    for (int i = 0; i < FIBERS; i++)
        program->fibers[i] = (Stack){{i}, 0, 0x4000000 + (uint64_t)(i * 2 % FIBERS) * 0x4000};
    program->stack = program->fibers;
    program->stack->depth = 1;
    program->in_region = false;
    run_block(program, ENTRY);
    call(program, 1, false);
    while (steps--) step(program);
    flush(program, 0);
    program->observer->thread_end(program->state);
}

static int made_up_function(const Profile *profile, uint32_t function) {
    return atoi(profile_function(profile, function)->name + 1);
}

// Cycles may be off by the rounding of each row that is in the sum.
static void assert_cost(uint64_t found, const SimCounts *counts, SimEvent event, uint64_t rows) {
    uint64_t expected = sim_counts_value(counts, &model, event);
    uint64_t slack = sim_event_has_fraction(event) ? rows : 0;
    g_assert_cmpuint(found + slack, >=, expected);
    g_assert_cmpuint(found, <=, expected + slack);
}

static void check_sites(const Profile *profile, const Expected *expected, SimEvent event) {
    uint64_t found[FUNCTIONS * KINDS][2] = {0}, sum = 0;
    for (uint32_t id = 1; id < profile->sites.count; id++) {
        uint64_t offset =
            profile_instruction(profile, profile_site(profile, id)->instruction)->address -
            address_of(0, 0);
        uint64_t cost = profile_cost(&profile->sites, id, event);
        found[offset / FUNCTION_BYTES * KINDS + offset % FUNCTION_BYTES / BLOCK_BYTES]
             [offset % BLOCK_BYTES != 0] += cost;
        sum += cost;
    }
    assert_cost(sum, &expected->all, event, 0);
    assert_cost(profile_event(profile, event)->total, &expected->all, event, 0);
    for (int i = 0; i < 2 * FUNCTIONS * KINDS; i++)
        assert_cost(found[i / 2][i % 2], &expected->instruction[i / 2][i % 2], event,
                    profile->threads.count);
}

static void check_paths(const Profile *profile, const Expected *expected, SimEvent event) {
    uint64_t sum = 0, totals[FUNCTIONS] = {0}, pairs[FUNCTIONS][FUNCTIONS] = {0};
    uint64_t calls[FUNCTIONS][FUNCTIONS] = {0};
    for (uint32_t id = 1; id < profile->paths.count; id++)
        sum += profile_cost(&profile->paths, id, event);
    assert_cost(sum, &expected->all, event, 0);
    for (uint32_t id = 1; id < profile->totals.count; id++)
        totals[made_up_function(profile, profile_total(profile, id)->function)] +=
            profile_cost(&profile->totals, id, event);
    for (uint32_t id = 1; id < profile->calls.count; id++) {
        const ProfileCall *row = profile_call(profile, id);
        int caller = made_up_function(profile, row->caller),
            callee = made_up_function(profile, row->callee);
        pairs[caller][callee] += profile_cost(&profile->calls, id, event);
        calls[caller][callee] += row->count;
    }
    for (int i = 0; i < FUNCTIONS; i++) {
        assert_cost(totals[i], &expected->total[i], event, profile->threads.count);
        for (int k = 0; k < FUNCTIONS; k++)
            assert_cost(pairs[i][k], &expected->pair[i][k], event, 4UL * profile->threads.count);
    }
    g_assert_cmpint(memcmp(calls, expected->calls, sizeof calls), ==, 0);
}

static void check_branches(const Profile *profile, const Expected *expected) {
    uint64_t taken[FUNCTIONS] = {0}, targets[FUNCTIONS][FUNCTIONS] = {0};
    for (uint32_t id = 1; id < profile->branches.count; id++) {
        const ProfileBranch *row = profile_branch(profile, id);
        const ProfileInstruction *from = profile_instruction(profile, row->instruction);
        int function = made_up_function(profile, from->function);
        uint64_t kind = from->address % FUNCTION_BYTES / BLOCK_BYTES;
        if (kind == TEST) taken[function] += row->taken;
        if (kind == CALL_INDIRECT)
            targets[function][made_up_function(
                profile, profile_instruction(profile, row->target)->function)] += row->taken;
    }
    g_assert_cmpint(memcmp(taken, expected->taken, sizeof taken), ==, 0);
    g_assert_cmpint(memcmp(targets, expected->targets, sizeof targets), ==, 0);
}

static void write_perf_map(void) {
    g_autoptr(GString) text = g_string_new("");
    for (int i = 0; i < FUNCTIONS; i++)
        g_string_append_printf(text, "%x %x f%d\n", (unsigned)address_of(i, 0), FUNCTION_BYTES, i);
    g_assert_true(g_file_set_contents(map_path, text->str, -1, NULL));
}

typedef struct {
    const char *name;
    AttributionOptions options;
    int threads, steps;
    uint32_t max_paths, max_threads; // rows of the profile; 0 for any number
} Case;

static Profile *profile_of(Attribution *attribution) {
    Profile *profile = profile_new();
    SimEvent events[SIM_EVENT_COUNT];
    for (SimEvent event = 0; event < SIM_EVENT_COUNT; event++)
        events[profile_add_event(profile, sim_events[event].name, ORIGIN_SIMULATED)] = event;
    attribution_fill_profile(attribution, profile, events);
    profile_finish(profile);
    return profile;
}

static void check_seed(const Case *test, guint32 seed) {
    AttributionOptions options = test->options;
    options.model = &model;
    options.for_profile = true;
    g_autoptr(Attribution) attribution = attribution_new(&options);
    write_perf_map();
    g_autoptr(GRand) random = g_rand_new_with_seed(seed);
    g_autoptr(GArray) numbers = g_array_sized_new(FALSE, FALSE, sizeof(uint32_t), 1);
    g_autoptr(GArray) slots = g_array_sized_new(FALSE, FALSE, sizeof(uint64_t), 1);
    g_autoptr(GArray) charges = g_array_sized_new(FALSE, FALSE, sizeof(AttributedEvent), 1);
    g_autoptr(GArray) work = g_array_sized_new(FALSE, FALSE, sizeof(uint32_t), 1);
    Program program = {random,
                       attribution_observer(attribution),
                       .blocks = numbers,
                       .slots = slots,
                       .charges = charges,
                       .work = work,
                       .only_in = options.functions ? atoi(options.functions[0] + 1) : -1,
                       .needs_region = options.has_excluded_batches};
    program.observer->mapping(attribution, &(SimMapping){.path = "", .pid = getpid()});
    for (int tid = 1; tid <= test->threads; tid++) run_thread(&program, tid, test->steps);

    g_autoptr(Profile) profile = profile_of(attribution);
    g_unlink(map_path);
    for (SimEvent event = 0; event < SIM_EVENT_COUNT; event++) {
        check_sites(profile, &program.expected, event);
        if (options.with_paths) check_paths(profile, &program.expected, event);
    }
    check_branches(profile, &program.expected);
    g_assert_cmpint(profile->has_paths, ==, options.with_paths);
    if (test->max_paths) g_assert_cmpuint(profile->paths.count, <=, test->max_paths);
    if (test->max_threads) g_assert_cmpuint(profile->threads.count, <=, test->max_threads);
}

static void run_case(const void *test) {
    for (guint32 seed = 1; seed <= 4; seed++) check_seed(test, seed);
}

int main(int argc, char **argv) {
    g_test_init(&argc, &argv, NULL);
    map_path = g_strdup_printf("/tmp/perf-%d.map", getpid());
    for (int i = 0; i < FUNCTIONS * KINDS; i++) {
        blocks[i] = (Block){address_of(i / KINDS, i % KINDS),
                            (uint32_t)i,
                            0,
                            BLOCK_BYTES,
                            2,
                            branches[i % KINDS],
                            .instructions = i % KINDS == WIDE ? wide : plain,
                            .code = (const uint8_t *)"code"};
        table[i] = &blocks[i];
    }
    static char *const function[] = {"f3", NULL};
    static const Case cases[] = {
        {"/attribution/flat", {0}, 2, 20000, 0, 0},
        {"/attribution/paths", {.with_paths = true}, 2, 20000, 0, 0},
        {"/attribution/pruned", {.with_paths = true, .path_budget = 32}, 1, 20000, 2 * 32 + 2, 0},
        {"/attribution/merged-threads",
         {.with_paths = true, .path_budget = 256, .thread_row_budget = 500},
         30,
         1000,
         0,
         10},
        {"/attribution/region", {.has_excluded_batches = true}, 2, 20000, 0, 0},
        {"/attribution/only-in", {.functions = function}, 2, 20000, 0, 0},
        {"/attribution/region-and-only-in",
         {.with_paths = true,
          .has_excluded_batches = true,
          .functions = function,
          .path_budget = 64},
         2,
         20000,
         0,
         0},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        g_test_add_data_func(cases[i].name, &cases[i], run_case);
    return g_test_run();
}
