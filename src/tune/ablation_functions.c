#include "tune/ablation_functions.h"

#include <math.h>
#include <string.h>

enum { MOST_PARTS = 5 };
static const double LEAST_PART = 0.0005;      // of the base's total
static const double LEAST_OPPORTUNITY = 0.01; // of the winner's

// A table from a symbol in Ablation.symbols to its cost, as a double.
static GHashTable *costs_new(void) {
    return g_hash_table_new_full(NULL, NULL, NULL, g_free);
}

static double cost_of(GHashTable *costs, const char *symbol) {
    const double *cost = g_hash_table_lookup(costs, symbol);
    return cost ? *cost : 0;
}

static const char *original_of(Ablation *ablation, const char *name) {
    static const char *const suffixes[] = {" [clone ", ".cold",  ".constprop.", ".isra.",
                                           ".part.",   ".llvm.", ".lto_priv."};
    g_autofree char *original = g_strdup(name);
    for (size_t i = 0; i < G_N_ELEMENTS(suffixes); i++) {
        char *suffix = strstr(original, suffixes[i]);
        if (suffix) *suffix = '\0';
    }
    return g_string_chunk_insert_const(ablation->symbols, original);
}

static void add_costs(Ablation *ablation, GHashTable *costs, const Candidate *candidate,
                      double weight) {
    if (!candidate->functions) return;
    GHashTableIter each;
    g_hash_table_iter_init(&each, candidate->functions);
    for (void *name, *function; g_hash_table_iter_next(&each, &name, &function);) {
        const char *symbol = original_of(ablation, name);
        double sum =
            cost_of(costs, symbol) + weight * (double)((FunctionCounts *)function)->counts[0];
        g_hash_table_insert(costs, (void *)symbol, g_memdup2(&sum, sizeof sum));
    }
}

static int compare_sizes(double a, double b, const char *a_symbol, const char *b_symbol) {
    return fabs(a) == fabs(b) ? strcmp(a_symbol, b_symbol) : fabs(a) < fabs(b) ? 1 : -1;
}

static int compare_parts(const void *first, const void *second) {
    const EffectPart *a = first, *b = second;
    return compare_sizes(a->change, b->change, a->symbol, b->symbol);
}

// The parts of a pair are what is left after taking away what each choice does alone.
static void find_parts(Ablation *ablation, const TrialLog *log, Effect *effect) {
    const Setting *setting = effect->setting;
    bool is_pair = setting->count == 2;
    g_autoptr(GHashTable) changes = costs_new();
    add_costs(ablation, changes, trial_log_candidate(log, setting), 1);
    add_costs(ablation, changes, log->base, is_pair ? 1 : -1);
    for (size_t i = 0; is_pair && i < 2; i++)
        add_costs(ablation, changes,
                  trial_log_candidate(log, setting_without(setting, &setting->choices[i], 1)), -1);
    GHashTableIter each;
    g_hash_table_iter_init(&each, changes);
    for (void *symbol, *change; g_hash_table_iter_next(&each, &symbol, &change);) {
        EffectPart part = {symbol, *(double *)change / MAX(log->base->cost, 1)};
        if (fabs(part.change) >= LEAST_PART) g_array_append_val(effect->parts, part);
    }
    g_array_sort(effect->parts, compare_parts);
    g_array_set_size(effect->parts, MIN(effect->parts->len, MOST_PARTS));
}

static double cost_only_in(GHashTable *costs, GHashTable *other) {
    double sum = 0;
    GHashTableIter each;
    g_hash_table_iter_init(&each, costs);
    for (void *symbol, *cost; g_hash_table_iter_next(&each, &symbol, &cost);)
        if (!g_hash_table_contains(other, symbol)) sum += *(double *)cost;
    return sum;
}

// A function is no faster if its work merely moved: into its caller, where it has no cost at all,
// or into functions that the winner has inlined.
static void compare_with_winner(Ablation *ablation, GHashTable *winner,
                                const Candidate *candidate) {
    g_autoptr(GHashTable) costs = costs_new();
    add_costs(ablation, costs, candidate, 1);
    double moved = cost_only_in(costs, winner), total = MAX(ablation->winner->cost, 1);
    for (guint i = 0; i < ablation->opportunities->len; i++) {
        Opportunity *known = &g_array_index(ablation->opportunities, Opportunity, i);
        double cost = cost_of(costs, known->symbol) + moved;
        // Of two settings that are about as good, the one with fewer flags is named.
        bool is_simpler = known->setting && candidate->simplest->count < known->setting->count;
        bool is_longer = known->setting && candidate->simplest->count > known->setting->count;
        double margin = LEAST_PART * total * (is_simpler - is_longer);
        if (g_hash_table_contains(costs, known->symbol) && cost < known->least + margin)
            *known = (Opportunity){known->symbol, candidate->simplest, known->in_winner, cost,
                                   (known->in_winner - cost) / total};
    }
}

static int compare_opportunities(const void *first, const void *second) {
    const Opportunity *a = first, *b = second;
    return compare_sizes(a->share, b->share, a->symbol, b->symbol);
}

static void find_opportunities(Ablation *ablation, const TrialLog *log) {
    GArray *found = ablation->opportunities;
    g_autoptr(GHashTable) winner = costs_new();
    add_costs(ablation, winner, ablation->winner, 1);
    GHashTableIter each;
    g_hash_table_iter_init(&each, winner);
    for (void *symbol, *cost; g_hash_table_iter_next(&each, &symbol, &cost);) {
        Opportunity none = {symbol, NULL, *(double *)cost, *(double *)cost, 0};
        if (none.in_winner >= LEAST_OPPORTUNITY * ablation->winner->cost)
            g_array_append_val(found, none);
    }
    for (guint i = 0; i < log->distinct->len; i++)
        compare_with_winner(ablation, winner, log->distinct->pdata[i]);
    for (guint i = found->len; i-- > 0;)
        if (g_array_index(found, Opportunity, i).share < LEAST_OPPORTUNITY)
            g_array_remove_index(found, i);
    g_array_sort(found, compare_opportunities);
}

void ablation_attribute(Ablation *ablation, const TrialLog *log) {
    GArray *lists[] = {ablation->effects, ablation->interactions};
    for (size_t list = 0; list < G_N_ELEMENTS(lists); list++) {
        for (guint i = 0; i < lists[list]->len; i++) {
            Effect *effect = &g_array_index(lists[list], Effect, i);
            if (fabs(effect->change) >= LEAST_PART) find_parts(ablation, log, effect);
        }
    }
    find_opportunities(ablation, log);
}
