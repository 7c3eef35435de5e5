// `misscope tune ablate`: each choice alone on the base, pairs of them, and where the effects
// arise. A change is a share of the cost: -0.25 is a quarter less.
#pragma once

#include "tune/evaluator.h"

typedef struct {
    const char *symbol;
    double change; // as a share of the base's total, so that an effect's parts add up to it
} EffectPart;

typedef struct {
    const Setting *setting; // of one choice, or of two for an interaction
    // Both are against the base, except that an interaction's `change` is against the product of
    // its two choices' effects.
    double change, together;
    bool is_base_binary;
    GArray *parts; // EffectPart: the largest few, largest first
} Effect;

// A function that another setting makes cheaper than the winner does.
typedef struct {
    const char *symbol;
    const Setting *setting; // under which it costs least
    double in_winner, least;
    double share; // of the winner's total that the difference is
} Opportunity;

// It points into the evaluator.
typedef struct {
    GArray *effects, *interactions; // Effect, largest change first
    size_t choice_count, tried_choice_count, pair_count, tried_pair_count;
    const Candidate *winner;
    GArray *opportunities; // Opportunity, largest first
    GStringChunk *symbols;
} Ablation;

// See evaluator_finish() for failures.
Ablation *ablation_run(Evaluator *evaluator);
void ablation_free(Ablation *ablation);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Ablation, ablation_free)
