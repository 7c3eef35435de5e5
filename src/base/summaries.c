#include "base/summaries.h"

#include <glib.h>
#include <math.h>
#include <stdint.h>

// Hoare's selection: puts at `rank` the value that sorting would, with none larger before it.
static void select_rank(double *values, ptrdiff_t count, ptrdiff_t rank) {
    // Pivots at fixed positions would be slow on series that rise and fall, so they come from
    // Knuth's linear congruential generator.
    uint64_t random = 1;
    for (ptrdiff_t first = 0, last = count - 1; first < last;) {
        random = random * 6364136223846793005U + 1442695040888963407U;
        double pivot = values[first + (ptrdiff_t)((random >> 32) * (uint64_t)(last - first) >> 32)];
        ptrdiff_t low = first, high = last;
        while (low <= high) {
            while (values[low] < pivot) low++;
            while (values[high] > pivot) high--;
            if (low > high) break;
            double swapped = values[low];
            values[low++] = values[high];
            values[high--] = swapped;
        }
        if (high < rank) first = low;
        if (rank < low) last = high;
    }
}

// A position between two ranks gives a weighted mean of their values.
double summary_quantile(double *values, size_t count, double share) {
    g_assert(count && share >= 0 && share <= 1);
    double position = share * (double)(count - 1), lower_weight = ceil(position) - position;
    size_t rank = (size_t)ceil(position);
    select_rank(values, (ptrdiff_t)count, (ptrdiff_t)rank);
    double upper = values[rank], lower = values[0];
    for (size_t i = 1; i < rank; i++) lower = values[i] > lower ? values[i] : lower;
    return lower == upper ? upper : lower * lower_weight + upper * (1 - lower_weight);
}

double summary_median(double *values, size_t count) {
    return summary_quantile(values, count, 0.5);
}

// Adding up differences from the first value keeps the mean exact when large values are all equal.
double summary_deviation(const double *values, size_t count) {
    g_assert(count);
    double sum = 0, squares = 0;
    for (size_t i = 0; i < count; i++) sum += values[i] - values[0];
    double mean = values[0] + sum / (double)count;
    for (size_t i = 0; i < count; i++) squares += (values[i] - mean) * (values[i] - mean);
    return count > 1 ? sqrt(squares / (double)(count - 1)) : 0;
}

// Past the table, Fisher's expansion is right to 0.1%.
double summary_student_t(double freedom) {
    static const double first[] = {12.706, 4.303, 3.182, 2.776, 2.571, 2.447, 2.365, 2.306, 2.262};
    size_t whole = (size_t)MAX(freedom + 1e-9, 1);
    if (whole <= G_N_ELEMENTS(first)) return first[whole - 1];
    return 1.95996 + 2.37227 / freedom + 2.8225 / (freedom * freedom);
}
