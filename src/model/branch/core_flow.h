// A core's own copy of each block's BlockFlow, with what its target buffer knows of the block's
// branch and what a run of the block costs. It is two rows of four words in one line of the host's
// cache: one load tells the passes where the block goes, and one addition counts its run.
#pragma once

#include "model/batch.h"
#include "model/block_table.h"

// One run of a branch, packed into a word:
//
//      31        16       15           14        13     12           0
//     +------------+-------------+---------+-------+----------------+
//     |    slot    | just varied | returns | taken |    position    |
//     +------------+-------------+---------+-------+----------------+
//
// The position is its block's in the batch. The slot is the branch's way in the target buffer; or,
// for Cachegrind's predictor, the low bits of its address.
typedef uint32_t BranchRun;

enum {
    RUN_POSITION_MASK = BATCH_MAX_BLOCKS - 1,
    RUN_TAKEN = 1 << 13,
    RUN_RETURNS = 1 << 14,
    RUN_JUST_VARIED =
        1 << 15, // the target buffer has counted its miss, and it is new to the predictor
    RUN_SLOT_SHIFT = 16,
};
_Static_assert((int)RUN_POSITION_MASK < RUN_TAKEN && CPU_MAX_SMALL_ENTRIES < 1 << 16, "it fits");

// The bits of CoreFlow.facts that are copied into each BranchRun.
#define RUN_BITS_OF_FACTS (-(uint32_t)RUN_RETURNS)

// More flags of CoreFlow.facts, above those of FlowKind.
enum {
    FLOW_SHARES_BRANCH = 1 << 6, // another block that the core has met ends in the same branch
    FLOW_KNOWN = 1 << 7,         // so that `facts` is never 0 once the core has met the block
    // Who predicts the branch. A return has none of these, nor has a block with no branch.
    FLOW_EXPECTS = 1 << 8, // the target buffer alone
    FLOW_VARYING_CONDITIONAL = 1 << 9,
    FLOW_VARYING_INDIRECT = 1 << 10,
    FLOW_PREDICTED_BY = FLOW_EXPECTS | FLOW_VARYING_CONDITIONAL | FLOW_VARYING_INDIRECT,
};

typedef uint64_t PackedCounts __attribute__((vector_size(16)));

// What one run of a block adds, or a few runs together. Adding `packed` adds all the fields.
typedef union {
    PackedCounts packed;
    struct {
        uint16_t instructions, loads, stores;
        uint8_t branches, conditionals;
        uint32_t work; // in hundredths of a cycle; timing/cost_table.h keeps it up to date
        uint8_t work_carries, indirects, returns, blocks;
    };
} RunCounts;

// No field overflows in a sum of this many runs. It is a whole number of vectors in every form.
enum { MOST_SUMMED_RUNS = UINT8_MAX / VECTOR_MAX_LANES * VECTOR_MAX_LANES };

// It is all zeros until the core first meets the block. Its addresses are cut to 32 bits, or are
// the aliases of target_buffer.h.
typedef struct {
    uint32_t start, end;
    // With FLOW_EXPECTS, where its branch is expected to go. That is `end` for a branch that is not
    // in the target buffer, which is thus expected not to be taken.
    uint32_t expected;
    uint32_t facts; // the FLOW_ flags, and RUN_BITS_OF_FACTS
    RunCounts counts;
} CoreFlow;

// A CoreFlow's first words, as the columns of lanes_load_rows().
enum { FLOW_START, FLOW_END, FLOW_EXPECTED, FLOW_FACTS };
_Static_assert(sizeof(CoreFlow) == 2 * sizeof(PackedCounts), "a flow is two rows");
_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "its fields are added as parts of words");

// The flow of a block whose branch the target buffer does not look after.
static inline CoreFlow core_flow_new(const BlockTable *table, uint32_t block, uint32_t slot) {
    const BlockFlow *shared = &table->flows[block];
    return (CoreFlow){
        .start = shared->start,
        .end = shared->end,
        .facts = FLOW_KNOWN | shared->kind | (shared->kind & FLOW_RETURNS ? RUN_RETURNS : 0U) |
                 slot << RUN_SLOT_SHIFT,
        .counts = {.instructions = shared->instructions,
                   .loads = shared->loads,
                   .stores = shared->stores,
                   .branches = !!(shared->kind & FLOW_BRANCHES),
                   .conditionals = !!(shared->kind & FLOW_CONDITIONAL),
                   .work = shared->instructions * table->model.costs.instruction,
                   .indirects = !!(shared->kind & FLOW_INDIRECT),
                   .returns = !!(shared->kind & FLOW_RETURNS),
                   .blocks = 1},
    };
}

// The sum of at most MOST_SUMMED_RUNS runs. A block that the core has not met adds nothing.
static inline PackedCounts core_flows_sum(const CoreFlow *flows, const uint32_t *blocks,
                                          size_t count) {
    PackedCounts sum = {0};
#pragma GCC unroll 16
    for (size_t i = 0; i < count; i++) sum += flows[blocks[i]].counts.packed;
    return sum;
}

// The counts that follow from the blocks alone, for any number of runs.
typedef struct {
    uint64_t of[SIM_STATIC_COUNT]; // by SimEvent
    uint64_t work;
} StaticCounts;

static inline void static_counts_add(StaticCounts *totals, PackedCounts packed, uint64_t times) {
    const RunCounts sum = {packed};
    totals->of[SIM_INSTRUCTIONS] += times * sum.instructions;
    totals->of[SIM_LOADS] += times * sum.loads;
    totals->of[SIM_STORES] += times * sum.stores;
    totals->of[SIM_BRANCHES] += times * sum.branches;
    totals->of[SIM_CONDITIONALS] += times * sum.conditionals;
    totals->of[SIM_INDIRECTS] += times * sum.indirects;
    totals->of[SIM_RETURNS] += times * sum.returns;
    totals->work += times * ((uint64_t)sum.work_carries << 32 | sum.work);
}
