// What the changes that were tried in the simulator (collect/patterns/trials.h) would gain for a
// finding. A trial gives the share of some instructions' stalls that a change cures in an excerpt.
// That share of their stalls in the whole run is the predicted gain.
#pragma once

#include "analysis/explain/suspects.h"

// "huge-pages", "pad", "pack" or "prefetch".
const char *trial_change_name(TrialChange change);

// A set of changes has the bit 1 << TrialChange for each.
enum {
    TRY_HUGE_PAGES = 1 << TRIAL_HUGE_PAGES,
    TRY_PAD = 1 << TRIAL_PAD,
    TRY_PACK = 1 << TRIAL_PACK,
    TRY_PREFETCH = 1 << TRIAL_PREFETCH,
};

// How many times faster the program would be. It is 0 if the change has no trial that can be
// trusted, and 1 if it would gain nothing that shows.
double tried_speedup(const Spots *spots, const Suspect *suspect, TrialChange change);

// Adds the results to the finding, and a sentence to its advice. `advised` is the change that the
// advice begins with, or TRIAL_NONE. Of the `others`, the best is also advised if it gains much.
void add_tried_changes(const Spots *spots, const Suspect *suspect, TrialChange advised,
                       unsigned others, Finding *finding);
