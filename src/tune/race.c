#include "tune/race.h"

#include "base/numbers.h"

#include <math.h>

enum { HEAT_ROUNDS = 2 };          // of the race's first heat; each later one has one more
static const double NARROW = 1.01; // a narrow interval's upper end divided by its lower

typedef struct {
    Candidate *candidate;
    GArray *seconds; // double, one for each run
} TimedCandidate;

static void timed_candidate_clear(void *timed) {
    g_array_unref(((TimedCandidate *)timed)->seconds);
}

static void enter(GArray *field, Candidate *candidate) {
    TimedCandidate timed = {candidate, g_array_new(false, false, sizeof(double))};
    g_array_append_val(field, timed);
}

// `first` may be NULL.
static GArray *field_new(Candidate *first, const GPtrArray *others) {
    GArray *field = g_array_new(false, false, sizeof(TimedCandidate));
    g_array_set_clear_func(field, timed_candidate_clear);
    if (first) enter(field, first);
    for (guint i = 0; i < others->len; i++) enter(field, others->pdata[i]);
    return field;
}

// Adds `rounds` times to each candidate that is not rejected. Each round starts with the next one,
// so that none always runs after the same other. Returns false if the evaluator has failed.
static bool time_in_turn(Evaluator *evaluator, TuneInput input, GArray *field, unsigned rounds) {
    for (unsigned round = 0; round < rounds; round++) {
        for (guint i = 0; i < field->len; i++) {
            TimedCandidate *timed = &g_array_index(field, TimedCandidate, (round + i) % field->len);
            double seconds = evaluator_time(evaluator, input, timed->candidate);
            if (!isnan(seconds)) g_array_append_val(timed->seconds, seconds);
        }
    }
    return !evaluator_has_failed(evaluator);
}

static bool is_good(const TimedCandidate *timed) {
    return timed->candidate->verdict == CANDIDATE_GOOD;
}

static double median_s(const TimedCandidate *timed) {
    if (!is_good(timed) || !timed->seconds->len) return INFINITY;
    return statistics_summarise((double *)timed->seconds->data, timed->seconds->len).median;
}

static int compare_medians(const void *a, const void *b) {
    double a_s = median_s(a), b_s = median_s(b);
    return COMPARE(a_s, b_s);
}

Candidate *race_finalists(Evaluator *evaluator, const GPtrArray *finalists) {
    g_autoptr(GArray) field = field_new(NULL, finalists);
    for (unsigned rounds = HEAT_ROUNDS; field->len > 1; rounds++) {
        time_in_turn(evaluator, INPUT_MAIN, field, rounds);
        g_array_sort(field, compare_medians);
        g_array_set_size(field, (field->len + 1) / 2);
    }
    return g_array_index(field, TimedCandidate, 0).candidate;
}

static Ratio speedup_of(const TimedCandidate *old, const TimedCandidate *new) {
    return statistics_paired_ratio((double *)new->seconds->data, (double *)old->seconds->data,
                                   new->seconds->len);
}

bool race_is_clear_gain(Ratio speedup, double threshold) {
    return speedup.low > 1 && speedup.value > 1 + threshold;
}

static bool are_narrow(const GArray *field) {
    const TimedCandidate *all = (const TimedCandidate *)field->data;
    for (guint i = 1; i < field->len; i++) {
        Ratio speedup = is_good(&all[i]) ? speedup_of(all, &all[i]) : (Ratio){1, 1, 1};
        if (speedup.high > NARROW * speedup.low) return false;
    }
    return true;
}

// The base comes first among those timed. Only the width of the intervals decides when to stop:
// stopping as soon as there seems to be a gain would find gains that are not there.
static bool time_afresh(Evaluator *evaluator, TuneInput input, GArray *field, RunRange runs) {
    TimedCandidate *all = (TimedCandidate *)field->data;
    for (guint i = 0; i < field->len; i++) g_array_set_size(all[i].seconds, 0);
    for (unsigned done = 0, rounds = runs.least; rounds;
         rounds = MIN(field->len, runs.most - done)) {
        if (!time_in_turn(evaluator, input, field, rounds)) return false;
        done += rounds;
        if (done < runs.most && are_narrow(field)) break;
    }
    return true;
}

// A longer list of flags must be clearly faster, or be a clear gain where the shorter one is none.
static bool displaces(const TimedCandidate *base, const TimedCandidate *holder,
                      const TimedCandidate *challenger, double threshold) {
    if (!is_good(holder) || !is_good(challenger) || !base->seconds->len) return !is_good(holder);
    return speedup_of(holder, challenger).low > 1 + threshold ||
           (race_is_clear_gain(speedup_of(base, challenger), threshold) &&
            !race_is_clear_gain(speedup_of(base, holder), threshold));
}

// Returns the index of the chosen one, and sets that of the good one that it displaced, or 0.
static guint choose(const Evaluator *evaluator, const GArray *field, guint *displaced) {
    const TimedCandidate *all = (const TimedCandidate *)field->data;
    double threshold = evaluator_log(evaluator)->threshold;
    guint chosen = 1;
    *displaced = 0;
    for (guint i = 2; i < field->len; i++) {
        if (!displaces(all, &all[chosen], &all[i], threshold)) continue;
        *displaced = is_good(&all[chosen]) ? chosen : 0;
        chosen = i;
    }
    return chosen;
}

Candidate *race_confirm(Evaluator *evaluator, TuneInput input, const GPtrArray *contenders,
                        RunRange runs, Speedup *speedup) {
    g_autoptr(GArray) field = field_new(evaluator_log(evaluator)->base, contenders);
    if (!time_afresh(evaluator, input, field, runs)) return NULL;
    guint displaced, chosen = choose(evaluator, field, &displaced);
    // One 95% interval in forty shows a gain that is not there, so the two are timed once more.
    if (displaced) {
        for (guint i = field->len - 1; i > 0; i--)
            if (i != chosen && i != displaced) g_array_remove_index(field, i);
        if (!time_afresh(evaluator, input, field, runs)) return NULL;
        chosen = choose(evaluator, field, &displaced);
    }
    const TimedCandidate *base = (TimedCandidate *)field->data, *winner = base + chosen;
    if (!is_good(winner)) return NULL;
    speedup->runs = winner->seconds->len;
    if (speedup->runs) {
        speedup->timed = speedup_of(base, winner);
        speedup->base_s = median_s(base);
        speedup->candidate_s = median_s(winner);
    }
    return winner->candidate;
}
