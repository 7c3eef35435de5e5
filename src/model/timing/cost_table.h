// What each block, miss and misprediction costs one core now, in hundredths of a cycle. A cost is
// the recent mean of what the pipeline saw, or a guess until the pipeline has seen any.
#pragma once

#include "base/address_hash.h"
#include "model/branch/core_flow.h"
#include "model/cache/outcomes.h"

typedef enum {
    DELAY_NONE, // always 0
    DELAY_FROM_L2,
    DELAY_FROM_LLC,
    DELAY_FROM_MEMORY,
    DELAY_FROM_L2_TLB,
    DELAY_WALK,
    DELAY_BRANCH,
    DELAY_KINDS,
} DelayKind;

// What a miss or misprediction adds to a hit when nothing overlaps it.
uint32_t full_cost(const CpuModel *model, DelayKind kind);

// A *site* is an instruction that has missed or been mispredicted. All fetches share one, since the
// cost of a fetch depends little on which instruction it is for.
typedef struct {
    uint32_t key;
    uint32_t costs[DELAY_KINDS]; // each shifted left, above these flags:
} CostSite;

enum {
    COST_IS_LEARNT = 1,  // and no guess
    COST_IS_CHAINED = 2, // most such misses had to wait for an earlier miss to learn their address
    COST_FLAG_BITS = 2,
};

// Sites are kept in a direct-mapped table, where a newcomer replaces the site before it. At 128 KiB
// the table stays in the host's L2. The guess for all other sites comes after it.
enum { SITE_BITS = 12, SITE_COUNT = 1 << SITE_BITS, GUESS_SITE = SITE_COUNT, FETCH_SITE_KEY = 0 };

// A mean in which each new window leaves less weight to those before.
typedef struct {
    float sum, count;
    uint32_t window; // the last that added to it, or 0
} FadingMean;

typedef struct {
    FadingMean costs[DELAY_KINDS], chained;
} SiteMeans;

typedef struct {
    const CoreFlow *flows;
    uint32_t instruction; // the guess for the work of one
    // By Block.number: its work beyond the guess for its instructions, so 0 until it is timed.
    int32_t *extra_work;
    CostSite *sites;
    // What the costs come from. They are apart because they are seldom read.
    FadingMean *work_means;
    SiteMeans *site_means;
    uint8_t cache_kinds[OUTCOME_COUNT], tlb_kinds[OUTCOME_COUNT]; // DelayKind, by outcome
} CostTable;

void cost_table_init(CostTable *table, const CpuModel *model, const CoreFlow *flows,
                     Carver *carver);

// These each add one observation. Windows are numbered from 1.
void cost_table_learn_work(CostTable *table, uint32_t block, float cycles, uint32_t window);
void cost_table_learn(CostTable *table, uint32_t site_key, DelayKind kind, float cycles,
                      bool is_chained, uint32_t window);

static inline bool cost_table_knows_work(const CostTable *table, uint32_t block) {
    return table->work_means[block].window;
}

// The instruction's index is spread by a large prime, so that its key is not a nearby block's.
static inline uint32_t site_key(const CoreFlow *flow, unsigned instruction) {
    return flow->start + instruction * 0x01000193U;
}

static inline uint32_t miss_site_key(const CostTable *table, const Batch *batch, const Miss *miss) {
    const CoreFlow *flow = &table->flows[batch->blocks[owner_position(miss->owner)]];
    uint32_t key = site_key(flow, owner_instruction(miss->owner));
    // A fetch gets FETCH_SITE_KEY with no branch for the host to mispredict.
    uint32_t is_fetch = (uint32_t)(miss->access / ACCESS_IS_FETCH & 1);
    return key & (is_fetch - 1);
}

// Blocks that end in the same branch share its site.
static inline uint32_t branch_site_key(const CoreFlow *flow) {
    return core_flow_end(flow) - 1;
}

static inline size_t site_index(uint32_t key) {
    return address_hash_index(key, SITE_BITS);
}

// The guess, if the site is not known.
static inline const CostSite *cost_table_site(const CostTable *table, uint32_t key) {
    size_t index = site_index(key);
    bool is_known = __builtin_expect_with_probability(table->sites[index].key == key, 1, 0.5);
    return &table->sites[is_known ? index : GUESS_SITE];
}
