#include "view/common/chart.h"

#include "base/text.h"

#include <math.h>

enum { WANTED_STEPS = 5, MAX_LOG_STEPS = 8 };

static bool can_show(const ChartAxis *axis, double value) {
    // Well inside a double's range, so that differences and rounded limits are finite too.
    const double largest = 1e300;
    return fabs(value) < largest && (!axis->is_log || value > 1 / largest);
}

bool chart_point(const Chart *chart, const ChartSeries *series, size_t index, double *x,
                 double *y) {
    *x = series->x ? series->x[index] : (double)index;
    *y = series->y[index];
    return can_show(&chart->x, *x) && can_show(&chart->y, *y);
}

// 1, 2 or 5 times a power of ten.
static double round_step(double at_least) {
    double power = pow(10, floor(log10(at_least))), digit = at_least / power;
    return power * (digit <= 1 ? 1 : digit <= 2 ? 2 : digit <= 5 ? 5 : 10);
}

// Ticks at the multiples of `step` from `least` to `most`, to which both may first be widened.
static void place_ticks(ChartScale *scale, double *least, double *most, double step, bool widen) {
    if (widen) {
        *least = floor(*least / step) * step;
        *most = ceil(*most / step) * step;
    }
    const double slack = 1e-9;
    double first = ceil(*least / step - slack), last = floor(*most / step + slack);
    for (size_t i = 0; i < CHART_MAX_TICKS && first + (double)i <= last; i++)
        scale->ticks[scale->tick_count++] = (first + (double)i) * step;
}

static void finish_log(ChartScale *scale, bool widen) {
    double least = log2(scale->least), most = log2(scale->most);
    if (least == most) least--, most++;
    place_ticks(scale, &least, &most, ceil((most - least) / MAX_LOG_STEPS), widen);
    for (size_t i = 0; i < scale->tick_count; i++) scale->ticks[i] = exp2(scale->ticks[i]);
    scale->least = MIN(scale->least, exp2(least));
    scale->most = MAX(scale->most, exp2(most));
}

static void finish_linear(ChartScale *scale, bool widen) {
    const ChartAxis *axis = scale->axis;
    if (axis->from_zero) {
        scale->least = MIN(scale->least, 0);
        scale->most = MAX(scale->most, 0);
    }
    double size = MAX(fabs(scale->least), fabs(scale->most));
    double lacking = MAX(axis->least_span * size - (scale->most - scale->least), 0);
    scale->least -= lacking / 2;
    scale->most += lacking / 2;
    if (scale->most - scale->least <= size * 1e-12 + 1e-290) {
        double margin = axis->names || size < 1e-280 ? 1 : size / 10;
        if (!axis->from_zero) scale->least -= margin;
        scale->most += margin;
    }
    double step = round_step((scale->most - scale->least) / WANTED_STEPS);
    place_ticks(scale, &scale->least, &scale->most, axis->names ? MAX(step, 1) : step, widen);
}

static void include(ChartScale *scale, double value) {
    scale->least = MIN(scale->least, value);
    scale->most = MAX(scale->most, value);
}

bool chart_scales(const Chart *chart, ChartScale *x, ChartScale *y) {
    *x = (ChartScale){.axis = &chart->x, .least = INFINITY, .most = -INFINITY};
    *y = (ChartScale){.axis = &chart->y, .least = INFINITY, .most = -INFINITY};
    for (size_t each = 0; each < chart->series_count; each++)
        for (size_t i = 0; i < chart->series[each].count; i++) {
            double at_x, at_y;
            if (!chart_point(chart, &chart->series[each], i, &at_x, &at_y)) continue;
            include(x, at_x);
            include(y, at_y);
        }
    if (x->least > x->most) return false;
    (chart->x.is_log ? finish_log : finish_linear)(x, false);
    (chart->y.is_log ? finish_log : finish_linear)(y, true);
    return true;
}

double chart_position(const ChartScale *scale, double value) {
    if (!scale->axis->is_log) return (value - scale->least) / (scale->most - scale->least);
    return (log(value) - log(scale->least)) / (log(scale->most) - log(scale->least));
}

static int digits_needed(const ChartScale *scale) {
    enum { FEWEST = 3, MOST = 15 };
    if (scale->axis->is_log || scale->tick_count < 2) return FEWEST;
    double size = MAX(fabs(scale->least), fabs(scale->most));
    int digits = 2 + (int)(floor(log10(size)) - floor(log10(scale->ticks[1] - scale->ticks[0])));
    return CLAMP(digits, FEWEST, MOST);
}

char *chart_label(const ChartScale *scale, double value) {
    const ChartAxis *axis = scale->axis;
    if (axis->names)
        return text_printable(
            value >= 0 && value < (double)axis->name_count ? axis->names[(size_t)value] : "");
    double base = axis->is_bytes ? 1024 : 1000;
    const char *prefix = axis->is_bytes ? " KMGTPE" : " kMGTPE";
    if (fabs(value) >= (axis->is_bytes ? base : 1e5))
        for (; fabs(value) >= base && prefix[1]; prefix++) value /= base;
    // %g would turn to an exponent rather than print more digits before the point.
    int whole_digits = fabs(value) >= 1 && fabs(value) < 1e5 ? 1 + (int)log10(fabs(value) + 1) : 0;
    int digits = digits_needed(scale);
    return g_strchomp(g_strdup_printf("%.*g%c", MAX(digits, whole_digits), value + 0.0, *prefix));
}
