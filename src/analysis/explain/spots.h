// A profile's costs by instruction, in the same terms whatever counted them and however its
// events are named. A *spot* is one instruction with its costs, and a *fact* is one of those
// counts.
#pragma once

#include "analysis/selection.h"
#include "model/config/cpu_model.h"

typedef enum {
    FACT_INSTRUCTIONS,
    FACT_ACCESSES,
    FACT_STORES,
    FACT_L1_MISSES,
    FACT_L2_MISSES,
    FACT_LLC_MISSES,
    FACT_PREFETCHES,
    FACT_CHAINED_MISSES,
    FACT_TLB_MISSES,
    FACT_WALKS,
    FACT_CODE_L1_MISSES,
    FACT_CODE_L2_MISSES,
    FACT_CODE_LLC_MISSES,
    FACT_CODE_TLB_MISSES,
    FACT_CODE_WALKS,
    FACT_BRANCHES,
    FACT_BRANCH_MISSES,
    FACT_INDIRECT_MISSES,
    FACT_RETURN_MISSES,
    FACT_CYCLES,
    FACT_WORK_CYCLES,
    FACT_BRANCH_CYCLES,
    FACT_CACHE_CYCLES,
    FACT_TLB_CYCLES,
    FACT_PAGE_FAULTS,
    FACT_KERNEL_CYCLES,
    FACT_PAGE_FAULT_CYCLES,
    FACT_COHERENCE_MISSES,
    FACT_SPIN_INSTRUCTIONS,
    FACT_COUNT,
} SpotFact;

// What cycles are spent on. Caches and TLBs are those for data.
typedef enum { COST_WORK, COST_BRANCHES, COST_CACHES, COST_TLBS, COST_FETCH, COST_COUNT } CycleUse;

// What an instruction loses to other cores. The facts and cycles of a single spot leave this out,
// since no cause but sharing explains it. Its `time` does not.
typedef struct {
    LineCosts costs;
    double false_misses, false_cycles; // on lines where the sharing is mostly false
    const ProfileLineUse *worst_false; // the costliest use of those, or NULL
} SpotSharing;

// An instruction, or several added up.
typedef struct {
    uint32_t instruction;
    uint32_t data; // the data object with most of its misses, or 0
    double facts[FACT_COUNT];
    double cycles[COST_COUNT];
    double time;                   // its cycles in all: as measured, if the profile has them
    const ProfilePattern *pattern; // or NULL
    const ProfileLimit *limit;     // or NULL
    SpotSharing sharing;
    // For a branch: its ProfileBranch rows, the most often taken first.
    const ProfileBranch *const *branches;
    uint32_t branch_count;
} Spot;

typedef enum {
    BASIS_MODEL,    // the simulator's estimate, by cause
    BASIS_MEASURED, // typical costs of misses, against measured cycles or time
    BASIS_COUNTS,   // typical costs of instructions and misses
    BASIS_MISSES,   // typical costs of misses, against their sum
} CycleBasis;

typedef struct {
    Profile *profile;
    Spot *spots; // by function, then by address. Rows of no cost are left out
    uint32_t count;
    Spot sum;
    bool has[FACT_COUNT];
    uint32_t events[FACT_COUNT]; // for those that it has: the first event that each is made of
    double scales[FACT_COUNT];   // and what that is multiplied by
    CycleBasis basis;
    double total_cycles;  // of the whole profile, whatever was selected
    double kernel_cycles; // the same, and not a part of those; 0 unless the basis is the model
    bool has_model;       // else `model` is only a typical one
    CpuModel model;
    GPtrArray *branches;
} Spots;

bool spots_init(Spots *spots, Profile *profile, const Selection *selection, GError **error);
void spots_clear(Spots *spots);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Spots, spots_clear)

void spot_add(Spot *sum, const Spot *part);

static inline const ProfileInstruction *spot_instruction(const Spots *spots, const Spot *spot) {
    return profile_instruction(spots->profile, spot->instruction);
}

// The spot at the start of the function that has this address in the caller's binary, or NULL.
const Spot *spots_find_entry(const Spots *spots, const Spot *caller, uint64_t address);

// The part of its cache cycles that is due to misses beyond the first level.
double spot_lower_level_part(const Spot *spot);

static inline double spot_true_sharing_cycles(const Spot *spot) {
    return MAX(0, (double)spot->sharing.costs.stall_cycles - spot->sharing.false_cycles);
}

static inline double ratio(double part, double whole) {
    return whole > 0 ? part / whole : 0;
}

// The program's whole time, the kernel's included.
static inline double spots_whole_cycles(const Spots *spots) {
    return spots->total_cycles + spots->kernel_cycles;
}

static inline double cache_bytes(const CpuModel *model, CpuTable cache) {
    return (double)cache.entries * model->line_bytes;
}
