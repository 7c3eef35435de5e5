#include "analysis/explain/explain.h"

#include "analysis/explain/branches.h"
#include "analysis/explain/call_findings.h"
#include "analysis/explain/footprint.h"
#include "analysis/explain/layout.h"
#include "analysis/explain/locations.h"
#include "analysis/explain/memory.h"
#include "analysis/explain/sharing.h"
#include "analysis/explain/summary.h"
#include "analysis/explain/work.h"
#include "base/numbers.h"

enum {
    MAX_FINDINGS = 10,
    // Small suspects may add up to a finding, so all are kept down to this fraction of the limit.
    SMALLEST_PART = 50,
};

typedef struct {
    const Spot *first;
    uint32_t count;
    Spot sum;
} FunctionSpots;

static FunctionSpots function_at(const Spots *spots, const Spot *first) {
    FunctionSpots function = {.first = first};
    for (const Spot *spot = first;
         spot < spots->spots + spots->count &&
         spot_instruction(spots, spot)->function == spot_instruction(spots, first)->function;
         spot++, function.count++)
        spot_add(&function.sum, spot);
    return function;
}

static bool has_users_code(const CallCosts *costs, const FunctionSpots *function) {
    for (uint32_t i = 0; i < function->count; i++)
        if (!spot_is_library(costs, function->first + i)) return true;
    return false;
}

static void find_suspects(Suspects *suspects, const CallCosts *costs, double min_cycles) {
    const Spots *spots = suspects->spots;
    for (const Spot *spot = spots->spots; spot < spots->spots + spots->count;) {
        FunctionSpots function = function_at(spots, spot);
        spot += function.count;
        double cycles = function.sum.sharing.false_cycles;
        for (CycleUse cost = 0; cost < COST_COUNT; cost++) cycles += function.sum.cycles[cost];
        const bool is_users = has_users_code(costs, &function);
        if (cycles < min_cycles || (!is_users && function.sum.sharing.false_cycles <= 0)) continue;
        g_auto(Flow) flow;
        flow_init(&flow, spots, function.first, function.count);
        // Data that a library shares falsely, such as two mutexes, is still the user's to move.
        find_sharing_suspects(suspects, &flow);
        if (!is_users) continue;
        find_memory_suspects(suspects, &flow);
        find_branch_suspects(suspects, &flow);
        find_layout_suspects(suspects, &flow);
        find_work_suspects(suspects, &flow);
    }
    find_footprint_suspects(suspects);
}

// The rules see a whole function, with what it has inlined of libraries. Those instructions' cycles
// belong to the findings about calls.
static void acquit_libraries(Suspects *suspects, const CallCosts *costs) {
    for (guint i = suspects->suspects->len; i-- > 0;) {
        Suspect *suspect = suspects->suspects->pdata[i];
        if (suspect->cause->kind == FINDING_FALSE_SHARING) continue;
        g_autoptr(GArray) blames = suspect->blames;
        suspect->blames = g_array_new(FALSE, FALSE, sizeof(Blame));
        suspect->cycles = 0;
        suspect->sum = (Spot){0};
        for (guint each = 0; each < blames->len; each++) {
            const Blame *blame = &g_array_index(blames, Blame, each);
            if (!spot_is_library(costs, blame->spot))
                suspect_blame(suspect, blame->spot, blame->cycles);
        }
        if (!suspect->blames->len) g_ptr_array_remove_index_fast(suspects->suspects, i);
    }
}

static int compare_suspects(const void *left, const void *right) {
    double a = (*(Suspect *const *)left)->cycles, b = (*(Suspect *const *)right)->cycles;
    return (a < b) - (a > b);
}

static void absorb(Suspect *sum, Suspect *part) {
    for (guint i = 0; i < part->blames->len; i++) {
        const Blame *blame = &g_array_index(part->blames, Blame, i);
        suspect_blame(sum, blame->spot, blame->cycles);
    }
    part->cycles = 0;
}

// Unrolling, inlining and peeling make several loops of one line.
static void merge_suspects_of_one_line(Suspects *suspects) {
    g_autoptr(GHashTable) by_line = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_ptr_array_sort(suspects->suspects, compare_suspects);
    for (guint i = 0; i < suspects->suspects->len; i++) {
        Suspect *suspect = suspects->suspects->pdata[i];
        Finding located = {0};
        locate_finding(suspects->spots, suspect, &located);
        if (!located.location.line) continue;
        g_autofree char *key = g_strdup_printf("%p %u %u", (const void *)suspect->cause,
                                               located.location.file, located.location.line);
        Suspect *first = g_hash_table_lookup(by_line, key);
        if (first)
            absorb(first, suspect);
        else
            g_hash_table_insert(by_line, g_steal_pointer(&key), suspect);
    }
    g_ptr_array_sort(suspects->suspects, compare_suspects);
}

static uint32_t function_of(const Spots *spots, const Suspect *suspect) {
    return spot_instruction(spots, suspect->lead)->function;
}

// Where few count together, they should be the largest anywhere, and not just neighbours.
static bool may_join(const Suspect *first, const Suspect *other, double min_cycles,
                     bool by_function) {
    const Gathering gathering = first->cause->gathering;
    const bool is_finding = first->cycles >= min_cycles;
    if (gathering == GATHER_NONE) return is_finding;
    if (other->cycles >= min_cycles) return false;
    return gathering == GATHER_ALL ||
           ((is_finding || !by_function) && first->gathered < FINDING_MAX_OTHER_LINES);
}

// A large program has few hot loops, but may make one mistake in many places. A small suspect joins
// the largest with its cause: in its function, or else among the small ones anywhere.
static void gather_small_suspects(Suspects *suspects, double min_cycles, bool by_function) {
    g_autoptr(GHashTable) largest = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (guint i = 0; i < suspects->suspects->len; i++) {
        Suspect *suspect = suspects->suspects->pdata[i];
        bool is_small = suspect->cycles < min_cycles;
        if (suspect->cycles <= min_cycles / SMALLEST_PART || !(is_small || by_function)) continue;
        g_autofree char *key =
            g_strdup_printf("%p %u", (const void *)suspect->cause,
                            by_function ? function_of(suspects->spots, suspect) : 0);
        Suspect *first = g_hash_table_lookup(largest, key);
        if (!first) g_hash_table_insert(largest, g_steal_pointer(&key), suspect);
        if (!first || !may_join(first, suspect, min_cycles, by_function)) continue;
        first->gathered += 1 + suspect->gathered;
        absorb(first, suspect);
    }
    g_ptr_array_sort(suspects->suspects, compare_suspects);
}

static bool add_findings(Explanation *explanation, Suspects *suspects, double min_cycles,
                         RunnerUp *runner_up, GError **error) {
    const Spots *spots = suspects->spots;
    merge_suspects_of_one_line(suspects);
    gather_small_suspects(suspects, min_cycles, true);
    gather_small_suspects(suspects, min_cycles, false);
    for (guint i = 0; i < MIN(suspects->suspects->len, MAX_FINDINGS); i++) {
        Suspect *suspect = suspects->suspects->pdata[i];
        Finding *finding =
            finding_new(suspect->cause->kind, MIN(1, suspect->cycles / spots->total_cycles));
        finding->kernel_share = spots->kernel_cycles / spots_whole_cycles(spots);
        locate_finding(spots, suspect, finding);
        if (suspect->cycles < min_cycles) {
            *runner_up = (RunnerUp){finding->kind, finding_time_share(finding), finding->location};
            finding_free(finding);
            break;
        }
        g_ptr_array_add(explanation->findings, finding);
        if (suspect->gathered)
            add_sentence(finding->evidence,
                         "This is the largest of %.0f places, which count together.",
                         finding_number(finding, "places", suspect->gathered + 1));
        suspect->cause->describe(spots, suspect, finding);
        if (!locate_caller(spots->profile, finding, error)) return false;
    }
    return true;
}

// Returns the largest that is too small. It need not be known unless it is within half the limit.
static RunnerUp add_findings_of_calls(Explanation *explanation, const CallCosts *costs,
                                      double min_cycles) {
    add_call_findings(costs, min_cycles, explanation->findings);
    RunnerUp runner_up = {0};
    if (explanation->findings->len) return runner_up;
    g_autoptr(GPtrArray) small = g_ptr_array_new_with_free_func((GDestroyNotify)finding_free);
    add_call_findings(costs, min_cycles / 2, small);
    for (guint i = 0; i < small->len; i++) {
        const Finding *finding = small->pdata[i];
        if (finding_time_share(finding) > runner_up.time_share)
            runner_up = (RunnerUp){finding->kind, finding_time_share(finding), finding->location};
    }
    return runner_up;
}

// Only the share of a spin-wait is of a time that includes the waiting.
static double cost_against_work(const Finding *finding) {
    const double share = finding_time_share(finding);
    return finding->kind == FINDING_SPIN_WAIT ? share / (1 - share) : share;
}

static int compare_findings(const void *left, const void *right) {
    return COMPARE(cost_against_work(*(Finding *const *)right),
                   cost_against_work(*(Finding *const *)left));
}

Explanation *explain_profile(Profile *profile, const Selection *selection, double min_percent,
                             GError **error) {
    g_auto(Spots) spots;
    if (!spots_init(&spots, profile, selection, error)) return NULL;
    g_auto(CallCosts) costs = {0};
    if (!call_costs_init(&costs, &spots, selection, error)) return NULL;
    g_auto(Suspects) suspects;
    suspects_init(&suspects, &spots);
    find_suspects(&suspects, &costs, spots.total_cycles * min_percent / 100 / SMALLEST_PART);
    acquit_libraries(&suspects, &costs);
    g_autoptr(Explanation) explanation = g_new0(Explanation, 1);
    explanation->findings = g_ptr_array_new_with_free_func((GDestroyNotify)finding_free);
    explanation->unknowns = list_unknowns(&spots);
    explanation->top_down = top_down_new(&spots);
    const double min_cycles =
        MAX(FINDING_MIN_CYCLES, spots_whole_cycles(&spots) * min_percent / 100);
    RunnerUp runner_up = {0};
    if (!add_findings(explanation, &suspects, min_cycles, &runner_up, error)) return NULL;
    const RunnerUp call = add_findings_of_calls(explanation, &costs, min_cycles);
    if (call.time_share > runner_up.time_share) runner_up = call;
    g_ptr_array_sort(explanation->findings, compare_findings);
    g_ptr_array_set_size(explanation->findings,
                         (gint)MIN(explanation->findings->len, MAX_FINDINGS));
    explanation->basis = describe_basis(&spots);
    explanation->summary = summarise(&costs, explanation->findings->len, runner_up, min_percent);
    return g_steal_pointer(&explanation);
}

void explanation_free(Explanation *explanation) {
    g_ptr_array_unref(explanation->findings);
    g_ptr_array_unref(explanation->unknowns);
    g_free(explanation->top_down);
    g_free(explanation->basis);
    g_free(explanation->summary);
    g_free(explanation);
}
