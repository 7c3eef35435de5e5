// Each slot of the workspace has one job at a time, and goes through these stages:
//
//     idle -> build -> simulate -> native runs -> idle
//                      `- for each benchmark -'
//
// When no revision is left for an idle slot, it gets a copy of another's finished build, and takes
// some of that revision's benchmarks. If two revisions are measured, their native runs wait until
// all else is done, and then take turns (interleaving.h). Before they wait, one run is traced to
// see whether the other build would replace what they use (install_watch.h).
//
// Builds that run side by side could also replace what a simulation uses. So each simulation is
// then followed by such a trace. If that finds a file which has changed, the result is dropped, and
// the revisions that are left are measured one after the other.
#include "regress/runner.h"

#include "analysis/statistics.h"
#include "base/error.h"
#include "engine/simulation.h"
#include "history/git.h"
#include "regress/install_watch.h"
#include "regress/interleaving.h"
#include "regress/shell_command.h"
#include "regress/workspace.h"

#include <math.h>
#include <string.h>

enum { LOG_LINES = 10 };

struct Runner {
    RunnerOptions options;
    Workspace *workspace;
    ToolchainWatch *toolchains;
    ResultStore *store;
    JobPool *pool;
    Warnings warnings;
    bool builds_share_files; // so that they must not run side by side
};

// A revision that has benchmarks to run.
typedef struct {
    Revision *revision;
    guint next;       // the first benchmark that no slot has looked at
    guint unfinished; // benchmarks
} RevisionTask;

typedef enum {
    STAGE_IDLE,
    STAGE_BUILD,
    STAGE_SIMULATE,
    STAGE_CONFIRM, // the trace after a simulation
    STAGE_TRACE,   // the one before native runs
    STAGE_NATIVE,
} SlotStage;

typedef struct {
    unsigned number;
    SlotStage stage;
    RevisionTask *task;
    guint benchmark;
    bool has_more_turns; // of native runs, after the present one
    bool has_failed;     // in the last run that it measured
} RunnerSlot;

// One call of runner_measure().
typedef struct {
    Runner *runner;
    const RunnerRequest *request;
    const Suite *suite;
    RevisionTask *next_task, *end_of_tasks;
    RunnerSlot *slots, *end_of_slots;
    Interleaving *interleaving; // or NULL
    bool builds_side_by_side;
    InstallWatch *installs; // with either of those
    bool is_taking_turns;
} MeasuringRound;

static History *open_history(const Runner *runner, GError **error) {
    const RunnerOptions *options = &runner->options;
    if (options->history_path)
        return history_open(options->history_path, HISTORY_MAY_CREATE, error);
    bool is_private = options->history_use == HISTORY_CACHE &&
                      !g_file_test(HISTORY_DEFAULT_PATH, G_FILE_TEST_EXISTS);
    g_autofree char *path = g_build_filename(is_private ? workspace_folder(runner->workspace) : "",
                                             HISTORY_DEFAULT_PATH, NULL);
    return history_open(path, HISTORY_MAY_CREATE, error);
}

Runner *runner_new(const RunnerOptions *options, GError **error) {
    g_autoptr(Runner) runner = g_new0(Runner, 1);
    runner->options = *options;
    runner->workspace =
        workspace_open(options->checkout, options->work_parent, options->on_wait, error);
    if (!runner->workspace) return NULL;
    History *history = NULL;
    if (options->history_use != HISTORY_UNUSED && !(history = open_history(runner, error)))
        return NULL;
    runner->toolchains = toolchain_watch_new(runner->workspace, options->suite);
    RunConditions conditions = {
        options->suite,   options->model,         workspace_subfolder(runner->workspace),
        options->machine, options->jobs.launcher, runner->toolchains};
    runner->store = result_store_new(history, &conditions);
    runner->pool = job_pool_new(&options->jobs, workspace_scratch(runner->workspace), error);
    return runner->pool ? g_steal_pointer(&runner) : NULL;
}

void runner_free(Runner *runner) {
    g_clear_pointer(&runner->pool, job_pool_free);
    g_clear_pointer(&runner->store, result_store_free);
    g_clear_pointer(&runner->toolchains, toolchain_watch_free);
    g_clear_pointer(&runner->workspace, workspace_close);
    warnings_clear(&runner->warnings);
    g_free(runner);
}

const RunnerOptions *runner_options(const Runner *runner) {
    return &runner->options;
}

const Warnings *runner_warnings(const Runner *runner) {
    return &runner->warnings;
}

bool runner_recall(Runner *runner, Revision *revision, const RunnerRequest *request,
                   GError **error) {
    for (guint i = 0; i < revision->outcome_count; i++)
        if (runner_lacks(revision, i, request) &&
            !result_store_recall(runner->store, revision, i, request->reuse, request->storing,
                                 error))
            return false;
    return true;
}

static const Benchmark *benchmark_at(const MeasuringRound *round, const RunnerSlot *slot) {
    return suite_benchmark(round->suite, slot->benchmark);
}

static BenchmarkOutcome *outcome_at(const RunnerSlot *slot) {
    return &slot->task->revision->outcomes[slot->benchmark];
}

static bool stage_gives(SlotStage stage, const Metric *metric) {
    return (metric->kind == METRIC_SIMULATED) == (stage == STAGE_SIMULATE);
}

static bool needs_stage(const Benchmark *benchmark, SlotStage stage) {
    for (guint i = 0; i < benchmark->metrics->len; i++)
        if (stage_gives(stage, benchmark_metric(benchmark, i))) return true;
    return false;
}

static bool has_peak_memory(const Benchmark *benchmark) {
    for (guint i = 0; i < benchmark->metrics->len; i++)
        if (benchmark_metric(benchmark, i)->kind == METRIC_PEAK_MEMORY) return true;
    return false;
}

static bool has_simulated_event(const Benchmark *benchmark) {
    for (guint i = 0; i < benchmark->metrics->len; i++)
        if (benchmark_metric(benchmark, i)->simulated != SIM_NONE) return true;
    return false;
}

// To explain a change takes every event that the model has. Those of the heap come last, and never
// alone, since the check of the clock needs a simulation.
static GStrv events_for(const MeasuringRound *round, const RunnerSlot *slot) {
    g_autoptr(GStrvBuilder) names = g_strv_builder_new();
    const Benchmark *benchmark = benchmark_at(round, slot);
    const bool simulates = slot->stage == STAGE_SIMULATE,
               needs_all = simulates && round->request->by_function;
    for (SimEvent event = 0; needs_all && event < SIM_EVENT_COUNT; event++)
        if (!sim_event_unavailable(round->runner->options.model, event))
            g_strv_builder_add(names, sim_events[event].name);
    for (guint i = 0; !needs_all && i < benchmark->metrics->len; i++) {
        const Metric *metric = benchmark_metric(benchmark, i);
        if (metric->event && stage_gives(slot->stage, metric) && !metric_is_of_heap(metric))
            g_strv_builder_add(names, metric->event);
    }
    if (simulates && !needs_all && !has_simulated_event(benchmark))
        g_strv_builder_add(names, sim_events[SIM_INSTRUCTIONS].name);
    for (guint i = 0; simulates && i < benchmark->metrics->len; i++)
        if (metric_is_of_heap(benchmark_metric(benchmark, i)))
            g_strv_builder_add(names, benchmark_metric(benchmark, i)->event);
    return g_strv_builder_end(names);
}

static GStrv line_events_for(const Benchmark *benchmark) {
    g_autoptr(GStrvBuilder) names = g_strv_builder_new();
    for (guint i = 0; i < benchmark->metrics->len; i++)
        if (metric_has_lines(benchmark_metric(benchmark, i)))
            g_strv_builder_add(names, benchmark_metric(benchmark, i)->event);
    return g_strv_builder_end(names);
}

static bool submit(MeasuringRound *round, RunnerSlot *slot, const char *command, Job job,
                   GError **error) {
    g_auto(GStrv) words = shell_command_words(command);
    g_auto(SlotView) view =
        workspace_slot_view(round->runner->workspace, slot->number, round->suite->environment);
    job.argv = words;
    job.environment = view.environment;
    job.folder = view.working_folder;
    job.mounted_folder = view.mounted_folder;
    job.mount_point = view.mount_point;
    return job_pool_add(round->runner->pool, &job, slot, error);
}

static bool start_build(MeasuringRound *round, RunnerSlot *slot, GError **error) {
    Job job = {.time_limit_s = round->suite->build_time_limit_s,
               .keeps_output = true,
               .may_leave_processes = true};
    return submit(round, slot, round->suite->build, job, error);
}

// A benchmark is checked once: with its simulation if it has one, and else after its native runs.
static bool checks_clock(const Benchmark *benchmark, const RunnerSlot *slot) {
    if (!benchmark->checks_clock) return false;
    if (needs_stage(benchmark, STAGE_SIMULATE)) return slot->stage == STAGE_SIMULATE;
    return slot->stage == STAGE_NATIVE && !slot->has_more_turns &&
           benchmark_timed_metric(benchmark) && !simulation_unavailable();
}

static bool start_run(MeasuringRound *round, RunnerSlot *slot, SlotStage stage, GError **error) {
    const Benchmark *benchmark = benchmark_at(round, slot);
    slot->stage = stage;
    g_auto(GStrv) events = events_for(round, slot);
    g_auto(GStrv) line_events = round->request->by_line ? line_events_for(benchmark) : NULL;
    Job job = {
        .kind = stage == STAGE_SIMULATE ? JOB_SIMULATED
                : stage == STAGE_NATIVE ? JOB_NATIVE
                                        : JOB_TRACED,
        .time_limit_s = benchmark->time_limit_s,
        .events = events,
        .runs = round->is_taking_turns ? 1 : benchmark->repeats,
        .wants_peak = has_peak_memory(benchmark),
        .is_timed = stage == STAGE_NATIVE,
        .model = round->runner->options.model,
        .cpu_count = benchmark->cpu_count,
        .by_function = round->request->by_function,
        .line_events = line_events,
        .only_in = (char **)benchmark->only_in,
        .wants_parts =
            stage == STAGE_SIMULATE && benchmark->has_parts && has_simulated_event(benchmark),
        .sample_percent = benchmark->sample_percent,
        .checks_clock = checks_clock(benchmark, slot),
    };
    return submit(round, slot, benchmark->run, job, error);
}

// Gives the slot its task's next benchmark, if there is one.
static bool take_benchmark(const MeasuringRound *round, RunnerSlot *slot) {
    for (RevisionTask *task = slot->task; task->next < round->suite->benchmarks->len;) {
        slot->benchmark = task->next++;
        if (!runner_lacks(task->revision, slot->benchmark, round->request)) continue;
        result_store_label(round->runner->store, task->revision, slot->benchmark);
        return true;
    }
    slot->stage = STAGE_IDLE;
    return false;
}

// The stage with which a benchmark's native runs go on, or STAGE_IDLE if they have been deferred.
// Builds that run side by side may already have replaced each other's files, so with several slots
// the runs are deferred in any case, and later withdrawn.
static SlotStage plan_native_runs(const MeasuringRound *round, const RunnerSlot *slot,
                                  bool is_traced) {
    const Benchmark *benchmark = benchmark_at(round, slot);
    if (!round->interleaving) return STAGE_NATIVE;
    if (!is_traced &&
        toolchain_watch_finds_outside_product(round->runner->toolchains, slot->number, benchmark))
        install_watch_suspect(round->installs, slot->benchmark);
    bool is_affected = install_watch_is_affected(round->installs, slot->benchmark);
    if (!is_affected && !is_traced && round->suite->build) return STAGE_TRACE;
    if (is_affected && round->end_of_slots == round->slots + 1) return STAGE_NATIVE;
    interleaving_defer(round->interleaving, (DeferredRuns){slot->benchmark, benchmark->repeats,
                                                           slot->number, slot->task});
    return STAGE_IDLE;
}

static bool start_next_benchmark(MeasuringRound *round, RunnerSlot *slot, GError **error) {
    while (take_benchmark(round, slot)) {
        SlotStage stage = needs_stage(benchmark_at(round, slot), STAGE_SIMULATE)
                              ? STAGE_SIMULATE
                              : plan_native_runs(round, slot, false);
        if (stage != STAGE_IDLE) return start_run(round, slot, stage, error);
    }
    return !round->interleaving ||
           interleaving_release_slot(round->interleaving, slot->number, error);
}

static bool start_benchmarks(MeasuringRound *round, RunnerSlot *built, GError **error) {
    bool tasks_are_waiting = round->next_task < round->end_of_tasks;
    guint spare = tasks_are_waiting ? 0 : built->task->unfinished - 1; // benchmarks to give away
    for (RunnerSlot *slot = round->slots; spare && slot < round->end_of_slots; slot++) {
        if (slot->stage != STAGE_IDLE) continue;
        slot->task = built->task;
        spare--;
        if (!workspace_copy(round->runner->workspace, built->number, slot->number, error) ||
            !start_next_benchmark(round, slot, error))
            return false;
    }
    return start_next_benchmark(round, built, error);
}

static bool start_task(MeasuringRound *round, RunnerSlot *slot, GError **error) {
    Workspace *workspace = round->runner->workspace;
    Revision *revision = slot->task->revision;
    slot->stage = STAGE_BUILD;
    // The history needs the commit's depth, which takes git a while to count.
    if ((round->request->storing != STORE_NOTHING &&
         !git_describe_commit(workspace_checkout(workspace), revision->commit.hash, revision->texts,
                              &revision->commit, error)) ||
        !workspace_check_out(workspace, slot->number, revision->commit.hash, error))
        return false;
    if (!round->suite->build) return start_benchmarks(round, slot, error);
    return start_build(round, slot, error);
}

static void announce(const MeasuringRound *round, const RevisionTask *task) {
    if (!task->unfinished && round->request->on_done)
        round->request->on_done(task->revision, round->request->data);
}

static bool fill_idle_slots(MeasuringRound *round, GError **error) {
    for (RunnerSlot *slot = round->slots; slot < round->end_of_slots; slot++)
        while (slot->stage == STAGE_IDLE && round->next_task < round->end_of_tasks) {
            if (round->builds_side_by_side && round->runner->builds_share_files) return true;
            slot->task = round->next_task++;
            if (!start_task(round, slot, error)) return false;
        }
    return true;
}

static bool finish_benchmark(MeasuringRound *round, RunnerSlot *slot, GError **error) {
    outcome_at(slot)->state = OUTCOME_FRESH;
    result_store_note_toolchain(round->runner->store, outcome_at(slot), slot->number);
    if (!result_store_add(round->runner->store, slot->task->revision, slot->benchmark,
                          round->request->storing, error))
        return false;
    slot->task->unfinished--;
    announce(round, slot->task);
    return true;
}

static void set_failure(const RunnerSlot *slot, BenchmarkOutcome *outcome, const JobResult *job) {
    bool in_build = slot->stage == STAGE_BUILD;
    g_autofree char *message =
        g_strconcat(in_build ? "the build " : "the run ", job->message, NULL);
    for (guint i = 0; i < outcome->benchmark->metrics->len; i++) {
        Result *result = &outcome->results[i];
        result->status = in_build ? RESULT_BUILD_FAILED : RESULT_RUN_FAILED;
        result->message = g_string_chunk_insert_const(slot->task->revision->texts, message);
        result->value = NAN;
    }
}

// What an earlier stage has found goes too.
static void take_failure(const MeasuringRound *round, const RunnerSlot *slot,
                         const JobResult *job) {
    BenchmarkOutcome *outcome = outcome_at(slot);
    outcome_clear(outcome);
    outcome->is_incomplete = job->status == JOB_INCOMPLETE;
    if (!outcome->is_incomplete) outcome->log = job_result_last_lines(job, LOG_LINES);
    result_store_label(round->runner->store, slot->task->revision, slot->benchmark);
    set_failure(slot, outcome, job);
}

static const JobSeries *series_named(const JobResult *job, char **events, const char *name) {
    size_t index = 0;
    while (strcmp(events[index], name) != 0) index++;
    return &job->events[index];
}

static void take_functions(const MeasuringRound *round, BenchmarkOutcome *outcome, JobResult *job) {
    outcome->functions = g_steal_pointer(&job->functions);
    outcome->lines = g_steal_pointer(&job->lines);
    uint8_t column = 0;
    for (SimEvent event = 0; event < SIM_EVENT_COUNT; event++) {
        if (sim_event_unavailable(round->runner->options.model, event)) continue;
        outcome->totals[event] = g_array_index(job->events[column].values, double, 0);
        outcome->columns[event] = column++;
    }
    outcome->first_heap_column = column;
}

// Adds to the terms of the simulated results what only the run can tell.
static void take_terms(BenchmarkOutcome *outcome, const JobResult *job) {
    const Benchmark *benchmark = outcome->benchmark;
    const Result *instructions = NULL; // among the default metrics, they come before the time
    for (guint i = 0; i < benchmark->metrics->len; i++) {
        const Metric *metric = benchmark_metric(benchmark, i);
        JudgingTerms *terms = &outcome->results[i].terms;
        if (metric->kind != METRIC_SIMULATED) continue;
        if (job->is_of_harness) terms->scope = FIGURE_OF_ITERATION;
        terms->entries = job->part_name ? job->entries : 1;
        terms->first_entries = job->first_entries;
        if (metric->simulated == SIM_INSTRUCTIONS) instructions = &outcome->results[i];
        if (metric->role != ROLE_TIME || !instructions) continue;
        terms->instructions = instructions->value;
        terms->first_instructions = instructions->terms.first_value;
    }
}

static void take_values(const MeasuringRound *round, const RunnerSlot *slot,
                        BenchmarkOutcome *outcome, JobResult *job) {
    const Benchmark *benchmark = outcome->benchmark;
    g_auto(GStrv) events = events_for(round, slot);
    for (guint i = 0; i < benchmark->metrics->len; i++) {
        const Metric *metric = benchmark_metric(benchmark, i);
        if (!stage_gives(slot->stage, metric)) continue;
        const JobSeries *series = metric->event ? series_named(job, events, metric->event)
                                  : metric->kind == METRIC_WALL_TIME ? &job->wall_s
                                                                     : &job->peak_bytes;
        SampleSummary summary =
            statistics_summarise((double *)series->values->data, series->values->len);
        Result *result = &outcome->results[i];
        result->series.origin = series->origin;
        result->terms.margin = series->margin;
        result->value = summary.median;
        result->spread = summary.deviation;
        result->repeats = summary.count;
        result->terms.first_value = series->first_value;
    }
    if (slot->stage == STAGE_SIMULATE) take_terms(outcome, job);
    if (job->functions) take_functions(round, outcome, job);
}

static void take_parts(const MeasuringRound *round, const RunnerSlot *slot, const JobResult *job) {
    outcome_at(slot)->has_no_total = job->has_no_total;
    outcome_at(slot)->failed_processes = job->failed_processes;
    for (guint i = 0; i < job->parts->len; i++) {
        JobResult *found = job->parts->pdata[i];
        BenchmarkOutcome *part = result_store_label_part(round->runner->store, slot->task->revision,
                                                         slot->benchmark, found->part_name);
        part->state = OUTCOME_FRESH;
        part->is_left_open = found->is_left_open;
        if (found->status == JOB_SUCCEEDED)
            take_values(round, slot, part, found);
        else
            set_failure(slot, part, found);
    }
}

static bool after_build(MeasuringRound *round, RunnerSlot *slot, const JobResult *job,
                        GError **error) {
    if (job->status == JOB_SUCCEEDED) return start_benchmarks(round, slot, error);
    while (take_benchmark(round, slot)) {
        take_failure(round, slot, job);
        if (!finish_benchmark(round, slot, error)) return false;
    }
    return true;
}

// The native runs of a program that fits its work to the clock give only its peak memory.
static BenchmarkOutcome *outcome_for_values(const MeasuringRound *round, const RunnerSlot *slot) {
    if (!outcome_at(slot)->has_no_total) return outcome_at(slot);
    BenchmarkOutcome *memory =
        result_store_label_memory(round->runner->store, slot->task->revision, slot->benchmark);
    memory->state = OUTCOME_FRESH;
    return memory;
}

static void refuse_timed_total(const Benchmark *benchmark, JobResult *job) {
    const Metric *timed = benchmark_timed_metric(benchmark);
    if (!timed || job->status != JOB_SUCCEEDED || !job->has_no_total) return;
    warnings_add_incomplete(&job->warnings,
                            "the program fits its work to the clock, and its %s is not judged",
                            timed->name);
    job_result_fail(job, JOB_INCOMPLETE,
                    "fits its work to the clock, so its %s would hide a change; leave that metric "
                    "out, or fix the number of iterations and set 'parts = no'",
                    timed->name);
}

static bool go_on_natively(MeasuringRound *round, RunnerSlot *slot, GError **error) {
    SlotStage stage = plan_native_runs(round, slot, slot->stage == STAGE_TRACE);
    return stage == STAGE_IDLE ? start_next_benchmark(round, slot, error)
                               : start_run(round, slot, stage, error);
}

// A run that fails under the trace may not fail by itself, so only the timed runs can tell that.
static bool after_trace(MeasuringRound *round, RunnerSlot *slot, const JobResult *job,
                        GError **error) {
    if (job->read_files && *job->read_files)
        install_watch_add_files(round->installs, slot->benchmark, job->read_files);
    else
        install_watch_suspect(round->installs, slot->benchmark);
    return go_on_natively(round, slot, error);
}

// The outcome has what the slot's stage gave. This starts the next stage, or the next benchmark.
static bool go_on(MeasuringRound *round, RunnerSlot *slot, GError **error) {
    if (slot->stage != STAGE_NATIVE && !slot->has_failed &&
        needs_stage(benchmark_at(round, slot), STAGE_NATIVE))
        return go_on_natively(round, slot, error);
    return finish_benchmark(round, slot, error) && start_next_benchmark(round, slot, error);
}

// Even a failure may be the doing of another revision's build.
static bool go_on_unless_replaced(MeasuringRound *round, RunnerSlot *slot, GError **error) {
    Runner *runner = round->runner;
    const Benchmark *benchmark = benchmark_at(round, slot);
    if (!install_watch_is_affected(round->installs, slot->benchmark) &&
        !toolchain_watch_finds_outside_product(runner->toolchains, slot->number, benchmark))
        return go_on(round, slot, error);
    if (!runner->builds_share_files) {
        warnings_add(
            &runner->warnings,
            "%s: it uses a file outside the worktree that changed during the builds, so "
            "the revisions are measured one at a time; for -j, install within the worktree",
            benchmark->name);
        runner->options.warn(warnings_at(&runner->warnings, warnings_count(&runner->warnings) - 1));
    }
    runner->builds_share_files = true;
    outcome_clear(outcome_at(slot));
    return start_next_benchmark(round, slot, error);
}

// Where tracing is forbidden, only the files that the command names are known.
static bool after_confirming(MeasuringRound *round, RunnerSlot *slot, const JobResult *job,
                             GError **error) {
    if (job->read_files) install_watch_add_files(round->installs, slot->benchmark, job->read_files);
    return go_on_unless_replaced(round, slot, error);
}

static bool after_run(MeasuringRound *round, RunnerSlot *slot, JobResult *job, GError **error) {
    slot->has_failed = job->status != JOB_SUCCEEDED;
    if (slot->has_failed) {
        take_failure(round, slot, job);
    } else {
        take_values(round, slot, outcome_for_values(round, slot), job);
        if (slot->stage == STAGE_SIMULATE) take_parts(round, slot, job);
    }
    if (slot->stage != STAGE_SIMULATE || !round->builds_side_by_side)
        return go_on(round, slot, error);
    // Without the clock check, the command may be one that must not run twice.
    return benchmark_at(round, slot)->checks_clock ? start_run(round, slot, STAGE_CONFIRM, error)
                                                   : go_on_unless_replaced(round, slot, error);
}

static void take_warnings(const MeasuringRound *round, const RunnerSlot *slot,
                          const JobResult *job) {
    Warnings *warnings = &round->runner->warnings;
    guint known = warnings_count(warnings);
    if (job->status == JOB_MOUNT_REFUSED)
        warnings_add(warnings,
                     "mount namespaces are not allowed here, so the jobs' paths differ in a "
                     "number; leave out -j if the counts depend on the path's letters");
    for (guint i = 0; i < warnings_count(&job->warnings); i++)
        warnings_add(warnings, "%s: %s", benchmark_at(round, slot)->name,
                     warnings_at(&job->warnings, i));
    warnings->incomplete |= job->warnings.incomplete;
    while (known < warnings_count(warnings))
        round->runner->options.warn(warnings_at(warnings, known++));
}

static bool restart_without_mount(MeasuringRound *round, RunnerSlot *slot, GError **error) {
    workspace_stop_mounting(round->runner->workspace);
    return slot->stage == STAGE_BUILD ? start_build(round, slot, error)
                                      : start_run(round, slot, slot->stage, error);
}

static bool handle_next_job(MeasuringRound *round, GError **error) {
    g_autoptr(JobResult) job = job_pool_next(round->runner->pool, error);
    if (!job) return false;
    RunnerSlot *slot = job->tag;
    if (slot->stage == STAGE_SIMULATE) refuse_timed_total(benchmark_at(round, slot), job);
    take_warnings(round, slot, job);
    if (job->status == JOB_MOUNT_REFUSED) return restart_without_mount(round, slot, error);
    if (slot->stage == STAGE_CONFIRM) return after_confirming(round, slot, job, error);
    if (slot->stage == STAGE_TRACE) return after_trace(round, slot, job, error);
    return slot->stage == STAGE_BUILD ? after_build(round, slot, job, error)
                                      : after_run(round, slot, job, error);
}

static JobResult *run_one_turn(const DeferredRuns *runs, bool is_last, void *data, GError **error) {
    MeasuringRound *round = data;
    RunnerSlot slot = {runs->slot, STAGE_NATIVE, runs->task, runs->benchmark,
                       .has_more_turns = !is_last};
    if (!start_run(round, &slot, STAGE_NATIVE, error)) return NULL;
    for (;;) {
        g_autoptr(JobResult) job = job_pool_next(round->runner->pool, error);
        if (job) take_warnings(round, &slot, job);
        if (!job || job->status != JOB_MOUNT_REFUSED) return g_steal_pointer(&job);
        if (!restart_without_mount(round, &slot, error)) return NULL;
    }
}

static bool finish_turns(const DeferredRuns *runs, JobResult *job, void *round, GError **error) {
    RunnerSlot slot = {runs->slot, STAGE_NATIVE, runs->task, .benchmark = runs->benchmark};
    return after_run(round, &slot, job, error);
}

static bool take_turns(MeasuringRound *round, GError **error) {
    round->is_taking_turns = true;
    if (!round->interleaving) return true;
    for (guint i = 0; i < round->suite->benchmarks->len; i++)
        if (install_watch_is_affected(round->installs, i))
            interleaving_withdraw(round->interleaving, i);
    return interleaving_run(round->interleaving,
                            &(InterleavingSteps){run_one_turn, finish_turns, round}, error);
}

static bool plan_tasks(MeasuringRound *round, const GPtrArray *revisions, GError **error) {
    for (guint i = 0; i < revisions->len; i++) {
        RevisionTask task = {.revision = revisions->pdata[i]};
        if (!runner_recall(round->runner, task.revision, round->request, error)) return false;
        for (guint benchmark = 0; benchmark < task.revision->outcome_count; benchmark++) {
            if (!runner_lacks(task.revision, benchmark, round->request)) continue;
            task.unfinished++;
            if (simulation_unavailable() &&
                needs_stage(suite_benchmark(round->suite, benchmark), STAGE_SIMULATE))
                return error_set(error, ERROR_FAILED, "%s; use --source hardware, or wall-time",
                                 simulation_unavailable());
        }
        announce(round, &task);
        if (task.unfinished) *round->end_of_tasks++ = task;
    }
    return true;
}

// Runs that were withdrawn leave their outcomes absent, and their revisions in `unfinished`. If
// that is NULL, it measures one revision after the other, and withdraws nothing.
static bool measure_round(Runner *runner, const GPtrArray *revisions, const RunnerRequest *request,
                          GPtrArray *unfinished, GError **error) {
    unsigned slot_count =
        unfinished && !runner->builds_share_files ? runner->options.jobs.parallel : 1;
    g_autofree RevisionTask *tasks = g_new(RevisionTask, revisions->len);
    g_autofree RunnerSlot *slots = g_new0(RunnerSlot, slot_count);
    for (unsigned i = 0; i < slot_count; i++) slots[i].number = i;
    MeasuringRound round = {
        .runner = runner,
        .request = request,
        .suite = runner->options.suite,
        .next_task = tasks,
        .end_of_tasks = tasks,
        .slots = slots,
        .end_of_slots = slots + slot_count,
    };
    if (!plan_tasks(&round, revisions, error)) return false;
    // A launcher's other machines might go on seeing a folder that was moved.
    bool interleaves =
        unfinished && round.end_of_tasks == tasks + 2 && !runner->options.jobs.launcher;
    g_autoptr(Interleaving) interleaving = round.interleaving =
        interleaves ? interleaving_new(runner->workspace) : NULL;
    round.builds_side_by_side = slot_count > 1 && round.end_of_tasks > tasks + 1 &&
                                round.suite->build && !runner->options.jobs.launcher;
    const bool may_withdraw = interleaves || round.builds_side_by_side;
    g_autoptr(InstallWatch) installs = round.installs =
        may_withdraw ? install_watch_new(runner->workspace, round.suite->benchmarks->len) : NULL;
    for (;;) {
        if (!fill_idle_slots(&round, error)) return false;
        if (!job_pool_pending(runner->pool)) break;
        if (!handle_next_job(&round, error)) return false;
    }
    if (!take_turns(&round, error)) return false;
    for (RevisionTask *task = tasks; may_withdraw && task < round.end_of_tasks; task++) {
        if (task->unfinished) g_ptr_array_add(unfinished, task->revision);
        for (guint i = 0; i < task->revision->outcome_count; i++)
            if (runner_lacks(task->revision, i, request))
                outcome_clear(&task->revision->outcomes[i]);
    }
    return true;
}

bool runner_measure(Runner *runner, const GPtrArray *revisions, const RunnerRequest *request,
                    GError **error) {
    g_autoptr(GPtrArray) unfinished = g_ptr_array_new();
    return measure_round(runner, revisions, request, unfinished, error) &&
           measure_round(runner, unfinished, request, NULL, error);
}

bool runner_measure_two(Runner *runner, Revision *first, Revision *second,
                        const RunnerRequest *request, GError **error) {
    g_autoptr(GPtrArray) pair = g_ptr_array_new();
    g_ptr_array_add(pair, first);
    g_ptr_array_add(pair, second);
    return runner_measure(runner, pair, request, error);
}
