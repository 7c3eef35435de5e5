// What each block, miss and misprediction costs one core now, in hundredths of a cycle: the recent
// mean of what the pipeline saw it cost, or a guess until it has seen any.
#pragma once

#include "model/core_state.h"
#include "model/timing/units.h"

typedef enum {
    PRICE_NONE, // always 0
    PRICE_FROM_L2,
    PRICE_FROM_LLC,
    PRICE_FROM_MEMORY,
    PRICE_FROM_L2_TLB,
    PRICE_WALK,
    PRICE_BRANCH,
    PRICE_KINDS,
} PriceKind;

// A site is an instruction that has missed or been mispredicted. All fetches share one.
typedef struct {
    uint32_t key;
    uint32_t prices[PRICE_KINDS];
} Site;

// These stand below each of a site's prices.
enum { PRICE_LEARNT = 1, PRICE_CHAINED = 2, PRICE_FLAG_BITS = 2 };

enum { SITE_BITS = 12, SITES = 1 << SITE_BITS, FETCH_SITE_KEY = 0 };

// A mean that forgets.
typedef struct {
    float sum, count;
    uint32_t window; // the last that added to it
} Mean;

typedef struct {
    Mean prices[PRICE_KINDS], chained;
} SiteHistory;

typedef struct {
    Mean work;
    uint8_t sightings, requests;
} BlockHistory;

typedef struct {
    const CoreFlow *flows;
    uint32_t instruction; // the guess for one
    int32_t *extra_work;  // by Block.number: beyond the guess for its instructions
    BlockHistory *block_histories;
    Site *sites; // a newcomer takes the place of the site that shares it; the guess comes last
    SiteHistory *site_histories;
    uint8_t cache_kinds[OUTCOMES], tlb_kinds[OUTCOMES]; // PriceKind, by outcome
} Prices;

// What a miss adds to a hit when nothing overlaps it.
uint32_t full_price(const CpuModel *model, PriceKind kind);

void prices_init(Prices *prices, const CpuModel *model, const CoreFlow *flows);
void prices_clear(Prices *prices);

// These add one observation. Windows are numbered from 1.
void prices_learn_work(Prices *prices, uint32_t block, float cycles, uint32_t window);
void prices_learn(Prices *prices, uint32_t site_key, PriceKind kind, float cycles, bool is_chained,
                  uint32_t window);

static inline uint32_t site_key(const CoreFlow *flow, unsigned instruction) {
    return flow->start + instruction * 0x01000193U;
}

static inline uint32_t miss_site_key(const Prices *prices, const Batch *batch, const Miss *miss) {
    const CoreFlow *flow = &prices->flows[batch->blocks[miss->owner >> OWNER_POSITION_SHIFT]];
    uint32_t key = site_key(flow, (uint8_t)miss->owner);
    return key &
           ((uint32_t)(miss->access / ACCESS_IS_FETCH & 1) - 1); // with no branch to mispredict
}

// Blocks that end in the same branch share its site.
static inline uint32_t branch_site_key(const CoreFlow *flow) {
    return flow->start + flow->size_bytes - 1;
}

static inline size_t site_place(uint32_t key) {
    return key * ADDRESS_HASH_MULTIPLIER >> (32 - SITE_BITS);
}

static inline const Site *prices_site(const Prices *prices, uint32_t key) {
    size_t place = site_place(key);
    bool is_known = __builtin_expect_with_probability(prices->sites[place].key == key, 1, 0.5);
    return &prices->sites[is_known ? place : SITES];
}
