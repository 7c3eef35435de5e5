// Finds the changes in a series of simulated results by the gate's own judgement, so that a step is
// listed exactly where `compare` of the two commits finds one.
#pragma once

#include "analysis/changes/changes.h"
#include "analysis/judgement.h"

// As changes_find(), which has the meaning of the settings. Their least share is not negative.
GArray *judged_changes_find(Origin origin, const Figure *figures, size_t count,
                            ChangeSettings settings);
