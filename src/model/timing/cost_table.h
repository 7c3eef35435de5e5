// What each block, miss and misprediction costs one core now, in hundredths of a cycle. A cost is
// the recent mean of what the pipeline saw there.
//
// Where the pipeline has seen no such miss yet, the cost is the mean of the *first* one that it saw
// at each other place. Those are the rare misses, so they are the best guess for one more, and a
// hot loop elsewhere hardly changes them. That guess also counts as one observation at every place,
// so that a single odd one cannot set a price.
//
// No two places share an entry, so no cost depends on where code lies.
#pragma once

#include "model/branch/core_flow.h"
#include "model/cache/outcomes.h"

#include <glib.h>

typedef enum {
    DELAY_NONE, // always 0
    DELAY_FROM_L2,
    DELAY_FROM_LLC,
    DELAY_FROM_MEMORY,
    DELAY_PREFETCHED_FROM_LLC,
    DELAY_PREFETCHED_FROM_MEMORY,
    DELAY_FROM_L2_TLB,
    DELAY_WALK,
    MISS_DELAY_KINDS,
    DELAY_BRANCH = MISS_DELAY_KINDS,
    // A direct jump or call that was not in the target buffer. That is no wrong guess, but a miss
    // of one more cache that fetching needs, and is counted with those.
    DELAY_DIRECT_TARGET,
    DELAY_KINDS,
} DelayKind;

static inline bool delay_is_prefetched(DelayKind kind) {
    return kind == DELAY_PREFETCHED_FROM_LLC || kind == DELAY_PREFETCHED_FROM_MEMORY;
}

// What a miss or misprediction adds to a hit when nothing overlaps it and nothing prefetches it.
uint32_t full_cost(const CpuModel *model, DelayKind kind);

// A *site* is an instruction of a block in which a timed access has missed. All fetches share one,
// since the cost of a fetch depends little on which instruction it is for.
typedef struct {
    uint32_t costs[MISS_DELAY_KINDS]; // each shifted left, above COST_IS_CHAINED
} CostSite;

enum {
    COST_IS_CHAINED = 1, // most such misses had to wait for an earlier miss to learn their address
    COST_FLAG_BITS = 1,
};

// Blocks with no sites of their own share the first ones, which all hold the guess.
enum { GUESS_SITE, FETCH_SITE = BLOCK_MAX_INSTRUCTIONS, FIRST_OWN_SITE };
// Past these limits, which are far above what a large compiler needs, further sites keep the guess.
enum { MAX_SITES = 1 << 21, MAX_MEASURED_SITES = 1 << 19 };

// A mean in which each new window leaves less weight to those before.
typedef struct {
    float sum, weight;
    uint32_t window; // the last that added to it, or 0
} FadingMean;

typedef struct {
    FadingMean recent;
    uint32_t observations; // ever
} DelayMean;

typedef struct {
    DelayMean costs[MISS_DELAY_KINDS];
    FadingMean chained;
} SiteMeans;

typedef struct {
    uint32_t first_site;  // of its first instruction, or GUESS_SITE
    uint32_t branch_cost; // plus 1, or 0 for the guess
} BlockCosts;

typedef struct {
    FadingMean work;
    DelayMean branch;
} BlockMeans;

// What follows from a miss's outcome, and from where a prefetcher got its line.
typedef struct {
    uint8_t cache, tlb; // DelayKind
    bool is_fetch;
    bool may_be_chained; // it is a load that missed the first-level cache
} OutcomeKinds;

typedef struct {
    // Both are by Block.number. A flow has its block's work, which is a guess until it is timed.
    CoreFlow *flows;
    BlockCosts *blocks;
    CostSite *sites;
    uint32_t site_count;
    uint32_t guesses[DELAY_KINDS];
    OutcomeKinds kinds[OUTCOME_COUNT][PREFETCH_SOURCE_MASK + 1];

    // What the costs come from. They are apart because they are seldom read.
    BlockMeans *block_means;
    uint32_t *mean_numbers; // by site: an index into `site_means`, or 0
    SiteMeans *site_means;
    uint32_t mean_count;
    struct {
        double sum, count;
    } first_observations[DELAY_KINDS];
} CostTable;

void cost_table_init(CostTable *table, const CpuModel *model, CoreFlow *flows, Carver *carver);

// Where a delay arose. A fetch has FETCH_INSTRUCTION, and a branch needs only its block.
typedef struct {
    uint32_t block;
    uint8_t instruction, instruction_count;
} DelayPlace;

enum { FETCH_INSTRUCTION = UINT8_MAX };

// What the observations of one window do to the means that they are added to.
typedef struct {
    uint32_t window;   // numbered from 1
    float kept_weight; // of the windows before
} Lesson;

// These each add one observation.
void cost_table_learn_work(CostTable *table, uint32_t block, float cycles, Lesson lesson);
void cost_table_learn_delay(CostTable *table, DelayPlace place, DelayKind kind, float cycles,
                            bool is_chained, Lesson lesson);

// The present costs.
static inline uint32_t cost_table_work(const CostTable *table, uint32_t block) {
    return table->flows[block].counts.work;
}

uint32_t cost_table_delay(const CostTable *table, DelayPlace place, DelayKind kind);

// It has no branch for the host to mispredict.
static inline const CostSite *cost_table_site(const CostTable *table, uint32_t block,
                                              unsigned instruction, bool is_fetch) {
    const uint32_t own = table->blocks[block].first_site + instruction;
    return &table->sites[own ^ ((own ^ FETCH_SITE) & -(uint32_t)is_fetch)];
}

// A prefetched line was found in L2, but costs as much as its journey there.
static inline const OutcomeKinds *cost_table_kinds(const CostTable *table,
                                                   const MissOutcomes *outcomes, size_t index) {
    return &table->kinds[outcomes->of[index]][outcomes->prefetched[index] & PREFETCH_SOURCE_MASK];
}

// The kind of delay when the block's branch goes where it was not expected to.
static inline DelayKind branch_delay_kind(const CoreFlow *flow) {
    const uint32_t predicted = FLOW_CONDITIONAL | FLOW_INDIRECT | FLOW_RETURNS;
    return flow->facts & predicted ? DELAY_BRANCH : DELAY_DIRECT_TARGET;
}

static inline uint32_t cost_table_branch(const CostTable *table, uint32_t block) {
    uint32_t own = table->blocks[block].branch_cost;
    return own ? own - 1 : table->guesses[branch_delay_kind(&table->flows[block])];
}
