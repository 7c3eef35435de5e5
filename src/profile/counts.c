#include "profile/counts.h"

#include <math.h>
#include <string.h>

const char *origin_name(Origin origin) {
    static const char *const names[] = {NULL,        "measured",  "scaled",
                                        "simulated", "estimated", "imported"};
    return names[origin];
}

static double exact_mean(const Tally *tally) {
    return tally->runs ? (double)tally->sum / tally->runs : 0;
}

// Welford's update, which keeps its precision when large counts differ little.
void tally_add(Tally *tally, uint64_t value) {
    double old_mean = tally->runs ? exact_mean(tally) : (double)value;
    tally->min = tally->runs ? MIN(tally->min, value) : value;
    tally->max = MAX(tally->max, value);
    tally->sum += value;
    tally->runs++;
    tally->squares += ((double)value - old_mean) * ((double)value - exact_mean(tally));
}

uint64_t tally_mean(const Tally *tally) {
    return tally->runs ? (uint64_t)((tally->sum + tally->runs / 2) / tally->runs) : 0;
}

double tally_spread(const Tally *tally) {
    if (tally->min == tally->max) return 0;
    return sqrt(tally->squares / (tally->runs - 1) / tally->runs) / exact_mean(tally);
}

double count_time_share(const Count *count) {
    return count->enabled_ns.sum ? (double)count->running_ns.sum / (double)count->enabled_ns.sum
                                 : 1;
}

static void region_free(void *data) {
    CountsRegion *region = data;
    g_free(region->name);
    counts_free(region->counts);
    g_free(region);
}

Counts *counts_new(void) {
    Counts *counts = g_new0(Counts, 1);
    counts->events = g_array_new(FALSE, TRUE, sizeof(Count));
    counts->regions = g_ptr_array_new_with_free_func(region_free);
    counts->intervals = g_ptr_array_new_with_free_func((GDestroyNotify)counts_free);
    return counts;
}

void counts_free(Counts *counts) {
    for (int kind = 0; kind < PART_KIND_COUNT; kind++)
        if (counts->parts[kind]) g_array_unref(counts->parts[kind]);
    warnings_clear(&counts->warnings);
    if (counts->topdown) g_array_unref(counts->topdown);
    g_array_unref(counts->events);
    g_ptr_array_unref(counts->regions);
    g_ptr_array_unref(counts->intervals);
    g_free(counts);
}

static void part_clear(void *part) {
    g_free(((CountsPart *)part)->name);
    g_free(((CountsPart *)part)->values);
}

void counts_split(Counts *counts, PartKind kind) {
    counts->parts[kind] = g_array_new(FALSE, TRUE, sizeof(CountsPart));
    g_array_set_clear_func(counts->parts[kind], part_clear);
}

CountsPart *counts_add_part(Counts *counts, PartKind kind, const char *name) {
    CountsPart part = {.name = g_strdup(name), .values = g_new0(uint64_t, counts->events->len)};
    GArray *parts = g_array_append_val(counts->parts[kind], part);
    return &g_array_index(parts, CountsPart, parts->len - 1);
}

CountsRegion *counts_add_region(Counts *counts, const char *name) {
    CountsRegion *region = g_new0(CountsRegion, 1);
    region->name = g_strdup(name);
    Counts *own = region->counts = counts_new();
    own->shown = counts->shown;
    own->events_chosen = counts->events_chosen;
    own->clock_mhz = counts->clock_mhz;
    g_array_append_vals(own->events, counts->events->data, counts->events->len);
    for (guint i = 0; i < own->events->len; i++) counts_event(own, i)->tally = (Tally){0};
    g_ptr_array_add(counts->regions, region);
    return region;
}

static double mean_of(const Count *count) {
    return count->origin == ORIGIN_NONE ? NAN : exact_mean(&count->tally);
}

static const Count *find(const Counts *counts, const char *event, CountModes modes) {
    for (guint i = 0; event && i < counts->events->len; i++) {
        const Count *count = counts_event(counts, i);
        if (count->modes == modes && count->origin != ORIGIN_NONE &&
            strcmp(count->event, event) == 0)
            return count;
    }
    return NULL;
}

const Count *counts_in_modes(const Counts *counts, const Count *count, CountModes modes) {
    return find(counts, count->event, modes);
}

static double mean_by_name(const Counts *counts, const char *event, CountModes modes) {
    const Count *count = find(counts, event, modes);
    return count ? mean_of(count) : NAN;
}

double counts_value(const Counts *counts, const char *event) {
    return mean_by_name(counts, event, MODES_ALL);
}

const CountsRegion *counts_region(const Counts *counts, const char *name) {
    for (guint i = 0; i < counts->regions->len; i++) {
        const CountsRegion *region = counts->regions->pdata[i];
        if (strcmp(region->name, name) == 0) return region;
    }
    return NULL;
}

static double ratio(double part, double whole) {
    return whole > 0 ? part / whole : NAN;
}

static double mean_on_core_kind(const Count *count, const char *kind) {
    for (int k = 0; k < COUNT_MAX_CORE_KINDS && count->core_kinds[k].name; k++)
        if (g_str_equal(count->core_kinds[k].name, kind))
            return exact_mean(&count->core_kinds[k].tally);
    return NAN;
}

// Only counts of the same modes, and of the same kinds of core, make a rate.
static double rate_per(const Counts *counts, const Count *count, const char *event) {
    const Count *divisor = count ? find(counts, event, count->modes) : NULL;
    if (!divisor) return NAN;
    if (!count->only_on && !divisor->only_on) return ratio(mean_of(count), mean_of(divisor));
    double whole = 0;
    for (int k = 0; k < COUNT_MAX_CORE_KINDS && count->core_kinds[k].name; k++)
        whole += mean_on_core_kind(divisor, count->core_kinds[k].name);
    return ratio(mean_of(count), whole);
}

double counts_ipc(const Counts *counts, CountModes modes) {
    return rate_per(counts, find(counts, "instructions", modes), "cycles");
}

double counts_miss_rate(const Counts *counts, const Count *misses) {
    return rate_per(counts, misses, misses->share_of);
}

double counts_per_thousand_instructions(const Counts *counts, const Count *count) {
    bool is_estimated_time = (count->origin == ORIGIN_ESTIMATED || count->low.runs) &&
                             g_str_has_suffix(count->event, "-cycles");
    if (strcmp(count->event, "instructions") == 0 || strcmp(count->event, "cycles") == 0 ||
        is_estimated_time || count->unit)
        return NAN;
    return 1000 * rate_per(counts, count, "instructions");
}

double counts_cpus_used(const Counts *counts, const Count *clock) {
    if (strcmp(clock->event, "task-clock") != 0 && strcmp(clock->event, "cpu-clock") != 0)
        return NAN;
    return ratio(mean_of(clock), exact_mean(&counts->elapsed_ns));
}

const char *const cycle_cause_events[CAUSE_COUNT] = {"work-cycles", "branch-cycles", "cache-cycles",
                                                     "tlb-cycles"};

const char *const topdown_part_names[TOPDOWN_PART_COUNT] = {"retiring", "bad speculation",
                                                            "frontend bound", "backend bound"};

double counts_cause_share(const Counts *counts, CycleCause cause) {
    return ratio(mean_by_name(counts, cycle_cause_events[cause], MODES_ALL),
                 mean_by_name(counts, "cycles", MODES_ALL));
}

uint64_t counts_cause_cycles(const Counts *counts, CycleCause cause) {
    return tally_mean(&find(counts, cycle_cause_events[cause], MODES_ALL)->tally);
}

double counts_native_s(const Counts *counts) {
    return ratio(mean_by_name(counts, "cycles", MODES_ALL), counts->clock_mhz * 1e6);
}

double counts_kernel_s(const Counts *counts) {
    return ratio(mean_by_name(counts, "kernel-cycles", MODES_ALL), counts->clock_mhz * 1e6);
}

// Any two of the three modes give the third.
static double kernel_share(const Counts *counts, const char *event) {
    double all = mean_by_name(counts, event, MODES_ALL);
    double user = mean_by_name(counts, event, MODES_USER);
    double kernel = mean_by_name(counts, event, MODES_KERNEL);
    if (isnan(kernel)) return ratio(all - user, all);
    return ratio(kernel, isnan(user) ? all : user + kernel);
}

char *counts_kernel_hint(const Counts *counts) {
    // Starting a process is mostly the kernel's work, which surprises nobody; and counts that were
    // scaled from a few moments cannot be compared.
    enum { SHORTEST_RUN_NS = 50000000 };
    enum { LITTLE_SYSTEM_TIME = 50 }; // less than one part in so many of the user time

    for (guint i = 0; i < counts->shown; i++) {
        const Count *count = counts_event(counts, i);
        double share = count->share_of ? kernel_share(counts, count->event) : NAN;
        if (!(share > 0.5) || tally_mean(&count->running_ns) < SHORTEST_RUN_NS) continue;
        bool computes = counts->user_ns.sum > LITTLE_SYSTEM_TIME * counts->system_ns.sum;
        return g_strdup_printf(
            "%.0f%% of %s happened in the kernel. %s %s:u leaves them out.",
            floor(100 * MIN(share, 1)), count->event,
            computes ? "The program had next to no system time, so they come from interrupts, "
                       "such as the timer's, which are attributed to whatever is running."
                     : "They come from system calls, page faults and interrupts, which are "
                       "attributed to whatever is running.",
            count->event);
    }
    return NULL;
}
