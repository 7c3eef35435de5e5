#include "measure/simulated.h"

#include "base/error.h"
#include "base/text.h"
#include "collect/attribution/attribution.h"
#include "measure/collected_run.h"
#include "measure/measurement.h"
#include "measure/parts.h"
#include "measure/sample_estimate.h"
#include "measure/sample_plan.h"
#include "measure/sim_intervals.h"
#include "measure/sim_origin.h"
#include "measure/sim_totals.h"
#include "model/config/cpu_model_file.h"
#include "model/revision.h"
#include "profile/builder.h"
#include "profile/rescale.h"

#include <signal.h>

static void describe_names(GString *text, const char *kind, char *const *names) {
    if (!names) return;
    g_autofree char *list = g_strjoinv("' or '", (char **)names);
    g_string_append_printf(text, "%s%s '%s'", text->len ? ", and there within " : "", kind, list);
}

// Such as "region 'parse'"; NULL if everything is counted.
static char *describe_scope(const MeasurePlan *plan) {
    GString *text = g_string_new("");
    describe_names(text, "region", plan->regions);
    describe_names(text, "function", plan->functions);
    return g_string_free(text, text->len == 0);
}

// A profile has no place for an event without a value, so it too needs every one that was named.
static bool choose_events(const MeasurePlan *plan, Measurement *measurement, GError **error) {
    const char *chosen =
        plan->events || !plan->counts.topdown ? plan->events : "instructions,cycles";
    g_autofree char *list = chosen ? measurement_detailed_events(plan, chosen) : NULL;
    const GArray *events = measurement->simulated_events =
        count_source_simulated_events(list, plan->model, error);
    if (!events && measurement->source_reason)
        g_prefix_error(error, "%s.\nIn simulation, misscope ", measurement->source_reason);
    if (!events) return false;
    bool needs_every_event = plan->events && (plan->needs_every_event || plan->profile);
    for (guint i = 0; needs_every_event && i < events->len; i++) {
        const EventRequest *request = &g_array_index(events, EventRequest, i);
        if (request->unavailable)
            return error_set(error, ERROR_BAD_INPUT, "cannot %s %s: %s",
                             plan->needs_every_event ? "simulate" : "record", request->name,
                             request->unavailable);
    }
    return true;
}

static bool check_plan(const MeasurePlan *plan, SimNeeds needs, GError **error) {
    if (plan->functions && g_strv_contains((const char *const *)plan->functions, ""))
        return error_set(error, ERROR_BAD_INPUT, "--only-in needs a function's name");
    if (plan->sample_percent && (plan->regions || plan->functions || plan->counts.interval_ms))
        return error_set(error, ERROR_BAD_INPUT,
                         "--sample estimates the totals of a whole run or window, and a part of it "
                         "may have none of the sample; leave out --sample, or %s",
                         plan->regions     ? "--region"
                         : plan->functions ? "--only-in"
                                           : "-I");
    if (plan->profile && plan->profile->with_objects && !(needs & (NEED_CACHES | NEED_TLBS)))
        return error_set(error, ERROR_BAD_INPUT,
                         "--objects charges cache and TLB misses, and -e names none; add one, such "
                         "as L1-dcache-load-misses");
    return true;
}

static Collection collection_for(const MeasurePlan *plan, const SimOptions *options) {
    Collection collection = {
        .simulation = *options,
        .deterministic = plan->deterministic,
        .clock_rate = plan->clock_rate,
        .cpu_count = plan->cpu_count,
        .lists_regions = true,
        .wants_parts = plan->wants_parts,
        .regions = plan->regions,
        .functions = plan->functions,
    };
    const ProfilePlan *profile = plan->profile;
    if (!profile) return collection;
    collection.for_profile = true;
    collection.with_paths = profile->sampling.call_paths != CALL_PATHS_NONE;
    collection.with_objects = profile->with_objects;
    collection.with_timeline = profile->with_timeline;
    collection.patterns = profile->patterns;
    return collection;
}

// Simulating slows only the program's own instructions, so the time in system calls is weighed
// against the estimate of their native time, where there is one. What kernel-cycles stands for is
// seen. Below a tenth of a second, the rest is mostly the cost of starting processes.
static bool much_time_is_unseen(const SimOptions *options, const SimResult *result) {
    double seen_s = result->elapsed_s - result->outside_s;
    const double hertz = options->model->clock_mhz * 1e6;
    if (options->needs == NEED_ALL)
        seen_s = MIN(seen_s,
                     (double)sim_counts_value(&result->counts, options->model, SIM_CYCLES) / hertz);
    double kernel_s =
        options->needs & NEED_KERNEL ? (double)result->counts.of[SIM_KERNEL_CYCLES] / hertz : 0;
    double unseen_s = result->outside_s - kernel_s;
    return unseen_s >= 0.1 && unseen_s >= (seen_s + kernel_s) / 2;
}

// The engine counts its totals apart from the attribution, so they are a check on that.
static bool check_totals(const Profile *profile, const SimEvent *events, const CpuModel *model,
                         const SimCounts *totals, GError **error) {
    for (uint32_t id = 0; id < profile->events.count; id++) {
        const ProfileEvent *event = profile_event(profile, id);
        uint64_t whole = sim_counts_value(totals, model, events[id]);
        if (event->total != whole)
            return error_set(error, ERROR_FAILED,
                             "the profile has %s %s, but the run had %s; this is a fault in "
                             "misscope, and no profile was written",
                             text_thousands(event->total).text, event->name,
                             text_thousands(whole).text);
    }
    return true;
}

// The events that a profile of this measurement has.
typedef struct {
    const CpuModel *model;
    const SimResult *result;
    SimEvent events[SIM_EVENT_COUNT];
    size_t count;
} ProfileEvents;

static ProfileEvents profile_events(const CpuModel *model, const Measurement *measurement,
                                    const SimResult *result) {
    ProfileEvents chosen = {.model = model, .result = result};
    bool is_chosen[SIM_EVENT_COUNT] = {0};
    for (guint i = 0; i < measurement->simulated_events->len; i++) {
        const EventRequest *request =
            &g_array_index(measurement->simulated_events, EventRequest, i);
        if (request->unavailable || is_chosen[request->event]) continue;
        is_chosen[request->event] = true;
        chosen.events[chosen.count++] = request->event;
    }
    return chosen;
}

// The profile's events keep their usual names, from which the views take rates.
static Profile *new_profile(const void *profile_events) {
    const ProfileEvents *chosen = profile_events;
    Profile *profile = profile_new();
    for (const SimEvent *event = chosen->events; event < chosen->events + chosen->count; event++)
        profile_add_event(profile, sim_events[*event].name,
                          sim_origin(chosen->model, chosen->result, *event));
    profile->count_source = profile_text(profile, "simulated");
    profile->cpu_model = profile_text(profile, chosen->model->name);
    return profile;
}

// Only the total of a profile's instructions is exact.
static void scale_profile(const ProfileEvents *chosen, Profile *profile, double factor) {
    profile_rescale_counts(profile, factor);
    for (uint32_t id = 0; id < chosen->count; id++) {
        const SimEvent event = chosen->events[id];
        const EstimateInterval interval =
            sample_estimate_interval(chosen->result, chosen->model, event);
        profile_rescale_event(profile, id,
                              sim_counts_value(&chosen->result->counts, chosen->model, event));
        ProfileEvent *row = profile_table_row(&profile->events, id);
        row->origin = ORIGIN_SCALED;
        row->low = interval.low;
        row->high = interval.high;
    }
}

static void note_coverage(Profile *profile, const RunCoverage *coverage) {
    g_autofree char *window = run_coverage_describe_window(coverage);
    g_autofree char *sample = run_coverage_describe_sample(coverage);
    if (window) profile_add_note(profile, "%s", window);
    if (sample) profile_add_note(profile, "%s", sample);
}

// `weighted` are the run's counts before they were scaled to its instructions.
static bool make_profile(const CpuModel *model, Measurement *measurement, Attribution *attribution,
                         const SimResult *result, const SimCounts *weighted, GError **error) {
    const RunCoverage *coverage = &measurement->counts->coverage;
    if (coverage->has_window && !coverage->window_instructions)
        return error_set(error, ERROR_FAILED, "there is nothing to profile, since %s",
                         coverage->openings ? "the program ran nothing while counting was enabled"
                                            : NEVER_ENABLED_WARNING);
    ProfileEvents chosen = profile_events(model, measurement, result);
    Profile *profile = measurement->profile = new_profile(&chosen);
    g_autofree char *model_file = cpu_model_to_text(model);
    profile->model_revision = profile_text(profile, model_revision(model));
    profile->model_file = profile_text(profile, model_file);
    attribution_fill_profile(attribution, profile, chosen.events);
    if (!check_totals(profile, chosen.events, model, weighted, error)) return false;
    note_coverage(profile, coverage);
    if (coverage->is_sampled)
        scale_profile(&chosen, profile,
                      (double)coverage->window_instructions /
                          (double)weighted->of[SIM_INSTRUCTIONS]);
    return true;
}

static void take_parts(const MeasurePlan *plan, Measurement *measurement, const CollectedRun *run) {
    const Collection *collection = &run->collection;
    ProfileEvents chosen = profile_events(plan->model, measurement, run->result);
    PartProfiles profiles = {plan->profile ? new_profile : NULL, &chosen, chosen.events};
    measurement->parts = parts_of_run(collection, profiles, &measurement->warnings);
    measurement->has_harness = collection->found.benchmarks && collection->found.benchmarks->len;
    measurement->failed_processes = collection->found.failed_processes;
}

static void note_clock_and_limits(Measurement *measurement, const CollectedRun *run) {
    measurement->reached_instruction_limit = run->result->reached_instruction_limit;
    measurement->was_ended = run->result->timed_out || run->result->reached_instruction_limit;
    measurement->is_snapshot = run->result->is_snapshot;
    measurement->measures_time = run->collection.found.measures_time;
    measurement->all_instructions = run->collection.found.all_instructions;
}

static bool simulate_runs(const MeasurePlan *plan, const SimOptions *options,
                          Measurement *measurement, GError **error) {
    Collection collection = collection_for(plan, options);
    SimIntervals intervals = {plan, .totals = measurement->counts};
    collection.intervals = sim_intervals_watcher(&intervals);
    for (unsigned run = 1; run <= MAX(plan->counts.runs, 1); run++) {
        g_autoptr(CollectedRun) collected = collected_run(&collection, error);
        if (!collected) return false;
        SimResult *result = collected->result;
        const SimCounts weighted = result->counts;
        const bool is_sampled = result->coverage.is_partial;
        if (is_sampled) sample_estimate_totals(result);
        if (!measurement_end_run(measurement, plan, run, result->exit_status, result->signal))
            break;
        warnings_add_all(&measurement->warnings, &result->warnings);
        if (result->timed_out) measurement_note_timeout(measurement, plan);
        if (!result->coverage.openings) warnings_add(&measurement->warnings, NEVER_ENABLED_WARNING);
        if (run == 1 && much_time_is_unseen(options, result))
            measurement_note(measurement,
                             "the program spent %s in the kernel or asleep (%s system calls), "
                             "which the simulation does not see",
                             text_duration(result->outside_s).text,
                             text_thousands(result->syscalls).text);
        sim_totals_add(measurement->counts, options, result);
        if (is_sampled && collected->collection.found_regions &&
            collected->collection.found_regions->len)
            measurement_note(measurement, "regions are not listed under --sample");
        else if (!measurement->scope && !plan->wants_parts)
            sim_totals_add_regions(measurement->counts, plan->model, result,
                                   collected->collection.found_regions);
        note_clock_and_limits(measurement, collected);
        if (plan->wants_parts) take_parts(plan, measurement, collected);
        if (plan->profile)
            return make_profile(plan->model, measurement, collected->collection.attribution, result,
                                &weighted, error);
        if (result->signal || result->exit_status == 128 + SIGINT) break;
    }
    return true;
}

bool measure_simulated(const MeasurePlan *plan, Measurement *measurement, GError **error) {
    g_assert(!plan->sample_percent || !plan->wants_parts);
    if (!choose_events(plan, measurement, error)) return false;
    SimOptions options = {
        .argv = plan->target.argv,
        .model = plan->model,
        .needs =
            plan->counts.topdown ? NEED_ALL : event_requests_needs(measurement->simulated_events),
        .window = plan->target.window,
        .takes_snapshots = plan->takes_snapshots,
        .instruction_limit = plan->instruction_limit,
        .no_inherit = plan->target.no_inherit,
        .keep_threads = plan->counts.split[PART_THREAD] || plan->counts.split[PART_PROCESS],
        .progress = plan->show_progress,
        .progress_ends = plan->clear_progress,
    };
    if (!check_plan(plan, options.needs, error) ||
        !sample_plan_for(plan->sample_percent, &options.sample, error) ||
        (plan->target.pinned && !pin_to_cpu(plan->target.pin_cpu, error)))
        return false;
    measurement->scope = describe_scope(plan);
    Counts *counts = measurement->counts =
        sim_totals_new(measurement->simulated_events, &options, plan->deterministic);
    counts->events_chosen = plan->events != NULL;
    for (PartKind kind = 0; kind < PART_KIND_COUNT; kind++)
        if (plan->counts.split[kind]) counts_split(counts, kind);
    if (!simulate_runs(plan, &options, measurement, error)) return false;
    if (plan->counts.topdown) counts->topdown = sim_totals_topdown(counts, plan->model);
    return true;
}
