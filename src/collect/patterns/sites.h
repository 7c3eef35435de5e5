// What one thread has seen of each instruction that accesses memory.
#pragma once

#include "collect/patterns/dependence.h"
#include "collect/patterns/distances.h"
#include "model/block_table.h"
#include "profile/profile.h"

typedef struct {
    Distances lines, pages;
} SiteDistances;

typedef struct {
    uint64_t address; // these two are the key, since blocks can overlap
    uint64_t mapping;
    uint32_t block, instruction; // one of the blocks that hold it, and its index there
    ProfilePattern pattern;      // but for its instruction and its two distances
    double log_bytes, log_pages; // sums, for geometric means
    uint64_t page_reuses;
    SiteDistances *distances; // NULL until it has missed often
    uint32_t stride_votes;
    uint64_t last_address, last_step;
} PatternSite;

typedef struct {
    uint32_t site; // 0 until it is asked for
    InstructionRegisters registers;
} PlannedInstruction;

typedef struct {
    bool has_registers;
    PlannedInstruction instructions[];
} BlockPlan;

typedef struct {
    ProfileTable rows; // PatternSite; row 0 is none
    GPtrArray *plans;  // by Block.number
} Sites;

void sites_init(Sites *sites);
void sites_clear(Sites *sites);

// Adds the counts of `part` to those of `sum`.
void sites_merge(Sites *sum, const Sites *part);

// Valid until another site is added.
static inline PatternSite *sites_row(const Sites *sites, uint32_t id) {
    return profile_table_row(&sites->rows, id);
}

uint32_t sites_find(Sites *sites, const Block *block, unsigned instruction);

// With every instruction's registers, and a site for each that accesses memory.
const BlockPlan *sites_plan(Sites *sites, const Block *block);

// Boyer and Moore's majority vote: keeps the stride that most votes are for, if there is one.
static inline void site_vote(PatternSite *site, uint64_t stride, uint32_t votes) {
    if (site->pattern.stride == stride) {
        site->stride_votes += votes;
    } else if (site->stride_votes >= votes) {
        site->stride_votes -= votes;
    } else {
        site->pattern.stride = stride;
        site->stride_votes = votes - site->stride_votes;
    }
}
