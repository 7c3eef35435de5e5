#include "analysis/explain/explain.h"

#include "analysis/explain/branches.h"
#include "analysis/explain/footprint.h"
#include "analysis/explain/layout.h"
#include "analysis/explain/locations.h"
#include "analysis/explain/memory.h"
#include "analysis/explain/sharing.h"
#include "analysis/explain/work.h"
#include "base/text.h"

enum {
    MAX_FINDINGS = 10,
    // Less is not worth anyone's time, and the start of any process has that many misses.
    MIN_CYCLES = 300000,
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

// The dynamic loader gets no findings. Nobody can change how it looks up symbols, and every short
// run has some of that.
static bool is_in_loader(const Spots *spots, const Spot *spot) {
    const Profile *profile = spots->profile;
    uint32_t binary = profile_function(profile, spot_instruction(spots, spot)->function)->binary;
    return g_str_has_prefix(path_base_name(profile_binary(profile, binary)->path), "ld-linux");
}

// Returns the function that takes the most time.
static FunctionSpots find_suspects(Suspects *suspects, double min_cycles) {
    const Spots *spots = suspects->spots;
    FunctionSpots hottest = {0};
    for (const Spot *spot = spots->spots; spot < spots->spots + spots->count;) {
        FunctionSpots function = function_at(spots, spot);
        spot += function.count;
        if (function.sum.time > hottest.sum.time) hottest = function;
        double cycles = function.sum.sharing.false_cycles;
        for (CycleUse cost = 0; cost < COST_COUNT; cost++) cycles += function.sum.cycles[cost];
        if (cycles < min_cycles || is_in_loader(spots, function.first)) continue;
        g_auto(Flow) flow;
        flow_init(&flow, spots, function.first, function.count);
        find_memory_suspects(suspects, &flow);
        find_sharing_suspects(suspects, &flow);
        find_branch_suspects(suspects, &flow);
        find_layout_suspects(suspects, &flow);
        find_work_suspects(suspects, &flow);
    }
    find_footprint_suspects(suspects);
    return hottest;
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
        if (!first || !is_small) continue;
        first->gathered += 1 + suspect->gathered;
        absorb(first, suspect);
    }
    g_ptr_array_sort(suspects->suspects, compare_suspects);
}

// The program's whole time, the kernel's included.
static double whole_cycles(const Suspects *suspects) {
    return suspects->spots->total_cycles + suspects->spots->kernel_cycles;
}

static bool add_findings(Explanation *explanation, Suspects *suspects, double min_percent,
                         GError **error) {
    const Spots *spots = suspects->spots;
    double total = spots->total_cycles;
    double min_cycles = MAX(MIN_CYCLES, whole_cycles(suspects) * min_percent / 100);
    merge_suspects_of_one_line(suspects);
    gather_small_suspects(suspects, min_cycles, true);
    gather_small_suspects(suspects, min_cycles, false);
    for (guint i = 0; i < MIN(suspects->suspects->len, MAX_FINDINGS); i++) {
        Suspect *suspect = suspects->suspects->pdata[i];
        if (suspect->cycles < min_cycles) break;
        Finding *finding = finding_new(suspect->cause->kind, MIN(1, suspect->cycles / total));
        finding->kernel_share = spots->kernel_cycles / whole_cycles(suspects);
        g_ptr_array_add(explanation->findings, finding);
        locate_finding(spots, suspect, finding);
        if (suspect->gathered)
            add_sentence(finding->evidence,
                         "This is the largest of %.0f places, which count together.",
                         finding_number(finding, "places", suspect->gathered + 1));
        suspect->cause->describe(spots, suspect, finding);
        if (!locate_caller(spots->profile, finding, error)) return false;
    }
    return true;
}

static char *describe_basis(const Suspects *suspects) {
    const Spots *spots = suspects->spots;
    NumberText total = text_thousands((uint64_t)spots->total_cycles);
    if (spots->basis == BASIS_MODEL)
        return g_strdup_printf(
            "Shares are of %s estimated cycles in user mode. Counts are simulated; strides, "
            "line use and footprints are estimated from samples, and sharing from the order of the "
            "threads.",
            total.text);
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

static double true_sharing_cycles(const Spots *spots) {
    return (double)spots->sum.sharing.costs.stall_cycles - spots->sum.sharing.false_cycles;
}

static void add_verdict(GString *text, const Spots *spots, double min_percent) {
    double stalls = spots->sum.time - spots->sum.cycles[COST_WORK];
    if (!knows_misses(spots))
        add_sentence(text, "No findings: the profile has no misses to explain.");
    else if (spots->basis != BASIS_MODEL)
        add_sentence(text, "No findings: no line's recorded misses cost %g%% of the cycles.",
                     min_percent);
    else if (spots->kernel_cycles > MAX(spots->total_cycles, 10 * MIN_CYCLES))
        add_sentence(text, "No findings: most of the time is the kernel's.");
    else if (spots->total_cycles * min_percent / 100 < MIN_CYCLES && stalls < 10 * MIN_CYCLES)
        add_sentence(text, "Nothing to fix: the run is too short for any cause to cost much.");
    else if (true_sharing_cycles(spots) > MAX(stalls / 2, spots->sum.time * min_percent / 100))
        add_sentence(text,
                     "No findings: no change of layout helps threads that share the same bytes.");
    else if (stalls > spots->sum.time / 3)
        add_sentence(text,
                     "No findings: the misses are of data that is used once, or have no cause that "
                     "costs %g%% of the cycles.",
                     min_percent);
    else
        add_sentence(text, "Nothing to fix: no cause that can be avoided costs %g%% of the cycles.",
                     min_percent);
}

// Names the largest suspect that missed the limit. Someone who has seen its misses would otherwise
// think that they were overlooked.
static void add_runner_up(GString *text, const Suspects *suspects, double min_percent) {
    if (!suspects->suspects->len) return;
    const Spots *spots = suspects->spots;
    Suspect *largest = suspects->suspects->pdata[0];
    double percent = 100 * ratio(largest->cycles, whole_cycles(suspects));
    if (largest->cycles < MIN_CYCLES || percent < min_percent / 2) return;
    Finding located = {0};
    locate_finding(spots, largest, &located);
    g_autofree char *location = location_describe(spots->profile, located.location);
    add_sentence(text, "The nearest is %s, %.1f%%, in %s; a lower --percent-limit shows it.",
                 finding_kind_name(largest->cause->kind), percent, location);
}

static void add_kernel_share(GString *text, const Suspects *suspects) {
    const Spots *spots = suspects->spots;
    const double cycles = spots->sum.facts[FACT_KERNEL_CYCLES];
    const double percent = 100 * ratio(cycles, whole_cycles(suspects));
    if (spots->kernel_cycles <= 0 || percent < 1) return;
    const Spot *top = spots->spots;
    for (const Spot *spot = top; spot < spots->spots + spots->count; spot++)
        if (spot->facts[FACT_KERNEL_CYCLES] > top->facts[FACT_KERNEL_CYCLES]) top = spot;
    const double top_cycles = top->facts[FACT_KERNEL_CYCLES];
    const char *cause = !spots->has[FACT_PAGE_FAULT_CYCLES]                   ? "the code"
                        : 2 * top->facts[FACT_PAGE_FAULT_CYCLES] > top_cycles ? "page faults"
                                                                              : "system calls";
    g_autofree char *location = location_describe(
        spots->profile, location_of_instruction(spots->profile, top->instruction));
    add_sentence(
        text,
        "The kernel takes an estimated %.0f%% of the whole time. The largest part of that, "
        "%.0f%%, is for %s in %s.",
        percent, 100 * top_cycles / cycles, cause, location);
}

static char *summarise(const Suspects *suspects, const FunctionSpots *hottest, bool has_findings,
                       double min_percent) {
    const Spots *spots = suspects->spots;
    GString *text = g_string_new(NULL);
    if (!has_findings) {
        add_verdict(text, spots, min_percent);
        add_runner_up(text, suspects, min_percent);
    }
    double percent = ratio(100, spots->sum.time);
    const double *cycles = spots->sum.cycles;
    if (spots->basis == BASIS_MODEL)
        add_sentence(text,
                     "Of the simulated code's cycles, %.0f%% are work, %.0f%% data caches, %.0f%% "
                     "data TLBs, %.0f%% mispredicted branches and %.0f%% fetching code.",
                     cycles[COST_WORK] * percent, cycles[COST_CACHES] * percent,
                     cycles[COST_TLBS] * percent, cycles[COST_BRANCHES] * percent,
                     cycles[COST_FETCH] * percent);
    if (true_sharing_cycles(spots) >= MIN_CYCLES &&
        true_sharing_cycles(spots) * percent >= min_percent)
        add_sentence(text,
                     "Threads wait %.0f%% of the cycles for data that they truly share; 'report "
                     "--sort cacheline' shows which.",
                     true_sharing_cycles(spots) * percent);
    if (hottest->first && spots->basis != BASIS_MISSES) {
        const Spot *top = hottest->first;
        for (const Spot *spot = top; spot < hottest->first + hottest->count; spot++)
            if (spot->time > top->time) top = spot;
        g_autofree char *location = location_describe(
            spots->profile, location_of_instruction(spots->profile, top->instruction));
        add_sentence(text, "The most time%s, %.0f%%, is in %s.",
                     spots->kernel_cycles > 0 ? " in user mode" : "", hottest->sum.time * percent,
                     location);
    }
    add_kernel_share(text, suspects);
    return g_string_free(text, FALSE);
}

static GPtrArray *list_unknowns(const Spots *spots) {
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

Explanation *explain_profile(Profile *profile, const Selection *selection, double min_percent,
                             GError **error) {
    g_auto(Spots) spots;
    if (!spots_init(&spots, profile, selection, error)) return NULL;
    g_auto(Suspects) suspects;
    suspects_init(&suspects, &spots);
    FunctionSpots hottest =
        find_suspects(&suspects, spots.total_cycles * min_percent / 100 / SMALLEST_PART);
    g_autoptr(Explanation) explanation = g_new0(Explanation, 1);
    explanation->findings = g_ptr_array_new_with_free_func((GDestroyNotify)finding_free);
    explanation->unknowns = list_unknowns(&spots);
    explanation->top_down = top_down_new(&spots);
    if (!add_findings(explanation, &suspects, min_percent, error)) return NULL;
    explanation->basis = describe_basis(&suspects);
    explanation->summary = summarise(&suspects, &hottest, explanation->findings->len, min_percent);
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
