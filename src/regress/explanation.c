#include "regress/explanation.h"

#include "analysis/changes/change.h"

#include <math.h>
#include <string.h>

// When code merely moves, the number of instructions still changes by up to this share, since
// padding and the loader's work change.
#define LAYOUT_INSTRUCTION_SHARE 0.001

// Functions are named for a part until they carry this much of what moved in its direction.
#define NAMED_SHARE 0.8

// Those of `cycles` come first.
static const TimePart time_parts[MAX_TIME_PARTS] = {
    {"work", "work", .event = SIM_WORK_CYCLES},
    {"branches", "mispredicted branches", .event = SIM_BRANCH_CYCLES},
    {"caches", "cache misses", .event = SIM_CACHE_CYCLES},
    {"tlbs", "TLB misses", .event = SIM_TLB_CYCLES},
    {"page-faults", "page faults", .event = SIM_PAGE_FAULT_CYCLES},
    {"system-calls", "system calls", .event = SIM_KERNEL_CYCLES},
};

typedef struct {
    const BenchmarkOutcome *old, *new;
    const CpuModel *model;
    const GArray *functions; // FunctionChange, in the event that is being explained
} RunPair;

// What one function spent on one part of the time.
typedef struct {
    const char *symbol;
    double old, new;
} PartOfFunction;

static double total_change(const RunPair *runs, SimEvent event) {
    return runs->new->totals[event] - runs->old->totals[event];
}

static double count_in(const BenchmarkOutcome *outcome, const char *symbol, SimEvent event) {
    const FunctionCounts *function = g_hash_table_lookup(outcome->functions, symbol);
    return function ? (double)function->counts[outcome->columns[event]] : 0;
}

static double system_calls_in(const BenchmarkOutcome *outcome, const char *symbol) {
    const FunctionCounts *function = g_hash_table_lookup(outcome->functions, symbol);
    return function ? function->system_calls : 0;
}

// No event holds the system calls' part alone. It is the rest of kernel-cycles.
static double part_in(const BenchmarkOutcome *outcome, const char *symbol, SimEvent part) {
    return count_in(outcome, symbol, part) -
           (part == SIM_KERNEL_CYCLES ? count_in(outcome, symbol, SIM_PAGE_FAULT_CYCLES) : 0);
}

static double part_total(const BenchmarkOutcome *outcome, SimEvent part) {
    return outcome->totals[part] -
           (part == SIM_KERNEL_CYCLES ? outcome->totals[SIM_PAGE_FAULT_CYCLES] : 0);
}

static double system_call_total(const BenchmarkOutcome *outcome) {
    double total = 0;
    GHashTableIter each;
    g_hash_table_iter_init(&each, outcome->functions);
    for (FunctionCounts *function; g_hash_table_iter_next(&each, NULL, (void **)&function);)
        total += function->system_calls;
    return total;
}

// A cause explains no more than the change that there is, and nothing of one the other way.
static double limited_to(double change, double explained) {
    return change > 0 ? CLAMP(explained, 0, change) : CLAMP(explained, change, 0);
}

// How much of a figure's change there would be if it had kept in step with the instructions.
static double explained_by_instructions(const RunPair *runs, double old, double new) {
    double growth =
        change_share(runs->old->totals[SIM_INSTRUCTIONS], runs->new->totals[SIM_INSTRUCTIONS]);
    return isfinite(growth) ? limited_to(new - old, growth * old) : new - old;
}

// The same for misses of a known cost. They count only in the functions whose time changed with
// them, since misses elsewhere were evidently hidden behind other work.
static double explained_by_misses(const RunPair *runs, const GArray *functions, SimEvent misses,
                                  double cycles_each) {
    double explained = 0;
    for (guint i = 0; i < functions->len; i++) {
        const PartOfFunction *function = &g_array_index(functions, PartOfFunction, i);
        double more = count_in(runs->new, function->symbol, misses) -
                      count_in(runs->old, function->symbol, misses);
        explained += limited_to(function->new - function->old, more * cycles_each);
    }
    return explained;
}

// System calls differ widely in cost, so each function's are priced at their own mean, on the side
// that has more of them.
static double explained_by_system_calls(const RunPair *runs, const GArray *functions) {
    double explained = 0;
    for (guint i = 0; i < functions->len; i++) {
        const PartOfFunction *function = &g_array_index(functions, PartOfFunction, i);
        double old = system_calls_in(runs->old, function->symbol),
               new = system_calls_in(runs->new, function->symbol);
        if (old == new) continue;
        double each = new > old ? function->new / new : function->old / old;
        explained += limited_to(function->new - function->old, (new - old) * each);
    }
    return explained;
}

static SimEvent find_misses(const RunPair *runs, SimEvent part, double change,
                            const GArray *functions) {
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
        {SIM_PAGE_FAULT_CYCLES, SIM_PAGE_FAULTS,
         runs->model->kernel.fault + runs->model->kernel.new_page},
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

static CountChange find_evidence(const RunPair *runs, const TimePart *part,
                                 const GArray *functions) {
    double change = part->new - part->old;
    if (part->event == SIM_KERNEL_CYCLES) {
        CountChange calls = {"syscalls", system_call_total(runs->old),
                             system_call_total(runs->new)};
        bool explains = (calls.new - calls.old) / change > 0 &&
                        is_most_of(explained_by_system_calls(runs, functions), change);
        return explains ? calls : (CountChange){0};
    }
    bool is_more_work = part->event == SIM_WORK_CYCLES &&
                        is_most_of(explained_by_instructions(runs, part->old, part->new), change);
    SimEvent count =
        is_more_work ? SIM_INSTRUCTIONS : find_misses(runs, part->event, change, functions);
    if (count == SIM_NONE) return (CountChange){0};
    return (CountChange){sim_events[count].name, runs->old->totals[count],
                         runs->new->totals[count]};
}

static int compare_functions(const void *first, const void *second, void *part_change) {
    const PartOfFunction *a = first, *b = second;
    double lead = ((a->new - a->old) - (b->new - b->old)) / *(double *)part_change;
    return (lead < 0) - (lead > 0);
}

// The share of the part's change that a function carries; 0 if it moved the other way.
static double carried_share(const TimePart *part, const GArray *functions, guint index) {
    const PartOfFunction *function = &g_array_index(functions, PartOfFunction, index);
    return fmax((function->new - function->old) / (part->new - part->old), 0);
}

// Time that merely moved from one function to another, as by inlining, could be all of the first
// one's change. So names are added until they cover most of the gains, not just the net change.
static void name_functions(TimePart *part, const GArray *functions) {
    double all = 0, named = 0;
    for (guint i = 0; i < functions->len; i++) all += carried_share(part, functions, i);
    for (guint i = 0; i < MIN(functions->len, MAX_PART_FUNCTIONS) && named < NAMED_SHARE * all;
         i++) {
        part->functions[part->function_count++] =
            g_array_index(functions, PartOfFunction, i).symbol;
        named += carried_share(part, functions, i);
    }
    if (is_most_of(named, 1)) return;
    // If it is not spread, a region is so short that its functions' changes were rounded away.
    part->is_spread = part->function_count == MAX_PART_FUNCTIONS;
    part->function_count = 0;
}

static TimePart explain_part(const RunPair *runs, TimePart part) {
    part.old = part_total(runs->old, part.event);
    part.new = part_total(runs->new, part.event);
    double change = part.new - part.old;
    if (change == 0) return part;
    g_autoptr(GArray) functions = g_array_new(false, false, sizeof(PartOfFunction));
    for (guint i = 0; i < runs->functions->len; i++) {
        const char *symbol = g_array_index(runs->functions, FunctionChange, i).symbol;
        PartOfFunction function = {symbol, part_in(runs->old, symbol, part.event),
                                   part_in(runs->new, symbol, part.event)};
        if (function.old != function.new) g_array_append_val(functions, function);
    }
    g_array_sort_with_data(functions, compare_functions, &change);
    part.evidence = find_evidence(runs, &part, functions);
    name_functions(&part, functions);
    return part;
}

static int compare_parts(const void *first, const void *second, void *whole_change) {
    const TimePart *a = first, *b = second;
    double lead = ((a->new - a->old) - (b->new - b->old)) / *(double *)whole_change;
    return (lead < 0) - (lead > 0);
}

static guint parts_of(SimEvent event) {
    return event == SIM_TOTAL_CYCLES ? MAX_TIME_PARTS : event == SIM_CYCLES ? CAUSE_COUNT : 0;
}

ChangeExplanation explain_change(const BenchmarkOutcome *old, const BenchmarkOutcome *new,
                                 SimEvent event, const CpuModel *model) {
    ChangeExplanation found = {
        .functions = function_counts_changes(old->functions, new->functions, old->columns[event]),
        .part_count = parts_of(event),
    };
    RunPair runs = {old, new, model, found.functions};
    double change = total_change(&runs, event);
    double by_work = found.part_count
                         ? 0
                         : explained_by_instructions(&runs, old->totals[event], new->totals[event]);
    for (guint i = 0; i < found.part_count; i++) {
        found.parts[i] = explain_part(&runs, time_parts[i]);
        by_work += explained_by_instructions(&runs, found.parts[i].old, found.parts[i].new);
    }
    // The sort must be stable, and GLib's newer one needs version 2.82.
    G_GNUC_BEGIN_IGNORE_DEPRECATIONS
    g_qsort_with_data(found.parts, (int)found.part_count, sizeof(TimePart), compare_parts, &change);
    G_GNUC_END_IGNORE_DEPRECATIONS
    bool did_same_work = fabs(total_change(&runs, SIM_INSTRUCTIONS)) <=
                             LAYOUT_INSTRUCTION_SHARE * old->totals[SIM_INSTRUCTIONS] &&
                         function_counts_same_code(old->functions, new->functions);
    found.reason = is_most_of(by_work, change) ? REASON_WORK
                   : did_same_work             ? REASON_LAYOUT
                                               : REASON_COST;
    return found;
}

ChangeExplanation explain_heap_change(const BenchmarkOutcome *old, const BenchmarkOutcome *new,
                                      const Metric *metric) {
    size_t column = new->first_heap_column;
    for (const Metric *other = benchmark_metric(new->benchmark, 0);
         strcmp(other->name, metric->name) != 0; other++)
        column += metric_is_of_heap(other);
    return (ChangeExplanation){.functions =
                                   function_counts_changes(old->functions, new->functions, column),
                               .reason = REASON_HEAP};
}

void change_explanation_clear(ChangeExplanation *explanation) {
    g_clear_pointer(&explanation->functions, g_array_unref);
}
