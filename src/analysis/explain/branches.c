#include "analysis/explain/branches.h"

#include "analysis/explain/branch_shape.h"
#include "analysis/explain/compiler.h"
#include "analysis/explain/locations.h"
#include "analysis/explain/plain_name.h"
#include "base/text.h"
#include "profile/shown_names.h"

enum {
    SHOWN_TARGETS = 3,
    LEAST_INDEXED_ITEMS = 8, // an index of a shorter list costs more to keep than it saves
};

// Nearly every branch is mispredicted a few times. Those are not worth finding the shape of.
static const double NEGLIGIBLE_SHARE = 1e-4;

static void add_miss_rate(const Suspect *suspect, Finding *finding) {
    const double *facts = suspect->lead->facts;
    NumberText misses =
        text_thousands((uint64_t)finding_number(finding, "missed", facts[FACT_BRANCH_MISSES]));
    // Two sampled events need not land on the same instructions.
    if (facts[FACT_BRANCHES] >= facts[FACT_BRANCH_MISSES] && facts[FACT_BRANCHES] > 0)
        add_sentence(
            finding->evidence, "It is mispredicted %s times in %s (%.0f%%).", misses.text,
            text_thousands((uint64_t)finding_number(finding, "executed", facts[FACT_BRANCHES]))
                .text,
            100 * finding_number(finding, "missed_rate",
                                 facts[FACT_BRANCH_MISSES] / facts[FACT_BRANCHES]));
    else
        add_sentence(finding->evidence, "It is mispredicted %s times.", misses.text);
}

static void add_neighbours(const Suspect *suspect, Finding *finding) {
    double others =
        suspect->sum.facts[FACT_BRANCH_MISSES] - suspect->lead->facts[FACT_BRANCH_MISSES];
    if (others > suspect->sum.facts[FACT_BRANCH_MISSES] / 10)
        add_sentence(finding->evidence, "The others add %s misses.",
                     text_thousands((uint64_t)others).text);
}

static bool shares_its_line(const Spots *spots, const Suspect *suspect, const Finding *finding) {
    for (guint i = 0; i < suspect->blames->len; i++) {
        const Blame *blame = &g_array_index(suspect->blames, Blame, i);
        FindingLocation location =
            location_of_instruction(spots->profile, blame->spot->instruction);
        if (blame->spot != suspect->lead && blame->cycles > suspect->cycles / 10 && location.line &&
            location.line == finding->location.line && location.file == finding->location.file)
            return true;
    }
    return false;
}

// It would be no help to tell a sort, or the comparison that it calls, to sort its data.
static bool is_in_sort(const Spots *spots, const Suspect *suspect) {
    const Profile *profile = spots->profile;
    const ProfileInstruction *instruction = spot_instruction(spots, suspect->lead);
    const uint32_t inlined = profile_location(profile, instruction->location)->function;
    g_autofree char *name =
        plain_name(profile_function(profile, inlined ? inlined : instruction->function)->name);
    return g_regex_match_simple(
        "sort|partition|merge|sift|percolate|heapify|cmp|compar|bsearch|binary_?search", name,
        G_REGEX_CASELESS, 0);
}

static void advise_selecting(const BranchShape *shape, bool has_several_tests, Finding *finding) {
    add_sentence(finding->evidence, "Only %.0f instruction%s on the outcome.",
                 finding_number(finding, "side_instructions", shape->side_instructions),
                 shape->side_instructions == 1 ? " depends" : "s depend");
    add_sentence(finding->advice,
                 "Go branch-free: compute both sides, and use the test as a number, as in n += "
                 "test or x & -test. A compiler may turn ?: back into a jump.");
    if (has_several_tests)
        add_sentence(finding->advice, "Join the line's tests with & or |, not && or ||.");
    if (shape->sides_store)
        add_sentence(finding->advice,
                     "Store every time: the old value, or into a slot that is then reused.");
    if (shape->sides_use_floats)
        add_sentence(finding->advice,
                     "For floating point, take a minimum or maximum, or mask the value's bits.");
    add_sentence(finding->advice, "Or sort the data, so that the outcome comes in long runs.");
}

static void advise_unrolling(const Compiler *compiler, double rounds, Finding *finding) {
    add_sentence(finding->evidence,
                 "It ends a loop of exactly %.0f rounds, which the predictor cannot count among "
                 "the other branches.",
                 rounds);
    if (compiler->has_options && !g_str_equal(compiler->level, "-O3") &&
        !g_str_equal(compiler->level, "-Ofast"))
        add_sentence(
            finding->advice,
            "Build with -O3, which unrolls short loops with a constant count; %s does not. "
            "For one loop, write '#pragma GCC unroll %.0f' before it.",
            compiler->level, rounds);
    else
        add_sentence(finding->advice, "Make the count a constant that the compiler can see, so "
                                      "that it unrolls the loop.");
}

// It cannot remove a misprediction, but it makes the usual path straight and inlines along it.
static void advise_training(const Compiler *compiler, Finding *finding) {
    add_sentence(finding->advice,
                 "Else it belongs to the algorithm, and only a little is to be had: build with %s, "
                 "run typical input, and build again with %s.",
                 compiler->family == COMPILER_RUST ? "-C profile-generate" : "-fprofile-generate",
                 compiler->family == COMPILER_RUST ? "-C profile-use" : "-fprofile-use");
}

static void advise_on_shape(const Spots *spots, const Suspect *suspect, Finding *finding) {
    g_auto(Flow) flow;
    const FlowStep *step = flow_init_around(&flow, spots, suspect->lead);
    const Compiler compiler = compiler_of_spot(spots, suspect->lead);
    const BranchShape shape =
        compiler.is_unoptimised ? (BranchShape){0} : branch_shape_of(spots, &flow, step);
    if (shape.kind >= SHAPE_ENDS_FIXED_LOOP && shape.kind <= SHAPE_ENDS_SEARCH)
        finding_number(finding, "rounds", shape.rounds);
    switch (shape.kind) {
    case SHAPE_SELECTS:
        advise_selecting(&shape, shares_its_line(spots, suspect, finding), finding);
        break;
    case SHAPE_FILTERS:
        add_sentence(finding->evidence, "It picks the items of an array that get more work.");
        add_sentence(finding->advice,
                     "If that work does not change the later tests, split the loop: list the "
                     "chosen items with no branch (list[n] = i; n += test), and then work through "
                     "the list. Or keep the two sorts of item apart.");
        advise_training(&compiler, finding);
        break;
    case SHAPE_ENDS_FIXED_LOOP:
        advise_unrolling(&compiler, shape.rounds, finding);
        break;
    case SHAPE_ENDS_VARYING_LOOP:
        add_sentence(finding->evidence,
                     "It ends a loop after a varying number of rounds, %.1f on average.",
                     shape.rounds);
        add_sentence(finding->advice,
                     "Do a fixed number of rounds, on data that is padded so that the extra ones "
                     "are harmless. Or, if the order of the items is free, group them by length.");
        advise_training(&compiler, finding);
        break;
    case SHAPE_ENDS_SCAN:
        add_sentence(finding->evidence, "It ends a scan, after %.1f elements on average.",
                     shape.rounds);
        add_sentence(finding->advice,
                     "Compare 16 bytes or more at once, with memchr or vector instructions, and "
                     "find the hit by counting the mask's trailing zeros. If the same data is "
                     "scanned again, keep the result.");
        break;
    case SHAPE_ENDS_SEARCH:
        add_sentence(finding->evidence, "It ends a search, after %.1f steps on average.",
                     shape.rounds);
        add_sentence(finding->advice,
                     "Let the first step decide. If it probes a hash table, make that larger or "
                     "its hash better; if it goes through a list, %s.",
                     shape.rounds < LEAST_INDEXED_ITEMS ? "keep the commonest items in front"
                                                        : "index that by the key");
        advise_training(&compiler, finding);
        break;
    case SHAPE_DIVERGES:
        add_sentence(finding->evidence, "Its sides do too much to compute both.");
        add_sentence(finding->advice, "If the order of the items is free, sort or partition them, "
                                      "so that the outcome comes in long runs.");
        advise_training(&compiler, finding);
        break;
    default:
        add_sentence(finding->advice,
                     step_exits_loop(step)
                         ? "It ends a loop after a varying number of rounds. Group the items by "
                           "length, or do a fixed number of rounds."
                         : "Sort or partition the data, so that the outcome comes in long runs. If "
                           "both sides are short, go branch-free: compute both, and select with a "
                           "mask.");
    }
}

static void describe_conditional(const Spots *spots, const Suspect *suspect, Finding *finding) {
    double taken = 0, not_taken = 0;
    for (uint32_t i = 0; i < suspect->lead->branch_count; i++) {
        taken += (double)suspect->lead->branches[i]->taken;
        not_taken += (double)suspect->lead->branches[i]->not_taken;
    }
    if (not_taken > 0)
        add_sentence(finding->evidence, "The branch is taken %.0f%% of the time.",
                     100 * finding_number(finding, "taken_rate", taken / (taken + not_taken)));
    add_miss_rate(suspect, finding);
    add_neighbours(suspect, finding);
    if (is_in_sort(spots, suspect))
        add_sentence(
            finding->advice,
            "A comparison in a sort or a search is random by nature, so use its result as a "
            "number: add it to an index, select with a conditional move, or return (a > b) - "
            "(a < b). For integer keys, a radix sort or a hash table compares nothing.");
    else
        advise_on_shape(spots, suspect, finding);
}

static char *describe_target(const Profile *profile, const Finding *finding, uint32_t target) {
    FindingLocation location = location_of_instruction(profile, target);
    if (!target || location.function != finding->location.function)
        return g_strdup(profile_shown_name(profile, location.function));
    if (location.line && location.file != finding->location.file)
        return g_strdup_printf("%s:%u", path_base_name(profile_file(profile, location.file)->path),
                               location.line);
    return location.line ? g_strdup_printf("line %u", location.line)
                         : g_strdup_printf("0x%" G_GINT64_MODIFIER "x", location.address);
}

// Returns the commonest one's share.
static double add_targets(const Spots *spots, const Spot *spot, Finding *finding) {
    double all = 0;
    for (uint32_t i = 0; i < spot->branch_count; i++) all += (double)spot->branches[i]->taken;
    if (all <= 0) return 0;
    finding_number(finding, "targets", spot->branch_count);
    add_sentence(finding->evidence, "The jump or call has %u target%s:", spot->branch_count,
                 spot->branch_count == 1 ? "" : "s");
    for (uint32_t i = 0; i < MIN(spot->branch_count, SHOWN_TARGETS); i++) {
        g_autofree char *name = describe_target(spots->profile, finding, spot->branches[i]->target);
        add_sentence(finding->evidence, "%s (%.0f%%)%s", name,
                     100 * (double)spot->branches[i]->taken / all,
                     i + 1 == spot->branch_count ? "."
                     : i + 1 == SHOWN_TARGETS    ? " and others."
                                                 : ",");
    }
    return finding_number(finding, "commonest_target_share",
                          (double)spot->branches[0]->taken / all);
}

static void describe_indirect(const Spots *spots, const Suspect *suspect, Finding *finding) {
    double commonest = add_targets(spots, suspect->lead, finding);
    add_miss_rate(suspect, finding);
    add_neighbours(suspect, finding);
    add_sentence(finding->advice,
                 "If the order of the items is free, group them by type, so that each target comes "
                 "many times in a row. If the cases differ only in data, use a table. In an "
                 "interpreter or a state machine, dispatch less: stay in a case while it repeats, "
                 "and join cases that often follow each other.");
    if (commonest > 0.7)
        add_sentence(finding->advice,
                     "Or test for the commonest case first, and handle it inline.");
}

// Branches of different shapes need different changes, so they do not add up to one finding.
#define CONDITIONAL(gathering)                                                                     \
    { FINDING_UNPREDICTABLE_BRANCH, describe_conditional, gathering }
static const SlowCause causes_by_shape[SHAPE_COUNT] = {
    [SHAPE_UNKNOWN] = CONDITIONAL(GATHER_FEW),
    [SHAPE_SELECTS] = CONDITIONAL(GATHER_FEW),
    [SHAPE_FILTERS] = CONDITIONAL(GATHER_NONE),
    [SHAPE_ENDS_FIXED_LOOP] = CONDITIONAL(GATHER_ALL),
    [SHAPE_ENDS_VARYING_LOOP] = CONDITIONAL(GATHER_NONE),
    [SHAPE_ENDS_SCAN] = CONDITIONAL(GATHER_FEW),
    [SHAPE_ENDS_SEARCH] = CONDITIONAL(GATHER_NONE),
    [SHAPE_DIVERGES] = CONDITIONAL(GATHER_NONE),
};
static const SlowCause cause_indirect = {FINDING_UNPREDICTABLE_INDIRECT, describe_indirect,
                                         GATHER_FEW};

static bool is_indirect(const FlowStep *step) {
    const double *facts = step->spot->facts;
    return facts[FACT_INDIRECT_MISSES] > facts[FACT_BRANCH_MISSES] / 2 ||
           step->decoded.branch == BRANCH_INDIRECT_JUMP ||
           step->decoded.branch == BRANCH_INDIRECT_CALL;
}

// A sample often lands a little after its branch, on an instruction that is no branch. Its misses
// are then taken for a conditional branch's, as most are. A return has no cause, as no advice
// helps.
void find_branch_suspects(Suspects *suspects, const Flow *flow) {
    const Spots *spots = suspects->spots;
    const bool is_unoptimised = compiler_of_spot(spots, flow->steps->spot).is_unoptimised;
    for (const FlowStep *step = flow->steps; step < flow->steps + flow->count; step++) {
        const double cycles = step->spot->cycles[COST_BRANCHES];
        if (cycles <= 0 || step->spot->facts[FACT_RETURN_MISSES] > 0 ||
            step->decoded.branch == BRANCH_RETURN)
            continue;
        if (is_indirect(step)) {
            // The dispatch of a threaded interpreter is spread over the whole function.
            suspect_blame(suspects_get(suspects, &cause_indirect, flow->steps->spot), step->spot,
                          cycles);
        } else if (cycles >= NEGLIGIBLE_SHARE * spots->total_cycles) {
            const BranchShapeKind shape =
                is_unoptimised ? SHAPE_UNKNOWN : branch_shape_of(spots, flow, step).kind;
            suspects_blame(suspects, &causes_by_shape[shape], step, cycles);
        }
    }
}
