#include "tune/race.h"

#include "base/numbers.h"

#include <math.h>

enum { HEAT_ROUNDS = 2 };          // of the race's first heat; each later one has one more
static const double NARROW = 1.01; // an interval's upper end divided by its lower

static void entrant_clear(void *entrant) {
    g_array_unref(((Entrant *)entrant)->seconds);
}

static void enter(GArray *entrants, Outcome *outcome) {
    Entrant entrant = {outcome, g_array_new(false, false, sizeof(double))};
    g_array_append_val(entrants, entrant);
}

// `first` may be NULL.
static GArray *entrants_new(Outcome *first, const GPtrArray *others) {
    GArray *entrants = g_array_new(false, false, sizeof(Entrant));
    g_array_set_clear_func(entrants, entrant_clear);
    if (first) enter(entrants, first);
    for (guint i = 0; i < others->len; i++) enter(entrants, others->pdata[i]);
    return entrants;
}

static bool is_good(const Entrant *entrant) {
    return entrant->outcome->verdict == VERDICT_GOOD;
}

static double median_s(const Entrant *entrant) {
    if (!is_good(entrant) || !entrant->seconds->len) return INFINITY;
    return statistics_summarise((double *)entrant->seconds->data, entrant->seconds->len).median;
}

static int compare_medians(const void *a, const void *b) {
    double a_s = median_s(a), b_s = median_s(b);
    return COMPARE(a_s, b_s);
}

Outcome *contest_race(Lab *lab, const GPtrArray *finalists) {
    g_autoptr(GArray) entrants = entrants_new(NULL, finalists);
    for (unsigned rounds = HEAT_ROUNDS; entrants->len > 1; rounds++) {
        lab_time(lab, INPUT_MAIN, (Entrant *)entrants->data, entrants->len, rounds);
        g_array_sort(entrants, compare_medians);
        g_array_set_size(entrants, (entrants->len + 1) / 2);
    }
    return g_array_index(entrants, Entrant, 0).outcome;
}

static Ratio speedup_of(const Entrant *old, const Entrant *new) {
    return statistics_paired_ratio((double *)new->seconds->data, (double *)old->seconds->data,
                                   new->seconds->len);
}

bool contest_is_clear_gain(const Lab *lab, Ratio speedup) {
    return speedup.low > 1 && speedup.value > 1 + lab->threshold;
}

static bool are_narrow(const GArray *entrants) {
    const Entrant *all = (const Entrant *)entrants->data;
    for (guint i = 1; i < entrants->len; i++) {
        Ratio speedup = is_good(&all[i]) ? speedup_of(all, &all[i]) : (Ratio){1, 1, 1};
        if (speedup.high > NARROW * speedup.low) return false;
    }
    return true;
}

// The base is the first entrant. Whether there is a gain plays no part in when it stops.
static bool time_afresh(Lab *lab, Input input, GArray *entrants, Runs runs) {
    Entrant *all = (Entrant *)entrants->data;
    for (guint i = 0; i < entrants->len; i++) g_array_set_size(all[i].seconds, 0);
    for (unsigned done = 0, rounds = runs.least; rounds;
         rounds = MIN(entrants->len, runs.most - done)) {
        if (!lab_time(lab, input, all, entrants->len, rounds)) return false;
        done += rounds;
        if (done < runs.most && are_narrow(entrants)) break;
    }
    return true;
}

static bool displaces(const Lab *lab, const Entrant *base, const Entrant *holder,
                      const Entrant *challenger) {
    if (!is_good(holder) || !is_good(challenger) || !base->seconds->len) return !is_good(holder);
    return speedup_of(holder, challenger).low > 1 + lab->threshold ||
           (contest_is_clear_gain(lab, speedup_of(base, challenger)) &&
            !contest_is_clear_gain(lab, speedup_of(base, holder)));
}

// Also gives the one that it displaced, or 0.
static guint choose(const Lab *lab, const GArray *entrants, guint *displaced) {
    const Entrant *all = (const Entrant *)entrants->data;
    guint chosen = 1;
    *displaced = 0;
    for (guint i = 2; i < entrants->len; i++) {
        if (!displaces(lab, all, &all[chosen], &all[i])) continue;
        *displaced = is_good(&all[chosen]) ? chosen : 0;
        chosen = i;
    }
    return chosen;
}

Outcome *contest_confirm(Lab *lab, Input input, const GPtrArray *contenders, Runs runs,
                         Speedup *speedup) {
    g_autoptr(GArray) entrants = entrants_new(lab->base, contenders);
    if (!time_afresh(lab, input, entrants, runs)) return NULL;
    guint displaced, chosen = choose(lab, entrants, &displaced);
    // One interval in forty shows a gain that is not there.
    if (displaced) {
        for (guint i = entrants->len - 1; i > 0; i--)
            if (i != chosen && i != displaced) g_array_remove_index(entrants, i);
        if (!time_afresh(lab, input, entrants, runs)) return NULL;
        chosen = choose(lab, entrants, &displaced);
    }
    const Entrant *base = (Entrant *)entrants->data, *winner = base + chosen;
    if (!is_good(winner)) return NULL;
    speedup->runs = winner->seconds->len;
    if (speedup->runs) {
        speedup->timed = speedup_of(base, winner);
        speedup->base_s = median_s(base);
        speedup->candidate_s = median_s(winner);
    }
    return winner->outcome;
}
