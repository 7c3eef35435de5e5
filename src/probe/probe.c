#include "probe/probe.h"

#include "collect/pmu/target.h"
#include "probe/core_pair.h"

#include <math.h>

typedef struct {
    const ProbeOptions *options;
    Sweeper *sweeper;
    Workbench *bench;
    Calibrator *calibrator;
    int number;
    Curves *curves; // of this period
} TimingPeriod;

// Knees need the most tries, as they show only while nothing else uses the core. So most sweeps
// stop a little beyond the last one. An unknown knee is NAN, which a sweep takes as no limit.
static double limit_after(const TimingPeriod *period, FigureKind knee, double factor,
                          unsigned sweep) {
    enum { WHOLE_EVERY = 64 };
    double values[FIGURE_COUNT];
    figures_find(period->curves, values);
    return sweep % WHOLE_EVERY ? values[knee] * factor : INFINITY;
}

static void take_strides(const TimingPeriod *period, unsigned sweep G_GNUC_UNUSED) {
    sweep_stride(period->curves, 1);
    if (period->options->only_stride)
        sweep_stride(period->curves, period->options->only_stride);
    else
        for (int row = 1; row < STRIDE_ROWS; row++) sweep_stride(period->curves, 1U << row);
}

static void take_tlb(const TimingPeriod *period, unsigned sweep) {
    sweep_tlb(period->sweeper, period->curves, limit_after(period, FIGURE_TLB2_PAGES, 2, sweep));
}

static void take_caches(const TimingPeriod *period, unsigned sweep) {
    enum { LAST_LEVEL_EVERY = 16 };
    double limit = limit_after(period, FIGURE_L2_BYTES, 2, sweep);
    if (sweep % LAST_LEVEL_EVERY == 0)
        limit = fmax(4 * limit, limit_after(period, FIGURE_L3_BYTES, 2, sweep));
    sweep_caches(period->sweeper, period->curves, limit);
}

static void take_branch(const TimingPeriod *period, unsigned sweep) {
    enum { WHOLE_EVERY = 4 };
    sweep_branch(period->sweeper, period->curves,
                 limit_after(period, FIGURE_PATTERN, 2, sweep % WHOLE_EVERY));
}

// The first is the stride table. One with no `take` samples the loops of its part's keys.
static const struct {
    ProbeParts part;
    double seconds;
    void (*take)(const TimingPeriod *period, unsigned sweep);
} experiments[] = {
    {PROBE_TLB, 1, take_strides},   {PROBE_TLB, 8, take_tlb}, {PROBE_CACHE, 10, take_caches},
    {PROBE_BRANCH, 3, take_branch}, {PROBE_TLB, 6, NULL},     {PROBE_CACHE, 4, NULL},
    {PROBE_BRANCH, 1, NULL},        {PROBE_CORE, 3, NULL},    {PROBE_KERNEL, 4, NULL},
    {PROBE_THREADS, 1, NULL},
};

enum { EXPERIMENTS = G_N_ELEMENTS(experiments) };

static bool is_wanted(size_t experiment, ProbeParts parts, uint32_t only_stride) {
    return only_stride ? experiment == 0 : experiments[experiment].part & parts;
}

double probe_default_seconds(ProbeParts parts, uint32_t only_stride) {
    double seconds = 0;
    for (size_t i = 0; i < EXPERIMENTS; i++)
        if (is_wanted(i, parts, only_stride)) seconds += experiments[i].seconds;
    return seconds;
}

static double now_s(void) {
    return (double)g_get_monotonic_time() / G_USEC_PER_SEC;
}

// The experiments alternate, so that each gets its part of every quiet spell on the machine. The
// next is the one that has had the least of its time.
static void run_period(const TimingPeriod *period, double start_s, double end_s) {
    const ProbeOptions *options = period->options;
    double served[EXPERIMENTS]; // as a share of the experiment's seconds
    unsigned sweeps[EXPERIMENTS] = {0};
    for (size_t i = 0; i < EXPERIMENTS; i++)
        served[i] = is_wanted(i, options->parts, options->only_stride) ? 0 : INFINITY;
    for (;;) {
        size_t next = 0;
        for (size_t i = 1; i < EXPERIMENTS; i++)
            if (served[i] < served[next]) next = i;
        double before_s = now_s();
        if (before_s >= end_s && sweeps[next]) return;
        if (options->progress) options->progress(fmin((before_s - start_s) / options->seconds, 1));
        sweep_clock(period->curves);
        if (experiments[next].take)
            experiments[next].take(period, sweeps[next]);
        else
            calibrator_sample(period->calibrator, period->bench, experiments[next].part,
                              period->number);
        sweeps[next]++;
        served[next] += (now_s() - before_s) / experiments[next].seconds;
    }
}

static void time_figures(Probe *probe) {
    const ProbeOptions *options = &probe->options;
    g_autoptr(Sweeper) sweeper = sweeper_new(options->model.line_bytes);
    g_autoptr(Workbench) bench = workbench_new(&options->model, sweeper);
    bench->partner_cpu = probe->partner_cpu;
    g_autoptr(Calibrator) calibrator =
        calibrator_new((const KeyLoop *[]){memory_key_loops, branch_key_loops, core_key_loops,
                                           kernel_key_loops, coherence_key_loops, NULL},
                       options->only_stride ? 0 : options->parts);
    g_autofree Curves *periods = g_new0(Curves, PROBE_PERIODS);
    double start_s = now_s();
    for (int i = 0; i < PROBE_PERIODS; i++)
        run_period(&(TimingPeriod){options, sweeper, bench, calibrator, i, &periods[i]}, start_s,
                   start_s + options->seconds * (i + 1) / PROBE_PERIODS);
    probe->elapsed_s = now_s() - start_s;
    figures_judge(periods, &probe->curves, probe->figures);
    calibrator_judge(calibrator, &probe->calibration);
}

static bool count_strides(StrideTable *table, const ProbeOptions *options, GError **error) {
    g_autofree char *reason = NULL;
    CountSource source = options->count_source;
    if (source == SOURCE_AUTO) source = count_source_choose(NULL, &options->model, &reason);
    return source == SOURCE_HARDWARE
               ? stride_table_count(table, error)
               : stride_table_simulate(table, &options->model, options->stride_command, error);
}

Probe *probe_run(const ProbeOptions *options, GError **error) {
    int partner_cpu = core_pair_partner(options->cpu); // pinning forgets which CPUs are allowed
    if (!pin_to_cpu(options->cpu, error)) return NULL;
    g_autofree Probe *probe = g_new0(Probe, 1);
    probe->options = *options;
    probe->partner_cpu = partner_cpu;
    time_figures(probe);
    probe->strides =
        stride_table_of_times(&probe->curves.of[CURVE_STRIDES], options->only_stride <= 1);
    if (probe->strides.row_count && !count_strides(&probe->strides, options, error)) return NULL;
    return g_steal_pointer(&probe);
}

bool probe_has_figure(const Probe *probe, FigureKind kind) {
    return probe->options.only_stride ? kind == FIGURE_CLOCK
                                      : figure_infos[kind].parts & probe->options.parts;
}

int probe_row_knee(const Probe *probe, size_t row) {
    for (int level = 2; row > 0 && level > 0; level--) {
        double pages = probe->figures[FIGURE_TLB1_PAGES + level - 1].value;
        if ((double)probe->strides.rows[row - 1].pages <= pages &&
            pages < (double)probe->strides.rows[row].pages)
            return level;
    }
    return 0;
}
