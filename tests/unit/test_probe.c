// The curves here are computed from made-up processors, whose sizes and costs the probe must find.
#include "model/config/cpu_model_file.h"
#include "model/config/cpu_model_host.h"
#include "probe/host_model.h"
#include "probe/timed_loops.h"
#include "view/common/palette.h"
#include "view/text/probe.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

enum { K = 1 << 10, M = 1 << 20, SEEDS = 100 };

typedef struct {
    double figures[FIGURE_COUNT];
    bool evicts_at_random; // which gives a slope in place of a step
} Machine;

// In the order of FIGURES.
static const Machine machines[] = {
    {{4, 96, 4096, 7, 35, 48 * K, M, 32 * M, 4, 14, 50, 400, 18, 12288}, false},
    {{2.5, 48, 1280, 5, 25, 64 * K, M, 8 * M, 4, 11, 70, 250, 11, 2048}, false},
    {{3, 64, 1536, 7, 30, 32 * K, 1280 * K, 24 * M, 5, 16, 80, 330, 16, 4096}, false},
    {{3, 72, 3072, 7, 80, 32 * K, 512 * K, 8 * M, 4, 14, 50, 330, 16, 4096}, true},
    {{1.5, 32, 1024, 3, 30, 32 * K, M, NAN, 4, 20, NAN, 200, 15, 512}, false},
};

static double missed(const Machine *machine, double size, FigureKind capacity) {
    double fits = machine->figures[capacity] / size;
    return !(fits < 1)                                                  ? 0
           : machine->evicts_at_random && capacity != FIGURE_TLB1_PAGES ? 1 - fits * fits * fits
                                                                        : 1;
}

static double load_cycles(const Machine *machine, double bytes) {
    const double *figure = machine->figures;
    double cycles = figure[FIGURE_L1_LATENCY];
    for (int level = 0; level < 3 && !isnan(figure[FIGURE_L1_BYTES + level]); level++) {
        double next = figure[FIGURE_L2_LATENCY + level];
        if (isnan(next)) next = figure[FIGURE_MEMORY_LATENCY];
        cycles += missed(machine, bytes, (FigureKind)(FIGURE_L1_BYTES + level)) *
                  (next - figure[FIGURE_L1_LATENCY + level]);
    }
    return cycles;
}

static double cycles_at(const Machine *machine, CurveKind kind, double x) {
    const double *figure = machine->figures;
    if (kind == CURVE_PATTERN)
        return 1.5 + missed(machine, x, FIGURE_PATTERN) * figure[FIGURE_BRANCH_MISS] / 2;
    if (kind == CURVE_CACHE) return load_cycles(machine, x);
    if (kind == CURVE_PACKED) return load_cycles(machine, 64 * x);
    return load_cycles(machine, 64 * x) +
           missed(machine, x, FIGURE_TLB1_PAGES) * figure[FIGURE_TLB1_MISS] +
           missed(machine, x, FIGURE_TLB2_PAGES) * figure[FIGURE_PAGE_WALK];
}

// Every time is up to 2% too long, and one in twenty up to twice as long.
static double noise(GRand *random) {
    return g_rand_double_range(random, 1, g_rand_int_range(random, 0, 20) ? 1.02 : 2);
}

static void imagine(const Machine *machine, GRand *random, Curves *curves) {
    static const struct {
        CurveKind kind;
        unsigned first, last, steps;
    } ranges[] = {{CURVE_SPREAD, 8, 16 * K, 8},
                  {CURVE_PACKED, 8, 16 * K, 8},
                  {CURVE_CACHE, 4 * K, 256 * M, 4},
                  {CURVE_PATTERN, 16, M, 2}};
    double ghz = machine->figures[FIGURE_CLOCK];
    *curves = (Curves){.peak_ghz = ghz, .sum_ghz = ghz, .clock_sweeps = 1};
    for (size_t i = 0; i < G_N_ELEMENTS(ranges); i++)
        for (unsigned x = ranges[i].first; x <= ranges[i].last;
             x += (1U << (g_bit_storage(x) - 1)) / ranges[i].steps)
            curve_lower(&curves->of[ranges[i].kind], x,
                        cycles_at(machine, ranges[i].kind, x) / ghz * noise(random));
}

// Of a machine that may seem different in each period.
static Probe *imagine_probe(const Machine *const seen[PROBE_PERIODS], guint32 seed) {
    g_autoptr(GRand) random = g_rand_new_with_seed(seed);
    g_autofree Curves *periods = g_new(Curves, PROBE_PERIODS);
    for (int i = 0; i < PROBE_PERIODS; i++) imagine(seen[i], random, &periods[i]);
    Probe *probe = g_new0(Probe, 1);
    probe->options.parts = PROBE_ALL;
    g_assert_true(cpu_model_load("generic", NULL, &probe->options.model, NULL));
    figures_judge(periods, &probe->curves, probe->figures);
    return probe;
}

static bool is_right(const Machine *machine, FigureKind kind, double found) {
    double truth = machine->figures[kind];
    double slack = figure_infos[kind].unit != IN_CYCLES ? 0
                   : machine->evicts_at_random          ? 0.35
                                                        : 0.06;
    return isnan(truth) ? isnan(found) : fabs(found - truth) <= slack * truth;
}

static void test_finds_made_up_machines(void) {
    for (const Machine *machine = machines; machine < machines + G_N_ELEMENTS(machines);
         machine++) {
        int noisy = 0;
        for (guint32 seed = 0; seed < SEEDS; seed++) {
            g_autofree Probe *probe =
                imagine_probe((const Machine *[]){machine, machine, machine}, seed);
            for (FigureKind kind = 0; kind < FIGURE_COUNT; kind++) {
                const Figure *figure = &probe->figures[kind];
                noisy += figure->is_noisy;
                if (!is_right(machine, kind, figure->value))
                    g_test_fail_printf("machine %td, seed %u: %s is %g", machine - machines, seed,
                                       figure_infos[kind].name, figure->value);
            }
        }
        g_assert_cmpint(noisy, <, SEEDS * FIGURE_COUNT / 100);
    }
}

static void test_no_knee_without_a_step(void) {
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    Plateau flat[CURVE_MAX_PLATEAUS];
    for (int trial = 0; trial < SEEDS; trial++) {
        Curve level = {0}, slope = {0};
        for (int i = 0; i < 40; i++) {
            curve_lower(&level, exp2(i / 4.0), 3 * (i < 39 ? noise(random) : 1));
            curve_lower(&slope, exp2(i / 4.0), exp2(i / 2.0) * noise(random));
        }
        g_assert_cmpuint(curve_plateaus(&level, 1.4, flat), ==, 1);
        g_assert_cmpfloat_with_epsilon(flat[0].level, 3, 0.06);
        g_assert_true(isnan(curve_knee(&level, flat[0], 6)));
        g_assert_cmpuint(curve_plateaus(&slope, 1.4, flat), ==, 0);
    }
    g_assert_cmpuint(curve_plateaus(&(Curve){0}, 1.4, flat), ==, 0);
}

// As if a sibling thread held half of the TLB for that many of the periods.
static Probe *probe_beside_a_neighbour(int busy_periods) {
    Machine halved = machines[0];
    halved.figures[FIGURE_TLB2_PAGES] /= 2;
    const Machine *seen[PROBE_PERIODS];
    for (int i = 0; i < PROBE_PERIODS; i++) seen[i] = i < busy_periods ? &halved : &machines[0];
    return imagine_probe(seen, 1);
}

static void test_noise_is_told_and_not_saved(void) {
    for (int busy_periods = 1; busy_periods <= 2; busy_periods++) {
        g_autofree Probe *probe = probe_beside_a_neighbour(busy_periods);
        g_autoptr(GString) text = g_string_new("");
        probe_text(text, probe, palette_for(-1));
        g_autofree char *changes = host_model_changes(probe);
        bool is_noisy = busy_periods == 2;
        g_assert_cmpfloat(probe->figures[FIGURE_TLB2_PAGES].value, ==, 4096);
        g_assert_cmpint(strstr(text->str, "noisy: 2,048, 2,048, 4,096") != NULL, ==, is_noisy);
        g_assert_cmpint(strstr(text->str, "too noisy to trust") != NULL, ==, is_noisy);
        g_assert_cmpint(strstr(changes, "l2tlb.entries") == NULL, ==, is_noisy);
        g_assert_nonnull(strstr(changes, "dtlb.entries=96"));
    }
}

static void test_knees_in_the_stride_table(void) {
    g_autofree Probe *probe = probe_beside_a_neighbour(0);
    for (size_t row = 0; row < STRIDE_ROWS; row++) {
        probe->strides.rows[row].pages = 8U << row;
        g_assert_cmpint(probe_row_knee(probe, row), ==, row == 4 ? 1 : row == 10 ? 2 : 0);
    }
}

static void save_and_load(const Machine *machine, CpuModel *model) {
    g_autofree Probe *probe = imagine_probe((const Machine *[]){machine, machine, machine}, 1);
    g_autoptr(GError) error = NULL;
    g_assert_true(cpu_model_load("host", NULL, &probe->options.model, &error));
    g_autoptr(Output) file = host_model_open(&error);
    g_autofree char *changes = host_model_changes(probe);
    host_model_save(file, changes, &error);
    g_assert_no_error(error);
    g_assert_true(cpu_model_load("host", NULL, model, &error));
    g_autofree char *path = cpu_host_saved_path();
    g_assert_cmpint(remove(path), ==, 0);
}

static void test_first_save(void) {
    CpuModel before, after;
    g_assert_true(cpu_model_load("host", NULL, &before, NULL));
    save_and_load(&machines[1], &after);
    g_assert_cmpstr(after.name, ==, "host");
    g_assert_cmpuint(after.clock_mhz, ==, 2500);
    g_assert_cmpuint(after.dtlb.entries, ==, 48);
    // On a host whose model has 1,536 entries, 1,280 is a soft knee.
    g_assert_cmpuint(after.l2tlb.entries, ==, before.l2tlb.entries == 1536 ? 1536 : 1280);
    g_assert_cmpuint(after.l1d.entries, ==, 64 * K / after.line_bytes);
    // Times come from the keys' own loops, and not from the curves.
    g_assert_true(memcmp(&after.costs, &before.costs, sizeof after.costs) == 0);
    g_assert_cmpuint(after.predictor.target_buffer.entries, ==,
                     before.predictor.target_buffer.entries);
}

static void test_save_keeps_the_users_keys(void) {
    output_free(host_model_open(NULL));
    g_autofree char *path = cpu_host_saved_path();
    g_assert_true(g_file_set_contents(path,
                                      "\xef\xbb\xbf"
                                      "base = zen5 ; mine\r\nname = desk\r\nL1D.Size = "
                                      "96K\r\nL1D.Ways = 12\r\n[ITLB]\r\nentries = 32\r\n",
                                      -1, NULL));
    CpuModel model;
    save_and_load(&machines[1], &model);
    g_assert_cmpstr(model.name, ==, "desk");
    g_assert_cmpuint(model.itlb.entries, ==, 32);
    g_assert_cmpuint(model.l1d.entries, ==, 1024);
    g_assert_cmpuint(model.l1d.ways, ==, 8);
    g_assert_cmpuint(model.llc.entries, ==, 32 * M / 64); // 8M was found, which is less
    g_assert_cmpuint(model.llc_share, ==, 8 * M / 64);
}

static void test_save_drops_an_old_share(void) {
    output_free(host_model_open(NULL));
    g_autofree char *path = cpu_host_saved_path();
    g_assert_true(g_file_set_contents(path, "base = zen5\nllc.share = 4M\n", -1, NULL));
    CpuModel model;
    save_and_load(&machines[0], &model);
    g_assert_cmpuint(model.llc.entries, ==, 32 * M / 64);
    g_assert_cmpuint(model.llc_share, ==, 0);
}

static void test_a_soft_knee_leaves_the_models_size(void) {
    Probe probe = {0};
    g_assert_true(cpu_model_load("generic", "l2tlb.entries=2048", &probe.options.model, NULL));
    probe.figures[FIGURE_TLB2_PAGES].value = 1664;
    g_autofree char *soft = host_model_changes(&probe);
    g_assert_cmpstr(soft, ==, "");
    probe.figures[FIGURE_TLB2_PAGES].value = 1536;
    g_autofree char *smaller = host_model_changes(&probe);
    g_assert_cmpstr(smaller, ==, "l2tlb.entries=1536");
}

// As on Zen 2, a pattern that is learnt still gets slower as it grows: here from 2 to 3.4 cycles.
static void test_a_slow_rise_is_not_misprediction(void) {
    for (guint32 seed = 0; seed < SEEDS; seed++) {
        g_autoptr(GRand) random = g_rand_new_with_seed(seed);
        g_autofree Curves *curves = g_new(Curves, 1);
        *curves = (Curves){.peak_ghz = 1, .sum_ghz = 1, .clock_sweeps = 1};
        for (int power = 4; power <= 20; power++) {
            double cycles = power > 12 ? 12 : 2 + 0.2 * MAX(power - 5, 0);
            curve_lower(&curves->of[CURVE_PATTERN], exp2(power),
                        cycles * g_rand_double_range(random, 1, 1.02));
        }
        double values[FIGURE_COUNT];
        figures_find(curves, values);
        g_assert_cmpfloat(values[FIGURE_PATTERN], ==, 4096);
        g_assert_cmpfloat_with_epsilon(values[FIGURE_BRANCH_MISS], 2 * (12 - 2), 0.5);
    }
}

static void test_loops(void) {
    int32_t array[7] = {0};
    loop_stride(5, array, 2, 3 * sizeof *array);
    g_assert_true(memcmp(array, (int32_t[7]){5, 0, 0, 5}, sizeof array) == 0);
    void *ring[3] = {&ring[2], &ring[0], &ring[1]};
    g_assert_true(loop_chase(5, ring) == &ring[1]);
}

int main(int argc, char **argv) {
    g_test_init(&argc, &argv, NULL);
    // G_TEST_OPTION_ISOLATE_DIRS would do this, but it leaks.
    g_autofree char *folder = g_dir_make_tmp("misscope-probe-XXXXXX", NULL);
    g_assert_true(folder && g_setenv("XDG_CONFIG_HOME", folder, true));
    g_test_add_func("/probe/finds-made-up-machines", test_finds_made_up_machines);
    g_test_add_func("/probe/no-knee-without-a-step", test_no_knee_without_a_step);
    g_test_add_func("/probe/noise-is-told-and-not-saved", test_noise_is_told_and_not_saved);
    g_test_add_func("/probe/knees-in-the-stride-table", test_knees_in_the_stride_table);
    g_test_add_func("/probe/first-save", test_first_save);
    g_test_add_func("/probe/save-keeps-the-users-keys", test_save_keeps_the_users_keys);
    g_test_add_func("/probe/save-drops-an-old-share", test_save_drops_an_old_share);
    g_test_add_func("/probe/a-soft-knee-leaves-the-models-size",
                    test_a_soft_knee_leaves_the_models_size);
    g_test_add_func("/probe/a-slow-rise-is-not-misprediction",
                    test_a_slow_rise_is_not_misprediction);
    g_test_add_func("/probe/loops", test_loops);
    int status = g_test_run();
    g_autofree char *inner = g_build_filename(folder, "misscope", NULL);
    remove(inner);
    remove(folder);
    return status;
}
