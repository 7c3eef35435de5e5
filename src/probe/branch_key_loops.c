// The keys of branches whose loops every architecture has.
#include "probe/key_loops.h"
#include "probe/timed_loops.h"

enum { BRANCHES = 16384 };

static double cycles_a_branch(Workbench *bench, bool is_random) {
    uint8_t *outcomes = (uint8_t *)bench->scratch;
    for (size_t i = 0; i < BRANCHES; i++)
        outcomes[i] = (is_random ? g_rand_int(bench->random) : i) % 2;
    int64_t start_ns = stopwatch_now_ns();
    loop_pattern(BRANCHES, outcomes);
    return stopwatch_cycles_since(&bench->watch, start_ns) / BRANCHES;
}

// Half of the random outcomes are mispredicted. The key starts when the branch's operand is ready,
// so it leaves out the test that computes that.
static double branch_miss(Workbench *bench, const KeyLoop *row G_GNUC_UNUSED) {
    const double test_cycles = 1;
    return 2 * (cycles_a_branch(bench, true) - cycles_a_branch(bench, false)) - test_cycles;
}

const KeyLoop branch_key_loops[] = {
    {"cost.branch_miss", PROBE_BRANCH, 0.1, .measure = branch_miss},
    {0},
};
