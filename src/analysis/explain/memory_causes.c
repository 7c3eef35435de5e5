#include "analysis/explain/memory_causes.h"

#include "analysis/explain/data_layout.h"
#include "analysis/explain/habit.h"
#include "analysis/explain/tried_changes.h"
#include "base/text.h"

#include <math.h>

static NumberText count_text(double count) {
    return text_thousands((uint64_t)llround(count));
}

static void add_misses(const Spots *spots, const Suspect *suspect, Finding *finding) {
    static const struct {
        SpotFact fact;
        const char *number, *words;
    } levels[] = {
        {FACT_L1_MISSES, "l1_misses", "L1"},
        {FACT_L2_MISSES, "l2_misses", "L2"},
        {FACT_LLC_MISSES, "llc_misses", "the last level"},
    };
    const double *facts = suspect->sum.facts;
    g_autoptr(GString) list = g_string_new(NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(levels); i++) {
        if (!spots->has[levels[i].fact]) continue;
        double misses = finding_number(finding, levels[i].number, facts[levels[i].fact]);
        if (list->len && misses < facts[FACT_L1_MISSES] / 100) continue;
        g_string_append_printf(list, "%s%s in %s", list->len ? ", " : "", count_text(misses).text,
                               levels[i].words);
    }
    if (list->len) add_sentence(finding->evidence, "Misses: %s.", list->str);
    if (facts[FACT_PREFETCHES] > facts[FACT_L1_MISSES] / 10)
        add_sentence(
            finding->evidence,
            "The prefetchers bring %s lines into L2, which are no misses there but take bandwidth.",
            count_text(finding_number(finding, "prefetches", facts[FACT_PREFETCHES])).text);
    double estimated = suspect->sum.cycles[COST_CACHES] + suspect->sum.cycles[COST_TLBS];
    if (suspect->cycles > 1.5 * estimated)
        add_sentence(
            finding->evidence,
            "The cycle estimate hides most of them behind the loop's other work, and puts "
            "them at %.0f%%, so time the change.",
            100 * finding_number(finding, "share_in_estimate", estimated / spots->total_cycles));
}

static void add_stride(const AccessHabit *habit, Finding *finding) {
    if (habit->has_stride)
        add_sentence(finding->evidence, "Each access is %s bytes from the one before.",
                     count_text(finding_number(finding, "stride_bytes", habit->stride_bytes)).text);
}

static void add_line_use(const Spots *spots, const AccessHabit *habit, Finding *finding) {
    finding_number(finding, "line_use", habit->line_use);
    add_sentence(finding->evidence, "Of each %u-byte line that is fetched, %.0f bytes are used.",
                 spots->model.line_bytes, habit->line_use * spots->model.line_bytes);
}

static void add_walks(const Suspect *suspect, Finding *finding) {
    double walks = finding_number(finding, "page_walks", suspect->sum.facts[FACT_WALKS]);
    if (walks > suspect->sum.facts[FACT_L1_MISSES] / 10)
        add_sentence(finding->evidence, "It also causes %s page walks.", count_text(walks).text);
}

// A trial packs the bytes that an excerpt uses, but a program can only move whole fields.
static unsigned packing_of(const DataUse *use) {
    return use->uses_part_of_a_field ? 0 : TRY_PACK;
}

static void describe_stride(const Spots *spots, const Suspect *suspect, Finding *finding) {
    AccessHabit habit = habit_of(spots, suspect->lead);
    const DataUse use = data_use_describe(spots, suspect, finding);
    add_stride(&habit, finding);
    add_line_use(spots, &habit, finding);
    if (!wastes_lines(&habit))
        add_sentence(finding->evidence,
                     "But they come in no order that is prefetched, and %s accesses miss the "
                     "first-level TLB.",
                     count_text(suspect->sum.facts[FACT_TLB_MISSES]).text);
    else if (habit.returns_for_more)
        add_sentence(finding->evidence, "It comes back for the rest after the line has gone.");
    add_misses(spots, suspect, finding);
    add_walks(suspect, finding);
    TrialChange advised = TRIAL_NONE;
    if (habit.returns_for_more || !wastes_lines(&habit)) {
        add_sentence(finding->advice,
                     "Swap the loops, so that the inner one steps to the next element in memory. "
                     "If another array needs this order, tile both loops, or transpose a copy.");
    } else if (data_use_is_sparse(&use) && habit.stride_bytes == use.type->size_bytes) {
        advise_split(spots, &use, true, finding);
        if (packing_of(&use)) advised = TRIAL_PACK;
    } else {
        add_sentence(finding->advice,
                     "Store these elements next to each other: transpose the array, or swap the "
                     "loops if an outer one steps to the next element in memory.");
    }
    add_tried_changes(spots, suspect, advised, TRY_PAD | TRY_HUGE_PAGES | TRY_PREFETCH, finding);
}

static void describe_conflict(const Spots *spots, const AccessHabit *habit, const char *level,
                              CpuTable cache, Finding *finding) {
    uint64_t line_bytes = spots->model.line_bytes, stride = (uint64_t)habit->stride_bytes;
    uint32_t sets = cache.entries / cache.ways, reached = 1;
    while (reached < sets && stride * reached % (sets * line_bytes)) reached++;
    add_stride(habit, finding);
    if (habit->has_stride && reached < sets) {
        add_sentence(finding->evidence, "That reaches only %u of %s's %u sets, of %u lines each.",
                     reached, level, sets, cache.ways);
        add_sentence(finding->advice,
                     "Pad each row or element by one line, to %s bytes, so that they spread over "
                     "all sets.",
                     text_thousands(stride + line_bytes).text);
        if (habit->returns_for_more) add_sentence(finding->advice, "Or swap the loops.");
        return;
    }
    add_sentence(finding->evidence,
                 "Addresses a multiple of %s bytes apart share a set, which holds %u lines.",
                 text_thousands(sets * line_bytes).text, cache.ways);
    add_sentence(finding->advice,
                 "Pad the arrays or rows that are used together, so that each starts %u bytes "
                 "further into its page than the last. Or use fewer of them in one loop.",
                 spots->model.line_bytes);
}

static void describe_l1_conflict(const Spots *spots, const Suspect *suspect, Finding *finding) {
    AccessHabit habit = habit_of(spots, suspect->lead);
    add_sentence(finding->evidence,
                 "A fully associative L1 of the same size would not have %.0f%% of these misses.",
                 100 * finding_number(finding, "conflict_share", habit.conflicts));
    describe_conflict(spots, &habit, "L1", spots->model.l1d, finding);
    add_misses(spots, suspect, finding);
    data_use_describe(spots, suspect, finding);
    add_tried_changes(spots, suspect, TRIAL_PAD, 0, finding);
}

static void describe_l2_conflict(const Spots *spots, const Suspect *suspect, Finding *finding) {
    AccessHabit habit = habit_of(spots, suspect->lead);
    add_sentence(finding->evidence,
                 "About %s are fetched between two uses of a line, so a fully associative L2 of %s "
                 "would keep it.",
                 text_size(finding_number(finding, "footprint_bytes", habit.reuse_bytes)).text,
                 text_size(cache_bytes(&spots->model, spots->model.l2)).text);
    describe_conflict(spots, &habit, "L2", spots->model.l2, finding);
    add_misses(spots, suspect, finding);
    data_use_describe(spots, suspect, finding);
    add_tried_changes(spots, suspect, TRIAL_PAD, 0, finding);
}

static void add_footprint(const Spots *spots, const AccessHabit *habit, Finding *finding) {
    const CpuModel *model = &spots->model;
    if (habit->reuse_bytes <= 0) return;
    g_autofree char *l2 = g_strdup_printf(", L2 %s", text_size(cache_bytes(model, model->l2)).text);
    add_sentence(finding->evidence,
                 "About %s are fetched between two uses of a line; L1 holds %s%s and the last "
                 "level %s.",
                 text_size(finding_number(finding, "footprint_bytes", habit->reuse_bytes)).text,
                 text_size(cache_bytes(model, model->l1d)).text, model->l2.entries ? l2 : "",
                 text_size(cache_bytes(model, model->llc)).text);
}

static void describe_working_set(const Spots *spots, const Suspect *suspect, Finding *finding) {
    const CpuModel *model = &spots->model;
    AccessHabit habit = habit_of(spots, suspect->lead);
    const DataUse use = data_use_describe(spots, suspect, finding);
    add_sentence(finding->evidence, "The same data is fetched again and again, %s.",
                 habit.nearby > 0.5 || habit.has_stride
                     ? "in order"
                     : "in no order that a prefetcher can follow");
    add_footprint(spots, &habit, finding);
    add_misses(spots, suspect, finding);
    bool misses_l2 = model->l2.entries && habit.reuse_bytes > cache_bytes(model, model->l2);
    NumberText block = text_size(cache_bytes(model, misses_l2 ? model->l2 : model->l1d) / 2);
    if (habit.nearby > 0.5 || habit.has_stride)
        add_sentence(finding->advice,
                     "Block the loop: finish all the work on about %s of the data before moving "
                     "on, fusing the passes over it. Smaller elements help too.",
                     block.text);
    else if (use.is_structure)
        add_sentence(finding->advice,
                     "Visit the `%s` objects in the order of their addresses: allocate them "
                     "together in the order of "
                     "use, or sort the look-ups. Or block the work, so that each part stays within "
                     "about %s.",
                     use.type->name, block.text);
    else
        add_sentence(finding->advice,
                     "Make the table smaller, or block the work: sort or partition the look-ups so "
                     "that each group stays within about %s.",
                     block.text);
    advise_tighter_order(spots, &use, finding);
    add_tried_changes(spots, suspect, TRIAL_NONE, TRY_HUGE_PAGES | TRY_PREFETCH, finding);
}

// Returns whether it is the advice to pack the bytes that are used.
static bool advise_denser_data(const Spots *spots, const AccessHabit *habit, const DataUse *use,
                               Finding *finding) {
    if (data_use_is_sparse(use)) {
        advise_split(spots, use, habit->has_stride || *use->access->array, finding);
        advise_adjacent_fields(spots, use, finding);
        return true;
    }
    if (habit->has_stride && use->access)
        add_sentence(finding->advice,
                     "It passes over the elements between. Store those that it uses next to each "
                     "other, in an array of their own.");
    else if (habit->has_stride)
        add_sentence(finding->advice,
                     "It passes over the bytes between. Store those that it uses next to each "
                     "other, in an array of their own, which needs %.0f%% of the lines. If they "
                     "are fields of records, at least put them side by side.",
                     100 * habit->line_use);
    else
        add_sentence(finding->advice,
                     "%s elements that are used together next to each other, or go through them in "
                     "the order of their addresses.",
                     use->access
                         ? "Store the"
                         : "If these are structures, move the fields that this loop does not "
                           "use out of them. Else store the");
    return habit->has_stride;
}

static void describe_low_line_use(const Spots *spots, const Suspect *suspect, Finding *finding) {
    AccessHabit habit = habit_of(spots, suspect->lead);
    const DataUse use = data_use_describe(spots, suspect, finding);
    add_line_use(spots, &habit, finding);
    add_stride(&habit, finding);
    add_misses(spots, suspect, finding);
    const bool packs = advise_denser_data(spots, &habit, &use, finding) && packing_of(&use);
    advise_tighter_order(spots, &use, finding);
    add_tried_changes(spots, suspect, packs ? TRIAL_PACK : TRIAL_NONE,
                      TRY_HUGE_PAGES | TRY_PREFETCH, finding);
}

static void describe_pointer_chasing(const Spots *spots, const Suspect *suspect, Finding *finding) {
    AccessHabit habit = habit_of(spots, suspect->lead);
    const double *facts = suspect->sum.facts;
    double chained =
        habit.is_known ? habit.chained : ratio(facts[FACT_CHAINED_MISSES], facts[FACT_L1_MISSES]);
    const DataUse use = data_use_describe(spots, suspect, finding);
    add_sentence(finding->evidence,
                 "For %.0f%% of these misses the address comes from a miss just before, so each "
                 "waits for the last, and none can be prefetched.",
                 100 * finding_number(finding, "chained_share", chained));
    add_footprint(spots, &habit, finding);
    add_misses(spots, suspect, finding);
    // An array of numbers has no nodes: it holds the indexes of the chain, or is searched.
    const bool is_of_numbers =
        use.access && !use.is_structure && !g_str_equal(use.type->name, "pointer");
    add_sentence(
        finding->advice,
        is_of_numbers
            ? "Number the elements in the order that they are visited, so that each is near "
              "the last. For a search, make the table smaller, or interleave several searches."
            : "Use a contiguous layout: an array, or nodes allocated in the order that they are "
              "visited. For a search, put more keys in each node (a B-tree, open addressing), "
              "or interleave several searches.");
    // Nodes that are smaller than a line already gain little by shrinking further.
    const bool is_large = use.can_be_changed && data_use_is_sparse(&use) &&
                          use.type->size_bytes > spots->model.line_bytes;
    if (is_large) advise_split(spots, &use, false, finding);
    advise_adjacent_fields(spots, &use, finding);
    advise_tighter_order(spots, &use, finding);
    add_tried_changes(spots, suspect, TRIAL_NONE,
                      TRY_HUGE_PAGES | (is_large ? packing_of(&use) : 0), finding);
}

static void add_reach(const Spots *spots, const Suspect *suspect, Finding *finding) {
    const CpuModel *model = &spots->model;
    const ProfilePattern *pattern = suspect->lead->pattern;
    if (pattern && pattern->reuse_pages)
        add_sentence(
            finding->evidence, "About %s pages are used between two uses of one.",
            count_text(finding_number(finding, "pages", (double)pattern->reuse_pages)).text);
    if (spots->has_model)
        add_sentence(finding->evidence, "The TLB's two levels hold %u and %s pages, and reach %s.",
                     model->dtlb.entries, text_thousands(model->l2tlb.entries).text,
                     text_size((double)model->l2tlb.entries * model->page_bytes).text);
}

// Returns whether they would help.
static bool add_huge_pages(const Spots *spots, const Suspect *suspect, Finding *finding) {
    if (!suspect->lead->pattern) return true;
    double walks = suspect->sum.facts[FACT_WALKS], left = 0;
    for (guint i = 0; i < suspect->blames->len; i++) {
        const Spot *spot = g_array_index(suspect->blames, Blame, i).spot;
        if (spot->pattern) left += MIN((double)spot->pattern->huge_walks, spot->facts[FACT_WALKS]);
    }
    double gain = suspect->sum.cycles[COST_TLBS] * (1 - ratio(left, walks)) / spots->total_cycles;
    if (left > 0.5 * walks && walks > 0.1 * suspect->sum.facts[FACT_TLB_MISSES]) {
        add_sentence(finding->evidence, "With 2M pages most of the walks would remain.");
        return false;
    }
    if (left > 0.5 * walks) gain = suspect->sum.cycles[COST_TLBS] / spots->total_cycles;
    add_sentence(
        finding->evidence,
        "With 2M pages about %s walks would remain, which saves up to %.0f%% of all cycles.",
        count_text(finding_number(finding, "page_walks_with_2m_pages", left)).text,
        100 * finding_number(finding, "share_saved_by_2m_pages", gain));
    if (suspect->cycles > 1.25 * suspect->sum.cycles[COST_TLBS])
        add_sentence(finding->evidence, "The rest is cache misses, which need the denser layout.");
    return true;
}

static void describe_tlb(const Spots *spots, const Suspect *suspect, Finding *finding) {
    const double *facts = suspect->sum.facts;
    AccessHabit habit = habit_of(spots, suspect->lead);
    const DataUse use = data_use_describe(spots, suspect, finding);
    NumberText walks = count_text(finding_number(finding, "page_walks", facts[FACT_WALKS]));
    if (spots->has[FACT_TLB_MISSES])
        add_sentence(
            finding->evidence, "%s accesses miss the first-level TLB, and %s need a page walk.",
            count_text(finding_number(finding, "l1_tlb_misses", facts[FACT_TLB_MISSES])).text,
            walks.text);
    else
        add_sentence(finding->evidence, "%s accesses need a page walk.", walks.text);
    add_stride(&habit, finding);
    add_reach(spots, suspect, finding);
    bool is_mostly_caches = suspect->cycles > 4 * suspect->sum.cycles[COST_TLBS];
    const double tried = tried_speedup(spots, suspect, TRIAL_HUGE_PAGES);
    const bool needs_huge_pages =
        add_huge_pages(spots, suspect, finding) && !is_mostly_caches && tried != 1;
    if (needs_huge_pages)
        add_sentence(
            finding->advice,
            "Put this memory on huge pages: align it to 2M and call madvise(MADV_HUGEPAGE) "
            "before its first use.");
    if (data_use_is_sparse(&use))
        advise_split(spots, &use, habit.has_stride || *use.access->array, finding);
    else
        add_sentence(finding->advice, "%s the data densely, so that it takes fewer pages.",
                     finding->advice->len ? "Or pack" : "Pack");
    const TrialChange packing = packing_of(&use) ? TRIAL_PACK : TRIAL_NONE;
    add_tried_changes(spots, suspect, needs_huge_pages ? TRIAL_HUGE_PAGES : packing,
                      TRY_HUGE_PAGES | packing_of(&use) | TRY_PREFETCH, finding);
}

static void describe_unexplained_misses(const Spots *spots, const Suspect *suspect,
                                        Finding *finding) {
    add_misses(spots, suspect, finding);
    if (suspect->sum.facts[FACT_ACCESSES] > 0)
        add_sentence(finding->evidence, "There are %s accesses.",
                     count_text(suspect->sum.facts[FACT_ACCESSES]).text);
    add_sentence(
        finding->evidence,
        "The data does not stay in the cache; this profile cannot tell whether its size, a "
        "stride, a conflict or a chain of pointers is to blame.");
    add_sentence(finding->advice,
                 "Run 'misscope explain -- PROGRAM' for the cause. If the data is just too large, "
                 "block the loop.");
}

const SlowCause cause_stride = {FINDING_STRIDED_ACCESS, describe_stride, GATHER_ALL};
const SlowCause cause_l1_conflict = {FINDING_CACHE_CONFLICT, describe_l1_conflict, GATHER_ALL};
const SlowCause cause_l2_conflict = {FINDING_CACHE_CONFLICT, describe_l2_conflict, GATHER_ALL};
const SlowCause cause_working_set = {FINDING_WORKING_SET, describe_working_set, GATHER_ALL};
const SlowCause cause_low_line_use = {FINDING_LOW_LINE_USE, describe_low_line_use, GATHER_ALL};
const SlowCause cause_pointer_chasing = {FINDING_POINTER_CHASING, describe_pointer_chasing,
                                         GATHER_ALL};
const SlowCause cause_tlb = {FINDING_TLB_THRASHING, describe_tlb, GATHER_ALL};
const SlowCause cause_unexplained_misses = {FINDING_WORKING_SET, describe_unexplained_misses,
                                            GATHER_ALL};
