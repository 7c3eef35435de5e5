// Each place of the workspace has one job at a time. It builds a revision, then takes that
// revision's benchmarks in turn: a simulated run, then the native runs. Places that no revision
// needs get a copy of a finished build, and take some of its benchmarks.
#include "analysis/statistics.h"
#include "base/error.h"
#include "engine/simulation.h"
#include "regress/runner_parts.h"

#include <math.h>
#include <string.h>

enum { LOG_LINES = 10 };

typedef struct {
    Revision *revision;
    guint next;       // the first benchmark that no place has looked at
    guint unfinished; // benchmarks
} Task;

typedef enum { STEP_IDLE, STEP_BUILD, STEP_SIMULATE, STEP_NATIVE } Step;

typedef struct {
    unsigned number;
    Step step;
    Task *task;
    guint benchmark;
} Place;

typedef struct {
    Runner *runner;
    const Measuring *measuring;
    const Suite *suite;
    Task *next_task, *end_of_tasks;
    Place *places, *end_of_places;
} Round;

Runner *runner_new(const RunnerOptions *options, GError **error) {
    JobPool *pool = job_pool_new(&options->jobs, workspace_scratch(options->workspace), error);
    if (!pool) return NULL;
    Runner *runner = g_new0(Runner, 1);
    runner->options = *options;
    runner->pool = pool;
    runner->environment = workspace_environment(options->workspace, options->suite->environment);
    runner->texts = g_string_chunk_new(1024);
    runner_name_series(runner);
    return runner;
}

void runner_free(Runner *runner) {
    job_pool_free(runner->pool);
    g_strfreev(runner->environment);
    g_string_chunk_free(runner->texts);
    g_free(runner->configurations);
    warnings_clear(&runner->warnings);
    g_free(runner);
}

const RunnerOptions *runner_options(const Runner *runner) {
    return &runner->options;
}

const Warnings *runner_warnings(const Runner *runner) {
    return &runner->warnings;
}

static const Benchmark *benchmark_at(const Round *round, const Place *place) {
    return suite_benchmark(round->suite, place->benchmark);
}

static Outcome *outcome_at(const Place *place) {
    return &place->task->revision->outcomes[place->benchmark];
}

static bool step_gives(Step step, const Metric *metric) {
    return (metric->kind == METRIC_SIMULATED) == (step == STEP_SIMULATE);
}

static bool needs_step(const Benchmark *benchmark, Step step) {
    for (guint i = 0; i < benchmark->metrics->len; i++)
        if (step_gives(step, benchmark_metric(benchmark, i))) return true;
    return false;
}

static bool has_peak_memory(const Benchmark *benchmark) {
    for (guint i = 0; i < benchmark->metrics->len; i++)
        if (benchmark_metric(benchmark, i)->kind == METRIC_PEAK_MEMORY) return true;
    return false;
}

// To explain a change takes every event that the model has.
static GStrv events_for(const Round *round, const Place *place) {
    g_autoptr(GStrvBuilder) names = g_strv_builder_new();
    const Benchmark *benchmark = benchmark_at(round, place);
    if (place->step == STEP_SIMULATE && round->measuring->by_function) {
        for (SimEvent event = 0; event < SIM_EVENT_COUNT; event++)
            if (!sim_event_unavailable(round->runner->options.model, event))
                g_strv_builder_add(names, sim_events[event].name);
        return g_strv_builder_end(names);
    }
    for (guint i = 0; i < benchmark->metrics->len; i++) {
        const Metric *metric = benchmark_metric(benchmark, i);
        if (metric->event && step_gives(place->step, metric))
            g_strv_builder_add(names, metric->event);
    }
    return g_strv_builder_end(names);
}

static bool submit(Round *round, Place *place, const char *command, Job job, GError **error) {
    g_auto(GStrv) words = job.argv = suite_command_words(command);
    job.environment = round->runner->environment;
    workspace_place_job(round->runner->options.workspace, place->number, &job);
    return job_pool_add(round->runner->pool, &job, place, error);
}

static bool start_run(Round *round, Place *place, Step step, GError **error) {
    const Benchmark *benchmark = benchmark_at(round, place);
    place->step = step;
    g_auto(GStrv) events = events_for(round, place);
    Job job = {
        .kind = step == STEP_SIMULATE ? JOB_SIMULATED : JOB_NATIVE,
        .time_limit_s = benchmark->time_limit_s,
        .events = events,
        .runs = benchmark->repeats,
        .wants_peak = has_peak_memory(benchmark),
        .is_timed = step == STEP_NATIVE,
        .model = round->runner->options.model,
        .by_function = round->measuring->by_function,
    };
    return submit(round, place, benchmark->run, job, error);
}

// Gives the place its task's next benchmark, if there is one.
static bool take_benchmark(const Round *round, Place *place) {
    for (Task *task = place->task; task->next < round->suite->benchmarks->len;) {
        place->benchmark = task->next++;
        if (!runner_lacks(task->revision, place->benchmark, round->measuring)) continue;
        runner_label_results(round->runner, task->revision, place->benchmark);
        return true;
    }
    place->step = STEP_IDLE;
    return false;
}

static bool start_next_benchmark(Round *round, Place *place, GError **error) {
    if (!take_benchmark(round, place)) return true;
    bool simulates = needs_step(benchmark_at(round, place), STEP_SIMULATE);
    return start_run(round, place, simulates ? STEP_SIMULATE : STEP_NATIVE, error);
}

static bool start_benchmarks(Round *round, Place *built, GError **error) {
    guint spare = round->next_task == round->end_of_tasks ? built->task->unfinished - 1 : 0;
    for (Place *place = round->places; spare && place < round->end_of_places; place++) {
        if (place->step != STEP_IDLE) continue;
        place->task = built->task;
        spare--;
        if (!workspace_copy(round->runner->options.workspace, built->number, place->number,
                            error) ||
            !start_next_benchmark(round, place, error))
            return false;
    }
    return start_next_benchmark(round, built, error);
}

static bool start_task(Round *round, Place *place, GError **error) {
    Workspace *workspace = round->runner->options.workspace;
    Revision *revision = place->task->revision;
    place->step = STEP_BUILD;
    if ((round->measuring->storing != STORE_NOTHING &&
         !history_describe_commit(workspace_checkout(workspace), revision->commit.hash,
                                  revision->texts, &revision->commit, error)) ||
        !workspace_check_out(workspace, place->number, revision->commit.hash, error))
        return false;
    if (!round->suite->build) return start_benchmarks(round, place, error);
    Job job = {.time_limit_s = round->suite->build_time_limit_s,
               .keeps_output = true,
               .may_leave_processes = true};
    return submit(round, place, round->suite->build, job, error);
}

static void announce(const Round *round, const Task *task) {
    if (!task->unfinished && round->measuring->on_done)
        round->measuring->on_done(task->revision, round->measuring->data);
}

static bool fill_idle_places(Round *round, GError **error) {
    for (Place *place = round->places; place < round->end_of_places; place++)
        while (place->step == STEP_IDLE && round->next_task < round->end_of_tasks) {
            place->task = round->next_task++;
            if (!start_task(round, place, error)) return false;
        }
    return true;
}

static bool finish_benchmark(Round *round, Place *place, GError **error) {
    outcome_at(place)->state = OUTCOME_FRESH;
    if (!runner_store(round->runner, place->task->revision, place->benchmark,
                      round->measuring->storing, error))
        return false;
    place->task->unfinished--;
    announce(round, place->task);
    return true;
}

static void take_failure(const Round *round, const Place *place, const JobResult *job) {
    bool in_build = place->step == STEP_BUILD;
    g_autofree char *message =
        g_strconcat(in_build ? "the build " : "the run ", job->message, NULL);
    Outcome *outcome = outcome_at(place);
    outcome->is_incomplete = job->status == JOB_INCOMPLETE;
    if (!outcome->is_incomplete) outcome->log = job_result_last_lines(job, LOG_LINES);
    runner_label_results(round->runner, place->task->revision, place->benchmark);
    for (guint i = 0; i < benchmark_at(round, place)->metrics->len; i++) {
        Result *result = &outcome->results[i];
        result->status = in_build ? RESULT_BUILD_FAILED : RESULT_RUN_FAILED;
        result->message = g_string_chunk_insert_const(place->task->revision->texts, message);
        result->value = NAN;
    }
}

static const JobSeries *series_named(const JobResult *job, char **events, const char *name) {
    size_t index = 0;
    while (strcmp(events[index], name) != 0) index++;
    return &job->events[index];
}

static void take_functions(const Round *round, Outcome *outcome, JobResult *job) {
    outcome->functions = g_steal_pointer(&job->functions);
    uint8_t column = 0;
    for (SimEvent event = 0; event < SIM_EVENT_COUNT; event++) {
        if (sim_event_unavailable(round->runner->options.model, event)) continue;
        outcome->totals[event] = g_array_index(job->events[column].values, double, 0);
        outcome->columns[event] = column++;
    }
}

static void take_values(const Round *round, const Place *place, JobResult *job) {
    const Benchmark *benchmark = benchmark_at(round, place);
    g_auto(GStrv) events = events_for(round, place);
    for (guint i = 0; i < benchmark->metrics->len; i++) {
        const Metric *metric = benchmark_metric(benchmark, i);
        if (!step_gives(place->step, metric)) continue;
        const JobSeries *series = metric->event ? series_named(job, events, metric->event)
                                  : metric->kind == METRIC_WALL_TIME ? &job->wall_s
                                                                     : &job->peak_bytes;
        SampleSummary summary =
            statistics_summarise((double *)series->values->data, series->values->len);
        Result *result = &outcome_at(place)->results[i];
        result->series.origin = series->origin;
        result->value = summary.median;
        result->spread = summary.deviation;
        result->repeats = summary.count;
    }
    if (job->functions) take_functions(round, outcome_at(place), job);
}

static bool after_build(Round *round, Place *place, const JobResult *job, GError **error) {
    if (job->status == JOB_SUCCEEDED) return start_benchmarks(round, place, error);
    while (take_benchmark(round, place)) {
        take_failure(round, place, job);
        if (!finish_benchmark(round, place, error)) return false;
    }
    return true;
}

static bool after_run(Round *round, Place *place, JobResult *job, GError **error) {
    if (job->status != JOB_SUCCEEDED) {
        take_failure(round, place, job);
    } else {
        take_values(round, place, job);
        if (place->step == STEP_SIMULATE && needs_step(benchmark_at(round, place), STEP_NATIVE))
            return start_run(round, place, STEP_NATIVE, error);
    }
    return finish_benchmark(round, place, error) && start_next_benchmark(round, place, error);
}

static void take_warnings(const Round *round, const Place *place, const JobResult *job) {
    Warnings *warnings = &round->runner->warnings;
    guint known = warnings_count(warnings);
    if (job->saw_own_path)
        warnings_add(warnings,
                     "mount namespaces are not allowed here, so the jobs' paths differ in a "
                     "number; leave out -j if the counts depend on the path's letters");
    for (guint i = 0; i < warnings_count(&job->warnings); i++)
        warnings_add(warnings, "%s: %s", benchmark_at(round, place)->name,
                     warnings_at(&job->warnings, i));
    warnings->incomplete |= job->warnings.incomplete;
    while (known < warnings_count(warnings))
        round->runner->options.warn(warnings_at(warnings, known++));
}

static bool handle_next_job(Round *round, GError **error) {
    g_autoptr(JobResult) job = job_pool_next(round->runner->pool, error);
    if (!job) return false;
    Place *place = job->tag;
    take_warnings(round, place, job);
    return place->step == STEP_BUILD ? after_build(round, place, job, error)
                                     : after_run(round, place, job, error);
}

static bool plan_tasks(Round *round, const GPtrArray *revisions, GError **error) {
    for (guint i = 0; i < revisions->len; i++) {
        Task task = {.revision = revisions->pdata[i]};
        if (!runner_recall(round->runner, task.revision, round->measuring, error)) return false;
        for (guint benchmark = 0; benchmark < task.revision->outcome_count; benchmark++) {
            if (!runner_lacks(task.revision, benchmark, round->measuring)) continue;
            task.unfinished++;
            if (simulation_unavailable() &&
                needs_step(suite_benchmark(round->suite, benchmark), STEP_SIMULATE))
                return error_set(error, ERROR_FAILED, "%s; use --source hardware, or wall-time",
                                 simulation_unavailable());
        }
        announce(round, &task);
        if (task.unfinished) *round->end_of_tasks++ = task;
    }
    return true;
}

bool runner_measure(Runner *runner, const GPtrArray *revisions, const Measuring *measuring,
                    GError **error) {
    unsigned place_count = runner->options.jobs.parallel;
    g_autofree Task *tasks = g_new(Task, revisions->len);
    g_autofree Place *places = g_new0(Place, place_count);
    for (unsigned i = 0; i < place_count; i++) places[i].number = i;
    Round round = {runner, measuring, runner->options.suite, tasks,
                   tasks,  places,    places + place_count};
    if (!plan_tasks(&round, revisions, error)) return false;
    for (;;) {
        if (!fill_idle_places(&round, error)) return false;
        if (!job_pool_pending(runner->pool)) return true;
        if (!handle_next_job(&round, error)) return false;
    }
}

bool runner_measure_two(Runner *runner, Revision *first, Revision *second,
                        const Measuring *measuring, GError **error) {
    g_autoptr(GPtrArray) pair = g_ptr_array_new();
    g_ptr_array_add(pair, first);
    g_ptr_array_add(pair, second);
    return runner_measure(runner, pair, measuring, error);
}
