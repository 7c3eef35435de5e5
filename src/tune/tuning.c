#include "tune/tuning.h"

#include "base/numbers.h"
#include "tune/explore.h"

#include <math.h>

enum {
    LEAST_RUNS = 6,
    MOST_RUNS = 40,
    LEAST_FINALISTS = 2,
    MOST_FINALISTS = 12,
    CONFIRMED_SIDES = 3, // to set time aside for, as are the next two
    REDUCTION_TRIALS = 12,
    EXPLORED_REDUCTION_TRIALS = 40, // since exploring leaves long lists
    TRIALS_PER_REDUCTION_TRIAL = 8,
};
// Of the budget.
static const double RACE_SHARE = 0.05, CONFIRMATION_SHARE = 0.08;
static const double REDUCTION_SHARE = 0.1; // at most
static const double SEARCH_SHARE = 0.5;    // at least
// Of the search's time, or of its trials. The rest is for exploring.
static const double SCREENING_TIME_SHARE = 0.3, SCREENING_TRIAL_SHARE = 0.5;
static const double HOPELESS = 1.3; // times the base's cost

typedef struct {
    Lab *lab;
    bool clock_decides;
    Runs runs;
    unsigned finalists, exploring_trials, reduction_trials;
    double search_s, confirmation_s, reduction_s;
} Plan;

static Runs plan_runs(const TuningOptions *options, double affordable) {
    if (options->runs != TUNING_RUNS_AUTO)
        return (Runs){(unsigned)options->runs, (unsigned)options->runs};
    double most = CONFIRMATION_SHARE * affordable / CONFIRMED_SIDES;
    return (Runs){LEAST_RUNS, (unsigned)CLAMP(most, LEAST_RUNS, MOST_RUNS)};
}

// Leaves the lab with the budget for screening.
static Plan make_plan(Lab *lab, const TuningOptions *options) {
    double budget_s = lab->options->budget_s, run_s = lab->base->run_s;
    double affordable = (isinf(budget_s) ? lab->trials_left * lab->trial_s : budget_s) / run_s;
    Plan plan = {
        .lab = lab,
        .clock_decides = options->runs != 0 && lab->options->cost_kind != COST_CODE_SIZE,
        .runs = plan_runs(options, affordable),
        .finalists = (unsigned)CLAMP(RACE_SHARE * affordable / RACE_RUNS_PER_FINALIST,
                                     LEAST_FINALISTS, MOST_FINALISTS),
        .reduction_trials = lab->trials_left / TRIALS_PER_REDUCTION_TRIAL,
    };
    unsigned needed = plan.clock_decides ? EXPLORED_REDUCTION_TRIALS : REDUCTION_TRIALS;
    plan.reduction_s = MIN(needed * lab->trial_s, REDUCTION_SHARE * budget_s);
    plan.confirmation_s =
        plan.runs.most * run_s * (CONFIRMED_SIDES + (lab->options->run[INPUT_HELD_OUT] ? 2 : 0));
    double race_s = plan.clock_decides ? plan.finalists * RACE_RUNS_PER_FINALIST * run_s : 0;
    lab->deadline_s = plan.search_s =
        MAX(budget_s - race_s - plan.reduction_s - plan.confirmation_s, SEARCH_SHARE * budget_s);
    lab->trials_left -= plan.reduction_trials;
    lab->retimes = plan.clock_decides;
    if (!plan.clock_decides) return plan;
    lab->deadline_s *= SCREENING_TIME_SHARE;
    plan.exploring_trials = (unsigned)(lab->trials_left * (1 - SCREENING_TRIAL_SHARE));
    lab->trials_left -= plan.exploring_trials;
    return plan;
}

static void explore(const Plan *plan, uint32_t seed) {
    Lab *lab = plan->lab;
    Judge judge = lab_clock_judge(lab);
    lab->phase = "exploring on the clock";
    lab->deadline_s = plan->search_s;
    lab->trials_left += plan->exploring_trials;
    lab->skips_simulation = true;
    lab_recall(lab);
    explore_run(lab->tried, &judge, seed);
}

static int compare_costs(const void *first, const void *second) {
    const Outcome *a = *(Outcome *const *)first, *b = *(Outcome *const *)second;
    if (a->cost != b->cost) return COMPARE(a->cost, b->cost);
    return (int)a->simplest->count - (int)b->simplest->count;
}

static int compare_times(const void *first, const void *second) {
    const Outcome *a = *(Outcome *const *)first, *b = *(Outcome *const *)second;
    return COMPARE(explore_score(a->simplest, a->run_s), explore_score(b->simplest, b->run_s));
}

static bool is_right_on_held_out(Lab *lab, Outcome *outcome) {
    g_autoptr(GArray) seconds = g_array_new(false, false, sizeof(double));
    if (lab->options->run[INPUT_HELD_OUT])
        lab_time(lab, INPUT_HELD_OUT, &(Entrant){outcome, seconds}, 1, 1);
    return outcome->verdict == VERDICT_GOOD;
}

// Binaries of exactly the same cost almost surely run the same code.
static void admit(const Plan *plan, GPtrArray *finalists, Outcome *outcome) {
    double base_cost = plan->lab->base->cost;
    if (finalists->len >= plan->finalists || outcome->cost == base_cost ||
        outcome->verdict != VERDICT_GOOD)
        return;
    for (guint i = 0; i < finalists->len; i++)
        if (((Outcome *)finalists->pdata[i])->cost == outcome->cost) return;
    if (is_right_on_held_out(plan->lab, outcome)) g_ptr_array_add(finalists, outcome);
}

// Two of the fastest in their trials for each of the best by the metric.
static GPtrArray *choose_finalists(const Plan *plan) {
    Lab *lab = plan->lab;
    g_autoptr(GPtrArray) by_cost = g_ptr_array_new();
    g_autoptr(GPtrArray) by_clock = g_ptr_array_new();
    for (guint i = 0; i < lab->distinct->len; i++) {
        Outcome *outcome = lab->distinct->pdata[i];
        if (lab_beats_base(lab, outcome)) g_ptr_array_add(by_cost, outcome);
        if (plan->clock_decides && outcome->run_s <= HOPELESS * lab->base->run_s)
            g_ptr_array_add(by_clock, outcome);
    }
    g_ptr_array_sort(by_cost, compare_costs);
    g_ptr_array_sort(by_clock, compare_times);
    GPtrArray *finalists = g_ptr_array_new();
    for (guint i = 0; i < 2 * lab->distinct->len; i++) {
        if (i < by_clock->len) admit(plan, finalists, by_clock->pdata[i]);
        if (i % 2 == 0 && i / 2 < by_cost->len) admit(plan, finalists, by_cost->pdata[i / 2]);
    }
    return finalists;
}

// The Outcomes to confirm, from the simplest; and those whose every flag was shown to matter.
typedef struct {
    GPtrArray *all, *reduced;
} Contenders;

static void contend(Lab *lab, Contenders *contenders, Outcome *outcome) {
    if (outcome != lab->base && !g_ptr_array_find(contenders->all, outcome, NULL) &&
        is_right_on_held_out(lab, outcome))
        g_ptr_array_add(contenders->all, outcome);
}

static void contend_reduced(Lab *lab, Contenders *contenders, const Outcome *outcome,
                            bool by_clock) {
    Judge judge = by_clock ? lab_clock_judge(lab) : lab_judge(lab);
    lab->skips_simulation = by_clock;
    const Setting *setting = outcome->simplest;
    if (search_reduce(&judge, &setting))
        g_ptr_array_add(contenders->reduced, lab_outcome(lab, setting));
    contend(lab, contenders, lab_outcome(lab, setting));
}

typedef struct {
    Lab *lab;
    const Outcome *outcome;
} Wanted;

static bool measure_sameness(void *data, const Setting *const *settings, size_t count,
                             double *costs) {
    const Wanted *wanted = data;
    if (!lab_try(wanted->lab, settings, count)) return false;
    for (size_t i = 0; i < count; i++)
        costs[i] = lab_outcome(wanted->lab, settings[i]) != wanted->outcome;
    return true;
}

// Where no judge can say which flags matter, only those that change nothing are dropped.
static bool drop_idle_flags(Lab *lab, const Outcome *outcome) {
    Judge judge = {measure_sameness, &(Wanted){lab, outcome}, .width = 1};
    const Setting *setting = outcome->simplest;
    lab->skips_simulation = true;
    return search_reduce(&judge, &setting);
}

static void try_held_out(const Plan *plan, Outcome *winner, Tuning *tuning) {
    Lab *lab = plan->lab;
    Speedup *held_out = &tuning->speedups[INPUT_HELD_OUT], *main = &tuning->speedups[INPUT_MAIN];
    g_autoptr(GPtrArray) alone = g_ptr_array_new();
    g_ptr_array_add(alone, winner);
    tuning->wins = contest_confirm(lab, INPUT_HELD_OUT, alone, plan->runs, held_out) != NULL;
    if (!tuning->wins) return;
    if (lab->options->cost_kind == COST_EVENT)
        held_out->screened = lab_simulate(lab, INPUT_HELD_OUT, lab->base) /
                             lab_simulate(lab, INPUT_HELD_OUT, winner);
    // Less than half of the gain carries over.
    tuning->overfits = plan->clock_decides ? held_out->timed.value < sqrt(main->timed.value) &&
                                                 held_out->timed.high < main->timed.value
                                           : held_out->screened < sqrt(main->screened);
}

// What exploring found is simulated only once it is chosen. If that rejects it, the rest go again.
static Outcome *confirm(const Plan *plan, GPtrArray *contenders, Speedup *speedup) {
    while (contenders->len) {
        Outcome *chosen = contest_confirm(plan->lab, INPUT_MAIN, contenders, plan->runs, speedup);
        if (!chosen || isfinite(lab_cost(plan->lab, chosen))) return chosen;
        g_ptr_array_remove(contenders, chosen);
    }
    return NULL;
}

// What only the clock found must beat the metric's choice, which no noise has touched.
static Outcome *settle(const Plan *plan, Outcome *leader, Outcome *fastest, Tuning *tuning) {
    Lab *lab = plan->lab;
    lab->phase = "reducing";
    lab->deadline_s =
        MAX(lab->options->budget_s - plan->confirmation_s, lab_spent_s(lab) + plan->reduction_s);
    lab->trials_left += plan->reduction_trials;
    g_autoptr(GPtrArray) all = g_ptr_array_new();
    g_autoptr(GPtrArray) reduced = g_ptr_array_new();
    Contenders contenders = {all, reduced};
    bool is_explored = isnan(fastest->cost);
    if (is_explored && lab_beats_base(lab, leader))
        contend_reduced(lab, &contenders, leader, false);
    contend_reduced(lab, &contenders, fastest, is_explored);
    contend(lab, &contenders, fastest);
    if (!all->len) return NULL;

    lab->phase = "confirming";
    Speedup *speedup = &tuning->speedups[INPUT_MAIN];
    if (!plan->clock_decides) g_ptr_array_set_size(all, 1);
    Outcome *chosen = confirm(plan, all, speedup);
    if (!chosen) return NULL;
    speedup->screened = lab->base->cost / chosen->cost;
    tuning->wins = plan->clock_decides ? contest_is_clear_gain(lab, speedup->timed)
                                       : lab_beats_base(lab, chosen);
    tuning->is_reduced =
        g_ptr_array_find(reduced, chosen, NULL) || (tuning->wins && drop_idle_flags(lab, chosen));
    if (tuning->wins && lab->options->run[INPUT_HELD_OUT]) try_held_out(plan, chosen, tuning);
    return chosen->verdict == VERDICT_GOOD ? chosen : NULL;
}

Tuning tuning_run(Lab *lab, const TuningOptions *options) {
    Plan plan = make_plan(lab, options);
    Tuning tuning = {.clock_decides = plan.clock_decides,
                     .speedups = {{.screened = NAN}, {.screened = NAN}}};
    Judge judge = lab_judge(lab);
    lab->phase = "searching";
    const Setting *leader = search_run(lab->base->simplest->space, &judge, options->seed);
    if (plan.clock_decides) explore(&plan, options->seed);
    lab->phase = "timing finalists";
    g_autoptr(GPtrArray) finalists = choose_finalists(&plan);
    if (!finalists->len) return tuning;
    Outcome *fastest = plan.clock_decides ? contest_race(lab, finalists) : finalists->pdata[0];
    if (fastest->verdict == VERDICT_GOOD)
        tuning.candidate = settle(&plan, lab_outcome(lab, leader), fastest, &tuning);
    return tuning;
}
