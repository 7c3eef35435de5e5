#include "analysis/explain/branches.h"

#include "analysis/explain/locations.h"
#include "analysis/explain/plain_name.h"
#include "base/text.h"
#include "profile/shown_names.h"

enum { SHOWN_TARGETS = 3 };
enum { EXIT_CYCLES, OTHER_CYCLES };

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
        "sort|partition|merge|sift|heapify|cmp|compar|bsearch|binary_?search", name,
        G_REGEX_CASELESS, 0);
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
    if (is_in_sort(spots, suspect)) {
        add_sentence(
            finding->advice,
            "A comparison in a sort or a search is random by nature, so use its result as a "
            "number: add it to an index, select with a conditional move, or return (a > b) - "
            "(a < b). For integer keys, a radix sort or a hash table compares nothing.");
        return;
    }
    if (suspect->details[EXIT_CYCLES] > suspect->details[OTHER_CYCLES]) {
        add_sentence(finding->advice,
                     "It ends a loop after a varying number of rounds. Sort or group the items by "
                     "length, or go branch-free: do a fixed number of rounds, or several elements "
                     "at once.");
        return;
    }
    if (shares_its_line(spots, suspect, finding))
        add_sentence(finding->advice, "If the line has several cheap conditions, combine them with "
                                      "& or | in place of && or ||, which leaves one branch.");
    add_sentence(finding->advice,
                 "Sort or partition the data, so that the outcome comes in long runs. Or go "
                 "branch-free: compute both sides and select with a mask or a conditional move.");
}

static char *describe_target(const Profile *profile, const Finding *finding, uint32_t target) {
    FindingLocation location = location_of_instruction(profile, target);
    if (!target || location.function != finding->location.function)
        return g_strdup(profile_shown_name(profile, location.function));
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
    add_sentence(finding->advice, "Group the items by type, so that each target comes many times "
                                  "in a row. If the cases differ only in data, use a table.");
    if (commonest > 0.7)
        add_sentence(finding->advice,
                     "Or test for the commonest case first, and handle it inline.");
}

static const SlowCause cause_conditional = {FINDING_UNPREDICTABLE_BRANCH, describe_conditional};
static const SlowCause cause_indirect = {FINDING_UNPREDICTABLE_INDIRECT, describe_indirect};

// A sample often lands a little after its branch, on an instruction that is no branch. Its misses
// are then taken for a conditional branch's, as most are. A return has no cause, as no advice
// helps.
static const SlowCause *cause_of(const FlowStep *step) {
    const double *facts = step->spot->facts;
    BranchKind branch = step->decoded.branch;
    if (facts[FACT_RETURN_MISSES] > 0 || branch == BRANCH_RETURN) return NULL;
    return facts[FACT_INDIRECT_MISSES] > facts[FACT_BRANCH_MISSES] / 2 ||
                   branch == BRANCH_INDIRECT_JUMP || branch == BRANCH_INDIRECT_CALL
               ? &cause_indirect
               : &cause_conditional;
}

void find_branch_suspects(Suspects *suspects, const Flow *flow) {
    for (const FlowStep *step = flow->steps; step < flow->steps + flow->count; step++) {
        double cycles = step->spot->cycles[COST_BRANCHES];
        const SlowCause *cause = cycles > 0 ? cause_of(step) : NULL;
        if (!cause) continue;
        // The dispatch of a threaded interpreter is spread over the whole function.
        Suspect *suspect = suspects_get(
            suspects, cause, (cause == &cause_indirect ? flow->steps : step->loop_first)->spot);
        suspect_blame(suspect, step->spot, cycles);
        suspect->details[step_exits_loop(step) ? EXIT_CYCLES : OTHER_CYCLES] += cycles;
    }
}
