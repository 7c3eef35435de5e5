// The inside of a Core, shared by its files and its kernels.
#pragma once

#include "model/core.h"
#include "model/first_level.h"
#include "model/predictor.h"
#include "model/recency.h"

typedef struct {
    unsigned line_shift, page_shift;
    Recency l2, llc, tlb;
    uint32_t share_ways; // the last level's most recent ways, which other cores leave alone
} LowerLevels;

// What became of a miss. The kind of access goes above these: load, store or fetch.
enum {
    MISSED_L1 = MISS_CACHE,
    MISSED_L1_TLB = MISS_TLB,
    MISSED_L2 = 1 << 2,
    MISSED_LLC = 1 << 3,
    WALKED = 1 << 4,
    MISS_BITS = 5,         // how many the above are
    BEYOND_SHARE = 1 << 5, // other cores would have evicted it from the last level
    KIND_SHIFT = 6,
    OUTCOMES = 3 << KIND_SHIFT,
};

// A bit for each SimEvent that the outcome adds one to. Each kind of miss is three events.
static inline uint32_t events_of(unsigned outcome) {
    uint32_t events = (outcome & MISSED_L1 ? 1U << SIM_L1_LOAD_MISSES : 0) |
                      (outcome & MISSED_L1_TLB ? 1U << SIM_TLB_LOAD_MISSES : 0) |
                      (outcome & MISSED_L2 ? 1U << SIM_LLC_LOADS : 0) |
                      (outcome & MISSED_LLC ? 1U << SIM_LLC_LOAD_MISSES : 0) |
                      (outcome & WALKED ? 1U << SIM_LOAD_WALKS : 0);
    return events << (outcome >> KIND_SHIFT);
}

typedef struct Kernels Kernels;

struct Core {
    CoreSettings settings;
    const CpuModel *model;
    const Kernels *kernels;
    bool has_memory, has_predictor;
    size_t size_bytes;
    _Alignas(128) FirstLevel first;
    struct CompiledFront *compiled;
    uint64_t blocks_taken;
    uint64_t string_lines_done; // of a string instruction that is taken in parts
    _Alignas(128) LowerLevels lower;
    TargetBuffer buffer;
    TaggedPredictor tagged;
    CachegrindPredictor cachegrind;
    struct Timing *timing; // or NULL
};

// One Miss is at most a second line's load and store, two TLB levels and three cache levels.
enum { MAX_MEMORY_CHARGES = 7 * BATCH_MAX_MISSES };

// A Miss also has cache cycles, TLB cycles, and fetch cycles or a chained miss; a branch has its
// cycles.
enum { MAX_TIMING_CHARGES = 3 * BATCH_MAX_MISSES + BATCH_MAX_BLOCKS };

struct CoreScratch {
    SortedBranches sorted;
    uint64_t mispredicted[BATCH_MAX_BLOCKS / 64];

    // Of the misses.
    uint16_t to_tlb[BATCH_MAX_MISSES + 16], to_cache[BATCH_MAX_MISSES + 16];
    uint16_t to_last_level[BATCH_MAX_MISSES + 16];
    uint16_t unusual[BATCH_MAX_MISSES]; // those that are not simply one access of one line
    uint32_t unusual_count;
    _Alignas(64) uint8_t outcomes[BATCH_MAX_MISSES + 64];
    uint32_t memory_charge_count; // the first of `charges`
    uint32_t timing_charge_count;
    AttributedEvent timing_charges[MAX_TIMING_CHARGES + 1];
    Column work; // by position
    AttributedEvent charges[MAX_MEMORY_CHARGES + BATCH_MAX_BLOCKS + MAX_TIMING_CHARGES];
};

static inline void note_mispredicted(CoreScratch *scratch, size_t position, bool missed) {
    scratch->mispredicted[position / 64] |= (uint64_t)missed << position % 64;
}

typedef void RunBackPart(Core *core, CoreScratch *scratch, const Batch *batch, SimCounts *counts);

struct Kernels {
    TakeTouch *take_data, *take_code_line, *take_code_page;
    TakeTouch *take_simple_data, *take_simple_code_line; // see first_level_is_simple()
    RunBackPart *run_lower_levels;
    RunBackPart *sort_branches;                // also adds up the static counts
    RunBackPart *predict_branches;             // those that were sorted out
    RunBackPart *sort_simply, *predict_simply; // the same without the tagged predictor
};

#define DECLARE_KERNELS(form)                                                                      \
    TakeTouch take_data_##form, take_code_line_##form, take_code_page_##form,                      \
        take_simple_data_##form, take_simple_code_line_##form;                                     \
    RunBackPart run_lower_levels_##form, sort_branches_##form, predict_branches_##form,            \
        sort_simply_##form, predict_simply_##form;
DECLARE_KERNELS(plain)
DECLARE_KERNELS(avx2)
DECLARE_KERNELS(avx512)

#define KERNELS(form)                                                                              \
    {                                                                                              \
        take_data_##form, take_code_line_##form, take_code_page_##form, take_simple_data_##form,   \
            take_simple_code_line_##form, run_lower_levels_##form, sort_branches_##form,           \
            predict_branches_##form, sort_simply_##form, predict_simply_##form                     \
    }

#ifdef __x86_64__
// NULL if this processor can run none.
const Kernels *vector_kernels(DisabledSet disabled);
#else
#define vector_kernels(disabled) NULL
#endif
