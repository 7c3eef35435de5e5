// Further runs of binaries that have been tried.
#include "tune/lab_parts.h"

#include <math.h>

static bool check(Lab *lab, const Step *step, const JobResult *result, Outcome *outcome) {
    if (lab_check(lab, step, result, outcome)) return true;
    lab_rank_afresh(lab);
    return false;
}

static bool ensure_built(Lab *lab, Outcome *outcome) {
    if (outcome->folder || outcome->verdict != VERDICT_GOOD)
        return outcome->verdict == VERDICT_GOOD;
    outcome->folder = lab_new_folder(lab);
    Step step = {STEP_BUILD, .setting = outcome->simplest, .folder = outcome->folder};
    for (; step.index < lab->options->build->len; step.index++) {
        g_autoptr(JobResult) result = lab_do(lab, &step);
        if (!result || !check(lab, &step, result, outcome)) return false;
    }
    return true;
}

static void time_once(Lab *lab, Input input, Entrant *entrant) {
    Outcome *outcome = entrant->outcome;
    if (!ensure_built(lab, outcome)) return;
    Step step = {STEP_RUN, input, outcome->simplest, outcome->folder, .is_timed = true};
    g_autoptr(JobResult) result = lab_do(lab, &step);
    if (!result) return;
    if (check(lab, &step, result, outcome))
        g_array_append_val(entrant->seconds, step.took_s);
    else if (outcome == lab->base)
        lab_refuse_unsteady_base(lab, input);
}

// Each round starts with the next entrant, so that none always runs after the same one.
bool lab_time(Lab *lab, Input input, Entrant *entrants, size_t count, unsigned rounds) {
    for (unsigned round = 0; round < rounds; round++)
        for (size_t i = 0; i < count && !lab->error; i++)
            time_once(lab, input, &entrants[(round + i) % count]);
    return !lab->error;
}

double lab_simulate(Lab *lab, Input input, Outcome *outcome) {
    if (!ensure_built(lab, outcome)) return NAN;
    Step step = {STEP_SIMULATE, input, outcome->simplest, .folder = outcome->folder};
    g_autoptr(JobResult) result = lab_do(lab, &step);
    return result && result->status == JOB_SUCCEEDED
               ? g_array_index(result->events[0].values, double, 0)
               : NAN;
}

double lab_cost(Lab *lab, Outcome *outcome) {
    if (!isnan(outcome->cost) || !ensure_built(lab, outcome)) return outcome->cost;
    Step step = {STEP_SIMULATE, INPUT_MAIN, outcome->simplest, .folder = outcome->folder};
    g_autoptr(JobResult) result = lab_do(lab, &step);
    if (result && check(lab, &step, result, outcome)) lab_note_cost(lab, &step, result, outcome);
    return outcome->cost;
}
