#include "analysis/explain/top_down.h"

#include "analysis/explain/compiler.h"
#include "analysis/explain/flow.h"
#include "analysis/explain/limits.h"
#include "analysis/explain/locations.h"
#include "base/numbers.h"

#include <string.h>

enum { HOT_ONE_IN = 100 };

// Some instructions, added up.
typedef struct {
    Spot sum;
    WorkLosses losses;
    const Spot *costliest;
    double rounds;
} CodeCosts;

static double whole_time(const Spot *spot) {
    return spot->time + spot->facts[FACT_KERNEL_CYCLES];
}

static void add_spot(CodeCosts *code, const Spots *spots, const Spot *spot) {
    spot_add(&code->sum, spot);
    work_losses_add(&code->losses, spots, spot);
    if (!code->costliest || whole_time(spot) > whole_time(code->costliest)) code->costliest = spot;
    code->rounds = MAX(code->rounds, spot_runs(spot));
}

// A spot's cycles for TLBs leave out the walks of page faults, which its time has. So that part is
// what the others leave of the time.
static void divide(const Spots *spots, const CodeCosts *code, double parts[TIME_PART_COUNT]) {
    const Spot *sum = &code->sum;
    WorkLosses lost = code->losses;
    work_losses_fit(&lost, spots, sum);
    parts[TIME_WIDTH] = sum->cycles[COST_WORK] - lost.chain - lost.slow - lost.forwarding;
    parts[TIME_CHAINS] = lost.chain;
    parts[TIME_SLOW] = lost.slow;
    parts[TIME_FORWARDING] = lost.forwarding;
    parts[TIME_CACHES] = sum->cycles[COST_CACHES];
    parts[TIME_BRANCHES] = sum->cycles[COST_BRANCHES];
    parts[TIME_FETCH] = sum->cycles[COST_FETCH];
    const double left = sum->time - sum->cycles[COST_WORK] - parts[TIME_CACHES] -
                        parts[TIME_BRANCHES] - parts[TIME_FETCH];
    parts[TIME_THREADS] = MIN(left, (double)sum->sharing.costs.stall_cycles);
    parts[TIME_TLBS] = left - parts[TIME_THREADS];
    parts[TIME_PAGE_FAULTS] = sum->facts[FACT_PAGE_FAULT_CYCLES];
    parts[TIME_SYSTEM_CALLS] = sum->facts[FACT_KERNEL_CYCLES] - parts[TIME_PAGE_FAULTS];
}

static bool is_known(const Spots *spots, TimePart part) {
    if (part <= TIME_FORWARDING) return profile_has_limits(spots->profile);
    return part < TIME_SYSTEM_CALLS || spots->has[FACT_PAGE_FAULT_CYCLES];
}

// Each leaf is rounded so that the sum so far is right.
static TimeTree tree_of(const Spots *spots, const CodeCosts *code) {
    static const struct {
        const char *group, *name;
    } names[] = {
#define X(id, group, name) {group, name},
        TIME_PARTS(X)
#undef X
    };
    double parts[TIME_PART_COUNT], so_far = 0;
    divide(spots, code, parts);
    TimeTree tree = {0};
    for (TimePart part = 0; part < TIME_PART_COUNT; part++) {
        if (!part || strcmp(names[part].group, names[part - 1].group) != 0)
            tree.groups[tree.group_count++].name = names[part].group;
        TimeGroup *group = &tree.groups[tree.group_count - 1];
        so_far += MAX(0, parts[part]);
        const uint64_t cycles = (uint64_t)(so_far + 0.5) - tree.cycles;
        tree.cycles += cycles;
        group->cycles += cycles;
        if (names[part].name && is_known(spots, part))
            group->leaves[group->leaf_count++] = (TimeLeaf){names[part].name, cycles};
    }
    return tree;
}

static void add_loops(GArray *loops, const Spots *spots, const Flow *flow, double least_cycles) {
    g_autoptr(GHashTable) by_latch = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    for (const FlowStep *step = flow->steps; step < flow->steps + flow->count; step++) {
        if (!step->is_in_loop) continue;
        CodeCosts *code = g_hash_table_lookup(by_latch, step->loop_last);
        if (!code)
            g_hash_table_insert(by_latch, (void *)step->loop_last, code = g_new0(CodeCosts, 1));
        add_spot(code, spots, step->spot);
        if (step != step->loop_last || whole_time(&code->sum) < least_cycles) continue;
        const HotLoop loop = {location_of_instruction(spots->profile, code->costliest->instruction),
                              (uint64_t)code->rounds, tree_of(spots, code)};
        g_array_append_val(loops, loop);
    }
}

static int compare_loops(const void *left, const void *right) {
    return COMPARE(((const HotLoop *)right)->tree.cycles, ((const HotLoop *)left)->tree.cycles);
}

TopDown *top_down_new(const Spots *spots) {
    if (spots->basis != BASIS_MODEL) return NULL;
    TopDown *top_down = g_new0(TopDown, 1);
    top_down->whole_cycles = (uint64_t)(spots->total_cycles + spots->kernel_cycles + 0.5);
    const double least_cycles = MAX(1, (double)top_down->whole_cycles / HOT_ONE_IN);
    g_autoptr(GArray) loops = g_array_new(FALSE, FALSE, sizeof(HotLoop));
    CodeCosts program = {0};
    for (const Spot *spot = spots->spots, *end = spot + spots->count; spot < end;) {
        const Spot *first = spot;
        const uint32_t function = spot_instruction(spots, first)->function;
        double cycles = 0;
        for (; spot < end && spot_instruction(spots, spot)->function == function; spot++) {
            add_spot(&program, spots, spot);
            cycles += whole_time(spot);
        }
        if (cycles < least_cycles) continue;
        if (compiler_of_spot(spots, first).is_unoptimised)
            top_down->unoptimised_cycles += (uint64_t)cycles;
        g_auto(Flow) flow;
        flow_init(&flow, spots, first, (uint32_t)(spot - first));
        add_loops(loops, spots, &flow, least_cycles);
    }
    top_down->program = tree_of(spots, &program);
    const int spins = selection_find_event(spots->profile, "spin-instructions");
    if (spins >= 0)
        top_down->spin_instructions = profile_event(spots->profile, (uint32_t)spins)->total;
    g_array_sort(loops, compare_loops);
    for (; top_down->loop_count < MIN(loops->len, TOP_DOWN_MAX_LOOPS); top_down->loop_count++)
        top_down->loops[top_down->loop_count] = g_array_index(loops, HotLoop, top_down->loop_count);
    return top_down;
}
