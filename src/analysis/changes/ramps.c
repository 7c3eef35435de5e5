#include "analysis/changes/ramps.h"

#include "base/summaries.h"

#include <stdbool.h>
#include <string.h>

enum {
    SHORTEST_RAMP = 12, // values; a shorter one cannot be told from a step
    MOST_STEPS = 8,     // that one fit replaces; neighbouring ramps are joined afterwards
    REACH = 256,        // how far a fit looks beyond its steps
    KNEE_PLACES = 48,   // at which a ramp may begin or end
    EDGE_REACH = 8,     // the values to each side of a step that show whether it is sharp
    OUTLIER_REACH = 3,  // a value is compared with the median of this many to each side
};

// Fits are compared by their sums of squares, in units of the noise's variance. A ramp must beat a
// single step by this much, which noise alone rarely lets it do.
static const double margin_over_one_step = 8;
// A further step, placed where it fits best, gains about this much from noise alone.
static const double gain_of_a_step = 6;

// Least squares would follow outliers, so those are replaced by the median around them.
static double *without_outliers(const double *values, size_t count, double noise) {
    const double most_deviations = 3;
    double *clean = g_new0(double, count);
    for (size_t i = 0; i < count; i++) {
        double near[2 * OUTLIER_REACH + 1];
        size_t first = i - MIN(i, OUTLIER_REACH),
               length = MIN(i + OUTLIER_REACH + 1, count) - first;
        memcpy(near, values + first, length * sizeof *near);
        double median = summary_median(near, length);
        clean[i] = fabs(values[i] - median) > most_deviations * noise ? median : values[i];
    }
    return clean;
}

// Some neighbouring values, less their mean. Entry i of a running sum covers the values before i.
typedef struct {
    size_t count;
    double mean, squares;
    double *sums, *moments; // of each value, and of each value times its index
} Stretch;

static Stretch stretch_of(const double *values, size_t count) {
    Stretch stretch = {count, .sums = g_new0(double, count + 1),
                       .moments = g_new0(double, count + 1)};
    for (size_t i = 0; i < count; i++) stretch.mean += values[i] / (double)count;
    for (size_t i = 0; i < count; i++) {
        double value = values[i] - stretch.mean;
        stretch.squares += value * value;
        stretch.sums[i + 1] = stretch.sums[i] + value;
        stretch.moments[i + 1] = stretch.moments[i] + value * (double)i;
    }
    return stretch;
}

static void stretch_clear(Stretch *stretch) {
    g_free(stretch->sums);
    g_free(stretch->moments);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Stretch, stretch_clear)

// What is left of the sum of squares if each part between the steps has a level of its own.
static double staircase_error(const Stretch *stretch, size_t offset, const Change *steps,
                              size_t step_count) {
    double error = stretch->squares;
    for (size_t i = 0, first = 0; i <= step_count; i++) {
        size_t end = i < step_count ? steps[i].index - offset : stretch->count;
        double sum = stretch->sums[end] - stretch->sums[first];
        error -= sum * sum / (double)(end - first);
        first = end;
    }
    return fmax(error, 0);
}

// A regression of the values on x, which is 0 up to `start`, rises evenly, and is 1 from `end` on.
// Returns what is left of the sum of squares.
static double fit_ramp(const Stretch *stretch, size_t start, size_t end, Change *drift) {
    double count = (double)stretch->count, length = (double)(end - start),
           top = count - 1 - (double)end;
    double x_sum = (length + 1) / 2 + top;
    double x_spread = (length + 1) * (2 * length + 1) / (6 * length) + top - x_sum * x_sum / count;
    double on_slope = stretch->moments[end + 1] - stretch->moments[start + 1] -
                      (double)start * (stretch->sums[end + 1] - stretch->sums[start + 1]);
    double products = on_slope / length + stretch->sums[stretch->count] - stretch->sums[end + 1];
    double height = products / x_spread, before = stretch->mean - height * x_sum / count;
    *drift = (Change){end, before, before + height, CHANGE_DRIFT, start, end};
    return fmax(stretch->squares - height * products, 0);
}

// INFINITY if the stretch is too short for any.
static double fit_best_ramp(const Stretch *stretch, Change *best) {
    size_t stride = stretch->count / KNEE_PLACES + 1;
    double least_error = INFINITY;
    for (size_t start = 0; start + SHORTEST_RAMP < stretch->count; start += stride)
        for (size_t back = 0; start + SHORTEST_RAMP + back < stretch->count; back += stride) {
            Change drift;
            double error = fit_ramp(stretch, start, stretch->count - 1 - back, &drift);
            if (error >= least_error) continue;
            least_error = error;
            *best = drift;
        }
    return least_error;
}

typedef struct {
    const double *values;
    size_t count;
    const Change *steps;
    size_t step_count;
} RampSearch;

static bool rises(const Change *change) {
    return change->after > change->before;
}

static double ramp_value(const Change *drift, size_t index) {
    double progress =
        ((double)index - (double)drift->drift_start) / (double)(drift->index - drift->drift_start);
    return drift->before + (drift->after - drift->before) * fmin(fmax(progress, 0), 1);
}

// Whether the values just around a step move by clearly more than the ramp does there. A long ramp
// can fit well on the whole, and still hide such a step.
static bool is_sharp(const RampSearch *search, const Change *step, const Change *drift,
                     double variance) {
    const double least_deviations = 3.5;
    size_t reach = MIN(EDGE_REACH, MIN(step->index, search->count - step->index));
    double excess = 0;
    for (size_t i = 0; i < reach; i++) {
        size_t after = step->index + i, before = step->index - 1 - i;
        excess += search->values[after] - ramp_value(drift, after) -
                  (search->values[before] - ramp_value(drift, before));
    }
    return (rises(step) ? excess : -excess) > least_deviations * sqrt(2 * (double)reach * variance);
}

// Whether one ramp explains the steps from `first` to `last`.
static bool try_ramp(const RampSearch *search, size_t first, size_t last, Ramp *ramp) {
    const Change *steps = search->steps;
    size_t from = MAX(first ? steps[first - 1].index : 0,
                      steps[first].index - MIN(steps[first].index, REACH));
    size_t to = MIN(last + 1 < search->step_count ? steps[last + 1].index : search->count,
                    steps[last].index + REACH);
    g_auto(Stretch) stretch = stretch_of(search->values + from, to - from);
    *ramp = (Ramp){.first_step = steps[first].index, .last_step = steps[last].index};
    double ramp_error = fit_best_ramp(&stretch, &ramp->drift);
    double steps_error = staircase_error(&stretch, from, steps + first, last - first + 1);
    // The search by ranks may have missed the place at which a single step fits best.
    for (size_t at = from + 1; first == last && at < to; at++)
        steps_error = fmin(steps_error, staircase_error(&stretch, from, &(Change){.index = at}, 1));
    double variance = fmin(ramp_error, steps_error) / (double)stretch.count;
    double allowance = gain_of_a_step * (double)(last - first) - margin_over_one_step;
    ramp->drift.drift_start += from;
    ramp->drift.drift_seen = ramp->drift.index += from;
    if (isinf(ramp_error)) return false;
    for (size_t i = first; i <= last; i++)
        if (is_sharp(search, &steps[i], &ramp->drift, variance)) return false;
    return ramp_error < steps_error + allowance * variance &&
           rises(&ramp->drift) == rises(&steps[first]);
}

// The last of the steps from `first` on that all go the same way.
static size_t end_of_run(const RampSearch *search, size_t first) {
    size_t last = first;
    while (last + 1 < MIN(search->step_count, first + MOST_STEPS) &&
           search->steps[last + 1].kind == CHANGE_STEP &&
           rises(&search->steps[last + 1]) == rises(&search->steps[first]))
        last++;
    return last;
}

// `follows` says that no step lies between the ramp and the one before it.
static void add_ramp(GArray *ramps, Ramp ramp, bool follows) {
    Ramp *last = follows && ramps->len ? &g_array_index(ramps, Ramp, ramps->len - 1) : NULL;
    if (!last || rises(&last->drift) != rises(&ramp.drift) ||
        last->drift.index + SHORTEST_RAMP < ramp.drift.drift_start) {
        g_array_append_val(ramps, ramp);
        return;
    }
    last->drift.drift_seen = last->drift.index = MAX(last->drift.index, ramp.drift.index);
    last->drift.after = ramp.drift.after;
    last->last_step = ramp.last_step;
}

GArray *ramps_find(const double *values, size_t count, double noise, const GArray *steps) {
    GArray *ramps = g_array_new(false, false, sizeof(Ramp));
    if (!steps->len) return ramps;
    g_autofree double *clean = without_outliers(values, count, noise);
    RampSearch search = {clean, count, (const Change *)steps->data, steps->len};
    bool follows_ramp = false;
    for (size_t first = 0; first < steps->len;) {
        Ramp ramp;
        size_t end =
            search.steps[first].kind == CHANGE_STEP ? end_of_run(&search, first) + 1 : first;
        while (end > first && !try_ramp(&search, first, end - 1, &ramp)) end--;
        if (end > first) add_ramp(ramps, ramp, follows_ramp);
        follows_ramp = end > first;
        first = MAX(end, first + 1);
    }
    return ramps;
}
