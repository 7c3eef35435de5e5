// Summaries of a list of at least one number, none of them NAN.
#pragma once

#include <stddef.h>

// These reorder the values, in linear time on average. `share` is from 0 to 1.
double summary_quantile(double *values, size_t count, double share);
double summary_median(double *values, size_t count);

// The standard deviation, or 0 for a single value.
double summary_deviation(const double *values, size_t count);

// The 97.5% point of Student's t, for an interval of 95%.
double summary_student_t(double freedom);
