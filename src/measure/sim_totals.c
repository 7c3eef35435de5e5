#include "measure/sim_totals.h"

#include "collect/pmu/processor.h"
#include "collect/regions/regions.h"
#include "measure/event_request.h"
#include "measure/sample_estimate.h"
#include "measure/sim_origin.h"
#include "model/revision.h"

#include <string.h>

static void append_event(Counts *counts, const EventRequest *request) {
    Count count = {.name = request->name, .event = request->name, .reason = request->unavailable};
    if (request->event != SIM_NONE) {
        const SimEventInfo *info = &sim_events[request->event];
        count.event = info->name;
        count.share_of = info->share_of == SIM_NONE ? NULL : sim_events[info->share_of].name;
    }
    if (!request->unavailable)
        count.origin = sim_event_is_estimate(request->event) ? ORIGIN_ESTIMATED : ORIGIN_SIMULATED;
    g_array_append_val(counts->events, count);
}

static bool is_simulated(const SimOptions *options, SimEvent event) {
    return !(sim_events[event].needs & ~options->needs) &&
           !sim_event_unavailable(options->model, event);
}

Counts *sim_totals_new(const GArray *requests, const SimOptions *options, bool deterministic) {
    Counts *counts = counts_new();
    counts->command = options->argv;
    counts->count_source = "simulated";
    counts->cpu_model = options->model->name;
    counts->model_revision = model_revision(options->model);
    g_autofree char *host = processor_name();
    counts->cpuid = deterministic ? "x86-64-v3" : g_intern_string(host);
    counts->clock_mhz = options->model->clock_mhz;
    counts->shown = requests->len;
    for (guint i = 0; i < requests->len; i++)
        append_event(counts, &g_array_index(requests, EventRequest, i));
    for (SimEvent event = 0; event < SIM_EVENT_COUNT; event++)
        if (is_simulated(options, event))
            append_event(counts, &(EventRequest){(char *)sim_events[event].name, event, NULL});
    return counts;
}

// The simulated event behind each of the counts; SIM_NONE for those with no value.
static SimEvent *events_behind(const Counts *counts) {
    SimEvent *events = g_new0(SimEvent, counts->events->len);
    for (guint i = 0; i < counts->events->len; i++) {
        const Count *count = counts_event(counts, i);
        events[i] = count->origin == ORIGIN_NONE ? SIM_NONE : 0;
        while (events[i] != SIM_NONE && strcmp(sim_events[events[i]].name, count->event) != 0)
            events[i]++;
    }
    return events;
}

// One SimThread for each pid, named after the last program that it ran.
static GArray *merge_processes(const GArray *threads) {
    GArray *processes = g_array_sized_new(FALSE, FALSE, sizeof(SimThread), threads->len);
    g_autoptr(GHashTable) by_pid = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < threads->len; i++) {
        const SimThread *thread = &g_array_index(threads, SimThread, i);
        SimThread *process = g_hash_table_lookup(by_pid, GINT_TO_POINTER(thread->pid));
        if (!process) {
            g_array_append_val(processes, *thread); // never moves: there is room for all
            g_hash_table_insert(by_pid, GINT_TO_POINTER(thread->pid),
                                &g_array_index(processes, SimThread, processes->len - 1));
            continue;
        }
        sim_counts_add(&process->counts, &thread->counts);
        process->syscalls += thread->syscalls;
        if (thread->tid == thread->pid) memcpy(process->name, thread->name, sizeof process->name);
    }
    return processes;
}

static void add_parts(Counts *counts, PartKind kind, const GArray *threads, const CpuModel *model) {
    g_autofree SimEvent *events = events_behind(counts);
    for (guint i = 0; i < threads->len; i++) {
        const SimThread *thread = &g_array_index(threads, SimThread, i);
        g_autofree char *name = g_strndup(thread->name, sizeof thread->name);
        CountsPart *part = counts_add_part(counts, kind, name);
        part->pid = (uint32_t)thread->pid;
        part->tid = (uint32_t)thread->tid;
        part->syscalls = thread->syscalls;
        for (guint e = 0; e < counts->events->len; e++)
            if (events[e] != SIM_NONE)
                part->values[e] = sim_counts_value(&thread->counts, model, events[e]);
    }
}

// `totals` are those of the whole run, or of a part of it. A mean is an estimate if any of its runs
// gave one.
static void add_events(Counts *counts, const CpuModel *model, const SimResult *run,
                       const SimCounts *totals) {
    g_autofree SimEvent *events = events_behind(counts);
    for (guint i = 0; i < counts->events->len; i++) {
        if (events[i] == SIM_NONE) continue;
        Count *count = counts_event(counts, i);
        tally_add(&count->tally, sim_counts_value(totals, model, events[i]));
        const Origin origin = sim_origin(model, run, events[i]);
        if (origin != ORIGIN_SIMULATED && count->origin != ORIGIN_SCALED) count->origin = origin;
        if (origin != ORIGIN_SCALED) continue;
        const EstimateInterval interval = sample_estimate_interval(run, model, events[i]);
        tally_add(&count->low, interval.low);
        tally_add(&count->high, interval.high);
    }
}

RunCoverage sim_totals_coverage(const SimOptions *options, const SimResult *result) {
    const Coverage *coverage = &result->coverage;
    const bool is_sampled = coverage->is_partial;
    return (RunCoverage){
        .has_window = sim_options_have_window(options),
        .is_sampled = is_sampled,
        .run_instructions = coverage->in_run,
        .window_instructions = coverage->in_window,
        .openings = coverage->openings,
        .has_models = options->needs & ~(SimNeeds)NEED_BLOCKS,
        .warm_up_instructions = coverage->warm_up,
        .units = is_sampled ? coverage->unit_count : 0,
        .missed_faults = is_sampled ? sample_missed_faults(result) : 0,
        .unit_instructions = options->sample.unit,
        .unit_warm_up_instructions = options->sample.warm_up,
        .simulated_instructions = coverage->traced_in_window,
    };
}

static void mark_not_counted(Counts *counts) {
    for (guint i = 0; i < counts->events->len; i++) {
        Count *count = counts_event(counts, i);
        if (count->origin == ORIGIN_NONE) continue;
        count->origin = ORIGIN_NONE;
        count->supported = true;
        count->reason = "counting was never enabled";
    }
}

// Each end is rounded to whole cycles by itself, so that the intervals add up to the total.
Counts *sim_totals_between(const Counts *totals, const CpuModel *model, const SimProgress *start,
                           const SimProgress *end) {
    Counts *interval = counts_new();
    interval->command = totals->command;
    interval->count_source = totals->count_source;
    interval->model_revision = totals->model_revision;
    interval->clock_mhz = totals->clock_mhz;
    interval->shown = totals->shown;
    interval->events_chosen = totals->events_chosen;
    interval->interval_end_ns = end->elapsed_ns;
    tally_add(&interval->elapsed_ns, end->elapsed_ns - MIN(start->elapsed_ns, end->elapsed_ns));
    g_array_append_vals(interval->events, totals->events->data, totals->events->len);
    const SimResult so_far = {.counts = end->counts,
                              .thread_count = end->thread_count,
                              .process_count = end->process_count};
    g_autofree SimEvent *events = events_behind(interval);
    for (guint i = 0; i < interval->events->len; i++) {
        if (events[i] == SIM_NONE) continue;
        Count *count = counts_event(interval, i);
        tally_add(&count->tally, sim_counts_value(&end->counts, model, events[i]) -
                                     sim_counts_value(&start->counts, model, events[i]));
        count->origin = sim_origin(model, &so_far, events[i]);
    }
    if (end->is_before_window) mark_not_counted(interval);
    return interval;
}

void sim_totals_add_regions(Counts *counts, const CpuModel *model, const SimResult *run,
                            const GPtrArray *regions) {
    g_autoptr(GHashTable) by_name = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < counts->regions->len; i++) {
        CountsRegion *known = counts->regions->pdata[i];
        g_hash_table_insert(by_name, known->name, known);
    }
    for (guint i = 0; i < regions->len; i++) {
        const ProgramRegion *region = regions->pdata[i];
        if (!region->entries) continue;
        CountsRegion *sum = g_hash_table_lookup(by_name, region->name);
        if (!sum) sum = counts_add_region(counts, region->name);
        tally_add(&sum->entries, region->entries);
        add_events(sum->counts, model, run, &region->costs.thread.counts);
    }
}

void sim_totals_add(Counts *counts, const SimOptions *options, const SimResult *result) {
    if (!result->coverage.openings) mark_not_counted(counts);
    add_events(counts, options->model, result, &result->counts);
    counts->coverage = sim_totals_coverage(options, result);
    counts->exit_status = result->exit_status;
    tally_add(&counts->elapsed_ns, (uint64_t)(result->elapsed_s * 1e9));
    tally_add(&counts->outside_ns, (uint64_t)(result->outside_s * 1e9));
    tally_add(&counts->syscalls, result->syscalls);
    tally_add(&counts->threads, result->thread_count);
    tally_add(&counts->processes, result->process_count);
    if (counts->parts[PART_THREAD]) add_parts(counts, PART_THREAD, result->threads, options->model);
    if (counts->parts[PART_PROCESS]) {
        g_autoptr(GArray) processes = merge_processes(result->threads);
        add_parts(counts, PART_PROCESS, processes, options->model);
    }
}

// Instructions retire in the cycles that they would take at the core's full width. The rest of the
// work is waiting for operands and units, which is the back end's, as are the misses of data.
GArray *sim_totals_topdown(const Counts *counts, const CpuModel *model) {
    GArray *breakdowns = g_array_new(false, false, sizeof(TopdownBreakdown));
    double cycles = counts_value(counts, "cycles");
    if (!(cycles > 0)) return breakdowns;
    uint32_t hundredths =
        model->core.window ? model->intervals.instruction : model->costs.instruction;
    double cycles_per_slot = MAX(hundredths, 1) / 100.0;
    double retiring = MIN(counts_value(counts, "instructions") * cycles_per_slot,
                          counts_value(counts, "work-cycles"));
    double bad_speculation = counts_value(counts, "branch-cycles");
    double front_end =
        MIN(counts_value(counts, "fetch-cycles"), cycles - retiring - bad_speculation);
    TopdownBreakdown breakdown = {
        .origin = ORIGIN_ESTIMATED,
        .slots = cycles / cycles_per_slot,
        .shares =
            {
                [TOPDOWN_RETIRING] = retiring / cycles,
                [TOPDOWN_BAD_SPECULATION] = bad_speculation / cycles,
                [TOPDOWN_FRONTEND_BOUND] = front_end / cycles,
                [TOPDOWN_BACKEND_BOUND] =
                    (cycles - retiring - bad_speculation - front_end) / cycles,
            },
    };
    return g_array_append_val(breakdowns, breakdown);
}
