// Times against a growing size, and the steps in them. These functions are pure.
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum { CURVE_MAX_POINTS = 128, CURVE_MAX_PLATEAUS = 8 };

// x rises by roughly equal factors. Both coordinates are above 0.
typedef struct {
    size_t count;
    double x[CURVE_MAX_POINTS], y[CURVE_MAX_POINTS];
} Curve;

// Keeps the lesser y if the curve has this x. A new x must be its largest.
void curve_lower(Curve *curve, double x, double y);

// The y of the first point at or beyond x, or of the last point.
double curve_at(const Curve *curve, double x);

// What `curve` takes beyond a control with the same x, added to the control's least time. Single
// stray points are removed.
Curve curve_over_control(const Curve *curve, const Curve *control);

// The rest take noise to add time: they first lower each point to the least of the later ones.

typedef struct {
    size_t first, last; // its points
    double level;       // their median
} Plateau;

// The runs of points where the curve is flat, from left to right, each at least `least_step` times
// as high as the one before. Returns how many.
size_t curve_plateaus(const Curve *curve, double least_step, Plateau plateaus[CURVE_MAX_PLATEAUS]);

// The x after which the curve rises most steeply on its way from the plateau to `ceiling`.
// NAN if it never gets there.
double curve_knee(const Curve *curve, Plateau plateau, double ceiling);

// The largest x at which the curve is no higher than `y`; NAN if there is none.
double curve_last_below(const Curve *curve, double y);
