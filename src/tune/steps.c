#include "tune/steps.h"

#include "base/folder.h"
#include "base/suggest.h"
#include "tune/template.h"

#include <math.h>
#include <string.h>

enum {
    SEARCHED_LINES = 30, // at the end of a failed build's output, for the compiler's error
    // A program that does little but system calls is about this much slower when each is traced.
    TRACING_SLOWDOWN = 10,
};

struct StepRunner {
    StepRunnerOptions options;
    JobPool *pool;
    unsigned folder_count;
    TuneSeconds seconds;
    GTimer *awake; // since the last wait for a job ended
};

char *step_out_path(const char *folder) {
    return g_build_filename(folder, TEMPLATE_OUT_NAME, NULL);
}

GStrv step_command(const TuneSetup *setup, const TuneStep *step) {
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    g_auto(GStrv) own = setting_flags(step->setting);
    g_strv_builder_addv(words, (const char **)setup->base);
    g_strv_builder_addv(words, (const char **)own);
    g_auto(GStrv) flags = g_strv_builder_end(words);
    g_autofree char *out = step_out_path(step->folder);
    return template_fill(step->kind == STEP_BUILD ? setup->build->pdata[step->build_command]
                                                  : setup->run[step->input],
                         flags, out);
}

void step_note_cost(const TuneSetup *setup, const TuneStep *step, const JobResult *result,
                    Candidate *candidate) {
    g_assert(step->kind != STEP_BUILD && step->input == INPUT_MAIN);
    if (step->kind == STEP_SIMULATE) {
        candidate->cost = g_array_index(result->events[0].values, double, 0);
        if (result->functions) candidate->functions = g_hash_table_ref(result->functions);
        return;
    }
    if (!candidate->run_s) candidate->run_s = INFINITY;
    for (guint i = 0; i < result->wall_s.values->len; i++)
        candidate->run_s = MIN(candidate->run_s, g_array_index(result->wall_s.values, double, i));
    candidate->cost = setup->cost_kind == COST_EVENT  ? NAN
                      : setup->cost_kind == COST_TIME ? round(candidate->run_s * 1e9)
                                                      : candidate->code_bytes;
}

StepRunner *step_runner_new(const StepRunnerOptions *options, GError **error) {
    JobPool *pool = job_pool_new(&options->setup->jobs, options->builds_folder, error);
    if (!pool) return NULL;
    return g_memdup2(&(StepRunner){*options, pool, .awake = g_timer_new()}, sizeof(StepRunner));
}

void step_runner_free(StepRunner *runner) {
    job_pool_free(runner->pool);
    g_timer_destroy(runner->awake);
    g_free(runner);
}

char *step_runner_make_folder(StepRunner *runner, GError **error) {
    g_autofree char *folder =
        g_strdup_printf("%s/%08u", runner->options.builds_folder, runner->folder_count++);
    return folder_make(folder, error) ? g_steal_pointer(&folder) : NULL;
}

// The base is not simulated on the held-out input beforehand, so that has no limit.
static double time_limit_s(const StepLimits *limits, const TuneStep *step) {
    if (step->kind == STEP_BUILD) return limits->build_s;
    if (step->kind == STEP_RUN) return limits->run_s[step->input];
    if (step->kind == STEP_TRACE) return TRACING_SLOWDOWN * limits->run_s[step->input];
    return step->input == INPUT_MAIN ? limits->simulation_s : 0;
}

bool step_runner_start(StepRunner *runner, TuneStep *step, const StepLimits *limits,
                       GError **error) {
    const TuneSetup *setup = runner->options.setup;
    g_auto(GStrv) argv = step_command(setup, step);
    char *events[] = {(char *)setup->metric, NULL};
    bool builds = step->kind == STEP_BUILD, simulates = step->kind == STEP_SIMULATE;
    Job job = {
        .kind = simulates                  ? JOB_SIMULATED
                : step->kind == STEP_TRACE ? JOB_TRACED
                                           : JOB_NATIVE,
        .argv = argv,
        .time_limit_s = time_limit_s(limits, step),
        .keeps_output = true,
        .may_leave_processes = builds || setup->cost_kind == COST_CODE_SIZE,
        .writes_shared_files = !builds && reference_has_shared_files(runner->options.reference),
        .events = simulates ? events : NULL,
        .runs = step->runs,
        .is_timed = step->is_timed,
        .model = setup->model,
        .by_function = simulates && setup->by_function,
        .wants_parts = simulates && setup->part,
        .checks_clock = step->checks_clock,
    };
    return job_pool_add(runner->pool, &job, step, error);
}

static void count_time(StepRunner *runner, TuneStep *step, const JobResult *result) {
    TuneSeconds *seconds = &runner->seconds;
    const GArray *walls = result->wall_s.values;
    step->took_s = walls->len ? 0 : result->elapsed_s;
    for (guint i = 0; i < walls->len; i++) step->took_s += g_array_index(walls, double, i);
    if (step->kind == STEP_BUILD)
        seconds->building += step->took_s;
    else if (step->kind == STEP_SIMULATE)
        seconds->simulating += step->took_s;
    else
        seconds->running += step->took_s;
    // The wait in a launcher's queue cannot be told from our own work, so neither is counted.
    if (!runner->options.setup->jobs.launcher) seconds->own += result->elapsed_s - step->took_s;
}

// This must be done before the next run starts. A simulation writes the files too, but they are not
// compared, since its clocks and random bytes are pinned.
static void look_at_written_files(Reference *reference, TuneStep *step) {
    step->wrong_file =
        step->kind == STEP_RUN
            ? reference_find_wrong_file(reference, step->input, step->folder, MAX(step->runs, 1))
            : NULL;
    reference_prepare_for_next_run(reference, step->folder);
}

// The part's counts take the place of the whole's.
static void narrow_to_part(JobResult *result, const char *name) {
    g_autoptr(GPtrArray) names = g_ptr_array_new_null_terminated(1, NULL, TRUE);
    for (guint i = 0; i < result->parts->len; i++) {
        JobResult *part = result->parts->pdata[i];
        g_ptr_array_add(names, part->part_name);
        if (!g_str_equal(part->part_name, name)) continue;
        if (part->status != JOB_SUCCEEDED) {
            job_result_fail(result, part->status, "%s", part->message);
            return;
        }
        g_array_index(result->events[0].values, double, 0) =
            g_array_index(part->events[0].values, double, 0);
        g_clear_pointer(&result->functions, g_hash_table_unref);
        result->functions = g_steal_pointer(&part->functions);
        return;
    }
    g_autofree char *hint = suggest_names(name, (const char *const *)names->pdata);
    job_result_fail(result, JOB_REPORTED_FAILURE, "has no part '%s'%s", name, hint);
}

JobResult *step_runner_next(StepRunner *runner, GError **error) {
    const StepRunnerOptions *options = &runner->options;
    options->before_wait(options->data);
    runner->seconds.own += g_timer_elapsed(runner->awake, NULL);
    JobResult *result = job_pool_next(runner->pool, error);
    g_timer_start(runner->awake);
    if (!result) return NULL;
    TuneStep *step = result->tag;
    count_time(runner, step, result);
    if (step->kind == STEP_BUILD) return result;
    if (step->kind == STEP_SIMULATE && options->setup->part && result->status == JOB_SUCCEEDED)
        narrow_to_part(result, options->setup->part);
    // An incomplete run rejects its candidate, and casts no doubt on the search.
    if (!result->warnings.incomplete) warnings_add_all(options->warnings, &result->warnings);
    look_at_written_files(options->reference, step);
    return result;
}

JobResult *step_runner_do(StepRunner *runner, TuneStep *step, const StepLimits *limits,
                          GError **error) {
    g_assert(job_pool_pending(runner->pool) == 0);
    return step_runner_start(runner, step, limits, error) ? step_runner_next(runner, error) : NULL;
}

// The compiler's first error, or else the last line. LLVM says "Unknown" of a wrong option.
static char *telling_line(const JobResult *result) {
    g_autofree char *tail = job_result_last_lines(result, SEARCHED_LINES);
    g_auto(GStrv) lines = g_strsplit(tail, "\n", 0);
    for (char **line = lines; *line; line++)
        if (strstr(*line, "error:") || strstr(*line, "Unknown") || !line[1])
            return g_strconcat(": ", *line, NULL);
    return g_strdup("");
}

static const char *circumstances(const TuneStep *step) {
    if (step->kind == STEP_SIMULATE) return " in simulation";
    return step->kind == STEP_RUN && step->input == INPUT_HELD_OUT ? " on the held-out input" : "";
}

static void reject_failure(const TuneStep *step, const JobResult *result, Candidate *candidate) {
    bool is_build = step->kind == STEP_BUILD;
    g_autofree char *line = is_build ? telling_line(result) : g_strdup("");
    CandidateVerdict verdict = is_build                           ? CANDIDATE_BUILD_FAILED
                               : result->status == JOB_TIMED_OUT  ? CANDIDATE_HUNG
                               : result->status == JOB_INCOMPLETE ? CANDIDATE_INCOMPLETE
                                                                  : CANDIDATE_RUN_FAILED;
    candidate_reject(candidate, verdict,
                     g_strdup_printf("the %s %s%s%s", is_build ? "build" : "program",
                                     result->message, circumstances(step), line));
}

bool step_runner_judge(StepRunner *runner, const TuneStep *step, const JobResult *result,
                       Candidate *candidate, GError **error) {
    if (result->status != JOB_SUCCEEDED) {
        reject_failure(step, result, candidate);
        return true;
    }
    if (step->kind != STEP_RUN && step->kind != STEP_TRACE) return true;
    bool prints_alike;
    if (!reference_compare_output(runner->options.reference, step->input, result->output_path,
                                  step->folder, &prints_alike, error))
        return false;
    if (prints_alike && !step->wrong_file) return true;
    candidate_reject(candidate, CANDIDATE_WRONG_OUTPUT,
                     g_strconcat(prints_alike ? "the file " : "the output",
                                 prints_alike ? step->wrong_file : "", " differs from the base's",
                                 circumstances(step), NULL));
    return true;
}

TuneSeconds step_runner_seconds(const StepRunner *runner) {
    TuneSeconds seconds = runner->seconds;
    seconds.own += g_timer_elapsed(runner->awake, NULL);
    return seconds;
}
