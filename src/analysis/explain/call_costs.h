// Charges what libraries and the kernel cost to the user's lines that ask for it.
//
// Each instruction of a run lies at the end of a chain of frames, some of them inlined:
//
//     main > index_words > map::operator[] > _Rb_tree::_M_create_node > operator new > malloc
//            |             |                                            |
//            site          callee                                       allocator
//
// The *site* is the last line of the user's, so a callback starts afresh. The *callee* is the first
// function after that with a topic (topics.h), or else the first that is no mere template. Call
// paths give the frames that are real calls, and debug information gives the inlined ones.
#pragma once

#include "analysis/explain/finding.h"
#include "analysis/explain/owners.h"
#include "analysis/explain/spots.h"

// What one site costs in one callee. All of these functions are ids, and may be 0.
typedef struct {
    uint32_t instruction, location; // of the site; 0 if no line of the user's is known to lead here
    uint32_t callee;                // 0 for what the site's own instruction waits for
    uint32_t allocator;
    uint32_t caller_of_kernel; // the function that has made the system calls
    uint32_t is_counted;       // the callee is not inlined, so `calls` is known

    uint32_t example; // an instruction in the library, for when there is no site
    // In user mode, without those of false sharing. With no callee, only `sharing_cycles`.
    double cycles;
    double sharing_cycles, sharing_misses; // of those: for data that other cores have written
    double branch_cycles, memory_cycles;   // of those too: for mispredictions, and data misses
    double fault_cycles, faults;
    double system_call_cycles, system_calls;
    double spin_instructions;
    double calls; // of the allocator if there is one, else of the callee
} CallCost;

typedef struct {
    const Spots *spots;
    Owners owners;
    ProfileTable rows;     // CallCost
    bool *is_library_spot; // by index in `spots`: its cycles are in `rows`, and for no other rule
} CallCosts;

bool call_costs_init(CallCosts *costs, const Spots *spots, const Selection *selection,
                     GError **error);
void call_costs_clear(CallCosts *costs);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(CallCosts, call_costs_clear)

static inline const CallCost *call_cost(const CallCosts *costs, uint32_t id) {
    return profile_table_row(&costs->rows, id);
}

static inline bool spot_is_library(const CallCosts *costs, const Spot *spot) {
    return costs->is_library_spot[spot - costs->spots->spots];
}

static inline const FunctionOwner *call_cost_callee(const CallCosts *costs, const CallCost *cost) {
    return owner_of(&costs->owners, cost->callee);
}

static inline double call_cost_whole(const CallCost *cost) {
    return cost->cycles + cost->fault_cycles + cost->system_call_cycles;
}

// The site's line, or one in the library if there is no site.
FindingLocation call_cost_location(const CallCosts *costs, const CallCost *cost);
