#include "tune/ablation.h"

#include "base/numbers.h"
#include "tune/ablation_functions.h"
#include "tune/judges.h"
#include "tune/reduce.h"

#include <math.h>

enum { MOST_PAIRED = 1000 }; // choices, so that pairs stay under a million
// The shares of a budget in time by which the single choices, and then the pairs, must be done.
static const double SINGLES_SHARE = 0.7, PAIRS_SHARE = 0.9;

static JudgeContext begin_phase(Evaluator *evaluator, const char *name, double budget_share) {
    const TuneSetup *setup = evaluator_setup(evaluator);
    evaluator_announce_phase(evaluator, name);
    return (JudgeContext){
        evaluator, {.deadline_s = budget_share * setup->budget_s, .trial_limit = setup->trials}};
}

static bool try_all(const JudgeContext *phase, const GPtrArray *settings) {
    return evaluator_try(phase->evaluator, &phase->rules, (const Setting *const *)settings->pdata,
                         settings->len);
}

static bool is_good(const TrialLog *log, const Setting *setting) {
    const Candidate *candidate = trial_log_candidate(log, setting);
    return candidate && candidate->verdict == CANDIDATE_GOOD;
}

static int compare_effects(const void *first, const void *second) {
    const Effect *a = first, *b = second;
    if (a->change == b->change) return a->is_base_binary - b->is_base_binary;
    return COMPARE(fabs(b->change), fabs(a->change));
}

// `expected` is the change that a pair would make if its choices did not interact; else 0.
static void add_effect(GArray *effects, const TrialLog *log, const Setting *setting,
                       double expected) {
    double together = trial_log_change(log, trial_log_candidate(log, setting));
    Effect effect = {
        .setting = setting,
        .change = expected > -1 ? (together - expected) / (1 + expected) : together - expected,
        .together = together,
        .is_base_binary = trial_log_candidate(log, setting) == log->base,
        .parts = g_array_new(false, false, sizeof(EffectPart)),
    };
    g_array_append_val(effects, effect);
}

static void try_singles(Ablation *ablation, const JudgeContext *phase) {
    const TrialLog *log = evaluator_log(phase->evaluator);
    const Setting *base = log->base->simplest;
    g_autoptr(GArray) choices = flag_space_choices(base->space);
    g_autoptr(GPtrArray) singles = g_ptr_array_new();
    for (guint i = 0; i < choices->len; i++)
        g_ptr_array_add(singles, (void *)setting_with(base, &g_array_index(choices, Choice, i), 1));
    try_all(phase, singles);
    ablation->choice_count = singles->len;
    for (guint i = 0; i < singles->len; i++) {
        ablation->tried_choice_count += trial_log_candidate(log, singles->pdata[i]) != NULL;
        if (is_good(log, singles->pdata[i]))
            add_effect(ablation->effects, log, singles->pdata[i], 0);
    }
    g_array_sort(ablation->effects, compare_effects);
}

// The pairs of the effect at `rank` with all larger ones. Returns whether the budget allows more.
static bool try_pairs_of(Ablation *ablation, const JudgeContext *phase, guint rank,
                         bool has_budget) {
    const TrialLog *log = evaluator_log(phase->evaluator);
    const Effect *effects = (Effect *)ablation->effects->data, *own = &effects[rank];
    g_autoptr(GPtrArray) pairs = g_ptr_array_new();
    g_autofree double *expected = g_new0(double, rank);
    for (guint i = 0; i < rank; i++) {
        if (effects[i].setting->choices[0].knob == own->setting->choices[0].knob) continue;
        ablation->pair_count++;
        if (!has_budget) continue;
        expected[pairs->len] = own->change + effects[i].change + own->change * effects[i].change;
        g_ptr_array_add(pairs, (void *)setting_with(own->setting, effects[i].setting->choices, 1));
    }
    has_budget = has_budget && try_all(phase, pairs);
    for (guint i = 0; i < pairs->len; i++) {
        ablation->tried_pair_count += trial_log_candidate(log, pairs->pdata[i]) != NULL;
        if (is_good(log, pairs->pdata[i]))
            add_effect(ablation->interactions, log, pairs->pdata[i], expected[i]);
    }
    return has_budget;
}

static void extend_best(const JudgeContext *phase, const GArray *effects) {
    const TrialLog *log = evaluator_log(phase->evaluator);
    for (guint i = 0; i < effects->len; i++) {
        const Effect *effect = &g_array_index(effects, Effect, i);
        if (effect->change >= -log->threshold || effect->together >= 0) continue;
        const Setting *extended =
            setting_with(log->best->simplest, effect->setting->choices, effect->setting->count);
        if (!evaluator_try(phase->evaluator, &phase->rules, &extended, 1)) return;
    }
}

// The best setting so far, with each helpful choice or pair that adds to it.
static const Candidate *find_winner(const Ablation *ablation, JudgeContext *phase) {
    const TrialLog *log = evaluator_log(phase->evaluator);
    extend_best(phase, ablation->effects);
    extend_best(phase, ablation->interactions);
    Judge judge = judge_by_metric(phase);
    const Setting *setting = log->best->simplest;
    search_reduce(&judge, &setting);
    return trial_log_candidate(log, setting);
}

static void effect_clear(void *effect) {
    g_array_unref(((Effect *)effect)->parts);
}

static GArray *effects_new(void) {
    GArray *effects = g_array_new(false, false, sizeof(Effect));
    g_array_set_clear_func(effects, effect_clear);
    return effects;
}

Ablation *ablation_run(Evaluator *evaluator) {
    Ablation *ablation = g_new0(Ablation, 1);
    ablation->effects = effects_new();
    ablation->interactions = effects_new();
    ablation->opportunities = g_array_new(false, false, sizeof(Opportunity));
    ablation->symbols = g_string_chunk_new(4096);
    JudgeContext singles = begin_phase(evaluator, "flags alone", SINGLES_SHARE);
    try_singles(ablation, &singles);
    JudgeContext pairs = begin_phase(evaluator, "pairs", PAIRS_SHARE);
    bool has_budget = true;
    for (guint rank = 1; rank < MIN(ablation->effects->len, MOST_PAIRED); rank++)
        has_budget = try_pairs_of(ablation, &pairs, rank, has_budget);
    g_array_sort(ablation->interactions, compare_effects);
    JudgeContext combining = begin_phase(evaluator, "combining", 1);
    ablation->winner = find_winner(ablation, &combining);
    const TrialLog *log = evaluator_log(evaluator);
    if (log->base->functions) ablation_attribute(ablation, log);
    return ablation;
}

void ablation_free(Ablation *ablation) {
    g_array_unref(ablation->effects);
    g_array_unref(ablation->interactions);
    g_array_unref(ablation->opportunities);
    g_string_chunk_free(ablation->symbols);
    g_free(ablation);
}
