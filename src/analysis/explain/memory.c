#include "analysis/explain/memory.h"

#include "analysis/explain/habit.h"
#include "analysis/explain/memory_causes.h"

#include <math.h>

enum { LARGEST_RECORD_BYTES = 1024 }; // a longer stride is more likely a row than a struct

static const double MOST = 0.5;

// The lines that it brings into the second level, whether it waits for them or a prefetcher is
// ahead of it.
static double l2_fills(const Spot *spot) {
    return spot->facts[FACT_L2_MISSES] + spot->facts[FACT_PREFETCHES];
}

// Its lines would fit the second level with room to spare, but miss there.
static bool conflicts_in_l2(const Spots *spots, const Spot *spot, const AccessHabit *habit) {
    return habit->has_stride && habit->reuse_bytes > 0 &&
           fmod(habit->stride_bytes, 4.0 * spots->model.line_bytes) == 0 &&
           habit->reuse_bytes < 0.75 * cache_bytes(&spots->model, spots->model.l2) &&
           l2_fills(spot) > MOST * spot->facts[FACT_L1_MISSES];
}

// It fetches a line or two from each page, and has too many pages.
static bool is_spread_over_pages(const Spot *spot, const AccessHabit *habit) {
    bool is_sparse =
        habit->has_stride ? habit->stride_bytes >= LARGEST_RECORD_BYTES : habit->nearby < MOST;
    return is_sparse && spot->facts[FACT_WALKS] > 0.2 * spot->facts[FACT_L1_MISSES];
}

// A column whose lines stay in the cache until the next one, but whose pages do not stay in the
// TLB.
static bool is_tall_column(const Spot *spot, const AccessHabit *habit) {
    const double *facts = spot->facts;
    return habit->has_stride && habit->nearby < MOST &&
           facts[FACT_TLB_MISSES] > 0.2 * facts[FACT_ACCESSES] &&
           facts[FACT_TLB_MISSES] > 2 * facts[FACT_L1_MISSES] && !wastes_lines(habit);
}

// NULL for misses that no layout would avoid, such as those of one pass over new data.
static const SlowCause *cause_of(const Spots *spots, const Spot *spot, const AccessHabit *habit) {
    bool waits_for_tlb = spot->cycles[COST_TLBS] > spot->cycles[COST_CACHES];
    bool is_wasteful = wastes_lines(habit);
    if (habit->conflicts > MOST) return &cause_l1_conflict;
    if (is_wasteful && habit->has_stride && habit->returns_for_more) return &cause_stride;
    if (is_tall_column(spot, habit)) return &cause_stride;
    if (habit->chained > MOST && !waits_for_tlb) return &cause_pointer_chasing;
    if (is_wasteful && habit->has_stride && habit->stride_bytes < LARGEST_RECORD_BYTES)
        return &cause_low_line_use;
    if (is_wasteful && (waits_for_tlb || is_spread_over_pages(spot, habit))) return &cause_tlb;
    if (conflicts_in_l2(spots, spot, habit)) return &cause_l2_conflict;
    if (is_wasteful && habit->has_stride) return &cause_stride;
    if (is_wasteful && (habit->nearby > MOST || (habit->knows_returns && !habit->returns_for_more)))
        return &cause_low_line_use;
    // Prefetchers keep up with a stream from the second level.
    bool is_prefetched = habit->nearby > MOST && spots->model.l2.entries &&
                         l2_fills(spot) < MOST * spot->facts[FACT_L1_MISSES];
    return habit->repeats > 0.3 && !is_prefetched ? &cause_working_set : NULL;
}

// For an instruction with too few samples. If the profile has samples of others, it misses too
// rarely to matter.
static const SlowCause *cause_from_counts(const Spots *spots, const Spot *spot) {
    if (spots->profile->patterns.count > 1) return NULL;
    bool is_chained = spot->facts[FACT_CHAINED_MISSES] > MOST * spot->facts[FACT_L1_MISSES];
    return is_chained ? &cause_pointer_chasing : &cause_unexplained_misses;
}

// The estimate can hide misses entirely behind a slow loop's other work, which real cores often
// cannot. A share is the most that could be gained, so these plain mistakes get a least cost.
static double least_cycles(const SlowCause *cause, const Spot *spot) {
    const double *facts = spot->facts;
    if (cause == &cause_stride)
        return 0.5 * (facts[FACT_L1_MISSES] + facts[FACT_TLB_MISSES]) + 4 * l2_fills(spot);
    if (cause == &cause_l1_conflict) return 0.5 * facts[FACT_L1_MISSES];
    return cause == &cause_working_set ? 2 * facts[FACT_LLC_MISSES] + facts[FACT_PREFETCHES] : 0;
}

static void blame_access(Suspects *suspects, const FlowStep *step) {
    const Spots *spots = suspects->spots;
    const Spot *spot = step->spot;
    double caches = spot->cycles[COST_CACHES], tlbs = spot->cycles[COST_TLBS];
    AccessHabit habit = habit_of(spots, spot);
    const SlowCause *cause =
        habit.is_known ? cause_of(spots, spot, &habit) : cause_from_counts(spots, spot);
    // A better layout also cures TLB misses, but the padding that cures a conflict does not.
    bool cures_tlb = cause && cause->kind != FINDING_CACHE_CONFLICT && habit.is_known;
    double cycles = MAX(caches + (cures_tlb ? tlbs : 0), least_cycles(cause, spot));
    if (cause && cycles > 0) suspects_blame(suspects, cause, step, cycles);
    // A page that is walked through once, in order, costs a walk whatever is done.
    if (!cures_tlb && tlbs > 0 && habit.nearby < MOST)
        suspects_blame(suspects, &cause_tlb, step, tlbs);
    if (cause == &cause_stride && conflicts_in_l2(spots, spot, &habit))
        suspects_blame(suspects, &cause_l2_conflict, step, caches * spot_lower_level_part(spot));
}

void find_memory_suspects(Suspects *suspects, const Flow *flow) {
    for (const FlowStep *step = flow->steps; step < flow->steps + flow->count; step++)
        if (step->spot->pattern ||
            step->spot->cycles[COST_CACHES] + step->spot->cycles[COST_TLBS] > 0)
            blame_access(suspects, step);
}
