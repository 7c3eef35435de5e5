#include "analysis/changes/changes.h"

#include "analysis/changes/noisy.h"
#include "base/summaries.h"

#include <math.h>

static const double default_exact_share = 0.005;
// A series is quiet if most of its values are within this share of the one before.
static const double quiet_share = 0.0005;

enum {
    FEWEST_FOR_JITTER = 8, // values, to tell jitter from changes
    JITTERS_IN_A_JUMP = 8,
    LONGEST_BLIP = 2,
};

static double step_share(const double *values, size_t index) {
    return fabs(change_share(values[index - 1], values[index]));
}

// The usual size of a step from one value to the next, as a share.
static double jitter_of(const double *values, size_t count) {
    g_autofree double *steps = g_new(double, count - 1);
    for (size_t i = 1; i < count; i++) steps[i - 1] = fmin(step_share(values, i), 1);
    return summary_median(steps, count - 1);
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

// With `has_jitter`, it also looks between the jumps for steps that the jitter hides.
static void find_jumps(const double *values, size_t count, double jump_share, double least_share,
                       bool has_jitter, GArray *changes) {
    for (size_t end = 1, first = 0; end <= count; end++) {
        if (end < count && (values[end] == values[end - 1] || step_share(values, end) < jump_share))
            continue;
        if (has_jitter)
            changes_find_in_noise(values + first, end - first, least_share, first, changes);
        if (end < count) g_array_append_val(changes, ((Change){end, values[end - 1], values[end]}));
        first = end;
    }
}

GArray *changes_find(const double *values, size_t count, ChangeSettings settings) {
    GArray *changes = g_array_new(false, false, sizeof(Change));
    if (count < 2) return changes;
    double jitter = jitter_of(values, count), least_share = settings.least_share;
    bool is_quiet = jitter <= quiet_share;
    if (least_share < 0) least_share = is_quiet || settings.is_repeatable ? default_exact_share : 0;
    if (count < FEWEST_FOR_JITTER && settings.is_repeatable) jitter = 0;
    double jump_share = fmax(least_share, JITTERS_IN_A_JUMP * jitter);
    if (settings.is_repeatable || (is_quiet && !has_blip(values, count, jump_share)))
        find_jumps(values, count, jump_share, least_share, !is_quiet, changes);
    else
        changes_find_in_noise(values, count, least_share, 0, changes);
    return changes;
}
