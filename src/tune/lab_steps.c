// From a step to a job, and from its result to a verdict.
#include "tune/lab_parts.h"

#include "base/folder.h"
#include "tune/digests.h"
#include "tune/template.h"

#include <math.h>
#include <string.h>

enum { RUNS_FOR_TIME = 3, SEARCHED_LINES = 30 };

// A program that does little but system calls is about this much slower when each is traced.
enum { TRACING_SLOWDOWN = 10 };

char *lab_new_folder(Lab *lab) {
    char *folder = g_strdup_printf("%s/%08u", lab->builds_folder, lab->folder_count++);
    if (!lab->error) folder_make(folder, &lab->error);
    return folder;
}

char *lab_out_path(const char *folder) {
    return g_build_filename(folder, "out", NULL);
}

uint32_t lab_trial_runs(const Lab *lab) {
    return lab->options->cost_kind == COST_TIME ? RUNS_FOR_TIME : 1;
}

GStrv lab_command(const Lab *lab, const Step *step) {
    const LabOptions *options = lab->options;
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    g_auto(GStrv) own = setting_flags(step->setting);
    g_strv_builder_addv(words, (const char **)options->base);
    g_strv_builder_addv(words, (const char **)own);
    g_auto(GStrv) flags = g_strv_builder_end(words);
    g_autofree char *out = lab_out_path(step->folder);
    return template_fill(step->kind == STEP_BUILD ? options->build->pdata[step->index]
                                                  : options->run[step->index],
                         flags, out);
}

static double time_limit_s(const Lab *lab, const Step *step) {
    if (step->kind == STEP_BUILD) return lab->build_limit_s;
    if (step->kind == STEP_RUN) return lab->run_limit_s[step->index];
    if (step->kind == STEP_TRACE) return TRACING_SLOWDOWN * lab->run_limit_s[step->index];
    return step->index == INPUT_MAIN ? lab->simulation_limit_s : 0;
}

bool lab_start(Lab *lab, Step *step) {
    if (lab->error) return false;
    g_auto(GStrv) argv = lab_command(lab, step);
    char *events[] = {(char *)lab->options->metric, NULL};
    bool simulates = step->kind == STEP_SIMULATE;
    Job job = {
        .kind = simulates                  ? JOB_SIMULATED
                : step->kind == STEP_TRACE ? JOB_TRACED
                                           : JOB_NATIVE,
        .argv = argv,
        .time_limit_s = time_limit_s(lab, step),
        .keeps_output = true,
        .may_leave_processes =
            step->kind == STEP_BUILD || lab->options->cost_kind == COST_CODE_SIZE,
        .writes_shared_files = step->kind != STEP_BUILD && lab->writes_shared_files,
        .events = simulates ? events : NULL,
        .runs = step->runs,
        .is_timed = step->is_timed,
        .model = lab->options->model,
        .by_function = simulates && lab->options->by_function,
    };

    return job_pool_add(lab->pool, &job, step, &lab->error);
}

static void account(Lab *lab, Step *step, const JobResult *result) {
    LabSeconds *seconds = &lab->seconds;
    double whole_s = result->elapsed_s;
    const GArray *walls = result->wall_s.values;
    step->took_s = walls->len ? 0 : whole_s;
    for (guint i = 0; i < walls->len; i++) step->took_s += g_array_index(walls, double, i);
    *(step->kind == STEP_BUILD      ? &seconds->building
      : step->kind == STEP_SIMULATE ? &seconds->simulating
                                    : &seconds->running) += step->took_s;
    // A launcher's queue cannot be told from our own work.
    if (!lab->options->jobs.launcher) seconds->own += whole_s - step->took_s;
}

// This must be done before the next run starts. A simulation writes the files too, though not
// alike, since its clocks and random bytes are pinned.
static void look_at_written_files(Lab *lab, Step *step) {
    WrittenFiles *files = lab->written_files[step->index];
    step->wrong_file =
        files && step->kind == STEP_RUN ? written_files_find_difference(files, step->folder) : NULL;
    for (Input input = 0; input < INPUT_COUNT; input++)
        if (lab->written_files[input])
            written_files_prepare_for_next_run(lab->written_files[input], step->folder);
}

JobResult *lab_next(Lab *lab) {
    if (lab->error) return NULL;
    if (lab->options->show_progress) lab->options->show_progress(lab);
    lab->seconds.own += lab_clock_s() - lab->awake_since_s;
    JobResult *result = job_pool_next(lab->pool, &lab->error);
    lab->awake_since_s = lab_clock_s();
    if (!result) return NULL;
    Step *step = result->tag;
    account(lab, step, result);
    if (step->kind == STEP_BUILD) return result;
    if (!result->warnings.incomplete) warnings_add_all(&lab->warnings, &result->warnings);
    look_at_written_files(lab, step);
    return result;
}

JobResult *lab_do(Lab *lab, Step *step) {
    return lab_start(lab, step) ? lab_next(lab) : NULL;
}

// The compiler's first error, or else the last line.
static char *telling_line(const JobResult *result) {
    g_autofree char *tail = job_result_last_lines(result, SEARCHED_LINES);
    g_auto(GStrv) lines = g_strsplit(tail, "\n", 0);
    for (char **line = lines; *line; line++)
        if (strstr(*line, "error:") || strstr(*line, "Unknown") || !line[1])
            return g_strconcat(": ", *line, NULL);
    return g_strdup("");
}

static void reject_failure(const Step *step, const JobResult *result, Outcome *outcome,
                           const char *where) {
    bool is_build = step->kind == STEP_BUILD;
    g_autofree char *line = is_build ? telling_line(result) : g_strdup("");
    outcome_reject(outcome,
                   is_build                           ? VERDICT_BUILD_FAILED
                   : result->status == JOB_TIMED_OUT  ? VERDICT_HUNG
                   : result->status == JOB_INCOMPLETE ? VERDICT_INCOMPLETE
                                                      : VERDICT_RUN_FAILED,
                   g_strdup_printf("the %s %s%s%s", is_build ? "build" : "program", result->message,
                                   where, line));
}

bool lab_check(Lab *lab, const Step *step, const JobResult *result, Outcome *outcome) {
    const char *where = step->kind == STEP_SIMULATE ? " in simulation"
                        : step->kind == STEP_RUN && step->index == INPUT_HELD_OUT
                            ? " on the held-out input"
                            : "";
    if (result->status != JOB_SUCCEEDED) {
        reject_failure(step, result, outcome, where);
        return false;
    }
    if (step->kind != STEP_RUN && step->kind != STEP_TRACE) return true;
    char **expected = &lab->expected_output[step->index];
    g_autofree char *output =
        digest_output(result->output_path, step->folder, lab->options->ignored, &lab->error);
    if (!output) return false;
    if (!*expected) *expected = g_strdup(output);
    bool prints_alike = g_str_equal(output, *expected);
    if (prints_alike && !step->wrong_file) return true;
    outcome_reject(outcome, VERDICT_WRONG_OUTPUT,
                   g_strconcat(prints_alike ? "the file " : "the output",
                               prints_alike ? step->wrong_file : "", " differs from the base's",
                               where, NULL));
    return false;
}

void lab_note_cost(Lab *lab, const Step *step, const JobResult *result, Outcome *outcome) {
    if (step->kind == STEP_SIMULATE) {
        outcome->cost = g_array_index(result->events[0].values, double, 0);
        lab->origin = result->events[0].origin;
        if (result->functions) outcome->functions = g_hash_table_ref(result->functions);
        return;
    }
    if (!outcome->run_s) outcome->run_s = INFINITY;
    for (guint i = 0; i < result->wall_s.values->len; i++)
        outcome->run_s = MIN(outcome->run_s, g_array_index(result->wall_s.values, double, i));
    CostKind kind = lab->options->cost_kind;
    if (kind == COST_EVENT) {
        outcome->cost = NAN;
        return;
    }
    outcome->cost = kind == COST_TIME ? round(outcome->run_s * 1e9) : outcome->code_bytes;
    lab->origin = ORIGIN_MEASURED;
}
