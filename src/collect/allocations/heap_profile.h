// Turns the accounts of a run into an ordinary profile, with the events of profile/heap_events.h.
#pragma once

#include "collect/allocations/accounts.h"
#include "collect/allocations/wrappers.h"
#include "profile/heap_events.h"

// It still needs profile_finish(), and no longer needs the accounts.
Profile *heap_profile_new(HeapAccounts *accounts, WrapperRules rules);

// What that profile's totals would be.
void heap_profile_totals(const HeapAccounts *accounts, uint64_t totals[HEAP_EVENT_COUNT]);
