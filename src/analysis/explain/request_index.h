// Finds the samples of allocations and system calls (profile/requests.h) that belong to a CallCost.
#pragma once

#include "analysis/explain/call_costs.h"
#include "profile/requests.h"

typedef struct {
    const CallCosts *costs;
    GHashTable *by_site;
} RequestIndex;

void request_index_init(RequestIndex *index, const CallCosts *costs);
void request_index_clear(RequestIndex *index);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(RequestIndex, request_index_clear)

// These two give sums of 0 where nothing was sampled.
RequestSums request_index_blocks(const RequestIndex *index, uint32_t instruction);
RequestSums request_index_system_calls(const RequestIndex *index, const CallCost *cost);

// The name of the system call that the row mostly makes. Without samples, that of its wrapper.
const char *request_index_system_call_name(const RequestIndex *index, const CallCost *cost);

void request_sums_add(RequestSums *sum, const RequestSums *part);
