#include "regress/explanation.h"

#include "analysis/changes/change.h"

#include <math.h>

// When code merely moves, the number of instructions still changes by up to this share, since
// padding and the loader's work change.
#define LAYOUT_INSTRUCTION_SHARE 0.001

// Functions are named for a part until they carry this much of it.
#define NAMED_SHARE 0.8

static const struct {
    SimEvent event;
    const char *cause;
} time_parts[] = {
    {SIM_WORK_CYCLES, "work"},
    {SIM_BRANCH_CYCLES, "mispredicted branches"},
    {SIM_CACHE_CYCLES, "cache misses"},
    {SIM_TLB_CYCLES, "TLB misses"},
};
G_STATIC_ASSERT(G_N_ELEMENTS(time_parts) <= MAX_TIME_PARTS);

typedef struct {
    const BenchmarkOutcome *old, *new;
    const CpuModel *model;
} RunPair;

static double total_change(const RunPair *runs, SimEvent event) {
    return runs->new->totals[event] - runs->old->totals[event];
}

static double count_in(const BenchmarkOutcome *outcome, const char *symbol, SimEvent event) {
    const FunctionCounts *function = g_hash_table_lookup(outcome->functions, symbol);
    return function ? (double)function->counts[outcome->columns[event]] : 0;
}

static double function_difference(const FunctionChange *function) {
    return (double)function->new - (double)function->old;
}

// A cause explains no more than the change that there is, and nothing of one the other way.
static double limited_to(double change, double explained) {
    return change > 0 ? CLAMP(explained, 0, change) : CLAMP(explained, change, 0);
}

// How much of the event's change there would be if it had kept in step with the instructions.
static double explained_by_instructions(const RunPair *runs, SimEvent event) {
    double growth =
        change_share(runs->old->totals[SIM_INSTRUCTIONS], runs->new->totals[SIM_INSTRUCTIONS]);
    return isfinite(growth)
               ? limited_to(total_change(runs, event), growth * runs->old->totals[event])
               : total_change(runs, event);
}

// The same for misses of a known cost. They count only in the functions whose time changed with
// them, since misses elsewhere were evidently hidden behind other work.
static double explained_by_misses(const RunPair *runs, const GArray *functions, SimEvent misses,
                                  double cycles_each) {
    double explained = 0;
    for (guint i = 0; i < functions->len; i++) {
        const FunctionChange *function = &g_array_index(functions, FunctionChange, i);
        double more = count_in(runs->new, function->symbol, misses) -
                      count_in(runs->old, function->symbol, misses);
        explained += limited_to(function_difference(function), more * cycles_each);
    }
    return explained;
}

static SimEvent find_evidence(const RunPair *runs, SimEvent part, const GArray *functions) {
    double change = total_change(runs, part);
    if (part == SIM_WORK_CYCLES)
        return is_most_of(explained_by_instructions(runs, part), change) ? SIM_INSTRUCTIONS
                                                                         : SIM_NONE;
    const CpuCosts *costs = &runs->model->costs;
    // Each cost is the most that one such miss adds. The first that explains the part is cited, so
    // the furthest level of a hierarchy comes first.
    const struct {
        SimEvent part, misses;
        uint32_t centicycles;
    } candidates[] = {
        {SIM_BRANCH_CYCLES, SIM_BRANCH_MISSES, costs->branch_miss},
        {SIM_CACHE_CYCLES, SIM_CACHE_MISSES, costs->llc_miss},
        {SIM_CACHE_CYCLES, SIM_L2_MISSES, costs->l2_miss},
        {SIM_CACHE_CYCLES, SIM_L1_LOAD_MISSES, costs->l1_miss},
        {SIM_CACHE_CYCLES, SIM_L1_STORE_MISSES, costs->l1_miss},
        {SIM_CACHE_CYCLES, SIM_L1_FETCH_MISSES, costs->l1_miss},
        {SIM_TLB_CYCLES, SIM_LOAD_WALKS, costs->page_walk},
        {SIM_TLB_CYCLES, SIM_STORE_WALKS, costs->page_walk},
        {SIM_TLB_CYCLES, SIM_FETCH_WALKS, costs->page_walk},
        {SIM_TLB_CYCLES, SIM_TLB_LOAD_MISSES, costs->l1_tlb_miss},
        {SIM_TLB_CYCLES, SIM_TLB_STORE_MISSES, costs->l1_tlb_miss},
        {SIM_TLB_CYCLES, SIM_TLB_FETCH_MISSES, costs->l1_tlb_miss},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(candidates); i++) {
        SimEvent misses = candidates[i].misses;
        double each = candidates[i].centicycles / 100.0;
        if (candidates[i].part == part && !sim_event_unavailable(runs->model, misses) &&
            is_most_of(total_change(runs, misses) * each, change) &&
            is_most_of(explained_by_misses(runs, functions, misses, each), change))
            return misses;
    }
    return SIM_NONE;
}

static void name_functions(TimePart *part, const GArray *functions) {
    double change = part->new - part->old, named = 0;
    for (guint i = 0; i < functions->len && part->function_count < MAX_PART_FUNCTIONS &&
                      named / change < NAMED_SHARE;
         i++) {
        const FunctionChange *function = &g_array_index(functions, FunctionChange, i);
        if (function_difference(function) / change <= 0) continue;
        part->functions[part->function_count++] = function->symbol;
        named += function_difference(function);
    }
    if (is_most_of(named, change)) return;
    // Otherwise a region is so short that its functions' changes were rounded away.
    part->is_spread = part->function_count == MAX_PART_FUNCTIONS;
    part->function_count = 0;
}

static TimePart explain_part(const RunPair *runs, SimEvent event, const char *cause) {
    TimePart part = {event, cause, runs->old->totals[event], runs->new->totals[event],
                     .evidence = SIM_NONE};
    if (part.old == part.new) return part;
    g_autoptr(GArray) functions = function_counts_changes(
        runs->old->functions, runs->new->functions, runs->old->columns[event]);
    part.evidence = find_evidence(runs, event, functions);
    name_functions(&part, functions);
    return part;
}

static int compare_parts(const void *first, const void *second, void *whole_change) {
    const TimePart *a = first, *b = second;
    double lead = ((a->new - a->old) - (b->new - b->old)) / *(double *)whole_change;
    return (lead < 0) - (lead > 0);
}

static guint parts_of(SimEvent event) {
    return event == SIM_CYCLES ? G_N_ELEMENTS(time_parts) : 0;
}

Explanation explain_change(const BenchmarkOutcome *old, const BenchmarkOutcome *new, SimEvent event,
                           const CpuModel *model) {
    RunPair runs = {old, new, model};
    Explanation found = {
        .functions = function_counts_changes(old->functions, new->functions, old->columns[event]),
        .part_count = parts_of(event),
    };
    double change = total_change(&runs, event);
    double by_work = found.part_count ? 0 : explained_by_instructions(&runs, event);
    for (guint i = 0; i < found.part_count; i++) {
        found.parts[i] = explain_part(&runs, time_parts[i].event, time_parts[i].cause);
        by_work += explained_by_instructions(&runs, time_parts[i].event);
    }
    g_qsort_with_data(found.parts, (int)found.part_count, sizeof(TimePart), compare_parts, &change);
    bool did_same_work = fabs(total_change(&runs, SIM_INSTRUCTIONS)) <=
                             LAYOUT_INSTRUCTION_SHARE * old->totals[SIM_INSTRUCTIONS] &&
                         function_counts_same_code(old->functions, new->functions);
    found.reason = is_most_of(by_work, change) ? REASON_WORK
                   : did_same_work             ? REASON_LAYOUT
                                               : REASON_COST;
    return found;
}

void explanation_clear(Explanation *explanation) {
    g_clear_pointer(&explanation->functions, g_array_unref);
}
