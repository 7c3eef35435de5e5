#include "model/timing/cost_table.h"
#include "model/block_capacity.h"

enum {
    MAX_COST = 1000000000, // so that it fits in 32 bits with its flag
    // A thread's first guess for each kind of delay counts as this many first observations.
    FIRST_GUESS_WEIGHT = 16,
};

uint32_t full_cost(const CpuModel *model, DelayKind kind) {
    const CpuCosts *cost = &model->costs;
    uint32_t from_llc = cost->l1_miss + (model->l2.entries ? cost->l2_miss : 0);
    const uint32_t costs[DELAY_KINDS] = {
        [DELAY_FROM_L2] = cost->l1_miss,
        [DELAY_FROM_LLC] = from_llc,
        [DELAY_FROM_MEMORY] = from_llc + cost->llc_miss,
        [DELAY_PREFETCHED_FROM_LLC] = from_llc,
        [DELAY_PREFETCHED_FROM_MEMORY] = from_llc + cost->llc_miss,
        [DELAY_FROM_L2_TLB] = cost->l1_tlb_miss,
        [DELAY_WALK] = cost->l1_tlb_miss + cost->page_walk,
        [DELAY_BRANCH] = cost->branch_miss,
        [DELAY_DIRECT_TARGET] = cost->btb_miss,
    };
    return costs[kind];
}

// A model with no pipeline never learns. It charges just what is counted, at its full cost.
static uint32_t plain_cost(const CpuModel *model, DelayKind kind) {
    if (kind == DELAY_DIRECT_TARGET) return 0;
    return full_cost(model, delay_is_prefetched(kind) ? DELAY_FROM_L2 : kind);
}

static uint32_t first_guess(const CpuModel *model, DelayKind kind) {
    // The percentages of the full cost that are typical after overlap. A misprediction also waits
    // for the branch's operands.
    static const uint32_t typical[DELAY_KINDS] = {
        [DELAY_FROM_L2] = 40,        [DELAY_FROM_LLC] = 40, [DELAY_FROM_MEMORY] = 25,
        [DELAY_FROM_L2_TLB] = 40,    [DELAY_WALK] = 40,     [DELAY_BRANCH] = 120,
        [DELAY_DIRECT_TARGET] = 100,
    };
    if (!model->core.window) return plain_cost(model, kind);
    if (kind == DELAY_PREFETCHED_FROM_LLC) return model->intervals.llc_line / 2;
    if (kind == DELAY_PREFETCHED_FROM_MEMORY) return model->intervals.memory_line / 2;
    return full_cost(model, kind) * typical[kind] / 100;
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

static OutcomeKinds kinds_of(unsigned outcome, PrefetchOutcome source) {
    static const DelayKind of_sources[PREFETCH_SOURCE_MASK + 1] = {
        [PREFETCHED_FROM_LLC] = DELAY_PREFETCHED_FROM_LLC,
        [PREFETCHED_FROM_BEYOND_SHARE] = DELAY_PREFETCHED_FROM_MEMORY,
        [PREFETCHED_FROM_MEMORY] = DELAY_PREFETCHED_FROM_MEMORY,
    };
    return (OutcomeKinds){
        .cache = (uint8_t)(source ? of_sources[source] : cache_kind(outcome)),
        .tlb = (uint8_t)tlb_kind(outcome),
        .is_fetch = outcome_kind(outcome) == OUTCOME_OF_FETCH,
        .may_be_chained = outcome_kind(outcome) == OUTCOME_OF_LOAD && outcome & MISSED_L1,
    };
}

static void set_guess(CostTable *table, DelayKind kind, uint32_t cost) {
    table->guesses[kind] = cost;
    if (kind >= MISS_DELAY_KINDS) return;
    for (unsigned site = GUESS_SITE; site < FETCH_SITE; site++)
        table->sites[site].costs[kind] = cost << COST_FLAG_BITS;
}

// Under a limit on address space, the tables of sites shrink with those of blocks.
static uint32_t site_capacity(uint32_t most) {
    return (uint32_t)MIN(most, (uint64_t)most * 2 * block_capacity() / MAX_SITES);
}

// To keep the guess sooner than usual would change the estimate.
static void check_room(uint32_t count, uint32_t most) {
    if (count >= site_capacity(most)) g_error("no room to time more places in the program's code");
}

void cost_table_init(CostTable *table, const CpuModel *model, CoreFlow *flows, Carver *carver) {
    table->flows = flows;
    table->blocks = carve(carver, block_capacity(), sizeof *table->blocks);
    table->block_means = carve(carver, block_capacity(), sizeof *table->block_means);
    table->sites = carve(carver, site_capacity(MAX_SITES), sizeof *table->sites);
    table->mean_numbers = carve(carver, site_capacity(MAX_SITES), sizeof *table->mean_numbers);
    table->site_means =
        carve(carver, site_capacity(MAX_MEASURED_SITES) + 1, sizeof *table->site_means);
    if (carver_only_measures(carver)) return;

    for (DelayKind kind = 0; kind < DELAY_KINDS; kind++) {
        set_guess(table, kind, first_guess(model, kind));
        table->first_observations[kind].count = FIRST_GUESS_WEIGHT;
        table->first_observations[kind].sum = FIRST_GUESS_WEIGHT * (table->guesses[kind] / 100.0);
    }
    table->sites[FETCH_SITE] = table->sites[GUESS_SITE];
    table->site_count = FIRST_OWN_SITE;
    for (unsigned outcome = 0; outcome < OUTCOME_COUNT; outcome++)
        for (PrefetchOutcome source = 0; source <= PREFETCH_SOURCE_MASK; source++)
            table->kinds[outcome][source] = kinds_of(outcome, source);
}

// Returns the new mean.
static float add_to_mean(FadingMean *mean, float value, Lesson lesson) {
    g_assert(lesson.window);
    float kept = mean->window == lesson.window ? 1 : lesson.kept_weight;
    *mean = (FadingMean){mean->sum * kept + value, mean->weight * kept + 1, lesson.window};
    return mean->sum / mean->weight;
}

static uint32_t in_hundredths(float cycles) {
    return (uint32_t)MIN(100 * cycles + 0.5F, (float)MAX_COST);
}

void cost_table_learn_work(CostTable *table, uint32_t block, float cycles, Lesson lesson) {
    table->flows[block].counts.work =
        in_hundredths(add_to_mean(&table->block_means[block].work, cycles, lesson));
}

// Returns the place's new cost.
static uint32_t add_delay(CostTable *table, DelayMean *mean, DelayKind kind, float cycles,
                          Lesson lesson) {
    if (!mean->observations) {
        double sum = table->first_observations[kind].sum += cycles;
        set_guess(table, kind,
                  in_hundredths((float)(sum / ++table->first_observations[kind].count)));
    }
    mean->observations += mean->observations < UINT32_MAX;
    const float own = add_to_mean(&mean->recent, cycles, lesson),
                weight = (float)mean->observations;
    return in_hundredths((own * weight + (float)table->guesses[kind] / 100) / (weight + 1));
}

// Returns GUESS_SITE if there is no room.
static uint32_t make_site(CostTable *table, DelayPlace place) {
    if (place.instruction == FETCH_INSTRUCTION) return FETCH_SITE;
    uint32_t *first = &table->blocks[place.block].first_site;
    if (*first == GUESS_SITE) {
        if (table->site_count + BLOCK_MAX_INSTRUCTIONS >= MAX_SITES) return GUESS_SITE;
        check_room(table->site_count + BLOCK_MAX_INSTRUCTIONS, MAX_SITES);
        *first = table->site_count;
        for (unsigned i = 0; i < place.instruction_count; i++)
            table->sites[table->site_count++] = table->sites[GUESS_SITE];
    }
    return *first + place.instruction;
}

void cost_table_learn_delay(CostTable *table, DelayPlace place, DelayKind kind, float cycles,
                            bool is_chained, Lesson lesson) {
    g_assert(kind != DELAY_NONE);
    if (kind >= MISS_DELAY_KINDS) {
        table->blocks[place.block].branch_cost =
            1 + add_delay(table, &table->block_means[place.block].branch, kind, cycles, lesson);
        return;
    }
    const uint32_t site = make_site(table, place);
    if (site == GUESS_SITE) return;
    if (!table->mean_numbers[site]) {
        if (table->mean_count == MAX_MEASURED_SITES) return;
        check_room(table->mean_count, MAX_MEASURED_SITES);
        table->mean_numbers[site] = ++table->mean_count;
    }
    SiteMeans *means = &table->site_means[table->mean_numbers[site]];
    uint32_t cost = add_delay(table, &means->costs[kind], kind, cycles, lesson);
    bool is_of_cache = kind < DELAY_FROM_L2_TLB;
    bool is_mostly_chained = is_of_cache && add_to_mean(&means->chained, is_chained, lesson) > 0.5F;
    table->sites[site].costs[kind] = cost << COST_FLAG_BITS | is_mostly_chained * COST_IS_CHAINED;
}

uint32_t cost_table_delay(const CostTable *table, DelayPlace place, DelayKind kind) {
    if (kind >= MISS_DELAY_KINDS) return cost_table_branch(table, place.block);
    const CostSite *site = cost_table_site(table, place.block, place.instruction,
                                           place.instruction == FETCH_INSTRUCTION);
    return site->costs[kind] >> COST_FLAG_BITS;
}
