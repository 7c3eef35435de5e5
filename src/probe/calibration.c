#include "probe/calibration.h"

#include "base/summaries.h"

#include <math.h>

typedef struct {
    const KeyLoop *row;
    GArray *samples[PROBE_PERIODS]; // double
} SampledKey;

struct Calibrator {
    size_t count;
    SampledKey keys[CALIBRATION_MAX_KEYS];
};

double key_loop_cycles(Workbench *bench, const KeyLoop *row, void *memory) {
    double cycles = workbench_time_code(bench, row->code, memory);
    if (row->control) cycles -= workbench_time_code(bench, row->control, memory);
    return cycles / row->operations;
}

double key_loop_measure_code(Workbench *bench, const KeyLoop *row) {
    return key_loop_cycles(bench, row, bench->scratch);
}

static GArray *samples_new(void) {
    return g_array_new(false, false, sizeof(double));
}

Calibrator *calibrator_new(const KeyLoop *const *tables, ProbeParts parts) {
    Calibrator *calibrator = g_new0(Calibrator, 1);
    for (; *tables; tables++)
        for (const KeyLoop *row = *tables; row->key; row++) {
            if (!(row->part & parts)) continue;
            g_assert(calibrator->count < CALIBRATION_MAX_KEYS);
            SampledKey *key = &calibrator->keys[calibrator->count++];
            key->row = row;
            for (int period = 0; period < PROBE_PERIODS; period++)
                key->samples[period] = samples_new();
        }
    return calibrator;
}

void calibrator_free(Calibrator *calibrator) {
    for (size_t i = 0; i < calibrator->count; i++)
        for (int period = 0; period < PROBE_PERIODS; period++)
            g_array_unref(calibrator->keys[i].samples[period]);
    g_free(calibrator);
}

void calibrator_sample(Calibrator *calibrator, Workbench *bench, ProbeParts part, int period) {
    for (SampledKey *key = calibrator->keys; key < calibrator->keys + calibrator->count; key++) {
        if (key->row->part != part) continue;
        bench->watch = stopwatch_new();
        double sample = key->row->measure(bench, key->row);
        if (!isnan(sample)) g_array_append_val(key->samples[period], sample);
    }
}

// It is always one of the samples, as a size must be. A loop that adds nothing to its control can
// seem to take less than no time.
static double typical_of(GArray *samples) {
    if (!samples->len) return NAN;
    guint odd_count = samples->len - 1 + samples->len % 2;
    return fmax(summary_median(&g_array_index(samples, double, 0), odd_count), 0);
}

static Figure judge_key(const SampledKey *key) {
    // The first samples meet cold caches, and can agree with each other and all be wrong.
    enum { LEAST_SAMPLES = 5 * PROBE_PERIODS };
    // A value near 0 is the difference of two larger times, so no share of it is a fair tolerance.
    const double negligible_cycles = 0.03;
    Figure figure;
    g_autoptr(GArray) all = samples_new();
    for (int period = 0; period < PROBE_PERIODS; period++) {
        GArray *samples = key->samples[period];
        g_array_append_vals(all, samples->data, samples->len);
        figure.periods[period] = typical_of(samples);
    }
    figure.value = typical_of(all);
    bool has_few_samples = all->len > 0 && all->len < LEAST_SAMPLES;
    figure.is_noisy = has_few_samples || (figure.value > negligible_cycles &&
                                          !figure_is_borne_out(&figure, key->row->tolerance));
    return figure;
}

void calibrator_judge(const Calibrator *calibrator, Calibration *calibration) {
    calibration->count = calibrator->count;
    for (size_t i = 0; i < calibrator->count; i++) {
        const SampledKey *key = &calibrator->keys[i];
        calibration->keys[i] = (CalibratedKey){key->row->key, key->row->part, judge_key(key)};
    }
}
