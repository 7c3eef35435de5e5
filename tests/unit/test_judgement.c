#include "analysis/judgement.h"

#include <math.h>

static Judgement judge_time_of_run(double old, double new, double threshold) {
    JudgingTerms terms = {FIGURE_OF_RUN, ROLE_TIME, .threshold = threshold};
    return judge_figures(ORIGIN_ESTIMATED, (Figure){old, .terms = terms},
                         (Figure){new, .terms = terms});
}

static ChangeVerdict estimate(double new, double threshold) {
    return judge_repeatable(ORIGIN_ESTIMATED, 1e9, new, threshold).verdict;
}

static void test_a_change_within_the_noise_is_the_same(void) {
    double noise = estimate_noise(1e9);
    g_assert_cmpint(estimate(1e9 + 0.99 * noise, 0), ==, VERDICT_SAME);
    g_assert_cmpint(estimate(1e9 - 0.99 * noise, 0), ==, VERDICT_SAME);
    g_assert_cmpint(estimate(1e9 + 1.01 * noise, 0), ==, VERDICT_WORSE);
    g_assert_cmpint(estimate(1e9 - 1.01 * noise, 0), ==, VERDICT_BETTER);
    Ratio ratio = judge_repeatable(ORIGIN_ESTIMATED, 1e9, 2e9, 0).ratio;
    g_assert_cmpfloat_with_epsilon(ratio.high - ratio.low, 2 * noise / 1e9, 1e-12);
}

static void test_the_default_catches_half_of_three_percent(void) {
    g_assert_cmpint(estimate(1.015e9, DEFAULT_THRESHOLD), ==, VERDICT_WORSE);
    g_assert_cmpint(estimate(1e9 + 2 * estimate_noise(1e9), DEFAULT_THRESHOLD), ==, VERDICT_SAME);
}

// A fault costs about 6,500 cycles, and a program that does nothing takes about 800,000.
static void test_two_page_faults_do_not_fail_a_short_run(void) {
    g_assert_cmpint(judge_time_of_run(8e5, 8e5 + 2 * 6500, DEFAULT_THRESHOLD).verdict, ==,
                    VERDICT_SAME);
    g_assert_cmpint(judge_time_of_run(8e5, 8e5 * 1.03, DEFAULT_THRESHOLD).verdict, ==,
                    VERDICT_WORSE);
    g_assert_cmpint(judge_time_of_run(3e6, 3e6 * 1.011, DEFAULT_THRESHOLD).verdict, ==,
                    VERDICT_WORSE);
}

static void test_a_count_has_no_noise(void) {
    g_assert_cmpint(judge_repeatable(ORIGIN_SIMULATED, 1e9, 1e9 + 1, 0).verdict, ==, VERDICT_WORSE);
    g_assert_cmpint(judge_repeatable(ORIGIN_SIMULATED, 0, 0, 0).verdict, ==, VERDICT_SAME);
    g_assert_cmpint(judge_repeatable(ORIGIN_ESTIMATED, 0, 1, 5).verdict, ==, VERDICT_WORSE);
}

static void test_a_measured_change_needs_its_whole_interval(void) {
    static const struct {
        Ratio ratio;
        ChangeVerdict verdict;
        bool is_inconclusive;
    } cases[] = {
        {{1.05, 1.02, 1.08}, VERDICT_WORSE, false},  {{1.05, 1.00, 1.10}, VERDICT_UNCLEAR, true},
        {{0.95, 0.92, 0.98}, VERDICT_BETTER, false}, {{0.95, 0.90, 1.00}, VERDICT_UNCLEAR, false},
        {{1, 0.995, 1.005}, VERDICT_SAME, false},    {{1, 0.9, 1.1}, VERDICT_SAME, true},
        {{2, 0, INFINITY}, VERDICT_UNCLEAR, true},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        Judgement judgement = judge_measured(cases[i].ratio, 0.01);
        g_assert_cmpint(judgement.verdict, ==, cases[i].verdict);
        g_assert_cmpint(time_is_inconclusive(judgement, 0.01), ==, cases[i].is_inconclusive);
    }
}

static ChangeVerdict verdict_of(const char *metric, Origin origin, double old, double new,
                                uint64_t entries) {
    const JudgingTerms terms = {FIGURE_OF_REGION, ROLE_LISTED, DEFAULT_THRESHOLD,
                                .entries = entries};
    const bool depends = metric_depends_on_threads(metric, origin);
    return judge_figures(origin, (Figure){old, terms, depends}, (Figure){new, terms, depends})
        .verdict;
}

static void test_a_few_misses_between_threads_are_noise(void) {
    g_assert_cmpint(verdict_of("coherence-misses", ORIGIN_ESTIMATED, 0, 50, 1), ==, VERDICT_SAME);
    g_assert_cmpint(verdict_of("coherence-misses", ORIGIN_ESTIMATED, 0, 50, 10), ==, VERDICT_WORSE);
    g_assert_cmpint(verdict_of("cache-misses", ORIGIN_ESTIMATED, 900, 990, 1), ==, VERDICT_SAME);
    g_assert_cmpint(verdict_of("cache-misses", ORIGIN_ESTIMATED, 900, 1100, 1), ==, VERDICT_WORSE);
    g_assert_cmpint(verdict_of("cache-misses", ORIGIN_SIMULATED, 900, 990, 1), ==, VERDICT_WORSE);
    g_assert_cmpint(verdict_of("cycles", ORIGIN_ESTIMATED, 900, 990, 1), ==, VERDICT_WORSE);
}

int main(int argc, char **argv) {
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/judgement/noise", test_a_change_within_the_noise_is_the_same);
    g_test_add_func("/judgement/default", test_the_default_catches_half_of_three_percent);
    g_test_add_func("/judgement/counts", test_a_count_has_no_noise);
    g_test_add_func("/judgement/measured", test_a_measured_change_needs_its_whole_interval);
    g_test_add_func("/judgement/short-run", test_two_page_faults_do_not_fail_a_short_run);
    g_test_add_func("/judgement/between-threads", test_a_few_misses_between_threads_are_noise);
    return g_test_run();
}
