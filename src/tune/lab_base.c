// All that can be found wrong before a search starts, and the limits that follow from the base.
#include "tune/lab_parts.h"

#include "base/error.h"
#include "base/text.h"
#include "tune/digests.h"
#include "tune/template.h"

#include <math.h>
#include <string.h>
#include <sys/stat.h>

enum { SHOWN_LINES = 12, LIMIT_FACTOR = 10, RUN_GRACE_S = 2, GRACE_S = 60 };
static const double SIMULATED_THRESHOLD = 0.005;

static bool can_take_flags(char *const *template, char *const *flags, GError **error) {
    for (; *flags; flags++)
        if (!template_can_take(template, TEMPLATE_FLAGS, *flags, error)) return false;
    return true;
}

static bool check_template(const Lab *lab, char *const *template, const FlagSpace *space,
                           GError **error) {
    for (guint knob = 0; knob < space->knobs->len; knob++) {
        const GPtrArray *values = flag_space_knob(space, knob)->values;
        for (guint value = 0; value < values->len; value++)
            if (!can_take_flags(template, values->pdata[value], error)) return false;
    }
    return can_take_flags(template, lab->options->base, error) &&
           template_can_take(template, TEMPLATE_OUT, lab->builds_folder, error);
}

bool lab_check_templates(const Lab *lab, const FlagSpace *space, GError **error) {
    const LabOptions *options = lab->options;
    for (guint i = 0; i < options->build->len; i++)
        if (!check_template(lab, options->build->pdata[i], space, error)) return false;
    for (Input input = 0; input < INPUT_COUNT; input++)
        if (options->run[input] && !check_template(lab, options->run[input], space, error))
            return false;
    return true;
}

static const char *remedy(const Step *step, const JobResult *result, const char *command) {
    if (result->status == JOB_INCOMPLETE && step->kind == STEP_RUN)
        return "make the command wait for all that it starts";
    if (step->kind == STEP_SIMULATE) return "--metric time needs no simulation";
    if (strpbrk(command, "*$~`"))
        return "no shell expands the *, $, ~ or ` in it, unless you write sh -c '...'";
    return step->kind == STEP_BUILD ? "correct --build or --base, so that this command works here"
                                    : "correct the command, so that it exits with status 0";
}

// NULL unless the step succeeds.
static JobResult *require(Lab *lab, Step *step, GError **error) {
    g_autoptr(JobResult) result = lab_do(lab, step);
    if (!result) g_propagate_error(error, g_steal_pointer(&lab->error));
    if (!result || result->status == JOB_SUCCEEDED) return g_steal_pointer(&result);
    g_auto(GStrv) argv = lab_command(lab, step);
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

static bool build(Lab *lab, Step step, GError **error) {
    for (; step.index < lab->options->build->len; step.index++) {
        g_autoptr(JobResult) result = require(lab, &step, error);
        if (!result) return false;
    }
    g_autofree char *out = lab_out_path(step.folder);
    BuildDigest built = digest_build(out);
    if (!built.digest)
        return error_set(error, ERROR_BAD_INPUT,
                         "the base's build left nothing at {out}; make it write there, or add a "
                         "step such as --build 'cp app {out}'");
    lab->base = outcomes_get(lab->outcomes, built.digest);
    lab->base->code_bytes = (double)built.code_bytes;
    lab->base->folder = g_strdup(step.folder);
    lab->build_limit_s = LIMIT_FACTOR * lab->seconds.building + GRACE_S;
    g_free(built.digest);
    return true;
}

// NULL unless the base runs, and prints what it did before.
static JobResult *run_base(Lab *lab, Step *step, GError **error) {
    g_autoptr(JobResult) result = require(lab, step, error);
    if (!result) return NULL;
    if (!lab_check(lab, step, result, lab->base)) {
        lab_refuse_unsteady_base(lab, step->index);
        g_propagate_error(error, g_steal_pointer(&lab->error));
        return NULL;
    }
    if (step->index == INPUT_MAIN) lab_note_cost(lab, step, result, lab->base);
    double limit_s = LIMIT_FACTOR * step->took_s / step->runs + RUN_GRACE_S;
    double *limit = &lab->run_limit_s[step->index];
    if (!lab->options->time_limit_s && (!*limit || limit_s < *limit)) *limit = limit_s;
    return g_steal_pointer(&result);
}

static bool is_ignored_file(const Lab *lab, const char *path) {
    g_autofree char *name = g_path_get_basename(path);
    for (char **pattern = lab->options->ignored_files; pattern && *pattern; pattern++) {
        g_autofree char *whole = g_canonicalize_filename(*pattern, NULL);
        if (g_pattern_match_simple(*pattern, name) || g_pattern_match_simple(whole, path))
            return true;
    }
    return false;
}

static WrittenFiles *files_to_compare(const Lab *lab, char *const *written, const char *folder) {
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    for (; *written; written++)
        if (!is_ignored_file(lab, *written)) g_strv_builder_add(builder, *written);
    g_auto(GStrv) paths = g_strv_builder_end(builder);
    return written_files_new(paths, folder, lab->options->ignored);
}

// The base's first run gives the output to expect, and is traced to find the files that it writes.
// Some programs cannot be traced, such as those built with LeakSanitizer, and get a plain run too.
static WrittenFiles *run_base_first(Lab *lab, Step step, GError **error) {
    Step traced_step = step;
    traced_step.kind = STEP_TRACE;
    g_autoptr(JobResult) traced = lab_do(lab, &traced_step);
    if (traced && traced->status == JOB_SUCCEEDED) lab_check(lab, &traced_step, traced, lab->base);
    if (!traced || lab->error) {
        g_propagate_error(error, g_steal_pointer(&lab->error));
        return NULL;
    }
    if (traced->status != JOB_SUCCEEDED) {
        g_autoptr(JobResult) plain = run_base(lab, &step, error);
        if (!plain) return NULL;
        warnings_add(
            &lab->warnings,
            "the files that the program writes may not all be compared: traced to find them, it %s",
            traced->message);
    }
    return files_to_compare(lab, traced->written_files, step.folder);
}

static void drop_unsteady_files(Lab *lab, WrittenFiles *files, const char *folder) {
    g_autoptr(GPtrArray) dropped = g_ptr_array_new_with_free_func(g_free);
    written_files_drop_unsteady(files, folder, dropped);
    if (dropped->len)
        warnings_add(
            &lab->warnings,
            "%s%s is not the same after every run of the base, so it is not compared; leave "
            "out the lines that vary with --ignore REGEX",
            (char *)dropped->pdata[0], dropped->len > 1 ? ", like others," : "");
}

// The second run shows which of the first's results are the same every time.
static bool run_twice(Lab *lab, Step step, GError **error) {
    lab->run_limit_s[step.index] = lab->options->time_limit_s;
    g_autoptr(WrittenFiles) files = run_base_first(lab, step, error);
    if (!files) return false;
    lab->writes_shared_files |= written_files_are_shared(files);
    written_files_prepare_for_next_run(files, step.folder);
    // A file that holds the time of day must show it now, and not when a candidate writes it.
    if (written_files_count(files)) g_usleep(G_USEC_PER_SEC);
    g_autoptr(JobResult) last = run_base(lab, &step, error);
    if (!last) return false;
    drop_unsteady_files(lab, files, step.folder);
    written_files_prepare_for_next_run(files, step.folder);
    struct stat output;
    if (step.index == INPUT_MAIN && !written_files_count(files) &&
        stat(last->output_path, &output) == 0 && !output.st_size)
        warnings_add(&lab->warnings,
                     "the program prints nothing, so only its exit status shows wrong code; make "
                     "--run print its results or their checksum");
    lab->written_files[step.index] = g_steal_pointer(&files);
    return true;
}

void lab_refuse_unsteady_base(Lab *lab, Input input) {
    if (lab->error) return;
    const char *option = input == INPUT_MAIN ? "--run" : "--held-out";
    if (lab->base->verdict != VERDICT_WRONG_OUTPUT) {
        error_set(&lab->error, ERROR_BAD_INPUT,
                  "the base passed %s at first, but then %s; make the program repeatable, or raise "
                  "--time-limit",
                  option, lab->base->reason);
        return;
    }
    error_set(
        &lab->error, ERROR_BAD_INPUT,
        "the output of %s differs between two runs of the base (%s), so wrong code could not be "
        "told from right; fix the program's seed, or leave out lines such as timings with "
        "--ignore REGEX, or a file with --ignore-file NAME",
        option, lab->base->reason);
}

static bool simulate(Lab *lab, Step step, GError **error) {
    g_autoptr(JobResult) result = require(lab, &step, error);
    if (!result) return false;
    lab_note_cost(lab, &step, result, lab->base);
    lab->simulation_limit_s = LIMIT_FACTOR * step.took_s + GRACE_S;
    return true;
}

bool lab_try_base(Lab *lab, const Setting *base, GError **error) {
    const LabOptions *options = lab->options;
    g_autofree char *folder = lab_new_folder(lab);
    if (!build(lab, (Step){STEP_BUILD, .setting = base, .folder = folder}, error)) return false;
    for (Input input = 0; input < INPUT_COUNT && options->run[input]; input++)
        if (!run_twice(lab, (Step){STEP_RUN, input, base, folder, .runs = lab_trial_runs(lab)},
                       error))
            return false;
    if (options->cost_kind == COST_EVENT &&
        !simulate(lab, (Step){STEP_SIMULATE, .setting = base, .folder = folder}, error))
        return false;
    lab->trial_s = lab->seconds.building + lab->base->run_s + lab->seconds.simulating;
    lab->threshold = !isnan(options->threshold)         ? options->threshold
                     : options->cost_kind == COST_TIME  ? TIMED_THRESHOLD
                     : options->cost_kind == COST_EVENT ? SIMULATED_THRESHOLD
                                                        : 0;
    lab_note_trial(lab, base, lab->base);
    return true;
}
