#include "analysis/judgement.h"

#include "model/event.h"

#include <math.h>

// This covers the harmless edits of `make bench-gate` under the neutral layout. Most programs need
// half of it, and the rest is for one whose own work depends on its addresses, as Lua's does.
double estimate_noise(double cycles) {
    return 0.005 * cycles;
}

static ChangeVerdict verdict_of_size(double ratio, double threshold) {
    return ratio > 1 + threshold   ? VERDICT_WORSE
           : ratio < 1 - threshold ? VERDICT_BETTER
                                   : VERDICT_SAME;
}

// `noise` is in the figures' own unit.
static Judgement judge_with_noise(double old, double new, double noise, double threshold) {
    double ratio = new == old ? 1 : new / old, share = old > 0 ? noise / old : 0;
    return (Judgement){{ratio, fmax(ratio - share, 0), ratio + share},
                       verdict_of_size(ratio, fmax(threshold, share))};
}

Judgement judge_repeatable(Origin origin, double old, double new, double threshold) {
    return judge_with_noise(old, new, origin == ORIGIN_ESTIMATED ? estimate_noise(old) : 0,
                            threshold);
}

static double share_of_first_entries(const Figure *figure) {
    return (double)figure->terms.first_entries / (double)figure->terms.entries;
}

// What a mean would be if its first entries were the share `wanted` of all, and not `actual`.
static double reweighted(double mean, double first, double actual, double wanted) {
    double later = fmax((mean - actual * first) / (1 - actual), 0);
    double value = wanted * first + (1 - wanted) * later;
    return value < LEAST_PER_ENTRY ? 0 : value;
}

void figures_match_entries(Figure *a, Figure *b) {
    if (!a->terms.first_entries || !b->terms.first_entries) return;
    bool a_is_warmer = share_of_first_entries(a) < share_of_first_entries(b);
    Figure *warmer = a_is_warmer ? a : b, *colder = a_is_warmer ? b : a;
    double actual = share_of_first_entries(warmer), wanted = share_of_first_entries(colder);
    if (actual == wanted) return;
    JudgingTerms *terms = &warmer->terms;
    warmer->value = reweighted(warmer->value, terms->first_value, actual, wanted);
    terms->instructions =
        reweighted(terms->instructions, terms->first_instructions, actual, wanted);
    terms->entries = colder->terms.entries;
    terms->first_entries = colder->terms.first_entries;
    // Equal counts must stay equal, since the threshold may be 0.
    const double rounding = 1e-9;
    if (fabs(warmer->value - colder->value) <= rounding * colder->value)
        warmer->value = colder->value;
}

// The least noise, in cycles, of the time that decides a benchmark, however short that is.
static double least_noise_of_time(const JudgingTerms *old, const JudgingTerms *new) {
    // Three page faults, at the built-in models' cost. An unused variable can move that many of a
    // program's other variables and its relocations onto pages of their own.
    const double of_start = 20000;
    // A region inherits the caches, the predictor and the touched pages from what ran before it. So
    // an edit elsewhere can move its time by this much, over all of its entries.
    const double inherited = 10000;
    if (new->scope == FIGURE_OF_RUN) return of_start;
    if (new->scope != FIGURE_OF_REGION || !old->entries || !new->entries) return 0;
    Judgement work = judge_with_noise(old->instructions, new->instructions, 0, new->threshold);
    return work.verdict == VERDICT_SAME
               ? inherited / fmin((double)old->entries, (double)new->entries)
               : 0;
}

bool metric_depends_on_threads(const char *metric, Origin origin) {
    for (SimEvent event = 0; origin == ORIGIN_ESTIMATED && event < SIM_EVENT_COUNT; event++)
        if (g_str_equal(metric, sim_events[event].name))
            return event == SIM_COHERENCE_MISSES || event == SIM_SPIN_INSTRUCTIONS ||
                   !sim_event_is_estimate(event);
    return false;
}

// Threads that only start, lock now and then and end take some tens of lines from each other. Any
// edit can change their order, and with it such a small count by a large share.
static double noise_of_thread_order(const Figure *old, const Figure *new) {
    const double of_all_entries = 100;
    const uint64_t entries = MAX(MIN(old->terms.entries, new->terms.entries), 1);
    return fmax(estimate_noise(old->value), of_all_entries / (double)entries);
}

Judgement judge_figures(Origin origin, Figure old, Figure new) {
    figures_match_entries(&old, &new);
    // Any edit moves the units of a sample to other places, so the two errors are independent.
    const double of_samples = hypot(old.terms.margin, new.terms.margin);
    if (of_samples > 0 && old.value > 0)
        return judge_with_noise(old.value, new.value, fmax(of_samples, estimate_noise(old.value)),
                                new.terms.threshold);
    if (old.depends_on_threads || new.depends_on_threads) {
        const double noise = noise_of_thread_order(&old, &new);
        Judgement judgement = judge_with_noise(old.value, new.value, noise, new.terms.threshold);
        // An old count of 0 has no share that could stand for the noise.
        if (fabs(new.value - old.value) <= noise) judgement.verdict = VERDICT_SAME;
        return judgement;
    }
    if (new.terms.role != ROLE_TIME)
        return judge_repeatable(origin, old.value, new.value, new.terms.threshold);
    double noise = fmax(estimate_noise(old.value), least_noise_of_time(&old.terms, &new.terms));
    return judge_with_noise(old.value, new.value, noise, new.terms.threshold);
}

double least_counted_share(Judgement unchanged, double threshold) {
    return fmax(threshold, unchanged.ratio.high - 1);
}

Judgement judge_measured(Ratio ratio, double threshold) {
    ChangeVerdict verdict = verdict_of_size(ratio.value, threshold);
    double nearest = verdict == VERDICT_WORSE ? ratio.low : ratio.high;
    if (verdict != VERDICT_SAME && verdict_of_size(nearest, threshold) != verdict)
        verdict = VERDICT_UNCLEAR;
    return (Judgement){ratio, verdict};
}

ChangeVerdict verdict_beside_time(ChangeVerdict own, ChangeVerdict of_time) {
    bool has_moved = own == VERDICT_WORSE || own == VERDICT_BETTER;
    return has_moved && own != of_time ? VERDICT_OUTWEIGHED : own;
}

bool time_is_inconclusive(Judgement time, double threshold) {
    return (time.verdict == VERDICT_SAME || time.verdict == VERDICT_UNCLEAR) &&
           time.ratio.high > 1 + threshold;
}
