#include "analysis/explain/summary.h"

#include "analysis/explain/locations.h"
#include "analysis/explain/page_faults.h"
#include "base/text.h"

enum { NAMED_FUNCTIONS = 3 };

static bool is_scaled(const Profile *profile) {
    return profile_event(profile, 0)->origin == ORIGIN_SCALED;
}

char *describe_basis(const Spots *spots) {
    NumberText total = text_thousands((uint64_t)spots->total_cycles);
    if (spots->basis == BASIS_MODEL)
        return g_strdup_printf(
            "Shares are of %s estimated cycles in user mode; the time also has %s in the kernel. "
            "Counts are %s. Strides, line use, footprints, sizes and lifetimes are estimated from "
            "samples, and sharing from the order of the threads.",
            total.text, text_thousands((uint64_t)spots->kernel_cycles).text,
            is_scaled(spots->profile) ? "scaled from a simulated sample" : "simulated");
    return g_strdup_printf("Shares are rough estimates: each miss at a typical cost, against %s.",
                           spots->basis == BASIS_MEASURED ? "the profile's cycles or time"
                           : spots->basis == BASIS_COUNTS
                               ? "the same for all instructions and misses"
                               : "all recorded misses, since the profile has no measure of time");
}

static bool knows_misses(const Spots *spots) {
    for (SpotFact fact = FACT_L1_MISSES; fact <= FACT_CODE_WALKS; fact++)
        if (spots->has[fact]) return true;
    return spots->has[FACT_BRANCH_MISSES];
}

static void add_verdict(GString *text, const Spots *spots, double min_percent) {
    double stalls = spots->sum.time - spots->sum.cycles[COST_WORK];
    const double min_cycles = spots_whole_cycles(spots) * min_percent / 100;
    if (mention_first_touches(text, spots, min_cycles)) return;
    if (!knows_misses(spots))
        add_sentence(text, "No findings: the profile has no misses to explain.");
    else if (spots->basis != BASIS_MODEL)
        add_sentence(text, "No findings: no line's recorded misses cost %g%% of the cycles.",
                     min_percent);
    else if (spots->kernel_cycles > MAX(spots->total_cycles, 10 * FINDING_MIN_CYCLES))
        add_sentence(text, "No findings: most of the time is the kernel's, for work that is done "
                           "once or for bytes that must be moved.");
    else if (spots->total_cycles * min_percent / 100 < FINDING_MIN_CYCLES &&
             stalls < 10 * FINDING_MIN_CYCLES)
        add_sentence(text, "Nothing to fix: the run is too short for any cause to cost much.");
    else if (spots->sum.cycles[COST_BRANCHES] > MAX(2 * min_cycles, stalls / 2))
        add_sentence(text,
                     "No findings: mispredictions take %.0f%% of the time, but are spread over "
                     "many branches. Try profile-guided optimisation, which works on all at once.",
                     100 * spots->sum.cycles[COST_BRANCHES] / spots_whole_cycles(spots));
    else if (stalls > spots->sum.time / 3)
        add_sentence(text,
                     "No findings: the misses are of data that is used once, or have no cause that "
                     "costs %g%% of the time.",
                     min_percent);
    else
        add_sentence(text,
                     "No findings: no single cause costs %g%% of the time, so a gain must come "
                     "from doing less work, or from profile-guided optimisation.",
                     min_percent);
}

// Someone who has seen its misses would otherwise think that they were overlooked.
static void add_runner_up(GString *text, const Spots *spots, RunnerUp runner_up,
                          double min_percent) {
    const double percent = 100 * runner_up.time_share;
    if (runner_up.time_share * spots_whole_cycles(spots) < FINDING_MIN_CYCLES ||
        percent < min_percent / 2)
        return;
    g_autofree char *location = location_describe(spots->profile, runner_up.location);
    add_sentence(text, "The nearest is %s, %.1f%%, in %s; a lower --percent-limit shows it.",
                 finding_kind_name(runner_up.kind), percent, location);
}

typedef struct {
    double cycles;
    double top_cycles; // of its costliest instruction or call
    FindingLocation top;
} FunctionTime;

// By function, with the libraries that it calls. Time in a library that no line of the user's is
// known to call stays there.
static FunctionTime *times_of_functions(const CallCosts *costs) {
    const Spots *spots = costs->spots;
    FunctionTime *times = g_new0(FunctionTime, spots->profile->functions.count);
    for (const Spot *spot = spots->spots; spot < spots->spots + spots->count; spot++) {
        if (spot_is_library(costs, spot)) continue;
        FunctionTime *time = &times[spot_instruction(spots, spot)->function];
        time->cycles += spot->time;
        if (spot->time <= time->top_cycles) continue;
        time->top_cycles = spot->time;
        time->top = location_of_instruction(spots->profile, spot->instruction);
    }
    for (uint32_t id = 0; id < costs->rows.count; id++) {
        const CallCost *cost = call_cost(costs, id);
        if (!(cost->callee || cost->allocator) || cost->cycles <= 0) continue;
        const FindingLocation location = call_cost_location(costs, cost);
        FunctionTime *time = &times[location.function];
        time->cycles += cost->cycles;
        if (cost->cycles <= time->top_cycles) continue;
        time->top_cycles = cost->cycles;
        time->top = location;
    }
    return times;
}

static void add_hottest(GString *text, const CallCosts *costs) {
    const Spots *spots = costs->spots;
    g_autofree FunctionTime *times = times_of_functions(costs);
    int named = 0;
    for (; named < NAMED_FUNCTIONS; named++) {
        FunctionTime *next = times;
        for (uint32_t id = 0; id < spots->profile->functions.count; id++)
            if (times[id].cycles > next->cycles) next = &times[id];
        const double percent = 100 * ratio(next->cycles, spots->sum.time);
        if (next->cycles <= 0 || (named && percent < 5)) break;
        g_autofree char *location = location_describe(spots->profile, next->top);
        if (named)
            g_string_append_printf(text, ", %.0f%% in %s", percent, location);
        else
            add_sentence(text, "The most time%s, %.0f%%, is in %s",
                         spots->kernel_cycles > 0 ? " in user mode" : "", percent, location);
        next->cycles = 0;
    }
    if (named) g_string_append_c(text, '.');
}

static void add_library_share(GString *text, const CallCosts *costs) {
    const Spots *spots = costs->spots;
    double cycles = 0;
    for (const Spot *spot = spots->spots; spot < spots->spots + spots->count; spot++)
        if (spot_is_library(costs, spot)) cycles += spot->time;
    const double percent = 100 * ratio(cycles, spots->sum.time);
    if (percent >= 5)
        add_sentence(text, "Libraries take %.0f%%%s.", percent,
                     spots->profile->has_paths ? ", which counts for their callers" : "");
}

static void add_kernel_share(GString *text, const CallCosts *costs) {
    const Spots *spots = costs->spots;
    const double cycles = spots->sum.facts[FACT_KERNEL_CYCLES];
    const double percent = 100 * ratio(cycles, spots_whole_cycles(spots));
    if (spots->kernel_cycles <= 0 || percent < 1) return;
    add_sentence(text, "The kernel takes an estimated %.0f%% of the whole time.", percent);
    const CallCost *top = NULL;
    double top_cycles = 0;
    for (uint32_t id = 0; id < costs->rows.count; id++) {
        const CallCost *cost = call_cost(costs, id);
        if (MAX(cost->fault_cycles, cost->system_call_cycles) <= top_cycles) continue;
        top = cost;
        top_cycles = MAX(cost->fault_cycles, cost->system_call_cycles);
    }
    if (!top) return;
    g_autofree char *location = location_describe(spots->profile, call_cost_location(costs, top));
    add_sentence(text, "The largest part of that, %.1f%% of the whole, is for %s in %s.",
                 100 * top_cycles / spots_whole_cycles(spots),
                 top->fault_cycles > top->system_call_cycles ? "page faults" : "system calls",
                 location);
}

char *summarise(const CallCosts *costs, bool has_findings, RunnerUp runner_up, double min_percent) {
    const Spots *spots = costs->spots;
    GString *text = g_string_new(NULL);
    if (!has_findings) {
        add_verdict(text, spots, min_percent);
        add_runner_up(text, spots, runner_up, min_percent);
    }
    if (spots->basis != BASIS_MISSES) {
        add_hottest(text, costs);
        add_library_share(text, costs);
    }
    add_kernel_share(text, costs);
    if (!has_findings && spots->basis == BASIS_MODEL)
        add_sentence(text,
                     "Checked: the layout of data and code, branches, what limits each loop, "
                     "allocation, library calls, the kernel, and other threads%s.",
                     is_scaled(spots->profile) ? ", each only within the sample" : "");
    return g_string_free(text, FALSE);
}

GPtrArray *list_unknowns(const Spots *spots) {
    const Profile *profile = spots->profile;
    const bool *has = spots->has;
    bool is_sampled = false;
    for (uint32_t event = 0; event < profile->events.count; event++)
        is_sampled |= profile_event(profile, event)->samples > 0;
    bool is_whole = spots->basis == BASIS_MODEL;
    const struct {
        bool applies;
        const char *text;
    } gaps[] = {
        {!has[FACT_L1_MISSES] && !has[FACT_LLC_MISSES],
         "Data cache misses: it has neither L1-dcache-load-misses nor cache-misses."},
        {!is_whole && profile->patterns.count <= 1,
         "Strides, conflicts, line use and pointer chasing: they need the order of the accesses."},
        {!is_whole || profile_find_event(profile, "coherence-misses") < 0,
         "False sharing: that needs simulated coherence-misses, with the parts of the cycles."},
        {!has[FACT_WALKS], "TLB thrashing: it has no dTLB-load-misses."},
        {!has[FACT_BRANCH_MISSES], "Unpredictable branches: it has no branch-misses."},
        {is_sampled || profile->branches.count <= 1 || !has[FACT_INSTRUCTIONS],
         "Branch layout: that needs a count of every branch."},
        {!has[FACT_CODE_L1_MISSES], "Code footprint: it has no L1-icache-load-misses."},
        {is_sampled && knows_misses(spots),
         "The exact instruction: a sample can land a little after its cause."},
    };
    GPtrArray *unknowns = g_ptr_array_new();
    for (size_t i = 0; i < G_N_ELEMENTS(gaps); i++)
        if (gaps[i].applies) g_ptr_array_add(unknowns, (char *)gaps[i].text);
    return unknowns;
}
