// How the probe turns samples into a model's keys, and that its loops cover the model.
#include "model/config/cpu_model_file.h"
#include "model/config/cpu_model_keys.h"
#include "probe/core_pair.h"
#include "probe/host_model.h"
#include "probe/timed_loops.h"

#include <math.h>
#include <string.h>

enum { SAMPLES_IN_A_PERIOD = 10 };

static int period_now, sample_now;

// One sample in five is interrupted, and one is the difference from a control that was.
static double disturbed(Workbench *bench G_GNUC_UNUSED, const KeyLoop *row) {
    return sample_now % 5 == 0 ? 1000 : sample_now % 5 == 1 ? -50 : (double)row->operations;
}

static double drifting(Workbench *bench G_GNUC_UNUSED, const KeyLoop *row) {
    return row->operations * (1 + period_now / 2.0);
}

static double below_zero(Workbench *bench G_GNUC_UNUSED, const KeyLoop *row G_GNUC_UNUSED) {
    return -0.1 + 0.06 * period_now;
}

static double two_sizes(Workbench *bench G_GNUC_UNUSED, const KeyLoop *row G_GNUC_UNUSED) {
    return sample_now % 2 ? 32 : 64;
}

static double impossible(Workbench *bench G_GNUC_UNUSED, const KeyLoop *row G_GNUC_UNUSED) {
    return NAN;
}

static const KeyLoop made_up_loops[] = {
    {"latency.divide", PROBE_CORE, 0.1, disturbed, .operations = 23},
    {"latency.fence", PROBE_CORE, 0.1, drifting, .operations = 60},
    {"latency.split", PROBE_CORE, 0.1, .measure = below_zero},
    {"latency.masked_fault", PROBE_CORE, 0.1, .measure = impossible},
    {"core.window", PROBE_CORE, 0.1, disturbed, .operations = 145},
    {"core.stores", PROBE_CORE, 0.1, disturbed, .operations = CPU_MAX_STORES + 1},
    {"kernel.fault", PROBE_KERNEL, 0.1, disturbed, .operations = 2000},
    {0},
};

static Probe *calibrate(const KeyLoop *loops, const char *model, int samples_in_a_period) {
    Probe *probe = g_new0(Probe, 1);
    g_assert_true(cpu_model_load(model, NULL, &probe->options.model, NULL));
    g_autoptr(Calibrator) calibrator = calibrator_new((const KeyLoop *[]){loops, NULL}, PROBE_CORE);
    Workbench bench = {0};
    for (period_now = 0; period_now < PROBE_PERIODS; period_now++)
        for (sample_now = 0; sample_now < samples_in_a_period; sample_now++)
            calibrator_sample(calibrator, &bench, PROBE_CORE, period_now);
    calibrator_judge(calibrator, &probe->calibration);
    return probe;
}

static void test_only_what_can_be_trusted_is_saved(void) {
    g_autofree Probe *probe = calibrate(made_up_loops, "generic", SAMPLES_IN_A_PERIOD);
    g_autofree char *changes = host_model_changes(probe);
    g_assert_cmpstr(changes, ==, "latency.divide=23,latency.split=0,core.window=145");
    const Figure *fence = &probe->calibration.keys[1].figure;
    g_assert_true(fence->is_noisy);
    g_assert_cmpfloat(fence->periods[2], ==, 120);
    g_assert_false(probe->calibration.keys[3].figure.is_noisy);
}

static void test_a_few_samples_are_noisy(void) {
    g_autofree Probe *probe = calibrate(made_up_loops, "generic", 4);
    g_autofree char *changes = host_model_changes(probe);
    g_assert_cmpstr(changes, ==, "");
}

static void test_a_model_without_a_pipeline_gets_none(void) {
    g_autofree Probe *probe = calibrate(made_up_loops, "cachegrind", SAMPLES_IN_A_PERIOD);
    g_autofree char *changes = host_model_changes(probe);
    g_assert_null(strstr(changes, "core.window"));
}

static void test_a_size_is_never_a_mean(void) {
    const KeyLoop loops[] = {{"core.vector_size", PROBE_CORE, 0, .measure = two_sizes}, {0}};
    g_autofree Probe *probe = calibrate(loops, "generic", SAMPLES_IN_A_PERIOD);
    double size = probe->calibration.keys[0].figure.value;
    g_assert_true(size == 32 || size == 64);
}

// A key that is added to the model must get a loop too.
static void test_every_timing_has_a_loop(void) {
    g_autoptr(Calibrator) calibrator =
        calibrator_new((const KeyLoop *[]){memory_key_loops, branch_key_loops, core_key_loops,
                                           kernel_key_loops, coherence_key_loops, NULL},
                       PROBE_ALL);
    Calibration all;
    calibrator_judge(calibrator, &all);
    size_t known = 0;
    for (size_t index = 0; index < CPU_KEY_COUNT; index++) {
        const char *key = cpu_key_name(index);
        size_t loops = 0;
        for (size_t i = 0; i < all.count; i++) loops += g_str_equal(all.keys[i].key, key) ? 1 : 0;
        known += loops;
        g_assert_cmpuint(loops, <=, 1);
#ifdef __x86_64__
        // cost.instruction is a guess for code that was never timed, so no loop can measure it.
        if (!loops && cpu_key_kind(key) == VALUE_CYCLES && !g_str_equal(key, "cost.instruction"))
            g_test_fail_printf("%s has no loop", key);
#endif
    }
    g_assert_cmpuint(known, ==, all.count);
}

// A loop that wrote to the first word of a line would send a later chase astray.
static void test_scattered_lines_survive_the_loops(void) {
    enum { PAGES_APART = 9 };
    CpuModel model;
    g_assert_true(cpu_model_load("generic", NULL, &model, NULL));
    g_autoptr(Workbench) bench = workbench_new(&model, NULL);
    bench->watch = stopwatch_new();
    for (const KeyLoop *row = memory_key_loops; row->key; row++)
        if (g_str_has_prefix(row->key, "interval.same_set")) row->measure(bench, row);
    const char *pool = workbench_pool_part(bench, WORKBENCH_POOL_BYTES);
    for (size_t at = 0; at < WORKBENCH_POOL_BYTES; at += model.line_bytes)
        g_assert_true(*(const uint64_t *)(pool + at) == 0);

    ScatteredLines lines;
    workbench_scatter(bench, PAGES_APART, &lines);
    bool is_used[SCATTERED_LINES] = {0};
    for (size_t i = 0; i < SCATTERED_LINES; i++) {
        size_t page = lines.offsets[i] / WORKBENCH_PAGE_BYTES;
        g_assert_true(page % PAGES_APART == 0 && !is_used[page / PAGES_APART]);
        is_used[page / PAGES_APART] = true;
    }
    workbench_place_lines(bench, &lines, LEVEL_MEMORY);
    loop_dependent_loads(SCATTERED_LINES, lines.offsets, lines.base);
}

// With a transfer of 100 cycles, a hold of 50 gives each thread the line for 50 of every 300.
static void test_a_hold_follows_from_the_slowdown(void) {
    g_assert_cmpfloat_with_epsilon(core_pair_hold(6, 5, 100), 50, 1e-9);
    g_assert_cmpfloat(core_pair_hold(100, 20, 100), ==, 20); // the hold that slows it most
    g_assert_cmpfloat(core_pair_hold(2.1, 5, 100), ==, 1000);
    g_assert_cmpfloat(core_pair_hold(1.5, 5, 100), ==, 2000);
    g_assert_cmpfloat(core_pair_hold(0.9, 5, 100), ==, 10000);
}

int main(int argc, char **argv) {
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/calibration/only-what-can-be-trusted",
                    test_only_what_can_be_trusted_is_saved);
    g_test_add_func("/calibration/a-few-samples-are-noisy", test_a_few_samples_are_noisy);
    g_test_add_func("/calibration/no-pipeline", test_a_model_without_a_pipeline_gets_none);
    g_test_add_func("/calibration/a-size-is-never-a-mean", test_a_size_is_never_a_mean);
    g_test_add_func("/calibration/every-timing-has-a-loop", test_every_timing_has_a_loop);
    g_test_add_func("/calibration/scattered-lines", test_scattered_lines_survive_the_loops);
    g_test_add_func("/calibration/hold", test_a_hold_follows_from_the_slowdown);
    return g_test_run();
}
