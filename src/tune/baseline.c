#include "tune/baseline.h"

#include "base/error.h"
#include "base/text.h"
#include "tune/digests.h"

#include <string.h>
#include <sys/stat.h>

enum { SHOWN_LINES = 12 }; // of a command that fails

// A step has hung after so many times what it took for the base, and a grace for a busy machine.
// The grace of a run is short, since wrong code often loops for ever.
enum { LIMIT_FACTOR = 10, RUN_GRACE_S = 2, GRACE_S = 60 };

typedef struct {
    StepRunner *runner;
    const TuneSetup *setup;
    Reference *reference;
    Warnings *warnings;
    const Setting *setting;
    char *folder;
    Baseline *found;
} BaseTrial;

static TuneStep step_of(const BaseTrial *trial, StepKind kind, TuneInput input) {
    return (TuneStep){kind, trial->setting, trial->folder, .input = input,
                      .runs = kind == STEP_RUN ? tune_setup_trial_runs(trial->setup) : 1};
}

static const char *remedy(const TuneStep *step, const JobResult *result, const char *command) {
    if (result->status == JOB_INCOMPLETE && step->kind == STEP_RUN)
        return "make the command wait for all that it starts";
    if (result->status == JOB_REPORTED_FAILURE) return "give --part a part that runs";
    if (result->status == JOB_INCOMPLETE && step->kind == STEP_SIMULATE)
        return "its count cannot be judged, though that of a --part may";
    if (step->kind == STEP_SIMULATE) return "--metric time needs no simulation";
    if (strpbrk(command, "*$~`"))
        return "no shell expands the *, $, ~ or ` in it, unless you write sh -c '...'";
    return step->kind == STEP_BUILD ? "correct --build or --base, so that this command works here"
                                    : "correct the command, so that it exits with status 0";
}

// Does the step. If it fails, that is an error, and gives NULL.
static JobResult *require(const BaseTrial *trial, TuneStep *step, GError **error) {
    g_autoptr(JobResult) result = step_runner_do(trial->runner, step, &trial->found->limits, error);
    if (!result || result->status == JOB_SUCCEEDED) return g_steal_pointer(&result);
    g_auto(GStrv) argv = step_command(trial->setup, step);
    g_autofree char *command = text_command_line(argv);
    g_autofree char *lines = job_result_last_lines(result, SHOWN_LINES);
    error_set(error, result->status == JOB_INCOMPLETE ? ERROR_INCOMPLETE : ERROR_BAD_INPUT,
              "the base %s; %s:\n%s\n%s%s%s",
              result->status == JOB_INCOMPLETE ? "is incomplete"
              : step->kind == STEP_BUILD       ? "does not build"
                                               : "does not run",
              remedy(step, result, command), command, result->message, *lines ? ":\n" : "", lines);
    return NULL;
}

static bool build(const BaseTrial *trial, GHashTable *candidates, GError **error) {
    TuneStep step = step_of(trial, STEP_BUILD, INPUT_MAIN);
    for (; step.build_command < trial->setup->build->len; step.build_command++) {
        g_autoptr(JobResult) result = require(trial, &step, error);
        if (!result) return false;
    }
    g_autofree char *out = step_out_path(trial->folder);
    BuildDigest built = digest_build(out);
    if (!built.digest)
        return error_set(error, ERROR_BAD_INPUT,
                         "the base's build left nothing at {out}; make it write there, or add a "
                         "step such as --build 'cp app {out}'");
    Candidate *base = trial->found->candidate = candidates_get(candidates, built.digest);
    base->code_bytes = (double)built.code_bytes;
    base->folder = g_strdup(trial->folder);
    trial->found->limits.build_s =
        LIMIT_FACTOR * step_runner_seconds(trial->runner).building + GRACE_S;
    g_free(built.digest);
    return true;
}

bool baseline_refuse_unsteady(const Candidate *base, TuneInput input, GError **error) {
    const char *option = input == INPUT_MAIN ? "--run" : "--held-out";
    if (base->verdict != CANDIDATE_WRONG_OUTPUT)
        return error_set(
            error, ERROR_BAD_INPUT,
            "the base passed %s at first, but then %s; make the program repeatable, or raise "
            "--time-limit",
            option, base->reason);
    return error_set(
        error, ERROR_BAD_INPUT,
        "the output of %s differs between two runs of the base (%s), so wrong code could not be "
        "told from right; fix the program's seed, or leave out lines such as timings with "
        "--ignore REGEX, or a file with --ignore-file NAME",
        option, base->reason);
}

// NULL unless the base runs, and prints what it did before.
static JobResult *run(const BaseTrial *trial, TuneInput input, GError **error) {
    Candidate *base = trial->found->candidate;
    TuneStep step = step_of(trial, STEP_RUN, input);
    g_autoptr(JobResult) result = require(trial, &step, error);
    if (!result || !step_runner_judge(trial->runner, &step, result, base, error)) return NULL;
    if (base->verdict != CANDIDATE_GOOD) {
        baseline_refuse_unsteady(base, input, error);
        return NULL;
    }
    if (input == INPUT_MAIN) step_note_cost(trial->setup, &step, result, base);
    double derived_s = LIMIT_FACTOR * step.took_s / step.runs + RUN_GRACE_S;
    double *limit_s = &trial->found->limits.run_s[input];
    if (!trial->setup->time_limit_s && (!*limit_s || derived_s < *limit_s)) *limit_s = derived_s;
    return g_steal_pointer(&result);
}

static bool is_ignored_file(const TuneSetup *setup, const char *path) {
    g_autofree char *name = g_path_get_basename(path);
    for (char **pattern = setup->ignored_files; pattern && *pattern; pattern++) {
        g_autofree char *whole = g_canonicalize_filename(*pattern, NULL);
        if (g_pattern_match_simple(*pattern, name) || g_pattern_match_simple(whole, path))
            return true;
    }
    return false;
}

static WrittenFiles *files_to_compare(const BaseTrial *trial, char *const *written) {
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    for (; *written; written++)
        if (!is_ignored_file(trial->setup, *written)) g_strv_builder_add(builder, *written);
    g_auto(GStrv) paths = g_strv_builder_end(builder);
    return written_files_new(paths, trial->folder, trial->setup->ignored);
}

// The first run gives the output to expect, and is traced to find the files that it writes. Some
// programs cannot be traced, such as those built with LeakSanitizer, and get a plain run too.
static WrittenFiles *run_first(const BaseTrial *trial, TuneInput input, GError **error) {
    TuneStep step = step_of(trial, STEP_TRACE, input);
    g_autoptr(JobResult) traced =
        step_runner_do(trial->runner, &step, &trial->found->limits, error);
    if (!traced) return NULL;
    if (traced->status == JOB_SUCCEEDED) {
        if (!step_runner_judge(trial->runner, &step, traced, trial->found->candidate, error))
            return NULL;
    } else {
        g_autoptr(JobResult) plain = run(trial, input, error);
        if (!plain) return NULL;
        warnings_add(
            trial->warnings,
            "the files that the program writes may not all be compared: traced to find them, it %s",
            traced->message);
    }
    return files_to_compare(trial, traced->written_files);
}

static void drop_unsteady_files(const BaseTrial *trial, WrittenFiles *files, unsigned runs) {
    g_autoptr(GPtrArray) dropped = g_ptr_array_new_with_free_func(g_free);
    written_files_drop_unsteady(files, trial->folder, runs, dropped);
    if (dropped->len)
        warnings_add(
            trial->warnings,
            "%s%s is not the same after every run of the base, so it is not compared; leave "
            "out the lines that vary with --ignore REGEX",
            (char *)dropped->pdata[0], dropped->len > 1 ? ", like others," : "");
}

static bool printed_nothing(const JobResult *result) {
    struct stat output;
    return stat(result->output_path, &output) == 0 && !output.st_size;
}

// The second run shows which of the first's results are the same every time.
static bool run_twice(const BaseTrial *trial, TuneInput input, GError **error) {
    trial->found->limits.run_s[input] = trial->setup->time_limit_s;
    g_autoptr(WrittenFiles) files = run_first(trial, input, error);
    if (!files) return false;
    written_files_prepare_for_next_run(files, trial->folder);
    // A file that holds the time of day must show it now, and not when a candidate writes it.
    if (written_files_count(files)) g_usleep(G_USEC_PER_SEC);
    g_autoptr(JobResult) second = run(trial, input, error);
    if (!second) return false;
    drop_unsteady_files(trial, files, second->wall_s.values->len);
    written_files_prepare_for_next_run(files, trial->folder);
    if (input == INPUT_MAIN && !written_files_count(files) && printed_nothing(second))
        warnings_add(trial->warnings,
                     "the program prints nothing, so only its exit status shows wrong code; make "
                     "--run print its results or their checksum");
    reference_expect_files(trial->reference, input, g_steal_pointer(&files));
    return true;
}

static bool simulate(const BaseTrial *trial, GError **error) {
    TuneStep step = step_of(trial, STEP_SIMULATE, INPUT_MAIN);
    step.checks_clock = true;
    g_autoptr(JobResult) result = require(trial, &step, error);
    if (!result) return false;
    step_note_cost(trial->setup, &step, result, trial->found->candidate);
    trial->found->origin = result->events[0].origin;
    trial->found->limits.simulation_s = LIMIT_FACTOR * step.took_s + GRACE_S;
    return true;
}

bool baseline_measure(StepRunner *runner, const StepRunnerOptions *options, const Setting *base,
                      GHashTable *candidates, Baseline *baseline, GError **error) {
    const TuneSetup *setup = options->setup;
    *baseline = (Baseline){.origin = ORIGIN_MEASURED};
    g_autofree char *folder = step_runner_make_folder(runner, error);
    BaseTrial trial = {runner, setup,   options->reference, options->warnings, base,
                       folder, baseline};
    if (!folder || !build(&trial, candidates, error)) return false;
    for (TuneInput input = 0; input < INPUT_COUNT && setup->run[input]; input++)
        if (!run_twice(&trial, input, error)) return false;
    if (setup->cost_kind == COST_EVENT && !simulate(&trial, error)) return false;
    TuneSeconds seconds = step_runner_seconds(runner);
    baseline->trial_s = seconds.building + baseline->candidate->run_s + seconds.simulating;
    return true;
}
