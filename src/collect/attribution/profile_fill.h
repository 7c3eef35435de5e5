// Turns the costs of a finished run into the rows of a profile.
#pragma once

#include "collect/attribution/thread_store.h"
#include "collect/objects/objects.h"
#include "collect/patterns/patterns.h"
#include "profile/profile.h"

// The profile has its events already, and `events` says what each of them is. Call paths are added
// for the threads that have them, about `path_budget` in all. The store's threads are emptied.
// `patterns` and `inventory` may be NULL.
void profile_fill(Profile *profile, const SimEvent *events, ThreadStore *store, CodeMap *code,
                  const Patterns *patterns, Inventory *inventory, uint32_t path_budget);

// The same, but only the sites and calls, with their lines: what Valgrind's files hold.
// Without `keeps_addresses`, a line is one site, which takes far less time and memory.
void profile_fill_costs(Profile *profile, const SimEvent *events, ThreadStore *store, CodeMap *code,
                        bool keeps_addresses);
