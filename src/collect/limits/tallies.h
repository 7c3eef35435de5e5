// Adds up the steps of windows by instruction, and makes a profile's `limits` and `compilers` of
// them. It is for one host thread at a time.
#pragma once

#include "collect/attribution/profile_fill.h"
#include "model/timing/limit_timer.h"

typedef struct Tallies Tallies;

Tallies *tallies_new(void);
void tallies_free(Tallies *tallies);

// Notes that a window starts at this block. Returns how many did before.
uint32_t tallies_count_window(Tallies *tallies, const Block *first);

void tallies_add_window(Tallies *tallies, LimitWindow window);

void tallies_fill_profile(const Tallies *tallies, ProfileFiller *filler, CodeMap *code);
