#include "analysis/statistics.h"

#include "base/summaries.h"

#include <glib.h>
#include <math.h>

SampleSummary statistics_summarise(const double *values, size_t count) {
    g_autofree double *copy = g_memdup2(values, count * sizeof *values);
    return (SampleSummary){summary_median(copy, count), summary_deviation(values, count),
                           (uint32_t)count};
}

static Ratio with_interval(double ratio, double log_error, double freedom) {
    double factor = exp(summary_student_t(freedom) * log_error);
    return (Ratio){ratio, ratio / factor, ratio * factor};
}

// A median varies more than a mean does: by pi / 2, for normal noise.
static double variance_of_log_median(SampleSummary summary) {
    return summary.deviation > 0
               ? G_PI_2 * pow(summary.deviation / summary.median, 2) / summary.count
               : 0;
}

Ratio statistics_ratio(SampleSummary old, SampleSummary new) {
    double ratio = new.median == old.median ? 1 : new.median / old.median;
    double a = variance_of_log_median(old), b = variance_of_log_median(new);
    if (old.count < 2 || new.count < 2 || !isfinite(a + b)) return (Ratio){ratio, 0, INFINITY};
    if (a + b == 0) return (Ratio){ratio, ratio, ratio};
    double freedom = pow(a + b, 2) / (a * a / (old.count - 1) + b * b / (new.count - 1));
    return with_interval(ratio, sqrt(a + b), freedom);
}

Ratio statistics_paired_ratio(const double *old, const double *new, size_t count) {
    g_autofree double *logs = g_new(double, count);
    double sum = 0, pairs = (double)count;
    for (size_t i = 0; i < count; i++) sum += logs[i] = log(new[i] / old[i]);
    if (count < 2) return (Ratio){exp(sum), 0, INFINITY};
    return with_interval(exp(sum / pairs), summary_deviation(logs, count) / sqrt(pairs), pairs - 1);
}
