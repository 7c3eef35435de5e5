#include "analysis/changes/changes.h"

#include "analysis/changes/exact_drift.h"
#include "analysis/changes/noisy.h"
#include "analysis/changes/ramps.h"
#include "base/numbers.h"
#include "base/summaries.h"

#include <math.h>

static const double default_exact_share = 0.005;
// A series is quiet if most of its values are within this share of the one before.
static const double quiet_share = 0.0005;

enum {
    FEWEST_FOR_JITTER = 8, // values, to tell jitter from changes
    JITTERS_IN_A_JUMP = 8,
    USUAL_MOVES_IN_A_JUMP = 4, // where the moves are real, and no jitter
    LONGEST_BLIP = 2,
    PERSISTENCE_LAG = 4,
    BREAK_REACH = 3, // how far noise may displace a step from the break that caused it
};

static double step_share(const double *values, size_t index) {
    return fabs(change_share(values[index - 1], values[index]));
}

// The usual distance between values that are `lag` apart, as a share.
static double usual_move(const double *values, size_t count, size_t lag) {
    g_autofree double *moves = g_new(double, count - lag);
    for (size_t i = lag; i < count; i++)
        moves[i - lag] = fmin(fabs(change_share(values[i - lag], values[i])), 1);
    return summary_median(moves, count - lag);
}

// Whether each value starts from the one before it, so that moves add up. With jitter around a
// level, values four apart are as near as neighbours. They are twice as far in a random walk, and
// four times as far in a steady drift.
static bool moves_persist(const double *values, size_t count) {
    const double least_growth = 1.6;
    return usual_move(values, count, PERSISTENCE_LAG) >=
           least_growth * usual_move(values, count, 1);
}

// The standard deviation that the usual step from one value to the next implies.
static double noise_of(const double *values, size_t count) {
    const double median_of_normal = 0.9539;
    g_autofree double *steps = g_new(double, count - 1);
    for (size_t i = 1; i < count; i++) steps[i - 1] = fabs(values[i] - values[i - 1]);
    return summary_median(steps, count - 1) / median_of_normal;
}

// Whether the series ever jumps and soon comes back, which in measured values is an outlier.
static bool has_blip(const double *values, size_t count, double least_share) {
    for (size_t i = 1; i < count; i++) {
        if (step_share(values, i) < least_share) continue;
        for (size_t back = i + 1; back <= i + LONGEST_BLIP && back < count; back++)
            if (fabs(values[back] - values[i - 1]) < fabs(values[i] - values[i - 1]) / 2)
                return true;
    }
    return false;
}

// Some neighbouring values of a series, the first of which has the index `offset`.
typedef struct {
    const double *values;
    const bool *is_break;
    size_t count, offset;
} SeriesPart;

// Moves a step to a break near it, if the values between the two fit either level about as well.
// The break must lie between `first` and `end`, which are the step's neighbours.
static void snap_to_break(SeriesPart part, double noise, Change *step, size_t first, size_t end) {
    const double most_deviations = 3;
    size_t from = MAX(first + 1, step->index - MIN(step->index, BREAK_REACH));
    size_t to = MIN(end, step->index + BREAK_REACH + 1), best = step->index;
    double least_loss = most_deviations * noise;
    for (size_t at = from; at < to; at++) {
        if (!part.is_break[at]) continue;
        double loss = 0;
        for (size_t i = MIN(at, step->index); i < MAX(at, step->index); i++) {
            double preference =
                fabs(part.values[i] - step->after) - fabs(part.values[i] - step->before);
            loss += at < step->index ? preference : -preference;
        }
        if (loss > least_loss) continue;
        least_loss = loss;
        best = at;
    }
    step->index = best;
    if (part.is_break[best]) step->kind = CHANGE_AT_BREAK;
}

static GArray *steps_in_noise(SeriesPart part, double noise, double least_share) {
    GArray *found = g_array_new(false, false, sizeof(Change));
    changes_find_in_noise(part.values, part.count, least_share, found);
    Change *steps = (Change *)found->data;
    for (guint i = 0; i < found->len; i++)
        snap_to_break(part, noise, &steps[i], i ? steps[i - 1].index : 0,
                      i + 1 < found->len ? steps[i + 1].index : part.count);
    return found;
}

static bool is_on_a_ramp(const Change *step, const GArray *ramps) {
    for (guint i = 0; i < ramps->len; i++) {
        const Ramp *ramp = &g_array_index(ramps, Ramp, i);
        if (step->index >= MIN(ramp->first_step, ramp->drift.drift_start + 1) &&
            step->index <= MAX(ramp->last_step, ramp->drift.index))
            return step->kind == CHANGE_STEP;
    }
    return false;
}

static void append_shifted(GArray *changes, Change change, size_t offset) {
    change.index += offset;
    change.drift_start += offset;
    change.drift_seen += offset;
    g_array_append_val(changes, change);
}

// A drift past the least share may consist of steps below it, so ramps are sought among all steps.
static void find_in_noise(SeriesPart part, double least_share, GArray *changes) {
    if (part.count < 2) return;
    double noise = noise_of(part.values, part.count);
    g_autoptr(GArray) all = steps_in_noise(part, noise, 0);
    g_autoptr(GArray) ramps = ramps_find(part.values, part.count, noise, all);
    g_autoptr(GArray) large =
        least_share > 0 ? steps_in_noise(part, noise, least_share) : g_array_ref(all);
    for (guint i = 0; i < large->len; i++)
        if (!is_on_a_ramp(&g_array_index(large, Change, i), ramps))
            append_shifted(changes, g_array_index(large, Change, i), part.offset);
    for (guint i = 0; i < ramps->len; i++) {
        Change drift = g_array_index(ramps, Ramp, i).drift;
        if (fabs(change_share(drift.before, drift.after)) >= least_share)
            append_shifted(changes, drift, part.offset);
    }
}

// With `has_jitter`, the method for noise looks between the jumps for what the jitter hides.
// Without, every smaller move is real, and may be part of a drift.
static void find_exact(SeriesPart all, double jump_share, double least_share, bool has_jitter,
                       GArray *changes) {
    const double *values = all.values;
    g_autofree bool *is_no_drift = g_memdup2(all.is_break, all.count * sizeof(bool));
    for (size_t end = 1, first = 0; end <= all.count; end++) {
        if (end < all.count &&
            (values[end] == values[end - 1] || step_share(values, end) < jump_share))
            continue;
        if (has_jitter)
            find_in_noise((SeriesPart){values + first, all.is_break + first, end - first, first},
                          least_share, changes);
        if (end == all.count) break;
        Change jump = {end, values[end - 1], values[end],
                       .kind = all.is_break[end] ? CHANGE_AT_BREAK : CHANGE_STEP};
        g_array_append_val(changes, jump);
        is_no_drift[end] = true;
        first = end;
    }
    if (!has_jitter && jump_share > 0)
        drift_find_exact(values, all.count, is_no_drift, jump_share, changes);
}

static int compare_indices(const void *a, const void *b) {
    return COMPARE(((const Change *)a)->index, ((const Change *)b)->index);
}

GArray *changes_find(const double *values, size_t count, ChangeSettings settings) {
    GArray *changes = g_array_new(false, false, sizeof(Change));
    if (count < 2) return changes;
    g_autofree bool *no_breaks = settings.is_break ? NULL : g_new0(bool, count);
    SeriesPart all = {values, settings.is_break ? settings.is_break : no_breaks, count, 0};
    double move = usual_move(values, count, 1), least_share = settings.least_share;
    bool is_quiet = move <= quiet_share, is_short = count < FEWEST_FOR_JITTER;
    if (least_share < 0) least_share = is_quiet || settings.is_repeatable ? default_exact_share : 0;
    if (is_short && settings.is_repeatable) move = 0;
    bool is_walk = !is_quiet && !is_short && moves_persist(values, count);
    double jump_share =
        fmax(least_share, (is_walk ? USUAL_MOVES_IN_A_JUMP : JITTERS_IN_A_JUMP) * move);
    if (settings.is_repeatable || (is_quiet && !has_blip(values, count, jump_share)))
        find_exact(all, jump_share, least_share, !is_quiet && !is_short && !is_walk, changes);
    else
        find_in_noise(all, least_share, changes);
    g_array_sort(changes, compare_indices);
    return changes;
}
