#include "tune/ablation.h"

#include <math.h>

enum { MOST_PAIRED = 1000 };             // choices, so that pairs stay under a million
static const double SINGLES_SHARE = 0.7; // of a budget in time
static const double PAIRS_SHARE = 0.9;

static bool is_good(const Lab *lab, const Setting *setting) {
    const Outcome *outcome = lab_outcome(lab, setting);
    return outcome && outcome->verdict == VERDICT_GOOD;
}

static int compare_effects(const void *first, const void *second) {
    const Effect *a = first, *b = second;
    if (a->change == b->change) return a->is_base_binary - b->is_base_binary;
    return (fabs(a->change) < fabs(b->change)) - (fabs(a->change) > fabs(b->change));
}

static void add_effect(GArray *effects, const Lab *lab, const Setting *setting, double expected) {
    double together = lab_change(lab, lab_outcome(lab, setting));
    Effect effect = {
        .setting = setting,
        .change = expected > -1 ? (together - expected) / (1 + expected) : together - expected,
        .together = together,
        .is_base_binary = lab_outcome(lab, setting) == lab->base,
        .parts = g_array_new(false, false, sizeof(EffectPart)),
    };
    g_array_append_val(effects, effect);
}

static void try_singles(Ablation *ablation, Lab *lab) {
    const Setting *base = lab->base->simplest;
    g_autoptr(GArray) choices = flag_space_choices(base->space);
    g_autoptr(GPtrArray) singles = g_ptr_array_new();
    for (guint i = 0; i < choices->len; i++)
        g_ptr_array_add(singles, (void *)setting_with(base, &g_array_index(choices, Choice, i), 1));
    lab_try(lab, (const Setting *const *)singles->pdata, singles->len);
    ablation->choice_count = singles->len;
    for (guint i = 0; i < singles->len; i++) {
        ablation->tried_choice_count += lab_outcome(lab, singles->pdata[i]) != NULL;
        if (is_good(lab, singles->pdata[i]))
            add_effect(ablation->effects, lab, singles->pdata[i], 0);
    }
    g_array_sort(ablation->effects, compare_effects);
}

// The pairs of the effect at `rank` with all larger ones. Returns whether the budget allows more.
static bool try_pairs_of(Ablation *ablation, Lab *lab, guint rank, bool has_budget) {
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
    has_budget = has_budget && lab_try(lab, (const Setting *const *)pairs->pdata, pairs->len);
    for (guint i = 0; i < pairs->len; i++) {
        ablation->tried_pair_count += lab_outcome(lab, pairs->pdata[i]) != NULL;
        if (is_good(lab, pairs->pdata[i]))
            add_effect(ablation->interactions, lab, pairs->pdata[i], expected[i]);
    }
    return has_budget;
}

static void extend_best(Lab *lab, const GArray *effects) {
    for (guint i = 0; i < effects->len; i++) {
        const Effect *effect = &g_array_index(effects, Effect, i);
        if (effect->change >= -lab->threshold || effect->together >= 0) continue;
        const Setting *extended =
            setting_with(lab->best->simplest, effect->setting->choices, effect->setting->count);
        if (!lab_try(lab, &extended, 1)) return;
    }
}

// The best setting so far, with each helpful choice or pair that adds to it.
static const Outcome *find_winner(const Ablation *ablation, Lab *lab) {
    extend_best(lab, ablation->effects);
    extend_best(lab, ablation->interactions);
    Judge judge = lab_judge(lab);
    const Setting *setting = lab->best->simplest;
    search_reduce(&judge, &setting);
    return lab_outcome(lab, setting);
}

static void effect_clear(void *effect) {
    g_array_unref(((Effect *)effect)->parts);
}

static GArray *effects_new(void) {
    GArray *effects = g_array_new(false, false, sizeof(Effect));
    g_array_set_clear_func(effects, effect_clear);
    return effects;
}

Ablation *ablation_run(Lab *lab) {
    Ablation *ablation = g_new0(Ablation, 1);
    ablation->effects = effects_new();
    ablation->interactions = effects_new();
    ablation->opportunities = g_array_new(false, false, sizeof(Opportunity));
    ablation->symbols = g_string_chunk_new(4096);
    lab->phase = "flags alone";
    lab->deadline_s = SINGLES_SHARE * lab->options->budget_s;
    try_singles(ablation, lab);
    lab->phase = "pairs";
    lab->deadline_s = PAIRS_SHARE * lab->options->budget_s;
    bool has_budget = true;
    for (guint rank = 1; rank < MIN(ablation->effects->len, MOST_PAIRED); rank++)
        has_budget = try_pairs_of(ablation, lab, rank, has_budget);
    g_array_sort(ablation->interactions, compare_effects);
    lab->phase = "combining";
    lab->deadline_s = lab->options->budget_s;
    ablation->winner = find_winner(ablation, lab);
    if (lab->base->functions) ablation_attribute(ablation, lab);
    return ablation;
}

void ablation_free(Ablation *ablation) {
    g_array_unref(ablation->effects);
    g_array_unref(ablation->interactions);
    g_array_unref(ablation->opportunities);
    g_string_chunk_free(ablation->symbols);
    g_free(ablation);
}
