#include "analysis/explain/layout.h"

#include "analysis/explain/locations.h"
#include "base/numbers.h"
#include "base/text.h"

#include <string.h>

enum {
    MAX_TEST_STEPS = 6,
    MIN_CHAIN_TESTS = 4, // fewer disappear in the width of a recent core
    MAX_CHAIN_TESTS = 1024,
};
enum { CHAIN_TESTS, CHAIN_ENTERED, CHAIN_PASSED };
enum { JUMPS_AVOIDABLE, JUMPS_TAKEN, JUMPS_INSTRUCTIONS };

static double executed(const FlowStep *step) {
    return step->spot->facts[FACT_INSTRUCTIONS];
}

// The instructions that lead up to a conditional jump, and the jump.
typedef struct {
    const FlowStep *steps[MAX_TEST_STEPS];
    uint32_t count;
    // The operands of all but the jump.
    uint64_t variables[MAX_TEST_STEPS * DISASSEMBLED_MAX_VARIABLES];
    uint32_t variable_count;
    uint64_t constants;
} ChainTest;

static const FlowStep *jump_of(const ChainTest *test) {
    return test->steps[test->count - 1];
}

// An instruction that names a global variable adds no variables, and counts as having a constant of
// its own, since nothing here tells one such variable from another.
static void gather_operands(ChainTest *test) {
    for (uint32_t i = 0; i + 1 < test->count; i++) {
        const FlowStep *step = test->steps[i];
        const Disassembled *decoded = &step->decoded;
        if (decoded->branch != BRANCH_NONE) continue;
        test->constants = digest_mix(
            test->constants, decoded->has_relative_address ? step->address : decoded->constants);
        for (uint32_t j = 0; !decoded->has_relative_address && j < decoded->variable_count; j++)
            test->variables[test->variable_count++] = decoded->variables[j];
    }
}

// Whether the shorter list of variables is the end of the longer.
static bool variables_end_alike(const ChainTest *a, const ChainTest *b) {
    uint32_t count = MIN(a->variable_count, b->variable_count);
    return memcmp(a->variables + a->variable_count - count,
                  b->variables + b->variable_count - count, count * sizeof *a->variables) == 0;
}

// False if the code from `step` on does more than test.
static bool read_test(const Flow *flow, const FlowStep *step, ChainTest *test) {
    for (*test = (ChainTest){0}; step && test->count < MAX_TEST_STEPS;) {
        test->steps[test->count++] = step;
        BranchKind branch = step->decoded.branch;
        if (branch == BRANCH_CONDITIONAL) return true;
        if (branch > BRANCH_JUMP || step->spot->facts[FACT_STORES] > 0) break;
        step = branch == BRANCH_JUMP ? step->target : flow_next(flow, step);
    }
    return false;
}

static double commoner_way(const FlowStep *jump) {
    return MAX(jump->taken, jump->not_taken);
}

// The tests that most runs of `first` go through, one straight after the other.
static GArray *follow_chain(const Flow *flow, const FlowStep *first, bool *is_in_chain) {
    GArray *tests = g_array_new(FALSE, FALSE, sizeof(ChainTest));
    ChainTest test = {.steps = {first - 1, first}, .count = 2};
    do {
        const FlowStep *jump = jump_of(&test);
        if (is_in_chain[jump - flow->steps] || executed(jump) < executed(first) / 2) break;
        is_in_chain[jump - flow->steps] = true;
        gather_operands(&test);
        g_array_append_val(tests, test);
        if (!read_test(flow, jump->taken > jump->not_taken ? jump->target : flow_next(flow, jump),
                       &test))
            break;
    } while (tests->len < MAX_CHAIN_TESTS);
    return tests;
}

// Whether they compare the same thing with different constants. A jump straight after another
// shares its comparison. The first test may also load the value, or have been read only in part.
static bool are_alike(const ChainTest *test, const ChainTest *model, bool is_first) {
    if (test == model || test->count == 1) return true;
    if (!variables_end_alike(test, model)) return false;
    if (test->variable_count != model->variable_count) return is_first;
    return test->constants != model->constants;
}

static uint32_t count_alike(const GArray *tests, const ChainTest *model) {
    uint32_t count = 0;
    for (guint i = 0; i < tests->len; i++)
        count += are_alike(&g_array_index(tests, ChainTest, i), model, count == 0);
    return count;
}

static void describe_chain(G_GNUC_UNUSED const Spots *spots, const Suspect *suspect,
                           Finding *finding) {
    const double *details = suspect->details;
    add_sentence(
        finding->evidence,
        "A chain of comparisons starts here. Of its %s runs, %.0f%% go through %.0f tests "
        "of the same value before they reach their case.",
        text_thousands((uint64_t)finding_number(finding, "executed", details[CHAIN_ENTERED])).text,
        100 * finding_number(finding, "common_case_share",
                             ratio(details[CHAIN_PASSED], details[CHAIN_ENTERED])),
        finding_number(finding, "tests", details[CHAIN_TESTS]));
    add_sentence(finding->advice, "Reorder the chain to test the common case first. Or make it a "
                                  "switch with dense values, or a table.");
}

static const SlowCause cause_chain = {FINDING_BRANCH_LAYOUT, describe_chain, GATHER_ALL};

// The *model* is the early test that the most others are like. The cost of all but the first of
// those goes to the first, since that is where the change belongs.
static void blame_chain(Suspects *suspects, const GArray *tests) {
    const ChainTest *model = NULL, *first = NULL, *last = NULL;
    uint32_t count = MIN_CHAIN_TESTS - 1;
    for (guint i = 1; i < MIN(tests->len, 2 * MIN_CHAIN_TESTS); i++) {
        const ChainTest *test = &g_array_index(tests, ChainTest, i);
        if (test->count == 1 || count_alike(tests, test) <= count) continue;
        count = count_alike(tests, model = test);
    }
    double cycles = 0;
    for (guint i = 0; model && i < tests->len; i++) {
        const ChainTest *test = &g_array_index(tests, ChainTest, i);
        if (!are_alike(test, model, !first)) continue;
        for (uint32_t step = 0; first && step < test->count; step++)
            cycles += test->steps[step]->spot->cycles[COST_WORK];
        first = first ? first : test;
        last = test;
    }
    if (!first) return;
    const FlowStep *start = jump_of(first);
    Suspect *suspect = suspects_get(suspects, &cause_chain, start->spot);
    suspect->details[CHAIN_TESTS] = count;
    suspect->details[CHAIN_ENTERED] = executed(start);
    suspect->details[CHAIN_PASSED] = MIN(commoner_way(jump_of(last)), executed(start));
    suspect_blame(suspect, start->spot,
                  cycles * ratio(suspect->details[CHAIN_PASSED], executed(start)));
}

// Puts a chain's first test before its others, wherever the compiler has laid them: fewer runs
// reach the later tests, and they are on later lines.
static int compare_jumps(const void *left, const void *right, void *profile) {
    const FlowStep *a = *(const FlowStep *const *)left, *b = *(const FlowStep *const *)right;
    if (executed(a) != executed(b)) return executed(a) > executed(b) ? -1 : 1;
    uint32_t a_line = location_of_instruction(profile, a->spot->instruction).line;
    uint32_t b_line = location_of_instruction(profile, b->spot->instruction).line;
    return (a_line > b_line) - (a_line < b_line);
}

static void find_chains(Suspects *suspects, const Flow *flow) {
    g_autoptr(GPtrArray) jumps = g_ptr_array_new();
    for (FlowStep *step = flow->steps + 1; step < flow->steps + flow->count; step++)
        if (step->decoded.branch == BRANCH_CONDITIONAL) g_ptr_array_add(jumps, step);
    g_ptr_array_sort_with_data(jumps, compare_jumps, suspects->spots->profile);
    g_autofree bool *is_in_chain = g_new0(bool, flow->count);
    for (guint i = 0; i < jumps->len; i++) {
        g_autoptr(GArray) tests = follow_chain(flow, jumps->pdata[i], is_in_chain);
        blame_chain(suspects, tests);
    }
}

static void describe_jumps(G_GNUC_UNUSED const Spots *spots, const Suspect *suspect,
                           Finding *finding) {
    const double *details = suspect->details, *facts = suspect->lead->facts;
    double taken = suspect->lead->branch_count ? (double)suspect->lead->branches[0]->taken : 0;
    add_sentence(finding->evidence,
                 "The hot path jumps once in every %.1f instructions, and %s of its %s jumps only "
                 "go round code that rarely runs. This one is taken %.0f%% of the time.",
                 finding_number(finding, "instructions_per_jump",
                                ratio(details[JUMPS_INSTRUCTIONS], details[JUMPS_TAKEN])),
                 text_thousands(
                     (uint64_t)finding_number(finding, "avoidable_jumps", details[JUMPS_AVOIDABLE]))
                     .text,
                 text_thousands((uint64_t)details[JUMPS_TAKEN]).text,
                 100 * finding_number(finding, "taken_rate", ratio(taken, facts[FACT_BRANCHES])));
    add_sentence(finding->advice,
                 "Lay the common case out straight. These outcomes are steady enough for "
                 "__builtin_expect (correct any that is there), or build with -fprofile-use.");
}

static const SlowCause cause_jumps = {FINDING_BRANCH_LAYOUT, describe_jumps, GATHER_ALL};

// The jumps that would go if the commoner way fell through. A loop needs its jump back.
static double avoidable_jumps(const FlowStep *step) {
    if (!step->target || (step->is_in_loop && step->target == step->loop_first)) return 0;
    if (step->decoded.branch == BRANCH_JUMP) return step->taken;
    bool is_steady = step->taken > 9 * step->not_taken; // so more than 90% of the time
    return is_steady ? step->taken - step->not_taken : 0;
}

// The instructions of a loop that are in no inner one.
typedef struct {
    const FlowStep *first;
    double rounds, instructions, work_cycles;
    double jumps, avoidable, avoidable_conditionals;
} LoopCosts;

static LoopCosts measure_loop(const FlowStep *first) {
    LoopCosts loop = {.first = first};
    for (const FlowStep *step = first; step <= first->loop_last; step++) {
        if (step->loop_first != first) continue;
        loop.rounds = MAX(loop.rounds, executed(step));
        loop.instructions += executed(step);
        loop.work_cycles += step->spot->cycles[COST_WORK];
        loop.jumps += step->taken;
        loop.avoidable += avoidable_jumps(step);
        if (step->decoded.branch == BRANCH_CONDITIONAL)
            loop.avoidable_conditionals += avoidable_jumps(step);
    }
    return loop;
}

// A core takes about one jump a cycle, and does other work meanwhile. So jumps cost only where
// they are what limits the loop.
static void blame_jumps(Suspects *suspects, const LoopCosts *loop) {
    bool most_rounds_go_round = loop->avoidable_conditionals >= 0.8 * loop->rounds;
    bool rounds_could_lose_two = loop->avoidable >= 1.6 * loop->rounds;
    bool is_little_but_jumps =
        loop->instructions <= 6 * loop->jumps && loop->work_cycles <= 3 * loop->jumps;
    if (!most_rounds_go_round || !rounds_could_lose_two || !is_little_but_jumps) return;
    double cycles = loop->avoidable * MIN(1, loop->work_cycles / loop->jumps);
    for (const FlowStep *step = loop->first; step <= loop->first->loop_last; step++) {
        if (step->loop_first != loop->first || step->decoded.branch != BRANCH_CONDITIONAL ||
            avoidable_jumps(step) <= 0)
            continue;
        Suspect *suspect =
            suspects_blame(suspects, &cause_jumps, step,
                           cycles * avoidable_jumps(step) / loop->avoidable_conditionals);
        suspect->details[JUMPS_AVOIDABLE] = loop->avoidable;
        suspect->details[JUMPS_TAKEN] = loop->jumps;
        suspect->details[JUMPS_INSTRUCTIONS] = loop->instructions;
    }
}

void find_layout_suspects(Suspects *suspects, const Flow *flow) {
    const Profile *profile = suspects->spots->profile;
    int instructions = selection_find_event(profile, "instructions");
    if (instructions < 0 || profile_event(profile, (uint32_t)instructions)->samples) return;
    guint before = suspects->suspects->len;
    find_chains(suspects, flow);
    // Reordering a chain also removes its jumps, so they are no finding of their own.
    if (suspects->suspects->len > before) return;
    for (const FlowStep *step = flow->steps; step < flow->steps + flow->count; step++) {
        if (step != step->loop_first) continue;
        LoopCosts loop = measure_loop(step);
        blame_jumps(suspects, &loop);
    }
}
