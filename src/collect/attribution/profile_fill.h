// Turns the costs of a finished run into the rows of a profile.
#pragma once

#include "collect/attribution/thread_intervals.h"
#include "collect/attribution/thread_store.h"
#include "profile/profile.h"

typedef struct ProfileFiller ProfileFiller;

// What another collector adds to the profile. Either function may be NULL.
typedef struct {
    void *self;
    // Comes after the sites of each thread have their costs, with its ThreadCosts.extra.
    void (*fill_thread)(void *self, ProfileFiller *filler, const KeyCounts *extra);
    // Comes after all threads.
    void (*fill)(void *self, ProfileFiller *filler);
} ProfileExtension;

// The profile has its events already, and `events` says what each of them is. Call paths are added
// for the threads that have them, about `path_budget` in all. The store's threads are emptied.
// `extensions` holds ProfileExtensions. `clock` is NULL, or the one by which the threads were
// logged.
void profile_fill(Profile *profile, const SimEvent *events, ThreadStore *store, CodeMap *code,
                  const GArray *extensions, uint32_t path_budget, const IntervalClock *clock);

// The same, but only the sites and calls, with their lines: what Valgrind's files hold.
// Without `keeps_addresses`, a line is one site, which takes far less time and memory.
void profile_fill_costs(Profile *profile, const SimEvent *events, ThreadStore *store, CodeMap *code,
                        bool keeps_addresses);

// The rest is for extensions. Blocks are given by their Block.number.

Profile *profile_filler_profile(const ProfileFiller *filler);

// The profile's id of an instruction of a block; or 0 if the block ran only where nothing counts.
uint32_t profile_filler_instruction(ProfileFiller *filler, uint32_t block, unsigned instruction);

// For `fill_thread`: moves `count` of each of the primary events, which have a bit each, from the
// instruction's plain site to its site with this row of the profile's `data`.
void profile_filler_move_to_data(ProfileFiller *filler, uint32_t block, unsigned instruction,
                                 uint32_t data, uint64_t events, uint64_t count);
