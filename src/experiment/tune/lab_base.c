// All that can be found wrong before a search starts, and the limits that follow from the base.
#include "experiment/tune/lab_parts.h"

#include "base/error.h"
#include "base/text.h"
#include "experiment/tune/digests.h"
#include "experiment/tune/template.h"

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

static const char *remedy(const Step *step, const char *command) {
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
    error_set(error, ERROR_BAD_INPUT, "the base does not %s; %s:\n%s\n%s%s%s",
              step->kind == STEP_BUILD ? "build" : "run", remedy(step, command), command,
              result->message, *lines ? ":\n" : "", lines);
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

static bool run_twice(Lab *lab, Step step, GError **error) {
    double least_s = INFINITY, given_s = lab->options->time_limit_s;
    lab->run_limit_s[step.index] = given_s;
    for (int run = 0; run < 2; run++) {
        g_autoptr(JobResult) result = require(lab, &step, error);
        if (!result) return false;
        if (!lab_check(lab, &step, result, lab->base)) {
            lab_refuse_unsteady_base(lab, step.index);
            g_propagate_error(error, g_steal_pointer(&lab->error));
            return false;
        }
        least_s = MIN(least_s, step.took_s / step.runs);
        if (step.index != INPUT_MAIN) continue;
        struct stat status;
        lab->base_is_silent = stat(result->output_path, &status) == 0 && !status.st_size;
        lab_note_cost(lab, &step, result, lab->base);
    }
    if (!given_s) lab->run_limit_s[step.index] = LIMIT_FACTOR * least_s + RUN_GRACE_S;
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
    error_set(&lab->error, ERROR_BAD_INPUT,
              "the output of %s differs between two runs of the base, so wrong code could not be "
              "told from right; fix the program's seed, or leave out lines such as timings with "
              "--ignore REGEX",
              option);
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
