#include "collect/attribution/path_sample.h"

#include "model/lottery.h"

#include <math.h>

enum {
    // A thread is exact for this many blocks, which are about 50 million instructions. The period
    // is then 4, and doubles whenever the thread's age does: 256 batches are taken each time.
    EXACT_BLOCKS = 1 << 23,
    MAX_PERIOD_SHIFT = 6,
};

// Of each `period` batches with the same period, one is taken. Its place is drawn by lot, so that
// no loop of the program keeps step with it.
typedef struct {
    uint32_t seen, chosen;
} Stratum;

// Batches with system calls are a series apart, with an age of its own. Most programs have few, and
// findings about the kernel rest on who makes each.
typedef struct {
    uint64_t block_count;
    Stratum strata[MAX_PERIOD_SHIFT + 1]; // by the period's logarithm
} BatchSeries;

typedef struct {
    FunctionId function;
    SimCounts exact, sampled; // its own costs
} FunctionSums;

struct PathSample {
    uint64_t batch_count, centicycles, system_call_cycles; // so far
    BatchSeries plain, with_system_calls;
    Lottery lottery;
    bool is_partial;
    ProfileTable functions; // FunctionSums
};

PathSample *path_sample_new(void) {
    PathSample *sample = g_new0(PathSample, 1);
    profile_table_init(&sample->functions, sizeof(FunctionSums), sizeof(FunctionId));
    return sample;
}

void path_sample_free(PathSample *sample) {
    profile_table_clear(&sample->functions);
    g_free(sample);
}

// ---- Choosing

// A batch with twice the usual cost is taken twice as often, and so on. So a rare and costly one,
// as with a long system call, is never missed.
static unsigned period_shift(const PathSample *sample, const BatchSeries *series,
                             uint64_t centicycles) {
    const uint64_t age = series->block_count / EXACT_BLOCKS;
    if (!age) return 0;
    const uint64_t times_usual = centicycles / (sample->centicycles / sample->batch_count + 1);
    const unsigned usual_shift = MIN(g_bit_storage(age) + 1, MAX_PERIOD_SHIFT);
    return usual_shift - MIN(usual_shift, g_bit_storage(times_usual) - 1);
}

uint32_t path_sample_weigh(PathSample *sample, const SimCounts *so_far, uint32_t block_count,
                           bool is_needed) {
    const uint64_t centicycles = sim_centicycles(so_far) + 100 * so_far->of[SIM_KERNEL_CYCLES];
    const uint64_t system_call_cycles =
        so_far->of[SIM_KERNEL_CYCLES] - so_far->of[SIM_PAGE_FAULT_CYCLES];
    BatchSeries *series = system_call_cycles > sample->system_call_cycles
                              ? &sample->with_system_calls
                              : &sample->plain;
    const unsigned shift =
        is_needed ? 0 : period_shift(sample, series, centicycles - sample->centicycles);
    sample->centicycles = centicycles;
    sample->system_call_cycles = system_call_cycles;
    sample->batch_count++;
    series->block_count += block_count;
    if (!shift) return 1;
    sample->is_partial = true;
    const uint32_t period = 1U << shift;
    Stratum *stratum = &series->strata[shift];
    const uint32_t place = stratum->seen++ % period;
    if (!place) stratum->chosen = lottery_draw(&sample->lottery, period);
    return place == stratum->chosen ? period : 0;
}

// ---- Scaling

// Valid until the next call.
static FunctionSums *sums_of(PathSample *sample, FunctionId function) {
    const FunctionSums key = {.function = function};
    return profile_table_row(&sample->functions, profile_table_intern(&sample->functions, &key));
}

static void add_sampled(PathSample *sample, const PathTree *tree, int sign) {
    for (uint32_t i = PATH_ROOT + 1; i < tree->count; i++) {
        SimCounts *sampled = &sums_of(sample, tree->nodes[i].function)->sampled;
        for (int event = 0; event < SIM_PRIMARY_COUNT; event++)
            sampled->of[event] += (uint64_t)sign * tree->costs[i].self.of[event];
    }
}

void path_sample_prune(PathSample *sample, PathTree *tree, uint32_t keep, const GPtrArray *held) {
    add_sampled(sample, tree, 1);
    path_tree_prune(tree, keep, held);
    add_sampled(sample, tree, -1);
}

static void add_exact(PathSample *sample, const ThreadCosts *costs, const CountedBlock *states,
                      const Block *const *table) {
    KEY_COUNTS_FOREACH(entry, &costs->runs) {
        SimCounts counts = static_counts(table[entry->key], entry->count);
        counts.of[SIM_WORK_CYCLES] = key_counts_get(&costs->work, entry->key);
        sim_counts_add(&sums_of(sample, states[entry->key].function)->exact, &counts);
    }
    KEY_COUNTS_FOREACH(entry, &costs->events) {
        SimCounts *exact = &sums_of(sample, states[entry->key >> 16].function)->exact;
        exact->of[(uint8_t)entry->key] += entry->count;
    }
}

// What `part` of `sampled` comes to of `exact`.
static uint64_t scaled(uint64_t part, uint64_t sampled, uint64_t exact) {
    return sampled ? (uint64_t)llround((double)part / (double)sampled * (double)exact) : part;
}

// An event that the sample never saw in a function is divided as its instructions are.
static void scale_costs(PathSample *sample, PathTree *tree) {
    for (uint32_t i = PATH_ROOT + 1; i < tree->count; i++) {
        if (tree->nodes[i].function == FUNCTION_FOLDED) continue;
        const FunctionSums *sums = sums_of(sample, tree->nodes[i].function);
        const SimCounts seen = tree->costs[i].self;
        for (int event = 0; event < SIM_PRIMARY_COUNT; event++) {
            const int by = sums->sampled.of[event] ? event : SIM_INSTRUCTIONS;
            tree->costs[i].self.of[event] =
                scaled(seen.of[by], sums->sampled.of[by], sums->exact.of[event]);
        }
    }
}

// Whether the site has run, and enters a function each time.
static bool always_enters(uint32_t site, const KeyCounts *runs, const CountedBlock *states) {
    if (!key_counts_get(runs, site)) return false;
    const unsigned branch = states[site].branch;
    return branch == BRANCH_CALL || branch == BRANCH_INDIRECT_CALL || branch == BRANCH_JUMP;
}

// A long call may begin between the sampled batches. Its path still shows that it was made.
static void count_unseen_calls(PathTree *tree, const KeyCounts *runs, const CountedBlock *states) {
    for (PathLink *link = tree->links; link <= tree->links + tree->link_mask; link++)
        if (link->child && !link->count && !tree->costs[link->child].entered)
            link->count = always_enters(link->site, runs, states);
}

// A call of a stub enters two functions, since the stub is replaced. Only the second is summed.
static void scale_calls(PathTree *tree, const KeyCounts *runs, const CountedBlock *states) {
    count_unseen_calls(tree, runs, states);
    path_tree_settle_counts(tree);
    KeyCounts sampled = {0}; // by site
    for (uint32_t i = 0; i < tree->calls.count; i++) {
        const Inclusive *call = profile_table_row(&tree->calls, i);
        if (always_enters(call->site, runs, states) && !(call->callee & FUNCTION_IS_STUB))
            key_counts_add(&sampled, call->site, call->count);
    }
    for (uint32_t i = 0; i < tree->calls.count; i++) {
        Inclusive *call = profile_table_row(&tree->calls, i);
        call->count = scaled(call->count, key_counts_get(&sampled, call->site),
                             key_counts_get(runs, call->site));
    }
    for (uint32_t i = PATH_ROOT + 1; i < tree->count; i++) {
        const uint32_t site = tree->nodes[i].site;
        tree->costs[i].entered = scaled(tree->costs[i].entered, key_counts_get(&sampled, site),
                                        key_counts_get(runs, site));
    }
    key_counts_clear(&sampled);
}

static void scale_targets(KeyCounts *targets, const KeyCounts *runs) {
    KeyCounts sampled = {0}, result = {0}; // the first by block
    KEY_COUNTS_FOREACH(entry, targets) key_counts_add(&sampled, entry->key >> 32, entry->count);
    key_counts_reserve(&result, targets->used);
    KEY_COUNTS_FOREACH(entry, targets) {
        const uint64_t block = entry->key >> 32;
        key_counts_add(
            &result, entry->key,
            scaled(entry->count, key_counts_get(&sampled, block), key_counts_get(runs, block)));
    }
    key_counts_clear(&sampled);
    key_counts_clear(targets);
    *targets = result;
}

void path_sample_scale(PathSample *sample, ThreadCosts *costs, BranchCounts *branches,
                       const CountedBlock *states, const Block *const *table) {
    if (!sample->is_partial) return;
    add_sampled(sample, costs->paths, 1);
    add_exact(sample, costs, states, table);
    scale_costs(sample, costs->paths);
    scale_calls(costs->paths, &costs->runs, states);
    scale_targets(&branches->targets, &costs->runs);
    costs->paths->was_sampled = true;
}
