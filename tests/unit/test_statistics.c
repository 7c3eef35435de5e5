#include "analysis/statistics.h"

#include <glib.h>
#include <math.h>

enum { RUNS = 10, TRIALS = 4000 };

static void test_paired_interval_by_hand(void) {
    // The logarithms are 1, 2 and 3: their mean is 2, and their deviation 1. t(2) is 4.303.
    Ratio ratio =
        statistics_paired_ratio((double[]){1, 2, 5}, (double[]){G_E, 2 * exp(2), 5 * exp(3)}, 3);
    g_assert_cmpfloat_with_epsilon(log(ratio.value), 2, 1e-9);
    g_assert_cmpfloat_with_epsilon(log(ratio.low), 2 - 4.303 / sqrt(3), 1e-3);
    g_assert_cmpfloat_with_epsilon(log(ratio.high), 2 + 4.303 / sqrt(3), 1e-3);
}

static void test_one_run_proves_nothing(void) {
    Ratio ratio = statistics_ratio((SampleSummary){1, 0, 1}, (SampleSummary){2, 0.1, RUNS});
    g_assert_true(ratio.value == 2 && ratio.low == 0 && isinf(ratio.high));
}

static void fill_with_noise(GRand *random, double level, double *values) {
    for (int run = 0; run < RUNS; run++) {
        double size = sqrt(-2 * log(1 - g_rand_double(random)));
        values[run] = level * exp(0.05 * size * cos(2 * G_PI * g_rand_double(random)));
    }
}

static void test_intervals_hold_the_truth_95_times_in_100(void) {
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    int apart = 0, paired = 0;
    for (int trial = 0; trial < TRIALS; trial++) {
        double old[RUNS], new[RUNS];
        fill_with_noise(random, 2, old);
        fill_with_noise(random, 3, new);
        Ratio ratio =
            statistics_ratio(statistics_summarise(old, RUNS), statistics_summarise(new, RUNS));
        apart += ratio.low < 1.5 && 1.5 < ratio.high;
        ratio = statistics_paired_ratio(old, new, RUNS);
        paired += ratio.low < 1.5 && 1.5 < ratio.high;
    }
    g_assert_cmpfloat_with_epsilon((double)apart / TRIALS, 0.96, 0.02);
    g_assert_cmpfloat_with_epsilon((double)paired / TRIALS, 0.95, 0.012);
}

int main(int argc, char **argv) {
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/statistics/paired-by-hand", test_paired_interval_by_hand);
    g_test_add_func("/statistics/one-run", test_one_run_proves_nothing);
    g_test_add_func("/statistics/coverage", test_intervals_hold_the_truth_95_times_in_100);
    return g_test_run();
}
