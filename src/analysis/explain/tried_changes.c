#include "analysis/explain/tried_changes.h"

#include "analysis/explain/habit.h"
#include "base/text.h"

// A trial counts only if an access stalls in it for as long as in the run, within this factor.
static const double MOST_STALL_ERROR = 3;
// Less is within the noise of the estimate.
static const double LEAST_SPEEDUP = 1.02;
static const double WORTHWHILE_SPEEDUP = 1.1;
// If more addresses come from misses, the code follows pointers, and cannot know them early.
static const double MOST_CHAINED_FOR_PREFETCH = 0.1;

const char *trial_change_name(TrialChange change) {
    static const char *const names[] = {"none", "huge-pages", "pad", "pack", "prefetch"};
    return names[change];
}

static const ProfileTrial *trial_of(const Profile *profile, const Spot *spot, TrialChange change) {
    for (uint32_t id = 1; id < profile->trials.count; id++) {
        const ProfileTrial *trial = profile_trial(profile, id);
        if (trial->instruction == spot->instruction && trial->change == change) return trial;
    }
    return NULL;
}

static FindingTrial result_of(const Spots *spots, const Suspect *suspect, TrialChange change) {
    FindingTrial result = {change, 0, 0};
    double stalls = 0, stalls_as_tried = 0, saved = 0;
    for (guint i = 0; i < suspect->blames->len; i++) {
        const Blame *blame = &g_array_index(suspect->blames, Blame, i);
        const ProfileTrial *trial = trial_of(spots->profile, blame->spot, change);
        if (!trial) continue;
        const double own = blame->spot->cycles[COST_CACHES] + blame->spot->cycles[COST_TLBS];
        stalls += own;
        stalls_as_tried += blame->spot->facts[FACT_INSTRUCTIONS] *
                           ratio((double)trial->stall_cycles, (double)trial->runs);
        saved += MIN(blame->cycles,
                     own * ratio((double)trial->saved_cycles, (double)trial->stall_cycles));
        if (!result.amount || blame->spot == suspect->lead) result.amount = trial->amount;
    }
    // The trials must speak for most of the finding.
    if (2 * stalls <= suspect->cycles || stalls > MOST_STALL_ERROR * stalls_as_tried ||
        stalls_as_tried > MOST_STALL_ERROR * stalls)
        return result;
    const double whole = spots->total_cycles + spots->kernel_cycles;
    result.speedup = whole / MAX(whole - saved, whole / 100);
    if (result.speedup < LEAST_SPEEDUP) result.speedup = 1;
    return result;
}

double tried_speedup(const Spots *spots, const Suspect *suspect, TrialChange change) {
    return result_of(spots, suspect, change).speedup;
}

static void append_result(GString *list, const FindingTrial *trial) {
    if (list->len) g_string_append(list, "; ");
    if (trial->change == TRIAL_HUGE_PAGES) g_string_append(list, "huge pages");
    if (trial->change == TRIAL_PAD) g_string_append(list, "padding");
    if (trial->change == TRIAL_PACK) g_string_append(list, "packing the used bytes");
    if (trial->change == TRIAL_PREFETCH) g_string_append(list, "a prefetch");
    if (trial->speedup == 1)
        g_string_append(list, ", no gain");
    else
        g_string_append_printf(list, ", %.*fx", finding_speedup_decimals(trial->speedup),
                               trial->speedup);
}

static void advise_other(const Spots *spots, const Suspect *suspect, const FindingTrial *trial,
                         Finding *finding) {
    const NumberText amount = text_thousands(trial->amount);
    if (trial->change == TRIAL_HUGE_PAGES)
        add_sentence(
            finding->advice,
            "Or put the data on huge pages: align it to 2M, and call madvise(MADV_HUGEPAGE) "
            "before its first use.");
    else if (trial->change == TRIAL_PAD)
        add_sentence(finding->advice, "Or pad each row to %s bytes.", amount.text);
    else if (trial->change == TRIAL_PREFETCH)
        add_sentence(
            finding->advice, "Or call __builtin_prefetch for the element %s accesses ahead%s.",
            amount.text,
            habit_of(spots, suspect->lead).has_stride ? "" : ", if its address is known by then");
}

void add_tried_changes(const Spots *spots, const Suspect *suspect, TrialChange advised,
                       unsigned others, Finding *finding) {
    if (habit_of(spots, suspect->lead).chained > MOST_CHAINED_FOR_PREFETCH)
        others &= ~(unsigned)TRY_PREFETCH;
    const FindingTrial *best_other = NULL;
    g_autoptr(GString) list = g_string_new(NULL);
    const TrialChange in_order[] = {advised, TRIAL_PACK, TRIAL_PAD, TRIAL_HUGE_PAGES,
                                    TRIAL_PREFETCH};
    for (size_t i = 0; i < G_N_ELEMENTS(in_order); i++) {
        const TrialChange change = in_order[i];
        if (!change || (i && (change == advised || !(others >> change & 1)))) continue;
        const FindingTrial result = result_of(spots, suspect, change);
        if (!result.speedup) continue;
        FindingTrial *trial = &finding->trials[finding->trial_count++];
        *trial = result;
        append_result(list, trial);
        if (change == advised)
            finding->predicted_speedup = result.speedup;
        else if (change != TRIAL_PACK && (!best_other || result.speedup > best_other->speedup))
            best_other = trial;
    }
    // It is worth the words if it gets at least half as far as the advice.
    if (best_other &&
        best_other->speedup >= MAX(WORTHWHILE_SPEEDUP, (1 + finding->predicted_speedup) / 2))
        advise_other(spots, suspect, best_other, finding);
    if (list->len)
        add_sentence(finding->advice, "Estimated by trying it in the simulator: %s.", list->str);
}
