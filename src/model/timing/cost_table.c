#include "model/timing/cost_table.h"

#include <glib.h>

enum { MAX_COST = 1000000000 }; // so that it fits in 32 bits with its flags

// Each window that sees a block or site leaves this much of the weight of those before. A mean thus
// rests on about the last seven windows.
#define KEPT_WEIGHT 0.85F

uint32_t full_cost(const CpuModel *model, DelayKind kind) {
    const CpuCosts *cost = &model->costs;
    uint32_t from_llc = cost->l1_miss + (model->l2.entries ? cost->l2_miss : 0);
    const uint32_t costs[DELAY_KINDS] = {
        [DELAY_FROM_L2] = cost->l1_miss,
        [DELAY_FROM_LLC] = from_llc,
        [DELAY_FROM_MEMORY] = from_llc + cost->llc_miss,
        [DELAY_FROM_L2_TLB] = cost->l1_tlb_miss,
        [DELAY_WALK] = cost->l1_tlb_miss + cost->page_walk,
        [DELAY_BRANCH] = cost->branch_miss,
    };
    return costs[kind];
}

// A model with no pipeline never learns, and its guess is the full cost.
static CostSite guessed_site(const CpuModel *model) {
    // The percentages of the full cost that are typical after overlap. A misprediction also waits
    // for the branch's operands.
    static const uint32_t typical[DELAY_KINDS] = {
        [DELAY_FROM_L2] = 40,     [DELAY_FROM_LLC] = 40, [DELAY_FROM_MEMORY] = 25,
        [DELAY_FROM_L2_TLB] = 40, [DELAY_WALK] = 40,     [DELAY_BRANCH] = 120,
    };
    CostSite guess = {0};
    for (DelayKind kind = 0; kind < DELAY_KINDS; kind++) {
        uint32_t full = full_cost(model, kind);
        guess.costs[kind] = (model->core.window ? full * typical[kind] / 100 : full)
                            << COST_FLAG_BITS;
    }
    return guess;
}

static DelayKind cache_kind(unsigned outcome) {
    if (outcome & (MISSED_LLC | BEYOND_SHARE)) return DELAY_FROM_MEMORY;
    if (outcome & MISSED_L2) return DELAY_FROM_LLC;
    return outcome & MISSED_L1 ? DELAY_FROM_L2 : DELAY_NONE;
}

static DelayKind tlb_kind(unsigned outcome) {
    if (outcome & MISSED_L2_TLB) return DELAY_WALK;
    return outcome & MISSED_L1_TLB ? DELAY_FROM_L2_TLB : DELAY_NONE;
}

void cost_table_init(CostTable *table, const CpuModel *model, const CoreFlow *flows,
                     Carver *carver) {
    table->flows = flows;
    table->instruction = model->costs.instruction;
    table->sites = carve(carver, SITE_COUNT + 1, sizeof *table->sites);
    table->site_means = carve(carver, SITE_COUNT, sizeof *table->site_means);
    table->extra_work = carve(carver, BLOCK_TABLE_MAX_BLOCKS, sizeof *table->extra_work);
    table->work_means = carve(carver, BLOCK_TABLE_MAX_BLOCKS, sizeof *table->work_means);
    if (carver_only_measures(carver)) return;

    table->sites[GUESS_SITE] = guessed_site(model);
    // An empty entry has the key of the fetches' site, and would give them no cost at all.
    table->sites[site_index(FETCH_SITE_KEY)] = table->sites[GUESS_SITE];
    for (unsigned outcome = 0; outcome < OUTCOME_COUNT; outcome++) {
        table->cache_kinds[outcome] = cache_kind(outcome);
        table->tlb_kinds[outcome] = tlb_kind(outcome);
    }
}

// Returns the new mean.
static float add_to_mean(FadingMean *mean, float value, uint32_t window) {
    g_assert(window);
    float kept = mean->window == window ? 1 : KEPT_WEIGHT;
    *mean = (FadingMean){mean->sum * kept + value, mean->count * kept + 1, window};
    return mean->sum / mean->count;
}

static uint32_t in_hundredths(float cycles) {
    return (uint32_t)MIN(100 * cycles + 0.5F, (float)MAX_COST);
}

void cost_table_learn_work(CostTable *table, uint32_t block, float cycles, uint32_t window) {
    uint32_t cost = in_hundredths(add_to_mean(&table->work_means[block], cycles, window));
    uint32_t guess = table->flows[block].instructions * table->instruction;
    table->extra_work[block] = (int32_t)cost - (int32_t)guess;
}

void cost_table_learn(CostTable *table, uint32_t site_key, DelayKind kind, float cycles,
                      bool is_chained, uint32_t window) {
    g_assert(kind != DELAY_NONE);
    CostSite *site = &table->sites[site_index(site_key)];
    SiteMeans *means = &table->site_means[site_index(site_key)];
    if (site->key != site_key) {
        *site = table->sites[GUESS_SITE];
        site->key = site_key;
        *means = (SiteMeans){0};
    }
    uint32_t cost = in_hundredths(add_to_mean(&means->costs[kind], cycles, window));
    bool is_of_cache = kind <= DELAY_FROM_MEMORY;
    bool is_mostly_chained = is_of_cache && add_to_mean(&means->chained, is_chained, window) > 0.5F;
    site->costs[kind] =
        cost << COST_FLAG_BITS | COST_IS_LEARNT | (is_mostly_chained ? COST_IS_CHAINED : 0);
}
