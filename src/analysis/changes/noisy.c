// A *split* is a point at which the series may change. Windows of many sizes propose splits freely.
// Then, round after round, each is moved to the best point between its neighbours, and the weakest
// of those that fail the rank test are removed.
#include "analysis/changes/noisy.h"

#include "analysis/changes/modes.h"
#include "analysis/changes/ranks.h"
#include "base/summaries.h"

#include <math.h>
#include <string.h>

enum {
    SMALLEST_WINDOW = 16,
    ROUNDS_TO_SETTLE = 3,        // a split that moves may move its neighbours
    REACH = RANKS_MAX_COUNT / 2, // how far a split looks to each side
    LEVEL_COUNT = 32,            // the values next to a split that give its levels
};

static const double evidence_to_propose = 4.5;

// A longer series has more points at which noise can look like a change. This lets about 1% of flat
// series of any length raise an alarm.
static double evidence_needed(size_t count) {
    return 1.5 + 1.4 * log((double)count);
}

enum { LOWER, MEDIAN, UPPER, QUARTILE_COUNT };
typedef double Quartiles[QUARTILE_COUNT];

typedef struct {
    Change change;
    size_t first, end;       // the values that it was last judged on
    Quartiles before, after; // of the values next to it
    double evidence;
    bool is_sound;
} CandidateSplit;

typedef struct {
    const double *values;
    size_t count;
    double least_share;
    GArray *splits; // CandidateSplit, in order
} ChangeSearch;

// Small windows go first, since they are the least likely to hold two changes. A larger one only
// looks at what lies between their splits.
static void propose_in_window(const ChangeSearch *search, size_t first, size_t end,
                              bool *is_split) {
    for (size_t last = first + 1; last <= end; last++) {
        if (last < end && !is_split[last]) continue;
        double evidence = 0;
        size_t index = 0;
        if (last - first > 1)
            index = ranks_best_split(search->values + first, last - first, &evidence);
        if (evidence >= evidence_to_propose) is_split[first + index] = true;
        first = last;
    }
}

static void propose_splits(ChangeSearch *search) {
    g_autofree bool *is_split = g_new0(bool, search->count);
    for (size_t size = SMALLEST_WINDOW; size <= RANKS_MAX_COUNT; size *= 2) {
        size_t first = 0;
        for (; first + size < search->count; first += size / 2)
            propose_in_window(search, first, first + size, is_split);
        propose_in_window(search, first ? search->count - size : 0, search->count, is_split);
        if (size >= search->count) break;
    }
    for (size_t i = 0; i < search->count; i++)
        if (is_split[i]) g_array_append_val(search->splits, ((CandidateSplit){.change.index = i}));
}

static void find_quartiles(const double *values, size_t count, Quartiles quartiles) {
    double copy[LEVEL_COUNT];
    memcpy(copy, values, count * sizeof *values);
    for (int i = 0; i < QUARTILE_COUNT; i++)
        quartiles[i] = summary_quantile(copy, count, (i + 1) / 4.0);
}

// The levels are the medians. But with two modes, one median may fall in each, and then it moves
// much further than a quartile.
static void measure_levels(const ChangeSearch *search, CandidateSplit *split) {
    size_t at = split->change.index, before_count = MIN(at - split->first, LEVEL_COUNT);
    find_quartiles(search->values + at - before_count, before_count, split->before);
    find_quartiles(search->values + at, MIN(split->end - at, LEVEL_COUNT), split->after);
    Quartiles shift;
    for (int i = 0; i < QUARTILE_COUNT; i++) shift[i] = fabs(split->after[i] - split->before[i]);
    int steadier = shift[LOWER] <= shift[UPPER] ? LOWER : UPPER;
    int chosen = shift[MEDIAN] > 3 * shift[steadier] ? steadier : MEDIAN;
    split->change.before = split->before[chosen];
    split->change.after = split->after[chosen];
}

// What a side's values are expected to be near: its median, or for two modes either quartile.
typedef enum { FIT_MEDIAN, FIT_QUARTILES } LevelFit;

static double distance_to(const Quartiles quartiles, LevelFit fit, double value) {
    if (fit == FIT_MEDIAN) return fabs(value - quartiles[MEDIAN]);
    return fmin(fabs(value - quartiles[LOWER]), fabs(value - quartiles[UPPER]));
}

// The index at which the values are nearest to their own side's level. Ranks alone would often miss
// a large step by a value or two. No outlier counts for more than the step's height.
static size_t nearest_fit(const ChangeSearch *search, const CandidateSplit *split, LevelFit fit) {
    double height = fabs(split->change.after - split->change.before), sum = 0, best_sum = -INFINITY;
    size_t best = split->change.index;
    for (size_t index = split->first + 1; index < split->end; index++) {
        double value = search->values[index - 1];
        sum += fmin(distance_to(split->after, fit, value), height) -
               fmin(distance_to(split->before, fit, value), height);
        if (sum <= best_sum) continue;
        best = index;
        best_sum = sum;
    }
    return best;
}

static double evidence_at(const ChangeSearch *search, const CandidateSplit *split, size_t index) {
    return ranks_evidence(search->values + split->first, split->end - split->first,
                          index - split->first);
}

static void move_to_fit(const ChangeSearch *search, CandidateSplit *split, LevelFit fit) {
    const double tolerance = 0.8; // of the evidence, which a fit to poor levels would lose
    size_t index = nearest_fit(search, split, fit);
    if (index == split->change.index) return;
    double evidence = evidence_at(search, split, index);
    if (evidence < fmin(tolerance * split->evidence, evidence_needed(search->count))) return;
    split->change.index = index;
    split->evidence = fmax(evidence, split->evidence);
    measure_levels(search, split);
}

static void position_split(const ChangeSearch *search, CandidateSplit *split) {
    split->evidence = evidence_at(search, split, split->change.index);
    double evidence;
    size_t index =
        ranks_best_split(search->values + split->first, split->end - split->first, &evidence);
    if (evidence > split->evidence) {
        split->change.index = split->first + index;
        split->evidence = evidence;
    }
    measure_levels(search, split);
    move_to_fit(search, split, FIT_MEDIAN);
    move_to_fit(search, split, FIT_QUARTILES);
}

// The standard deviation that the smaller steps from one value to the next imply. Outliers, changes
// and flips between modes make only larger ones.
static double noise_around(const ChangeSearch *search, const CandidateSplit *split) {
    const double lower_quartile_of_normal = 0.4506;
    double steps[RANKS_MAX_COUNT];
    size_t count = 0;
    for (size_t i = split->first + 1; i < split->end; i++)
        steps[count++] = fabs(search->values[i] - search->values[i - 1]);
    return summary_quantile(steps, count, 0.25) / lower_quartile_of_normal;
}

// A slight drift, or a move of one mode that is nothing beside the gap to the other, is no change.
static bool is_large(const ChangeSearch *search, const CandidateSplit *split) {
    const double least_deviations = 1.25, least_share_of_spread = 0.01;
    const Change *change = &split->change;
    double height = fabs(change->after - change->before);
    double spread = fmax(split->before[UPPER] - split->before[LOWER],
                         split->after[UPPER] - split->after[LOWER]);
    return height > least_deviations * noise_around(search, split) &&
           height > least_share_of_spread * spread &&
           fabs(change_share(change->before, change->after)) >= search->least_share;
}

// Judges each split whose neighbours are not what they were.
static void judge_splits(ChangeSearch *search) {
    CandidateSplit *splits = (CandidateSplit *)search->splits->data;
    for (size_t i = 0, count = search->splits->len; i < count; i++) {
        size_t at = splits[i].change.index;
        size_t first = MAX(i ? splits[i - 1].change.index : 0, at - MIN(at, REACH));
        size_t end = MIN(i + 1 < count ? splits[i + 1].change.index : search->count, at + REACH);
        if (first == splits[i].first && end == splits[i].end) continue;
        splits[i].first = first;
        splits[i].end = end;
        position_split(search, &splits[i]);
        splits[i].is_sound =
            splits[i].evidence >= evidence_needed(search->count) && is_large(search, &splits[i]);
    }
}

// A split may fail only because a false one is near, so no two neighbours go at once.
static bool remove_weakest(ChangeSearch *search) {
    CandidateSplit *splits = (CandidateSplit *)search->splits->data;
    guint count = search->splits->len, kept = 0;
    bool removed_last = false;
    for (guint i = 0; i < count; i++) {
        bool next_is_weaker =
            i + 1 < count && !splits[i + 1].is_sound && splits[i + 1].evidence < splits[i].evidence;
        removed_last = !splits[i].is_sound && !removed_last && !next_is_weaker;
        if (!removed_last) splits[kept++] = splits[i];
    }
    g_array_set_size(search->splits, kept);
    return kept < count;
}

void changes_find_in_noise(const double *values, size_t count, double least_share,
                           GArray *changes) {
    if (count < 2) return;
    g_autoptr(GArray) splits = g_array_new(false, false, sizeof(CandidateSplit));
    ChangeSearch search = {values, count, least_share, splits};
    propose_splits(&search);
    for (int calm_rounds = 0; calm_rounds < ROUNDS_TO_SETTLE;) {
        judge_splits(&search);
        calm_rounds = remove_weakest(&search) ? 0 : calm_rounds + 1;
    }
    for (guint i = 0; i < splits->len; i++) {
        CandidateSplit *split = &g_array_index(splits, CandidateSplit, i);
        if (modes_explain(values, count, split->change.index,
                          fmin(split->before[LOWER], split->after[LOWER]),
                          fmax(split->before[UPPER], split->after[UPPER])))
            continue;
        g_array_append_val(changes, split->change);
    }
}
