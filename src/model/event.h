// The simulated events. The models count the primary ones; every other event is a weighted sum of
// those, so the counts of parts (threads, instructions, call paths) add up to the whole.
#pragma once

#include "model/config/cpu_model.h"

// What must be simulated to count an event. Instructions need nothing.
typedef enum {
    NEED_BLOCKS = 1 << 0, // the sequence of executed blocks
    NEED_PREDICTOR = 1 << 1,
    NEED_CACHES = 1 << 2,
    NEED_TLBS = 1 << 3,
    NEED_KERNEL = 1 << 4, // only with NEED_CACHES, whose misses find the pages that fault
    NEED_TIMING = 1 << 5, // only with all of the above
    NEED_ALL = (1 << 6) - 1,
} SimNeeds;

// X(identifier, name, needs, the event that its rate is a share of, description)
// clang-format off
#define SIM_STATIC_EVENTS(X) \
    X(INSTRUCTIONS, "instructions", 0, NONE, "Retired instructions") \
    X(BRANCHES, "branches", NEED_BLOCKS, NONE, "Jumps, calls and returns") \
    X(CONDITIONALS, "conditional-branches", NEED_BLOCKS, NONE, "Conditional jumps") \
    X(INDIRECTS, "indirect-branches", NEED_BLOCKS, NONE, "Jumps and calls through a register or memory") \
    X(RETURNS, "returns", NEED_BLOCKS, NONE, "Returns") \
    X(LOADS, "L1-dcache-loads", NEED_CACHES, NONE, "Data loads") \
    X(STORES, "L1-dcache-stores", NEED_CACHES, NONE, "Data stores")

#define SIM_MISS_EVENTS(X) \
    X(CONDITIONAL_MISSES, "conditional-branch-misses", NEED_PREDICTOR, CONDITIONALS, "Conditional jumps predicted the wrong way") \
    X(INDIRECT_MISSES, "indirect-branch-misses", NEED_PREDICTOR, INDIRECTS, "Indirect jumps and calls with a mispredicted target") \
    X(RETURN_MISSES, "return-misses", NEED_PREDICTOR, RETURNS, "Returns with a mispredicted target") \
    X(L1_LOAD_MISSES, "L1-dcache-load-misses", NEED_CACHES, LOADS, "Loads that miss the first-level cache") \
    X(L1_STORE_MISSES, "L1-dcache-store-misses", NEED_CACHES, STORES, "Stores that miss the first-level cache") \
    X(L1_FETCH_MISSES, "L1-icache-load-misses", NEED_CACHES, INSTRUCTIONS, "Instruction fetches that miss the first-level cache") \
    X(LLC_LOADS, "LLC-loads", NEED_CACHES, NONE, "Loads that reach the last-level cache") \
    X(LLC_STORES, "LLC-stores", NEED_CACHES, NONE, "Stores that reach the last-level cache") \
    X(LLC_FETCHES, "LLC-fetches", NEED_CACHES, NONE, "Instruction fetches that reach the last-level cache") \
    X(LLC_LOAD_MISSES, "LLC-load-misses", NEED_CACHES, LLC_LOADS, "Loads that go to memory") \
    X(LLC_STORE_MISSES, "LLC-store-misses", NEED_CACHES, LLC_STORES, "Stores that go to memory") \
    X(LLC_FETCH_MISSES, "LLC-fetch-misses", NEED_CACHES, LLC_FETCHES, "Instruction fetches that go to memory") \
    X(TLB_LOAD_MISSES, "L1-dTLB-load-misses", NEED_TLBS, DTLB_LOADS, "Loads that miss the first-level TLB") \
    X(TLB_STORE_MISSES, "L1-dTLB-store-misses", NEED_TLBS, DTLB_STORES, "Stores that miss the first-level TLB") \
    X(TLB_FETCH_MISSES, "L1-iTLB-load-misses", NEED_TLBS, ITLB_LOADS, "Instruction fetches that miss the first-level TLB") \
    X(LOAD_WALKS, "dTLB-load-misses", NEED_TLBS, DTLB_LOADS, "Loads that miss both TLB levels") \
    X(STORE_WALKS, "dTLB-store-misses", NEED_TLBS, DTLB_STORES, "Stores that miss both TLB levels") \
    X(FETCH_WALKS, "iTLB-load-misses", NEED_TLBS, ITLB_LOADS, "Instruction fetches that miss both TLB levels") \
    X(PREFETCHES, "prefetches", NEED_CACHES, NONE, "Lines that the hardware prefetchers fetch into the second-level cache")

// The first four add up to `cycles`. SimCounts holds work in hundredths, and the rest whole.
#define SIM_TIMING_EVENTS(X) \
    X(WORK_CYCLES, "work-cycles", NEED_ALL, NONE, "Estimated cycles if nothing missed or was mispredicted") \
    X(BRANCH_CYCLES, "branch-cycles", NEED_ALL, NONE, "Estimated cycles that mispredicted branches add") \
    X(CACHE_CYCLES, "cache-cycles", NEED_ALL, NONE, "Estimated cycles that cache misses add") \
    X(TLB_CYCLES, "tlb-cycles", NEED_ALL, NONE, "Estimated cycles that TLB misses add") \
    X(FETCH_CYCLES, "fetch-cycles", NEED_ALL, NONE, "The part of cache-cycles and tlb-cycles that goes to fetching code") \
    X(CHAINED_MISSES, "chained-load-misses", NEED_ALL, L1_LOAD_MISSES, "Estimated first-level load misses in a chain, where each address comes from the miss before")

#define SIM_KERNEL_EVENTS(X) \
    X(PAGE_FAULTS, "page-faults", NEED_KERNEL | NEED_CACHES, NONE, "First touches of a page since it was mapped, and first writes to one that must be copied") \
    X(KERNEL_CYCLES, "kernel-cycles", NEED_KERNEL | NEED_CACHES, NONE, "Estimated cycles in the kernel, for page faults and system calls; not a part of cycles") \
    X(PAGE_FAULT_CYCLES, "page-fault-cycles", NEED_KERNEL | NEED_CACHES, NONE, "The part of kernel-cycles that goes to page faults")

// These depend on how the threads are interleaved. Both are 0 for a program with one thread.
#define SIM_THREAD_EVENTS(X) \
    X(COHERENCE_MISSES, "coherence-misses", NEED_CACHES, NONE, "Estimated misses of a line that this core would still hold, had another not written to it") \
    X(SPIN_INSTRUCTIONS, "spin-instructions", 0, NONE, "Instructions run while busy-waiting for another thread; no other event includes them")

#define SIM_DERIVED_EVENTS(X) \
    X(CYCLES, "cycles", NEED_ALL, NONE, "An estimate: the sum of work, branch, cache and TLB cycles") \
    X(TOTAL_CYCLES, "total-cycles", NEED_ALL, NONE, "The estimated time, the kernel's share included: cycles plus kernel-cycles") \
    X(BRANCH_MISSES, "branch-misses", NEED_PREDICTOR, BRANCHES, "Mispredicted branches of every kind") \
    X(L2_ACCESSES, "L2-accesses", NEED_CACHES, NONE, "Loads, stores and fetches that reach the second-level cache") \
    X(L2_MISSES, "L2-misses", NEED_CACHES, L2_ACCESSES, "Accesses that miss the second-level cache") \
    X(CACHE_REFERENCES, "cache-references", NEED_CACHES, NONE, "Accesses that reach the last-level cache") \
    X(CACHE_MISSES, "cache-misses", NEED_CACHES, CACHE_REFERENCES, "Accesses that go to memory") \
    X(DTLB_LOADS, "dTLB-loads", NEED_TLBS, NONE, "TLB look-ups by loads") \
    X(DTLB_STORES, "dTLB-stores", NEED_TLBS, NONE, "TLB look-ups by stores") \
    X(ITLB_LOADS, "iTLB-loads", NEED_TLBS, NONE, "TLB look-ups by instructions, one each")
// clang-format on

#define SIM_EVENTS(X)                                                                              \
    SIM_STATIC_EVENTS(X)                                                                           \
    SIM_MISS_EVENTS(X)                                                                             \
    SIM_KERNEL_EVENTS(X) SIM_TIMING_EVENTS(X) SIM_THREAD_EVENTS(X) SIM_DERIVED_EVENTS(X)

typedef enum {
#define X(id, name, needs, of, description) SIM_##id,
    SIM_EVENTS(X)
#undef X
        SIM_EVENT_COUNT,
    SIM_NONE = SIM_EVENT_COUNT,
    SIM_STATIC_COUNT = SIM_CONDITIONAL_MISSES, // events before this follow from the code alone
    SIM_EXACT_COUNT = SIM_KERNEL_CYCLES,       // primary events before this are not estimates
    SIM_PRIMARY_COUNT = SIM_CYCLES,
} SimEvent;

typedef struct {
    const char *name;
    SimNeeds needs;
    SimEvent share_of;
    const char *description;
} SimEventInfo;

extern const SimEventInfo sim_events[SIM_EVENT_COUNT];

typedef struct {
    uint64_t of[SIM_PRIMARY_COUNT];
} SimCounts;

void sim_counts_add(SimCounts *sum, const SimCounts *part);

static inline bool sim_event_is_estimate(SimEvent event) {
    return event == SIM_KERNEL_CYCLES || event == SIM_PAGE_FAULT_CYCLES ||
           event == SIM_COHERENCE_MISSES || event == SIM_SPIN_INSTRUCTIONS ||
           (sim_events[event].needs & NEED_TIMING);
}

// Whether the event's value is a number of hundredths, rounded down.
static inline bool sim_event_has_fraction(SimEvent event) {
    return event == SIM_CYCLES || event == SIM_TOTAL_CYCLES || event == SIM_WORK_CYCLES;
}

// Any event's value.
uint64_t sim_counts_value(const SimCounts *counts, const CpuModel *model, SimEvent event);

// The cycle estimate in hundredths, which adds up over parts where whole cycles would not.
uint64_t sim_centicycles(const SimCounts *counts);

// Why this CPU model cannot give the event, or NULL if it can.
const char *sim_event_unavailable(const CpuModel *model, SimEvent event);
