#include "measure/sample_estimate.h"

#include "base/summaries.h"
#include "measure/sample_cold_bias.h"

#include <math.h>

static void scale_counts(SimCounts *counts, double factor) {
    for (int event = 0; event < SIM_PRIMARY_COUNT; event++)
        counts->of[event] = (uint64_t)llround((double)counts->of[event] * factor);
}

void sample_estimate_totals(SimResult *result) {
    const uint64_t instructions = result->coverage.in_window;
    const double factor =
        (double)instructions / (double)MAX(result->counts.of[SIM_INSTRUCTIONS], 1);
    scale_counts(&result->counts, factor);
    result->counts.of[SIM_INSTRUCTIONS] = instructions;
    for (guint i = 0; i < result->threads->len; i++) {
        SimThread *thread = &g_array_index(result->threads, SimThread, i);
        scale_counts(&thread->counts, factor);
        thread->counts.of[SIM_INSTRUCTIONS] = thread->instructions_in_window;
    }
}

// One event in one unit.
typedef struct {
    double instructions, weight;
    double rate; // for each instruction
} Observation;

static void observe(GArray *observations, const GArray *units, const CpuModel *model,
                    SimEvent event) {
    for (guint i = 0; i < units->len; i++) {
        const SampleUnit *unit = &g_array_index(units, SampleUnit, i);
        const double instructions = (double)unit->counts.of[SIM_INSTRUCTIONS];
        if (!instructions) continue;
        const double count = (double)sim_counts_value(&unit->counts, model, event);
        g_array_append_val(observations,
                           ((Observation){instructions, unit->weight, count / instructions}));
    }
}

// A sum of independent variances, each known from one difference. Satterthwaite's rule gives the
// degrees of freedom of such a sum.
typedef struct {
    double sum, squares;
} Variance;

static void add_variance(Variance *variance, double part) {
    variance->sum += part;
    variance->squares += part * part;
}

// A stratum has only one unit, which cannot show how much its rate varies. So that is taken from
// the difference between each unit and the one before.
static void add_strata(Variance *variance, const Observation *units, size_t count) {
    for (size_t i = 1; i < count; i++) {
        const double stood_for = units[i].weight * units[i].instructions;
        const double unseen_share = 1 - 1 / units[i].weight;
        add_variance(variance,
                     pow(stood_for * (units[i].rate - units[i - 1].rate), 2) / 2 * unseen_share);
    }
}

// The run ends in the midst of a stratum, so the units stand for a little more or less than there
// was. That remainder is given the mean rate, and could have had that of any of the last units.
static void add_remainder(Variance *variance, const Observation *units, size_t count,
                          double instructions, double mean_rate) {
    double stood_for = 0;
    for (size_t i = 0; i < count; i++) stood_for += units[i].weight * units[i].instructions;
    enum { LAST_UNITS = 8 };
    const size_t last_count = MIN(count, LAST_UNITS);
    for (size_t i = count - last_count; i < count; i++)
        add_variance(variance, pow((instructions - stood_for) * (units[i].rate - mean_rate), 2) /
                                   (double)last_count);
}

// A phase that is 3/N of the run escapes N units in one sample of twenty, and leaves no trace in
// the variance. This is what it would add if it were as heavy as the heaviest unit.
static double unseen_phase(const Observation *units, size_t count, const SimResult *result,
                           double mean_rate) {
    const Coverage *coverage = &result->coverage;
    double highest_rate = mean_rate;
    for (size_t i = 1; i < count; i++) // the program's start does not recur
        if (units[i].instructions >= (double)coverage->plan.unit / 2)
            highest_rate = MAX(highest_rate, units[i].rate);
    const double share = 3.0 / MAX(coverage->unit_count, 3);
    return share * (double)(coverage->in_window - coverage->traced_in_window) *
           (highest_rate - mean_rate);
}

static uint64_t shortfall(uint64_t estimate, uint64_t known) {
    return known - MIN(estimate, known);
}

// A burst of page faults has so few instructions that it is likely to fall between the units.
static uint64_t missed_in_gaps(const SimResult *result, SimEvent event) {
    const Coverage *coverage = &result->coverage;
    if (event == SIM_PAGE_FAULTS)
        return shortfall(result->counts.of[SIM_PAGE_FAULTS], coverage->known_faults);
    if (event == SIM_PAGE_FAULT_CYCLES || event == SIM_KERNEL_CYCLES || event == SIM_TOTAL_CYCLES)
        return shortfall(result->counts.of[SIM_PAGE_FAULT_CYCLES], coverage->known_fault_cycles);
    return 0;
}

uint64_t sample_missed_faults(const SimResult *result) {
    enum { FEW = 1000 };
    const uint64_t missed = missed_in_gaps(result, SIM_PAGE_FAULTS);
    return missed > FEW + result->counts.of[SIM_PAGE_FAULTS] / 4 ? missed : 0;
}

EstimateInterval sample_estimate_interval(const SimResult *result, const CpuModel *model,
                                          SimEvent event) {
    g_autoptr(GArray) observations = g_array_new(FALSE, FALSE, sizeof(Observation));
    observe(observations, result->coverage.first_stratum, model, event);
    observe(observations, result->coverage.by_stratum, model, event);
    const Observation *units = (const Observation *)(void *)observations->data;
    const double total = (double)sim_counts_value(&result->counts, model, event);
    const double instructions = (double)result->coverage.in_window;
    Variance variance = {0};
    add_strata(&variance, units, observations->len);
    add_remainder(&variance, units, observations->len, instructions, total / instructions);
    const double margin =
        variance.squares > 0
            ? summary_student_t(pow(variance.sum, 2) / variance.squares) * sqrt(variance.sum)
            : 0;
    const double low = total - margin - sample_cold_bias(result, model, event);
    const double high =
        total + margin + unseen_phase(units, observations->len, result, total / instructions);
    return (EstimateInterval){(uint64_t)llround(MAX(low, 0)),
                              (uint64_t)llround(high) + missed_in_gaps(result, event)};
}
