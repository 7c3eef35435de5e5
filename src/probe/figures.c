#include "probe/figures.h"

#include <math.h>

const FigureInfo figure_infos[FIGURE_COUNT] = {
#define X(id, name, part, unit, tolerance, label) {name, PROBE_##part, IN_##unit, tolerance, label},
    FIGURES(X)
#undef X
};

// The three finders give times in nanoseconds.

// A knee is sought only until a load has become this much slower. Otherwise the knee of a later
// level that has no plateau would be taken for this level's.
static const double knee_rise = 2.5;

// Walks have no plateau: they slow down as the page tables outgrow the caches. So a walk's cost
// is read at this many times the TLB's entries.
static const double walk_distance = 1.5;

static void find_tlbs(const Curves *curves, double *values) {
    const double least_step = 1.4;
    Curve curve = curve_over_control(&curves->of[CURVE_SPREAD], &curves->of[CURVE_PACKED]);
    Plateau flat[CURVE_MAX_PLATEAUS];
    if (curve_plateaus(&curve, least_step, flat) < 2) return;
    values[FIGURE_TLB1_PAGES] = curve_knee(&curve, flat[0], flat[1].level);
    values[FIGURE_TLB1_MISS] = (flat[1].level - flat[0].level);
    double pages = curve_knee(&curve, flat[1], flat[1].level * knee_rise);
    values[FIGURE_TLB2_PAGES] = pages;
    if (!isnan(pages))
        values[FIGURE_PAGE_WALK] = (curve_at(&curve, pages * walk_distance) - flat[1].level);
}

static void find_caches(const Curve *curve, double *values) {
    // A smaller step is that of a TLB. A last plateau that is quicker than any memory is a cache
    // that the curve never left.
    const double least_step = 2, quickest_memory_ns = 45;
    const size_t named_levels = FIGURE_L3_BYTES - FIGURE_L1_BYTES + 1;
    Plateau flat[CURVE_MAX_PLATEAUS];
    size_t count = curve_plateaus(curve, least_step, flat);
    for (size_t i = 0; i < count; i++) {
        if (i + 1 == count && flat[i].level >= quickest_memory_ns) {
            values[FIGURE_MEMORY_LATENCY] = flat[i].level;
        } else if (i < named_levels) {
            double ceiling =
                fmin(flat[i].level * knee_rise, i + 1 < count ? flat[i + 1].level : NAN);
            values[FIGURE_L1_BYTES + i] = curve_knee(curve, flat[i], ceiling);
            values[FIGURE_L1_LATENCY + i] = flat[i].level;
        }
    }
}

// Half of the branches of a pattern that is far too long are mispredicted. So a fifth of the rise
// is 10% of them. Less would be lost in the slow rise of a predictor whose larger levels answer
// later, which also leaves no one plateau to start from.
static void find_predictor(const Curve *curve, double *values) {
    const double least_step = 1.5, learnt_share = 0.2;
    Plateau flat[CURVE_MAX_PLATEAUS];
    size_t count = curve_plateaus(curve, least_step, flat);
    if (count < 2) return;
    double least = flat[0].level;
    for (size_t i = 0; i < curve->count; i++) least = fmin(least, curve->y[i]);
    double rise = flat[count - 1].level - least;
    values[FIGURE_BRANCH_MISS] = 2 * rise;
    values[FIGURE_PATTERN] = curve_last_below(curve, least + learnt_share * rise);
}

static double mean_ghz(const Curves *curves) {
    return curves->sum_ghz / curves->clock_sweeps;
}

// Memory does not keep pace with the core's clock.
double figure_cycles_per_ns(const Curves *curves, FigureKind kind) {
    return kind == FIGURE_MEMORY_LATENCY ? mean_ghz(curves) : curves->peak_ghz;
}

void figures_find(const Curves *curves, double values[FIGURE_COUNT]) {
    for (int i = 0; i < FIGURE_COUNT; i++) values[i] = NAN;
    values[FIGURE_CLOCK] = mean_ghz(curves);
    find_tlbs(curves, values);
    find_caches(&curves->of[CURVE_CACHE], values);
    find_predictor(&curves->of[CURVE_PATTERN], values);
    for (FigureKind kind = 0; kind < FIGURE_COUNT; kind++)
        if (figure_infos[kind].unit == IN_CYCLES)
            values[kind] *= figure_cycles_per_ns(curves, kind);
}

static bool agree(double a, double b, double tolerance) {
    return isnan(a) || isnan(b) ? isnan(a) && isnan(b) : fabs(a - b) <= tolerance * MAX(a, b);
}

bool figure_is_borne_out(const Figure *figure, double tolerance) {
    int witnesses = 0;
    for (int period = 0; period < PROBE_PERIODS; period++)
        witnesses += agree(figure->value, figure->periods[period], tolerance);
    return witnesses >= 2;
}

static void lower_to(Curves *least, const Curves *other) {
    least->peak_ghz = fmax(least->peak_ghz, other->peak_ghz);
    least->sum_ghz += other->sum_ghz;
    least->clock_sweeps += other->clock_sweeps;
    for (int kind = 0; kind < CURVE_COUNT; kind++)
        for (size_t i = 0; i < other->of[kind].count; i++)
            curve_lower(&least->of[kind], other->of[kind].x[i], other->of[kind].y[i]);
}

void figures_judge(const Curves periods[PROBE_PERIODS], Curves *least,
                   Figure figures[FIGURE_COUNT]) {
    double values[FIGURE_COUNT];
    *least = (Curves){0};
    for (int period = 0; period < PROBE_PERIODS; period++) {
        lower_to(least, &periods[period]);
        figures_find(&periods[period], values);
        for (int i = 0; i < FIGURE_COUNT; i++) figures[i].periods[period] = values[i];
    }
    figures_find(least, values);
    for (int i = 0; i < FIGURE_COUNT; i++) {
        figures[i].value = values[i];
        figures[i].is_noisy = !figure_is_borne_out(&figures[i], figure_infos[i].tolerance);
    }
}
