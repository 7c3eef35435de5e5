#include "probe/curve.h"

#include <glib.h>
#include <math.h>
#include <string.h>

// A plateau rises by no more than the first factor while x grows by at least the second.
static const double flat_rise = 1.3, least_width = 1.5;

void curve_lower(Curve *curve, double x, double y) {
    size_t i = 0;
    while (i < curve->count && curve->x[i] < x) i++;
    g_assert(i == curve->count ? i < CURVE_MAX_POINTS : curve->x[i] == x);
    curve->y[i] = i == curve->count ? y : MIN(curve->y[i], y);
    curve->x[i] = x;
    curve->count = MAX(curve->count, i + 1);
}

static Curve lower_envelope(const Curve *curve) {
    Curve envelope = *curve;
    for (size_t i = curve->count; i-- > 1;)
        envelope.y[i - 1] = MIN(envelope.y[i - 1], envelope.y[i]);
    return envelope;
}

double curve_at(const Curve *curve, double x) {
    size_t i = 0;
    while (i + 1 < curve->count && curve->x[i] < x) i++;
    return curve->y[i];
}

static double median_of_three(const double *three) {
    return fmax(fmin(three[0], three[1]), fmin(fmax(three[0], three[1]), three[2]));
}

// The two curves may take a step of their own, such as a cache's, one point apart.
Curve curve_over_control(const Curve *curve, const Curve *control) {
    Curve excess = lower_envelope(curve), base = lower_envelope(control);
    for (size_t i = 0; i < excess.count; i++)
        excess.y[i] = base.y[0] + MAX(excess.y[i] - base.y[i], 0);
    Curve smooth = excess;
    for (size_t i = 1; i + 1 < excess.count; i++) smooth.y[i] = median_of_three(&excess.y[i - 1]);
    return smooth;
}

static double width_of(const Curve *curve, Plateau plateau) {
    return curve->x[plateau.last] / curve->x[plateau.first];
}

// The widest flat run of the points that are not taken; a level of 0 if none is wide enough.
static Plateau widest_plateau(const Curve *rising, const bool *taken) {
    Plateau best = {0};
    for (size_t first = 0; first < rising->count; first++)
        for (size_t last = first; last < rising->count && !taken[last] &&
                                  rising->y[last] <= rising->y[first] * flat_rise;
             last++) {
            Plateau flat = {first, last, rising->y[(first + last) / 2]};
            double width = width_of(rising, flat);
            if (width >= least_width && width > width_of(rising, best)) best = flat;
        }
    return best;
}

// Keeps the plateaus in order. One that is too close to a wider one is a shoulder of that.
static size_t insert_plateau(Plateau *plateaus, size_t count, Plateau found, double least_step) {
    size_t at = 0;
    while (at < count && plateaus[at].first < found.first) at++;
    if ((at > 0 && found.level < plateaus[at - 1].level * least_step) ||
        (at < count && plateaus[at].level < found.level * least_step))
        return count;
    memmove(plateaus + at + 1, plateaus + at, (count - at) * sizeof *plateaus);
    plateaus[at] = found;
    return count + 1;
}

size_t curve_plateaus(const Curve *curve, double least_step, Plateau plateaus[CURVE_MAX_PLATEAUS]) {
    Curve rising = lower_envelope(curve);
    bool taken[CURVE_MAX_POINTS] = {0};
    size_t count = 0;
    while (count < CURVE_MAX_PLATEAUS) {
        Plateau found = widest_plateau(&rising, taken);
        if (found.level == 0) break;
        for (size_t i = found.first; i <= found.last; i++) taken[i] = true;
        count = insert_plateau(plateaus, count, found, least_step);
    }
    return count;
}

// Of the rise between two neighbouring points. Their difference would be largest at the top of a
// soft step, and their ratio at its foot; the difference of their roots lies between.
static double steepness(const double *two) {
    return sqrt(two[1]) - sqrt(two[0]);
}

double curve_knee(const Curve *curve, Plateau plateau, double ceiling) {
    Curve rising = lower_envelope(curve);
    const double *y = rising.y;
    size_t steepest = plateau.first;
    for (size_t i = plateau.first; i + 1 < rising.count; i++) {
        if (steepness(&y[i]) > steepness(&y[steepest])) steepest = i;
        if (y[i + 1] >= ceiling) return rising.x[steepest];
    }
    return NAN;
}

double curve_last_below(const Curve *curve, double y) {
    for (size_t i = curve->count; i-- > 0;)
        if (curve->y[i] <= y) return curve->x[i];
    return NAN;
}
