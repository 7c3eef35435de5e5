#include "tune/judges.h"

#include <math.h>

static bool measure_metric(void *data, const Setting *const *settings, size_t count,
                           double *costs) {
    const JudgeContext *context = data;
    Evaluator *evaluator = context->evaluator;
    if (!evaluator_try(evaluator, &context->rules, settings, count)) return false;
    for (size_t i = 0; i < count; i++)
        costs[i] =
            evaluator_cost(evaluator, trial_log_candidate(evaluator_log(evaluator), settings[i]));
    return !evaluator_has_failed(evaluator);
}

Judge judge_by_metric(JudgeContext *context) {
    return (Judge){measure_metric, context, evaluator_setup(context->evaluator)->jobs.parallel,
                   evaluator_log(context->evaluator)->threshold};
}

static bool measure_time(void *data, const Setting *const *settings, size_t count, double *costs) {
    const JudgeContext *context = data;
    if (!evaluator_try(context->evaluator, &context->rules, settings, count)) return false;
    for (size_t i = 0; i < count; i++) {
        const Candidate *candidate =
            trial_log_candidate(evaluator_log(context->evaluator), settings[i]);
        costs[i] = candidate->verdict == CANDIDATE_GOOD ? candidate->run_s : INFINITY;
    }
    return true;
}

// The threshold is half of that for a verdict, since what this finds is confirmed later.
Judge judge_by_clock(JudgeContext *context) {
    g_assert(context->rules.retimes && context->rules.skips_simulation);
    return (Judge){measure_time, context, evaluator_setup(context->evaluator)->jobs.parallel,
                   TIMED_THRESHOLD / 2};
}
