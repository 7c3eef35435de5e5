#include "tune/tuning.h"

#include "base/numbers.h"
#include "tune/explore.h"
#include "tune/judges.h"
#include "tune/reduce.h"
#include "tune/search.h"

#include <math.h>

// The budget is divided like this. The last three parts are set aside first, by what the base's
// trial took, and the search gets the rest.
//
//     | screening | exploring           | race | reduction | confirmation |
//     `----------- the search ----------'
enum {
    LEAST_RUNS = 6, // of each side in the confirmation
    MOST_RUNS = 40,
    CONFIRMED_SIDES = 3, // the base, the metric's choice and the race's winner
    HELD_OUT_SIDES = 2,
    LEAST_FINALISTS = 2,
    MOST_FINALISTS = 12,
    REDUCTION_TRIALS = 12,
    EXPLORED_REDUCTION_TRIALS = 40, // since exploring leaves long lists of flags
    TRIALS_PER_REDUCTION_TRIAL = 8, // of a budget in trials
};
// Shares of the whole budget.
static const double RACE_SHARE = 0.05, CONFIRMATION_SHARE = 0.08;
static const double MOST_REDUCTION_SHARE = 0.1, LEAST_SEARCH_SHARE = 0.5;
// Screening's shares of the search's time, and of its trials.
static const double SCREENING_TIME_SHARE = 0.3, SCREENING_TRIAL_SHARE = 0.5;

// A candidate whose trial took this many times the base's cannot owe that to noise.
static const double HOPELESS = 1.3;

typedef struct {
    Evaluator *evaluator;
    const TuneSetup *setup;
    const TrialLog *log;
    bool clock_decides;
    TrialRules screening, exploring;
    unsigned finalists;
    RunRange runs;
    double reduction_s, confirmation_s;
} TuningPlan;

static RunRange plan_runs(const TuningOptions *options, double affordable_runs) {
    if (options->runs != TUNING_RUNS_AUTO)
        return (RunRange){(unsigned)options->runs, (unsigned)options->runs};
    double most = CONFIRMATION_SHARE * affordable_runs / CONFIRMED_SIDES;
    return (RunRange){LEAST_RUNS, (unsigned)CLAMP(most, LEAST_RUNS, MOST_RUNS)};
}

// Where the metric decides, nothing is explored, and screening has all of the search's budget.
static void divide_search(TuningPlan *plan, double search_s) {
    unsigned trials = plan->setup->trials - plan->setup->trials / TRIALS_PER_REDUCTION_TRIAL;
    plan->screening = (TrialRules){search_s, trials, .retimes = plan->clock_decides};
    if (!plan->clock_decides) return;
    plan->exploring = (TrialRules){search_s, trials, .retimes = true, .skips_simulation = true};
    plan->screening.deadline_s *= SCREENING_TIME_SHARE;
    plan->screening.trial_limit -= (unsigned)(trials * (1 - SCREENING_TRIAL_SHARE));
}

static TuningPlan make_plan(Evaluator *evaluator, const TuningOptions *options) {
    SearchStatus status = evaluator_status(evaluator);
    const TuneSetup *setup = status.setup;
    double budget_s = setup->budget_s, run_s = status.log->base->run_s;
    double affordable_runs = (isinf(budget_s) ? setup->trials * status.trial_s : budget_s) / run_s;
    TuningPlan plan = {
        .evaluator = evaluator,
        .setup = setup,
        .log = status.log,
        .clock_decides = options->runs != 0 && setup->cost_kind != COST_CODE_SIZE,
        .runs = plan_runs(options, affordable_runs),
        .finalists = (unsigned)CLAMP(RACE_SHARE * affordable_runs / RACE_RUNS_PER_FINALIST,
                                     LEAST_FINALISTS, MOST_FINALISTS),
    };
    unsigned reduction_trials = plan.clock_decides ? EXPLORED_REDUCTION_TRIALS : REDUCTION_TRIALS;
    plan.reduction_s = MIN(reduction_trials * status.trial_s, MOST_REDUCTION_SHARE * budget_s);
    unsigned sides = CONFIRMED_SIDES + (setup->run[INPUT_HELD_OUT] ? HELD_OUT_SIDES : 0);
    plan.confirmation_s = plan.runs.most * run_s * sides;
    double race_s = plan.clock_decides ? plan.finalists * RACE_RUNS_PER_FINALIST * run_s : 0;
    divide_search(&plan, MAX(budget_s - race_s - plan.reduction_s - plan.confirmation_s,
                             LEAST_SEARCH_SHARE * budget_s));
    return plan;
}

// Reduction gets its share even if the earlier phases have overrun.
static TrialRules reduction_rules(const TuningPlan *plan) {
    double own_end_s = evaluator_status(plan->evaluator).spent_s + plan->reduction_s;
    return (TrialRules){MAX(plan->setup->budget_s - plan->confirmation_s, own_end_s),
                        plan->setup->trials, .retimes = plan->clock_decides};
}

// Returns the best by the metric.
static Candidate *screen(const TuningPlan *plan, uint32_t seed) {
    evaluator_announce_phase(plan->evaluator, "searching");
    JudgeContext context = {plan->evaluator, plan->screening};
    Judge judge = judge_by_metric(&context);
    return trial_log_candidate(plan->log,
                               search_run(plan->log->base->simplest->space, &judge, seed));
}

static void explore(const TuningPlan *plan, uint32_t seed) {
    evaluator_announce_phase(plan->evaluator, "exploring on the clock");
    JudgeContext context = {plan->evaluator, plan->exploring};
    Judge judge = judge_by_clock(&context);
    evaluator_recall(plan->evaluator, &plan->exploring);
    explore_run(plan->log->tried, &judge, seed);
}

static int compare_costs(const void *first, const void *second) {
    const Candidate *a = *(Candidate *const *)first, *b = *(Candidate *const *)second;
    if (a->cost != b->cost) return COMPARE(a->cost, b->cost);
    return COMPARE(a->simplest->count, b->simplest->count);
}

static int compare_times(const void *first, const void *second) {
    const Candidate *a = *(Candidate *const *)first, *b = *(Candidate *const *)second;
    return COMPARE(explore_score(a->simplest, a->run_s), explore_score(b->simplest, b->run_s));
}

static bool is_right_on_held_out(const TuningPlan *plan, Candidate *candidate) {
    if (plan->setup->run[INPUT_HELD_OUT])
        evaluator_time(plan->evaluator, INPUT_HELD_OUT, candidate);
    return candidate->verdict == CANDIDATE_GOOD;
}

// Binaries of exactly the same cost almost surely run the same code, so only one is admitted.
static void admit(const TuningPlan *plan, GPtrArray *finalists, Candidate *candidate) {
    if (finalists->len >= plan->finalists || candidate->cost == plan->log->base->cost ||
        candidate->verdict != CANDIDATE_GOOD)
        return;
    for (guint i = 0; i < finalists->len; i++)
        if (((Candidate *)finalists->pdata[i])->cost == candidate->cost) return;
    if (is_right_on_held_out(plan, candidate)) g_ptr_array_add(finalists, candidate);
}

// Takes two of those that were fastest in their trials for each one of the best by the metric.
static GPtrArray *choose_finalists(const TuningPlan *plan) {
    const TrialLog *log = plan->log;
    g_autoptr(GPtrArray) by_cost = g_ptr_array_new();
    g_autoptr(GPtrArray) by_clock = g_ptr_array_new();
    for (guint i = 0; i < log->distinct->len; i++) {
        Candidate *candidate = log->distinct->pdata[i];
        if (trial_log_beats_base(log, candidate)) g_ptr_array_add(by_cost, candidate);
        if (plan->clock_decides && candidate->run_s <= HOPELESS * log->base->run_s)
            g_ptr_array_add(by_clock, candidate);
    }
    g_ptr_array_sort(by_cost, compare_costs);
    g_ptr_array_sort(by_clock, compare_times);
    GPtrArray *finalists = g_ptr_array_new();
    for (guint i = 0; i < 2 * log->distinct->len; i++) {
        if (i < by_clock->len) admit(plan, finalists, by_clock->pdata[i]);
        if (i % 2 == 0 && i / 2 < by_cost->len) admit(plan, finalists, by_cost->pdata[i / 2]);
    }
    return finalists;
}

// The Candidates to confirm.
typedef struct {
    GPtrArray *all;     // simplest first
    GPtrArray *reduced; // those whose every flag was shown to matter
    TrialRules rules;   // for reducing them
} Contenders;

static void contend(const TuningPlan *plan, Contenders *contenders, Candidate *candidate) {
    if (candidate != plan->log->base && !g_ptr_array_find(contenders->all, candidate, NULL) &&
        is_right_on_held_out(plan, candidate))
        g_ptr_array_add(contenders->all, candidate);
}

static void contend_reduced(const TuningPlan *plan, Contenders *contenders,
                            const Candidate *candidate, bool by_clock) {
    JudgeContext context = {plan->evaluator, contenders->rules};
    context.rules.skips_simulation = by_clock;
    Judge judge = by_clock ? judge_by_clock(&context) : judge_by_metric(&context);
    const Setting *setting = candidate->simplest;
    if (search_reduce(&judge, &setting))
        g_ptr_array_add(contenders->reduced, trial_log_candidate(plan->log, setting));
    contend(plan, contenders, trial_log_candidate(plan->log, setting));
}

// For a judge by which a setting costs 0 if it builds the wanted binary, and else 1.
typedef struct {
    JudgeContext context;
    const Candidate *wanted;
} SameBinary;

static bool measure_sameness(void *data, const Setting *const *settings, size_t count,
                             double *costs) {
    const SameBinary *same = data;
    Evaluator *evaluator = same->context.evaluator;
    if (!evaluator_try(evaluator, &same->context.rules, settings, count)) return false;
    for (size_t i = 0; i < count; i++)
        costs[i] = trial_log_candidate(evaluator_log(evaluator), settings[i]) != same->wanted;
    return true;
}

// For a winner that could not be reduced without losing time: drops the flags that do not change
// its binary at all. The log then has a shorter setting for it.
static bool drop_idle_flags(const TuningPlan *plan, TrialRules rules, const Candidate *candidate) {
    rules.skips_simulation = true;
    SameBinary same = {{plan->evaluator, rules}, candidate};
    const Setting *setting = candidate->simplest;
    return search_reduce(&(Judge){measure_sameness, &same, .width = 1}, &setting);
}

static void try_held_out(const TuningPlan *plan, Candidate *winner, Tuning *tuning) {
    Evaluator *evaluator = plan->evaluator;
    Speedup *held_out = &tuning->speedups[INPUT_HELD_OUT], *main = &tuning->speedups[INPUT_MAIN];
    g_autoptr(GPtrArray) alone = g_ptr_array_new();
    g_ptr_array_add(alone, winner);
    tuning->wins = race_confirm(evaluator, INPUT_HELD_OUT, alone, plan->runs, held_out) != NULL;
    if (!tuning->wins) return;
    if (plan->setup->cost_kind == COST_EVENT)
        held_out->screened = evaluator_held_out_cost(evaluator, plan->log->base) /
                             evaluator_held_out_cost(evaluator, winner);
    // The flags overfit if less than half of the gain carries over. Half of a ratio is its root.
    tuning->overfits = plan->clock_decides ? held_out->timed.value < sqrt(main->timed.value) &&
                                                 held_out->timed.high < main->timed.value
                                           : held_out->screened < sqrt(main->screened);
}

// What exploring found is simulated only once it is chosen. If that rejects it, the rest go again.
static Candidate *confirm(const TuningPlan *plan, GPtrArray *contenders, Speedup *speedup) {
    while (contenders->len) {
        Candidate *chosen =
            race_confirm(plan->evaluator, INPUT_MAIN, contenders, plan->runs, speedup);
        if (!chosen || isfinite(evaluator_cost(plan->evaluator, chosen))) return chosen;
        g_ptr_array_remove(contenders, chosen);
    }
    return NULL;
}

// Reduces and confirms the race's winner. If only the clock has found that one, it must also beat
// `leader`, the metric's choice, which owes nothing to noise.
static Candidate *settle(const TuningPlan *plan, Candidate *leader, Candidate *fastest,
                         Tuning *tuning) {
    const TrialLog *log = plan->log;
    evaluator_announce_phase(plan->evaluator, "reducing");
    g_autoptr(GPtrArray) all = g_ptr_array_new();
    g_autoptr(GPtrArray) reduced = g_ptr_array_new();
    Contenders contenders = {all, reduced, reduction_rules(plan)};
    bool is_explored = isnan(fastest->cost);
    if (is_explored && trial_log_beats_base(log, leader))
        contend_reduced(plan, &contenders, leader, false);
    contend_reduced(plan, &contenders, fastest, is_explored);
    contend(plan, &contenders, fastest);
    if (!all->len) return NULL;

    evaluator_announce_phase(plan->evaluator, "confirming");
    Speedup *speedup = &tuning->speedups[INPUT_MAIN];
    if (!plan->clock_decides) g_ptr_array_set_size(all, 1);
    Candidate *chosen = confirm(plan, all, speedup);
    if (!chosen) return NULL;
    speedup->screened = log->base->cost / chosen->cost;
    tuning->wins = plan->clock_decides ? race_is_clear_gain(speedup->timed, log->threshold)
                                       : trial_log_beats_base(log, chosen);
    tuning->is_reduced = g_ptr_array_find(reduced, chosen, NULL) ||
                         (tuning->wins && drop_idle_flags(plan, contenders.rules, chosen));
    if (tuning->wins && plan->setup->run[INPUT_HELD_OUT]) try_held_out(plan, chosen, tuning);
    return chosen->verdict == CANDIDATE_GOOD ? chosen : NULL;
}

Tuning tuning_run(Evaluator *evaluator, const TuningOptions *options) {
    TuningPlan plan = make_plan(evaluator, options);
    Tuning tuning = {.clock_decides = plan.clock_decides,
                     .speedups = {{.screened = NAN}, {.screened = NAN}}};
    Candidate *leader = screen(&plan, options->seed);
    if (plan.clock_decides) explore(&plan, options->seed);
    evaluator_announce_phase(evaluator, "timing finalists");
    g_autoptr(GPtrArray) finalists = choose_finalists(&plan);
    if (!finalists->len) return tuning;
    Candidate *fastest =
        plan.clock_decides ? race_finalists(evaluator, finalists) : finalists->pdata[0];
    if (fastest->verdict == CANDIDATE_GOOD)
        tuning.candidate = settle(&plan, leader, fastest, &tuning);
    return tuning;
}
